# A working crawl of the fake X. docs/containers.md says how to look at it and adapt it.
name: pastwalk

x-pastwalk: &pastwalk
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 20m, max-file: "5"}

services:
  redis:
    image: redis:7-alpine
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    restart: unless-stopped
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      retries: 150

  fake:
    <<: *pastwalk
    command: [serve, --api, x, --host, 0.0.0.0, --port, "8000"]
    healthcheck: {disable: true}

  # Makes the token for the daemon's HTTP, once.
  token:
    <<: *pastwalk
    restart: "no"
    entrypoint: [sh, -c]
    command:
      - umask 077; test -s /data/http-token || od -An -N16 -tx1 /dev/urandom | tr -d ' ' > /data/http-token
    volumes: ["daemon:/data"]
    healthcheck: {disable: true}

  daemon:
    <<: *pastwalk
    command: [daemon, --config, /etc/pastwalk/daemon.toml]
    # A folder, because a mounted file goes stale when an editor replaces it.
    volumes: ["daemon:/data", "./docs/examples:/etc/pastwalk:ro"]
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      redis: {condition: service_healthy}
      token: {condition: service_completed_successfully}

  worker:
    <<: *pastwalk
    command: [worker, --api, x, --url, "http://fake:8000", --allow-http, --store, "redis://redis:6379/0"]
    environment:
      # The fake takes any token. Do not hand it a real one.
      PASTWALK_TOKEN: demo
    deploy: {replicas: 2}
    healthcheck: {disable: true}
    depends_on:
      redis: {condition: service_healthy}
      fake: {condition: service_started}

volumes:
  redis:
  daemon:
