FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_COMPILE_BYTECODE=1 UV_PROJECT_ENVIRONMENT=/opt/pastwalk UV_PYTHON_DOWNLOADS=never
WORKDIR /src
# The dependencies get a layer of their own, which a change to the code leaves alone.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra workers --no-install-project
COPY README.md ./
COPY crawler crawler
COPY adapters adapters
RUN uv sync --frozen --no-dev --extra workers --no-editable

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home --home-dir /data pastwalk
COPY --from=build /opt/pastwalk /opt/pastwalk
ENV PATH=/opt/pastwalk/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
EXPOSE 8080
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1:8080'); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["pastwalk"]
CMD ["daemon", "--config", "/etc/pastwalk/daemon.toml"]
