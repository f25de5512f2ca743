groups:
  - name: pastwalk
    rules:
      - alert: PastwalkJobStalled
        expr: |
          (time() - pastwalk_job_last_progress_timestamp_seconds > 1800)
          and on (instance, name) (pastwalk_job_state{state="running"} == 1)
          unless on (instance, name) (pastwalk_job_waiting_for_quota == 1)
        for: 5m
        annotations:
          summary: "{{ $labels.name }} has got no further for half an hour, and not for want of quota."
      - alert: PastwalkJobStopped
        expr: max_over_time(pastwalk_job_state{state=~"failed|budget"}[5m]) == 1
        for: 15m
        annotations:
          summary: "{{ $labels.name }} is in the state {{ $labels.state }}. /jobs says why."
      - alert: PastwalkStoreDown
        expr: pastwalk_store_up == 0
        for: 5m
      - alert: PastwalkConfigRejected
        expr: pastwalk_config_ok == 0
      - alert: PastwalkDown
        expr: up{job="pastwalk"} == 0
        for: 5m
