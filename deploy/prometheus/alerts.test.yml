# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a job that is gone or wholly down is critical, and one lost replica is a warning
    interval: 1m
    input_series:
      - {series: 'up{job="critic",instance="a"}', values: 1x20}
      - {series: 'up{job="critic",instance="b"}', values: 1x4 0x15}
      - {series: 'up{job="construct",instance="c"}', values: 1x4 stale}
      - {series: 'up{job="evolve",instance="d"}', values: 1x4 0x15}
      - {series: 'up{job="api",instance="e"}', values: 1x20}
    alert_rule_test:
      - {alertname: MemsluiceJobMissing, eval_time: 4m, exp_alerts: []}
      - alertname: MemsluiceJobMissing
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, job: construct}
            exp_annotations: {summary: "No construct process is running."}
          - exp_labels: {severity: critical, job: evolve}
            exp_annotations: {summary: "No evolve process is running."}
      - {alertname: MemsluiceReplicaDown, eval_time: 8m, exp_alerts: []}
      - alertname: MemsluiceReplicaDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: critic, instance: b}
            exp_annotations: {summary: "The critic replica at b does not answer."}

  - name: a stage is ready while any of its replicas is
    interval: 1m
    input_series:
      - {series: 'memsluice_ready{stage="critic",instance="a"}', values: 0x20}
      - {series: 'memsluice_ready{stage="critic",instance="b"}', values: 1x9 0x10}
    alert_rule_test:
      - {alertname: MemsluiceStageNotReady, eval_time: 9m, exp_alerts: []}
      - alertname: MemsluiceStageNotReady
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, stage: critic}
            exp_annotations: {summary: "No critic process is ready."}

  - name: a backlog warns when it is old, and is critical at half of retention
    interval: 1m
    input_series:
      - {series: 'memsluice_backlog_age_seconds{stage="construct"}', values: 0+60x100}
      - {series: 'memsluice_backlog_age_seconds{stage="critic"}', values: 2x100}
      - {series: 'memsluice_topic_retention_seconds{job="construct"}', values: 6000x100}
      - {series: 'memsluice_topic_retention_seconds{job="api"}', values: 0x100}
    alert_rule_test:
      - {alertname: MemsluiceBacklogOld, eval_time: 10m, exp_alerts: []}
      - alertname: MemsluiceBacklogOld
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, stage: construct}
            exp_annotations: {summary: "The construct stage is 20m 0s behind."}
      - {alertname: MemsluiceBacklogNearRetention, eval_time: 50m, exp_alerts: []}
      - alertname: MemsluiceBacklogNearRetention
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: critical, stage: construct}
            exp_annotations: {summary: "The construct backlog has used 60% of topic retention."}

  - name: messages expired alert for an hour, even if counted before the first scrape
    interval: 1m
    input_series:
      - {series: 'memsluice_messages_expired_total{stage="critic"}', values: 0x69 3x90}
      - {series: 'memsluice_messages_expired_total{stage="evolve"}', values: _x70 5x90}
    alert_rule_test:
      - {alertname: MemsluiceMessagesExpired, eval_time: 60m, exp_alerts: []}
      - alertname: MemsluiceMessagesExpired
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: critical, stage: critic}
            exp_annotations: {summary: "Kafka deleted messages before the critic stage read them."}
          - exp_labels: {severity: critical, stage: evolve}
            exp_annotations: {summary: "Kafka deleted messages before the evolve stage read them."}
      - {alertname: MemsluiceMessagesExpired, eval_time: 140m, exp_alerts: []}

  - name: dead letters alert for an hour, even if counted before the first scrape
    interval: 1m
    input_series:
      - {series: 'memsluice_dead_letters_total{stage="critic"}', values: 0x69 3x90}
      - {series: 'memsluice_dead_letters_total{stage="evolve"}', values: _x70 5x90}
    alert_rule_test:
      - {alertname: MemsluiceDeadLetters, eval_time: 60m, exp_alerts: []}
      - alertname: MemsluiceDeadLetters
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning, stage: critic}
            exp_annotations: {summary: "The critic stage set messages aside in the last hour."}
          - exp_labels: {severity: warning, stage: evolve}
            exp_annotations: {summary: "The evolve stage set messages aside in the last hour."}
      - {alertname: MemsluiceDeadLetters, eval_time: 140m, exp_alerts: []}

  - name: lasting retries and model failures alert, and a brief spell does not
    interval: 1m
    input_series:
      - {series: 'memsluice_retries_total{stage="construct"}', values: 0+2x30}
      - {series: 'memsluice_retries_total{stage="critic"}', values: 0 9x30}
      - {series: 'memsluice_llm_failures_total{purpose="extract"}', values: 0+1x30}
    alert_rule_test:
      - {alertname: MemsluiceRetrying, eval_time: 5m, exp_alerts: []}
      - alertname: MemsluiceRetrying
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, stage: construct}
            exp_annotations: {summary: "The construct stage keeps retrying."}
      - {alertname: MemsluiceLlmFailing, eval_time: 5m, exp_alerts: []}
      - alertname: MemsluiceLlmFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, purpose: extract}
            exp_annotations: {summary: "Language model calls for extract keep failing."}

  - name: a gate that skips nearly everything
    interval: 1m
    input_series:
      - {series: 'memsluice_turns_total{route="skip"}', values: 0+99x90}
      - {series: 'memsluice_turns_total{route="construct"}', values: 0+1x90}
      - {series: 'memsluice_turns_total{route="reply"}', values: 0+100x90}
    alert_rule_test:
      - alertname: MemsluiceGateSkipsNearlyAll
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The gate skips 99% of user turns."}

  - name: a trickle of small talk says nothing about the gate
    interval: 1m
    input_series:
      - {series: 'memsluice_turns_total{route="skip"}', values: 0+1x90}
    alert_rule_test:
      - {alertname: MemsluiceGateSkipsNearlyAll, eval_time: 90m, exp_alerts: []}

  - name: recall turns slow
    interval: 1m
    input_series:
      - {series: 'memsluice_recall_seconds_bucket{le="0.1"}', values: 0+100x15 1500x20}
      - {series: 'memsluice_recall_seconds_bucket{le="2.5"}', values: 0+100x36}
      - {series: 'memsluice_recall_seconds_bucket{le="+Inf"}', values: 0+100x36}
    alert_rule_test:
      - {alertname: MemsluiceRecallSlow, eval_time: 15m, exp_alerts: []}
      - alertname: MemsluiceRecallSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "One recall in twenty takes more than half a second."}

  - name: recall loses a part
    interval: 1m
    input_series:
      - {series: 'memsluice_recall_degraded_total{part="shadow"}', values: 0x10 1+1x20}
    alert_rule_test:
      - {alertname: MemsluiceRecallDegraded, eval_time: 10m, exp_alerts: []}
      - alertname: MemsluiceRecallDegraded
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, part: shadow}
            exp_annotations: {summary: "Recall is answering without its shadow part."}

  - name: server errors count, and callers' errors do not
    interval: 1m
    input_series:
      - {series: 'memsluice_http_requests_total{status="200"}', values: 0+50x40}
      - {series: 'memsluice_http_requests_total{status="422"}', values: 0+25x40}
      - {series: 'memsluice_http_requests_total{status="503"}', values: 0x15 25+25x24}
    alert_rule_test:
      - {alertname: MemsluiceApiErrors, eval_time: 15m, exp_alerts: []}
      - alertname: MemsluiceApiErrors
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "25% of API requests fail."}

  - name: work that makes no progress
    interval: 1m
    input_series:
      - {series: 'memsluice_consumer_lag{stage="construct"}', values: 40x30}
      - {series: 'memsluice_messages_total{stage="construct"}', values: 7x30}
      - {series: 'memsluice_consumer_lag{stage="critic"}', values: 40x30}
      - {series: 'memsluice_messages_total{stage="critic"}', values: 0+50x30}
      - {series: 'memsluice_awaiting_turns{work="extraction"}', values: 9x30}
      - {series: 'memsluice_finished_turns_total{stage="extract"}', values: 3x30}
      - {series: 'memsluice_awaiting_turns{work="consolidation"}', values: 9x30}
      - {series: 'memsluice_finished_turns_total{stage="evolve"}', values: 0+5x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: MemsluiceStageStalled
        exp_alerts:
          - exp_labels: {severity: critical, stage: construct}
            exp_annotations: {summary: "The construct stage has messages to read and makes no progress."}
      - eval_time: 20m
        alertname: MemsluiceWorkStalled
        exp_alerts:
          - exp_labels: {severity: critical, work: extraction}
            exp_annotations: {summary: "Turns await extraction, and none is being finished."}
