# Prometheus alert rules, for a scrape job named "reckon". docs/operations.md says what to do for each.
groups:
  - name: reckon
    rules:
      - alert: ReckonDown
        expr: up{job="reckon"} == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: ReckonRefusesWrites
        expr: reckon_ready == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} refuses writes."

      - alert: ReckonDiskLow
        expr: reckon_disk_free_bytes < 2 * 2^30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanize1024 }}B of disk left."

      - alert: ReckonDiskFilling
        expr: predict_linear(reckon_disk_free_bytes[6h], 24 * 3600) < 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} will be full within a day."

      - alert: ReckonUnavailableReplies
        expr: sum without (code) (rate(reckon_http_problems_total{code=~"unavailable|full"}[5m])) > 0.1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} answers requests with 503."

      - alert: ReckonSlow
        expr: histogram_quantile(0.99, sum without (path) (rate(reckon_http_request_duration_seconds_bucket{path=~"/v1/(add|view|counts|holds)"}[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, one request in a hundred takes over 250 ms."

      - alert: ReckonWrongTokens
        expr: rate(reckon_http_problems_total{code=~"unauthorized|forbidden"}[5m]) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing callers as {{ $labels.code }}."

      - alert: ReckonReloadRefused
        expr: reckon_reload_refused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The files of {{ $labels.instance }} are not in force."

      - alert: ReckonCertificateExpires
        expr: reckon_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires within 14 days."

  - name: reckon-pipeline
    rules:
      - alert: ReckonWritesWaiting
        expr: reckon_buffer_age_seconds > 30
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} has had writes to send for {{ $value | humanizeDuration }}."

      - alert: ReckonServerDown
        expr: reckon_server_up == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot use {{ $labels.server }}."

      - alert: ReckonDurabilityRisk
        expr: max without (instance) (reckon_server_risks) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.server }} is set up so that it could lose an acknowledged write."

      - alert: ReckonPartitionHalted
        expr: reckon_partition_halted == 1
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "Partition {{ $labels.partition }} stands still on {{ $labels.instance }}."

      - alert: ReckonPartitionLags
        expr: max without (instance) (reckon_partition_lag_records) > 100
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Readers are {{ $value }} records behind on partition {{ $labels.partition }}."

      - alert: ReckonPartitionNotStored
        expr: max without (instance) (reckon_partition_unstored_records > 0 and time() - reckon_partition_checkpoint_timestamp_seconds > 300)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Partition {{ $labels.partition }} has writes that do not reach SQL."

      - alert: ReckonWritesSetAside
        expr: max without (instance) (delta(reckon_partition_set_aside_writes[1h])) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Partition {{ $labels.partition }} has set aside acknowledged writes."

      - alert: ReckonMirrorBehind
        expr: reckon_mirror_up == 0 or time() - reckon_mirror_last_sync_timestamp_seconds > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The mirror {{ $labels.mirror }} does not sync."

      - alert: ReckonMirrorQueueWaits
        expr: max without (instance) (reckon_mirror_queued_messages) > 0 and max without (instance) (deriv(reckon_mirror_queued_messages[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The queue of the mirror {{ $labels.mirror }} keeps growing."

      - alert: ReckonMirrorRowsUnwritten
        expr: max without (instance) (reckon_mirror_unwritten_rows) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The mirror {{ $labels.mirror }} has left {{ $value }} rows as they are."
