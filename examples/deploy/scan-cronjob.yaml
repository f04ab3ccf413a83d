# A scan every hour, for Kubernetes 1.21 or later. It uses the image, the ConfigMap and the Secret of
# kubernetes.yaml. A pod that has ended cannot be scraped, so it sends its metrics to a Prometheus
# Pushgateway, which you name below. The pod's log has the report as text.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nova-admission-scan
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 3000
      backoffLimit: 0 # a failure is pushed too, and the next try is in an hour
      template:
        metadata:
          labels: {app.kubernetes.io/name: nova-admission-scan}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: scan
              image: registry.example.com/nova-admission:0.4.0
              # 1 is a finding, which the metrics report. A failed or incomplete scan fails the Job.
              command: [sh, -c, 'nova-admission scan --pushgateway "$PUSHGATEWAY" || [ $? -eq 1 ]']
              env:
                - {name: PUSHGATEWAY, value: "http://pushgateway.monitoring:9091"}
                - {name: NOVA_ADMISSION_POLICIES, value: "builtin:/etc/nova-admission/policies"}
                - {name: NOVA_ADMISSION_OS_CLOUD, value: admission}
                - {name: OS_CLIENT_CONFIG_FILE, value: /etc/nova-admission/secrets/clouds.yaml}
              resources: # a scan holds the whole cloud in memory, so raise these for a large one
                requests: {cpu: 250m, memory: 256Mi}
                limits: {memory: 2Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: policies, mountPath: /etc/nova-admission/policies, readOnly: true}
                - {name: secrets, mountPath: /etc/nova-admission/secrets, readOnly: true}
          volumes:
            - name: policies
              configMap: {name: nova-admission-policies}
            - name: secrets
              secret:
                secretName: nova-admission
                defaultMode: 288 # 0440
                items: [{key: clouds.yaml, path: clouds.yaml}]
