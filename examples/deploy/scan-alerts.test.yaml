# promtool test rules scan-alerts.test.yaml
rule_files: [scan-alerts.yaml]
tests:
  - name: a clean scan every hour raises nothing
    interval: 1m
    input_series:
      - {series: 'nova_admission_scan_timestamp_seconds{cloud="a"}', values: 0x59 3600x59 7200x59 10800x60}
      - {series: 'nova_admission_scan_success{cloud="a"}', values: 1x240}
      - {series: 'nova_admission_scan_complete{cloud="a"}', values: 1x240}
      - {series: 'nova_admission_scan_outcomes{cloud="a", rule="p/r", rule_type="resource", mode="deny", result="exempt"}', values: 2x240}
      - {series: 'nova_admission_scan_outcomes{cloud="a", rule="p/body", rule_type="operations", mode="deny", result="undecidable"}', values: 9x240}
      - {series: 'nova_admission_scan_exception_expiry_timestamp_seconds{cloud="a", exception="e"}', values: 864000x240}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 4h, exp_samples: []}

  - name: each finding raises its alert
    interval: 1m
    input_series:
      - {series: 'nova_admission_scan_timestamp_seconds{cloud="a"}', values: 0x5}
      - {series: 'nova_admission_scan_outcomes{cloud="a", rule="p/r", rule_type="resource", mode="deny", project_id="1", project_name="web", result="breaks"}', values: 2x5}
      - {series: 'nova_admission_scan_outcomes{cloud="a", rule="p/r", rule_type="resource", mode="deny", project_id="1", project_name="web", result="undecidable"}', values: 1x5}
      - {series: 'nova_admission_scan_outcomes{cloud="a", rule="p/new", rule_type="resource", mode="audit", result="breaks"}', values: 3x5}
      - {series: 'nova_admission_scan_outcomes{cloud="a", rule="p/boot", rule_type="operations", mode="deny", result="not_repeatable"}', values: 4x5}
      - {series: 'nova_admission_scan_exception_expiry_timestamp_seconds{cloud="a", exception="e"}', values: 86400x5}
    alert_rule_test:
      - alertname: NovaAdmissionRuleBroken
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, cloud: a, rule: p/r, project_id: "1", project_name: web}
            exp_annotations: {summary: "Things of the project web that break p/r: 2."}
    promql_expr_test:
      - expr: count by (alertname, rule) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="NovaAdmissionRuleBroken", rule="p/r"}', value: 1}
          - {labels: '{alertname="NovaAdmissionUnenforcedRuleBroken", rule="p/new"}', value: 1}
          - {labels: '{alertname="NovaAdmissionNotRepeatable", rule="p/boot"}', value: 1}
          - {labels: '{alertname="NovaAdmissionScanUndecided", rule="p/r"}', value: 1}
          - {labels: '{alertname="NovaAdmissionExceptionExpiring"}', value: 1}

  - name: no way of not knowing is silent
    interval: 1m
    input_series:
      - {series: 'nova_admission_scan_success{cloud="failed"}', values: 0x240}
      - {series: 'nova_admission_scan_complete{cloud="failed"}', values: 0x240}
      - {series: 'nova_admission_scan_success{cloud="partial"}', values: 1x240}
      - {series: 'nova_admission_scan_complete{cloud="partial"}', values: 0x240}
      - {series: 'nova_admission_scan_timestamp_seconds{cloud="stopped"}', values: 0x240}
      - {series: 'nova_admission_scan_timestamp_seconds{cloud="gone"}', values: 0x10}
    promql_expr_test:
      - expr: count by (alertname, cloud) (ALERTS{alertstate="firing"})
        eval_time: 4h
        exp_samples:
          - {labels: '{alertname="NovaAdmissionScanFailed", cloud="failed"}', value: 1}
          - {labels: '{alertname="NovaAdmissionScanIncomplete", cloud="partial"}', value: 1}
          - {labels: '{alertname="NovaAdmissionScanStale", cloud="stopped"}', value: 1}
          - {labels: '{alertname="NovaAdmissionScanStale", cloud="gone"}', value: 1}

  - name: a scan that never ran
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4h
        exp_samples:
          - {labels: '{alertname="NovaAdmissionScanMissing"}', value: 1}
