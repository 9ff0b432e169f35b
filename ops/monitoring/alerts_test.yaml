# In each case, instance "a" is in trouble and "b" is not. The alert fires for "a" alone, and not too early.
rule_files: [alerts.yaml]
tests:
- name: KedgeDown
  interval: 1m
  input_series:
  - series: 'up{job="kedge",instance="a"}'
    values: 0x10
  - series: 'up{job="kedge",instance="b"}'
    values: 1x10
  alert_rule_test:
  - {alertname: KedgeDown, eval_time: 4m, exp_alerts: []}
  - alertname: KedgeDown
    eval_time: 6m
    exp_alerts:
    - exp_labels: {severity: critical, job: kedge, instance: a}
      exp_annotations: {summary: "kedge does not answer, so nothing is repaired."}
- name: KedgeDown, where the job is missing
  interval: 1m
  alert_rule_test:
  - alertname: KedgeDown
    eval_time: 6m
    exp_alerts:
    - exp_labels: {severity: critical, job: kedge}
      exp_annotations: {summary: "kedge does not answer, so nothing is repaired."}
- name: KedgeJournalNotWritable
  interval: 1m
  input_series:
  - series: 'kedge_journal_writable{job="kedge",instance="a"}'
    values: 0x5
  - series: 'kedge_journal_writable{job="kedge",instance="b"}'
    values: 1x5
  alert_rule_test:
  - {alertname: KedgeJournalNotWritable, eval_time: 0m, exp_alerts: []}
  - alertname: KedgeJournalNotWritable
    eval_time: 2m
    exp_alerts:
    - exp_labels: {severity: critical, job: kedge, instance: a}
      exp_annotations: {summary: "kedge cannot write its journal, and sends no writes."}
- name: KedgeJournalSlow
  interval: 1m
  input_series:
  - series: 'kedge_journal_sync_duration_seconds_bucket{job="kedge",instance="a",le="0.5"}'
    values: 0x30
  - series: 'kedge_journal_sync_duration_seconds_bucket{job="kedge",instance="a",le="2.5"}'
    values: 0+9x30
  - series: 'kedge_journal_sync_duration_seconds_bucket{job="kedge",instance="a",le="+Inf"}'
    values: 0+9x30
  - series: 'kedge_journal_sync_duration_seconds_bucket{job="kedge",instance="b",le="0.5"}'
    values: 0+9x30
  - series: 'kedge_journal_sync_duration_seconds_bucket{job="kedge",instance="b",le="2.5"}'
    values: 0+9x30
  - series: 'kedge_journal_sync_duration_seconds_bucket{job="kedge",instance="b",le="+Inf"}'
    values: 0+9x30
  alert_rule_test:
  - {alertname: KedgeJournalSlow, eval_time: 10m, exp_alerts: []}
  - alertname: KedgeJournalSlow
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, job: kedge, instance: a}
      exp_annotations: {summary: "A tenth of journal syncs take over half a second."}
- name: KedgeResourcesStuck
  interval: 1m
  input_series:
  - series: 'kedge_resources_stuck{job="kedge",instance="a",kind="SQLInstance"}'
    values: 1x30
  - series: 'kedge_resources_stuck{job="kedge",instance="b",kind="SQLInstance"}'
    values: 1x5 0x25
  alert_rule_test:
  - {alertname: KedgeResourcesStuck, eval_time: 14m, exp_alerts: []}
  - alertname: KedgeResourcesStuck
    eval_time: 16m
    exp_alerts:
    - exp_labels: {severity: warning, job: kedge, instance: a, kind: SQLInstance}
      exp_annotations: {summary: "Some SQLInstance objects need a person."}
- name: KedgeResourceNotReady
  interval: 1m
  input_series:
  - series: 'kedge_oldest_wait_age_seconds{job="kedge",instance="a"}'
    values: 3500+60x20
  - series: 'kedge_oldest_wait_age_seconds{job="kedge",instance="b"}'
    values: 600+60x20
  alert_rule_test:
  - {alertname: KedgeResourceNotReady, eval_time: 3m, exp_alerts: []}
  - alertname: KedgeResourceNotReady
    eval_time: 10m
    exp_alerts:
    - exp_labels: {severity: warning, job: kedge, instance: a}
      exp_annotations: {summary: "An object has been on its way to ready for over an hour."}
- name: KedgeReconcilesSlow
  interval: 1m
  input_series:
  - series: 'kedge_reconcile_duration_seconds_bucket{job="kedge",instance="a",kind="SQLInstance",result="success",le="120"}'
    values: 0x90
  - series: 'kedge_reconcile_duration_seconds_bucket{job="kedge",instance="a",kind="SQLInstance",result="success",le="600"}'
    values: 0+5x90
  - series: 'kedge_reconcile_duration_seconds_bucket{job="kedge",instance="a",kind="SQLInstance",result="success",le="+Inf"}'
    values: 0+5x90
  - series: 'kedge_reconcile_duration_seconds_bucket{job="kedge",instance="b",kind="SQLInstance",result="success",le="120"}'
    values: 0+99x90
  - series: 'kedge_reconcile_duration_seconds_bucket{job="kedge",instance="b",kind="SQLInstance",result="success",le="600"}'
    values: 0+100x90
  - series: 'kedge_reconcile_duration_seconds_bucket{job="kedge",instance="b",kind="SQLInstance",result="success",le="+Inf"}'
    values: 0+100x90
  alert_rule_test:
  - {alertname: KedgeReconcilesSlow, eval_time: 50m, exp_alerts: []}
  - alertname: KedgeReconcilesSlow
    eval_time: 70m
    exp_alerts:
    - exp_labels: {severity: warning, job: kedge, instance: a}
      exp_annotations: {summary: "For an hour, a tenth of reconciles have taken over two minutes."}
- name: KedgeDriftRemains
  interval: 1m
  input_series:
  - series: 'kedge_oldest_drift_age_seconds{job="kedge",instance="a"}'
    values: 3500+60x20
  - series: 'kedge_oldest_drift_age_seconds{job="kedge",instance="b"}'
    values: 0+60x5 0x15
  alert_rule_test:
  - {alertname: KedgeDriftRemains, eval_time: 3m, exp_alerts: []}
  - alertname: KedgeDriftRemains
    eval_time: 10m
    exp_alerts:
    - exp_labels: {severity: warning, job: kedge, instance: a}
      exp_annotations: {summary: "A resource has differed from its manifest for over an hour."}
- name: KedgeFightsAnotherWriter
  interval: 1m
  input_series:
  - series: 'kedge_drift_repaired_total{job="kedge",instance="a",kind="SQLInstance",field="spec.settings.tier"}'
    values: 0x59 1x59 2x59 3x59 4x59 5x59
  - series: 'kedge_drift_repaired_total{job="kedge",instance="b",kind="SQLInstance",field="spec.settings.tier"}'
    values: 0 40x59 41x300
  alert_rule_test:
  - {alertname: KedgeFightsAnotherWriter, eval_time: 170m, exp_alerts: []}
  - alertname: KedgeFightsAnotherWriter
    eval_time: 310m
    exp_alerts:
    - exp_labels: {severity: warning, job: kedge, instance: a, kind: SQLInstance, field: spec.settings.tier}
      exp_annotations: {summary: "kedge keeps repairing spec.settings.tier of SQLInstance."}
- name: KedgeWriteLoop
  interval: 1m
  input_series:
  - series: 'kedge_resources{job="kedge",instance="a",kind="SQLInstance",status="WriteLoop"}'
    values: _x5 1x5
  - series: 'kedge_resources{job="kedge",instance="b",kind="SQLInstance",status="WriteLoop"}'
    values: 0x10
  - series: 'kedge_resources{job="kedge",instance="b",kind="SQLInstance",status="UpToDate"}'
    values: 3x10
  alert_rule_test:
  - {alertname: KedgeWriteLoop, eval_time: 4m, exp_alerts: []}
  - alertname: KedgeWriteLoop
    eval_time: 5m
    exp_alerts:
    - exp_labels: {severity: warning, job: kedge, instance: a, kind: SQLInstance, status: WriteLoop}
      exp_annotations: {summary: "kedge gave up on a write to a SQLInstance that has no effect."}
- name: KedgeQuotaExceeded
  interval: 1m
  input_series:
  - series: 'kedge_api_quota_errors_total{job="kedge",instance="a",service="sqladmin.googleapis.com"}'
    values: 1+2x40
  - series: 'kedge_api_quota_errors_total{job="kedge",instance="b",service="sqladmin.googleapis.com"}'
    values: 0 9x40
  alert_rule_test:
  - {alertname: KedgeQuotaExceeded, eval_time: 15m, exp_alerts: []}
  - alertname: KedgeQuotaExceeded
    eval_time: 25m
    exp_alerts:
    - exp_labels: {severity: warning, job: kedge, instance: a, service: sqladmin.googleapis.com}
      exp_annotations: {summary: "sqladmin.googleapis.com keeps refusing calls for their rate."}
- name: KedgeResyncsFallBehind
  interval: 1m
  input_series:
  - series: 'kedge_queue_depth{job="kedge",instance="a",urgency="resync"}'
    values: 40x70
  - series: 'kedge_queue_depth{job="kedge",instance="b",urgency="resync"}'
    values: 40x30 0 40x40
  alert_rule_test:
  - {alertname: KedgeResyncsFallBehind, eval_time: 59m, exp_alerts: []}
  - alertname: KedgeResyncsFallBehind
    eval_time: 61m
    exp_alerts:
    - exp_labels: {severity: warning, job: kedge, instance: a, urgency: resync}
      exp_annotations: {summary: "Resyncs have been waiting for their budget for an hour."}
- name: KedgeCallsFail
  interval: 1m
  input_series:
  - series: 'kedge_api_calls_total{job="kedge",instance="a",service="sqladmin.googleapis.com",method="GET",code="403"}'
    values: 1+5x30
  - series: 'kedge_api_calls_total{job="kedge",instance="a",service="sqladmin.googleapis.com",method="GET",code="200"}'
    values: 0+5x30
  - series: 'kedge_api_calls_total{job="kedge",instance="b",service="sqladmin.googleapis.com",method="GET",code="404"}'
    values: 0+5x30
  - series: 'kedge_api_calls_total{job="kedge",instance="b",service="sqladmin.googleapis.com",method="GET",code="503"}'
    values: 0+1x30
  - series: 'kedge_api_calls_total{job="kedge",instance="b",service="sqladmin.googleapis.com",method="GET",code="200"}'
    values: 0+20x30
  alert_rule_test:
  - {alertname: KedgeCallsFail, eval_time: 10m, exp_alerts: []}
  - alertname: KedgeCallsFail
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, job: kedge, instance: a, service: sqladmin.googleapis.com}
      exp_annotations: {summary: "Over a tenth of calls to sqladmin.googleapis.com fail."}
- name: KedgeFolderRefused
  interval: 1m
  input_series:
  - series: 'kedge_manifests_ok{job="kedge",instance="a"}'
    values: 0x20
  - series: 'kedge_manifests_ok{job="kedge",instance="b"}'
    values: 0x2 1x18
  alert_rule_test:
  - {alertname: KedgeFolderRefused, eval_time: 9m, exp_alerts: []}
  - alertname: KedgeFolderRefused
    eval_time: 11m
    exp_alerts:
    - exp_labels: {severity: warning, job: kedge, instance: a}
      exp_annotations: {summary: "kedge refuses its folder, and keeps the last good set."}
- name: KedgePrunesHeld
  interval: 1m
  input_series:
  - series: 'kedge_prunes_held{job="kedge",instance="a"}'
    values: 3x40
  - series: 'kedge_prunes_held{job="kedge",instance="b"}'
    values: 0x40
  alert_rule_test:
  - {alertname: KedgePrunesHeld, eval_time: 29m, exp_alerts: []}
  - alertname: KedgePrunesHeld
    eval_time: 31m
    exp_alerts:
    - exp_labels: {severity: warning, job: kedge, instance: a}
      exp_annotations: {summary: "Objects whose files have gone wait for consent to be deleted."}
- name: KedgeConfigRefused
  interval: 1m
  input_series:
  - series: 'kedge_config_ok{job="kedge",instance="a"}'
    values: 0x10
  - series: 'kedge_config_ok{job="kedge",instance="b"}'
    values: 1x10
  alert_rule_test:
  - {alertname: KedgeConfigRefused, eval_time: 4m, exp_alerts: []}
  - alertname: KedgeConfigRefused
    eval_time: 6m
    exp_alerts:
    - exp_labels: {severity: warning, job: kedge, instance: a}
      exp_annotations: {summary: "kedge refused its config file, and would not start with it."}
- name: KedgeStaysPaused
  interval: 1m
  input_series:
  - series: 'kedge_oldest_pause_age_seconds{job="kedge",instance="a"}'
    values: 86300+60x10
  - series: 'kedge_oldest_pause_age_seconds{job="kedge",instance="b"}'
    values: 0x10
  alert_rule_test:
  - {alertname: KedgeStaysPaused, eval_time: 1m, exp_alerts: []}
  - alertname: KedgeStaysPaused
    eval_time: 2m
    exp_alerts:
    - exp_labels: {severity: warning, job: kedge, instance: a}
      exp_annotations: {summary: "A pause has been in force for over a day."}
