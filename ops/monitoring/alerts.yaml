# docs/metrics.md says what to do about each. `promtool test rules alerts_test.yaml` tests them.
groups:
- name: kedge
  rules:
  - alert: KedgeDown
    expr: up{job="kedge"} == 0 or absent(up{job="kedge"})
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: "kedge does not answer, so nothing is repaired."
  - alert: KedgeJournalNotWritable
    expr: kedge_journal_writable == 0
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: "kedge cannot write its journal, and sends no writes."
  - alert: KedgeJournalSlow
    expr: histogram_quantile(0.9, rate(kedge_journal_sync_duration_seconds_bucket[10m])) > 0.5
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "A tenth of journal syncs take over half a second."
  - alert: KedgeResourcesStuck
    expr: kedge_resources_stuck > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Some {{ $labels.kind }} objects need a person."
  - alert: KedgeResourceNotReady
    expr: kedge_oldest_wait_age_seconds > 3600
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "An object has been on its way to ready for over an hour."
  - alert: KedgeReconcilesSlow
    expr: histogram_quantile(0.9, sum without (kind, result) (rate(kedge_reconcile_duration_seconds_bucket[30m]))) > 120
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: "For an hour, a tenth of reconciles have taken over two minutes."
  - alert: KedgeDriftRemains
    expr: kedge_oldest_drift_age_seconds > 3600
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "A resource has differed from its manifest for over an hour."
  - alert: KedgeFightsAnotherWriter
    # The window outlasts the hour between two reads of a Bigtable resource.
    expr: increase(kedge_drift_repaired_total[100m]) > 0
    for: 4h
    labels: {severity: warning}
    annotations:
      summary: "kedge keeps repairing {{ $labels.field }} of {{ $labels.kind }}."
  - alert: KedgeWriteLoop
    expr: kedge_resources{status="WriteLoop"} > 0
    labels: {severity: warning}
    annotations:
      summary: "kedge gave up on a write to a {{ $labels.kind }} that has no effect."
  - alert: KedgeQuotaExceeded
    expr: rate(kedge_api_quota_errors_total[10m]) > 0
    for: 20m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.service }} keeps refusing calls for their rate."
  - alert: KedgeResyncsFallBehind
    expr: kedge_queue_depth{urgency="resync"} > 0
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: "Resyncs have been waiting for their budget for an hour."
  - alert: KedgeCallsFail
    expr: |
      sum without (method, code) (rate(kedge_api_calls_total{code=~"401|403|5..|not_sent|refused|lost"}[10m]))
        / sum without (method, code) (rate(kedge_api_calls_total[10m])) > 0.1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Over a tenth of calls to {{ $labels.service }} fail."
  - alert: KedgeFolderRefused
    expr: kedge_manifests_ok == 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "kedge refuses its folder, and keeps the last good set."
  - alert: KedgePrunesHeld
    expr: kedge_prunes_held > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "Objects whose files have gone wait for consent to be deleted."
  - alert: KedgeConfigRefused
    expr: kedge_config_ok == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "kedge refused its config file, and would not start with it."
  - alert: KedgeStaysPaused
    expr: kedge_oldest_pause_age_seconds > 86400
    labels: {severity: warning}
    annotations:
      summary: "A pause has been in force for over a day."
