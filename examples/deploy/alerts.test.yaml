# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a healthy service raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="nova-admission", instance="a"}', values: 1x30}
      - {series: 'up{job="nova-admission", instance="b"}', values: 0x30}
      - {series: 'nova_admission_log_failures_total{instance="a"}', values: 3x30}
      - {series: 'nova_admission_decisions_total{instance="a", operation="boot", verdict="denied"}', values: 0+100x30}
      - {series: 'nova_admission_decisions_total{instance="a", operation="boot", verdict="unavailable"}', values: 0+1x30}
      - {series: 'nova_admission_refusals_total{instance="a", reason="malformed"}', values: 0+1x30}
      - {series: 'nova_admission_reload_failing{instance="a", source="policies"}', values: 1 1 0x28}
      - {series: 'nova_admission_info{instance="a", policy_set="x"}', values: 1x30}
      - {series: 'nova_admission_info{instance="b", policy_set="x"}', values: 1x30}
      # A service was restarting during one check of the set-up.
      - {series: 'nova_admission_setup_problems{instance="a", cause="unreachable", level="error"}', values: 0x17 1 0x12}
      - {series: 'nova_admission_setup_problems{instance="a", cause="unreachable", level="warning"}', values: 0x30}
      # One failure, after which the store worked again.
      - {series: 'nova_admission_store_failures_total{instance="a"}', values: 0x17 1x13}
      - {series: 'nova_admission_store_failing{instance="a"}', values: 0x17 1 0x12}
      - {series: 'nova_admission_store_seconds_bucket{instance="a", le="0.1"}', values: 0+10x30}
      - {series: 'nova_admission_store_seconds_bucket{instance="a", le="+Inf"}', values: 0+10x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: 'nova_admission_log_failures_total{instance="a"}', values: 0+1x30}
      - {series: 'nova_admission_decisions_total{instance="a", operation="read", verdict="allowed"}', values: 0+9000x30}
      - {series: 'nova_admission_decisions_total{instance="a", operation="boot", verdict="unavailable"}', values: 0+9x30}
      - {series: 'nova_admission_refusals_total{instance="a", reason="unproven"}', values: 0+1x30}
      - {series: 'nova_admission_reload_failing{instance="a", source="policies"}', values: 1x30}
      - {series: 'nova_admission_info{instance="a", policy_set="x"}', values: 1x30}
      - {series: 'nova_admission_info{instance="b", policy_set="y"}', values: 1x30}
      - {series: 'nova_admission_rule_outcomes_total{instance="a", rule="p/r", result="errored"}', values: 0+1x30}
      - {series: 'nova_admission_decision_seconds_bucket{instance="a", le="1"}', values: 0+9x30}
      - {series: 'nova_admission_decision_seconds_bucket{instance="a", le="2.5"}', values: 0+10x30}
      - {series: 'nova_admission_decision_seconds_bucket{instance="a", le="+Inf"}', values: 0+10x30}
      - {series: 'nova_admission_worker_restarts_total{instance="a"}', values: 0x15 1x15}
      - {series: 'nova_admission_proxied_total{instance="a", result="undo_failed"}', values: 0x15 1x15}
      - {series: 'nova_admission_setup_problems{instance="a", cause="login-refused", level="error"}', values: 1x30}
      - {series: 'nova_admission_setup_problems{instance="b", cause="unknown-name", level="warning"}', values: 2x30}
      # The store of a is down. That of b fails often, though never at a scrape.
      - {series: 'nova_admission_store_failures_total{instance="b"}', values: 0+5x30}
      - {series: 'nova_admission_store_failing{instance="a"}', values: 2x30}
      - {series: 'nova_admission_store_seconds_bucket{instance="a", le="0.5"}', values: 0+9x30}
      - {series: 'nova_admission_store_seconds_bucket{instance="a", le="1"}', values: 0+10x30}
      - {series: 'nova_admission_store_seconds_bucket{instance="a", le="+Inf"}', values: 0+10x30}
      - {series: 'nova_admission_dry_run{instance="a"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname, alertstate) (ALERTS)
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="NovaAdmissionDown", alertstate="firing"}', value: 1}
          - {labels: '{alertname="NovaAdmissionLogFailing", alertstate="firing"}', value: 1}
          - {labels: '{alertname="NovaAdmissionStoreFailing", alertstate="firing"}', value: 2}
          - {labels: '{alertname="NovaAdmissionStoreSlow", alertstate="firing"}', value: 1}
          - {labels: '{alertname="NovaAdmissionSetupError", alertstate="firing"}', value: 1}
          - {labels: '{alertname="NovaAdmissionSetupWarning", alertstate="firing"}', value: 1}
          - {labels: '{alertname="NovaAdmissionUnavailable", alertstate="firing"}', value: 1}
          - {labels: '{alertname="NovaAdmissionRefusing", alertstate="firing"}', value: 1}
          - {labels: '{alertname="NovaAdmissionReloadFailing", alertstate="firing"}', value: 1}
          - {labels: '{alertname="NovaAdmissionReplicasDiffer", alertstate="firing"}', value: 1}
          - {labels: '{alertname="NovaAdmissionRuleErroring", alertstate="firing"}', value: 1}
          - {labels: '{alertname="NovaAdmissionSlow", alertstate="firing"}', value: 1}
          - {labels: '{alertname="NovaAdmissionWorkersDying", alertstate="firing"}', value: 1}
          - {labels: '{alertname="NovaAdmissionFlavorLeftBehind", alertstate="firing"}', value: 1}
          - {labels: '{alertname="NovaAdmissionNotEnforcing", alertstate="pending"}', value: 1}
