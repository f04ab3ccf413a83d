# Prometheus alert rules for the metrics of `nova-admission scan`. docs/scan.md says what to do
# about each. They expect a scan every hour.
groups:
  - name: nova-admission-scan
    rules:
      - alert: NovaAdmissionRuleBroken
        expr: |
          max by (cloud, rule, project_id, project_name)
            (nova_admission_scan_outcomes{result="breaks", mode="deny"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Things of the project {{ $labels.project_name }} that break {{ $labels.rule }}: {{ $value }}."

      - alert: NovaAdmissionUnenforcedRuleBroken
        expr: sum by (cloud, rule) (nova_admission_scan_outcomes{result="breaks", mode!="deny"}) > 0
        labels: {severity: info}
        annotations:
          summary: "Things that break {{ $labels.rule }}, which is not enforced: {{ $value }}."

      - alert: NovaAdmissionNotRepeatable
        expr: |
          sum by (cloud, rule) (nova_admission_scan_outcomes{result="not_repeatable", mode="deny"}) > 0
        labels: {severity: info}
        annotations:
          summary: "Things that {{ $labels.rule }} would not let be made today: {{ $value }}."

      # A rule with `operations` that reads the request can never be judged, so it raises nothing.
      - alert: NovaAdmissionScanUndecided
        expr: |
          sum by (cloud, rule)
            (nova_admission_scan_outcomes{result="undecidable", rule_type="resource"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Things that {{ $labels.rule }} could not judge: {{ $value }}."

      - alert: NovaAdmissionExceptionExpiring
        expr: |
          max by (cloud, exception) (nova_admission_scan_exception_expiry_timestamp_seconds)
            - time() < 7 * 86400
        labels: {severity: info}
        annotations:
          summary: "The Exception {{ $labels.exception }} is in use, and expires within a week."

      - alert: NovaAdmissionScanFailed
        expr: min by (cloud) (nova_admission_scan_success) == 0
        labels: {severity: warning}
        annotations:
          summary: "The last scan of {{ $labels.cloud }} failed, so nothing is known to comply."

      - alert: NovaAdmissionScanIncomplete
        expr: min by (cloud) (nova_admission_scan_complete == 0 and nova_admission_scan_success == 1)
        labels: {severity: warning}
        annotations:
          summary: "The last scan of {{ $labels.cloud }} did not see the whole cloud."

      # The range also finds a cloud whose metrics have gone, as when a Pushgateway restarts.
      - alert: NovaAdmissionScanStale
        expr: |
          time() - max by (cloud) (max_over_time(nova_admission_scan_timestamp_seconds[1d])) > 3 * 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cloud }} has not been scanned for three hours."

      - alert: NovaAdmissionScanMissing
        expr: absent(nova_admission_scan_timestamp_seconds)
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: Prometheus has no results of any scan.
