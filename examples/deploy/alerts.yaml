# Prometheus alert rules. docs/runbook.md says what to do about each.
# They expect the scrape job to be called nova-admission.
groups:
  - name: nova-admission
    rules:
      - alert: NovaAdmissionDown
        expr: (sum(up{job="nova-admission"}) or vector(0)) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No replica answers, so the gateway refuses every call.

      - alert: NovaAdmissionLogFailing
        expr: increase(nova_admission_log_failures_total[5m]) > 0 or nova_admission_log_failing > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write its decision log."

      - alert: NovaAdmissionStoreFailing
        expr: nova_admission_store_failing > 0 or increase(nova_admission_store_failures_total[5m]) > 10
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use its store, so calls that need a reservation get 503."

      - alert: NovaAdmissionStoreSlow
        expr: histogram_quantile(0.99, rate(nova_admission_store_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} waits over half a second for its store in 1% of its uses."

      - alert: NovaAdmissionSetupError
        expr: nova_admission_setup_problems{level="error"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot serve its rules as it is set up: {{ $labels.cause }}."

      - alert: NovaAdmissionSetupWarning
        expr: nova_admission_setup_problems{level="warning"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has a flaw in its set-up: {{ $labels.cause }}."

      - alert: NovaAdmissionUnavailable
        expr: |
          sum by (instance) (rate(nova_admission_decisions_total{verdict="unavailable"}[5m]))
            / sum by (instance) (rate(nova_admission_decisions_total{operation!="read"}[5m]))
            > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} answers over 5% of writes with 503."

      - alert: NovaAdmissionRefusing
        expr: increase(nova_admission_refusals_total{reason=~"internal|overloaded|unproven"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses requests by itself: {{ $labels.reason }}."

      - alert: NovaAdmissionReloadFailing
        expr: nova_admission_reload_failing > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot load its {{ $labels.source }} files."

      - alert: NovaAdmissionReplicasDiffer
        expr: count(count by (policy_set) (nova_admission_info)) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Replicas serve different policy sets.

      - alert: NovaAdmissionRuleErroring
        expr: sum by (rule) (increase(nova_admission_rule_outcomes_total{result="errored"}[15m])) > 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }} often cannot be evaluated."

      - alert: NovaAdmissionSlow
        expr: histogram_quantile(0.99, rate(nova_admission_decision_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} takes over a second for 1% of its decisions."

      - alert: NovaAdmissionWorkersDying
        expr: increase(nova_admission_worker_restarts_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} had to replace a worker."

      - alert: NovaAdmissionFlavorLeftBehind
        expr: increase(nova_admission_proxied_total{result="undo_failed"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could neither finish a new flavor nor remove it."

      - alert: NovaAdmissionNotEnforcing
        expr: nova_admission_dry_run == 1
        for: 3d
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has been in a dry run for three days."
