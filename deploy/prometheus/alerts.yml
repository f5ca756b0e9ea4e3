# docs/monitoring.md says what to do about each alert.
groups:
  - name: memsluice-availability
    rules:
      - alert: MemsluiceJobMissing
        expr: |
          absent(up{job="critic"}) or absent(up{job="construct"}) or absent(up{job="evolve"}) or absent(up{job="api"})
          or max by (job) (up{job=~"critic|construct|evolve|api"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.job }} process is running."

      - alert: MemsluiceReplicaDown
        expr: up{job=~"critic|construct|evolve|api"} == 0 and on (job) up{job=~"critic|construct|evolve|api"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.job }} replica at {{ $labels.instance }} does not answer."

      - alert: MemsluiceStageNotReady
        expr: max by (stage) (memsluice_ready) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.stage }} process is ready."

  - name: memsluice-pipeline
    rules:
      - alert: MemsluiceBacklogOld
        expr: max by (stage) (memsluice_backlog_age_seconds) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.stage }} stage is {{ $value | humanizeDuration }} behind."

      - alert: MemsluiceStageStalled
        expr: sum by (stage) (memsluice_consumer_lag) > 0 and sum by (stage) (increase(memsluice_messages_total[5m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.stage }} stage has messages to read and makes no progress."

      - alert: MemsluiceWorkStalled
        expr: |
          max by (work) (memsluice_awaiting_turns{work="extraction"}) > 0
          and on () sum(increase(memsluice_finished_turns_total{stage="extract"}[5m])) == 0
          or max by (work) (memsluice_awaiting_turns{work!="extraction"}) > 0
          and on () sum(increase(memsluice_finished_turns_total{stage="evolve"}[5m])) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Turns await {{ $labels.work }}, and none is being finished."

      - alert: MemsluiceBacklogNearRetention
        expr: max by (stage) (memsluice_backlog_age_seconds) / scalar(min(memsluice_topic_retention_seconds > 0)) > 0.5
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.stage }} backlog has used {{ $value | humanizePercentage }} of topic retention."

      # A process can count before it is first scraped, which increase() misses.
      # The second clause catches a series that is born above zero.
      - alert: MemsluiceMessagesExpired
        expr: |
          sum by (stage) (increase(memsluice_messages_expired_total[1h])) > 0
          or sum by (stage) (memsluice_messages_expired_total unless memsluice_messages_expired_total offset 1h) > 0
        labels: {severity: critical}
        annotations:
          summary: "Kafka deleted messages before the {{ $labels.stage }} stage read them."

      - alert: MemsluiceDeadLetters
        expr: |
          sum by (stage) (increase(memsluice_dead_letters_total[1h])) > 0
          or sum by (stage) (memsluice_dead_letters_total unless memsluice_dead_letters_total offset 1h) > 0
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.stage }} stage set messages aside in the last hour."

      - alert: MemsluiceRetrying
        expr: sum by (stage) (rate(memsluice_retries_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.stage }} stage keeps retrying."

      - alert: MemsluiceLlmFailing
        expr: sum by (purpose) (rate(memsluice_llm_failures_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Language model calls for {{ $labels.purpose }} keep failing."

      - alert: MemsluiceGateSkipsNearlyAll
        expr: |
          sum(increase(memsluice_turns_total{route="skip"}[1h]))
          / (sum(increase(memsluice_turns_total{route=~"skip|construct|evolve"}[1h])) > 500) > 0.98
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The gate skips {{ $value | humanizePercentage }} of user turns."

  - name: memsluice-recall
    rules:
      - alert: MemsluiceRecallSlow
        expr: histogram_quantile(0.95, sum by (le) (rate(memsluice_recall_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One recall in twenty takes more than half a second."

      - alert: MemsluiceRecallDegraded
        expr: sum by (part) (rate(memsluice_recall_degraded_total[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Recall is answering without its {{ $labels.part }} part."

      - alert: MemsluiceApiErrors
        expr: |
          sum(rate(memsluice_http_requests_total{status=~"5.."}[5m])) / sum(rate(memsluice_http_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of API requests fail."
