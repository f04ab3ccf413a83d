# Two replicas behind a Service, for Kubernetes 1.21 or later. Build the image from the
# Containerfile, name it below, and make the Secret that holds the three credentials. The replicas
# share their reservations in MariaDB, so name a MariaDB host that the pods can reach:
#
#   (umask 077; openssl rand -hex 32 > gateway-secret)
#   ./make-database.sh mariadb.example.com database | mariadb -h mariadb.example.com -u root -p
#   kubectl create secret generic nova-admission \
#       --from-file=clouds.yaml --from-file=gateway-secret --from-file=database
#   kubectl apply -f kubernetes.yaml
#
# This starts the webhook, but nothing asks it yet. Point a gateway at the Service, as in
# docs/gateways.md, and then prove that Nova is guarded:
#
#   kubectl exec deploy/nova-admission -- nova-admission doctor --prove nova
#
# An edit to the ConfigMap goes live with no restart. Decisions go to each pod's stdout.
apiVersion: v1
kind: ConfigMap
metadata:
  name: nova-admission-policies
data:
  local-disks.yaml: |
    apiVersion: nova-admission/v2
    kind: Config
    policy: local-disks
    mode: deny
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nova-admission
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: nova-admission}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nova-admission}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would otherwise set NOVA_ADMISSION_PORT=tcp://... for the Service below.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: nova-admission}
      containers:
        - name: nova-admission
          image: registry.example.com/nova-admission:0.4.0
          args: [serve]
          env:
            - {name: NOVA_ADMISSION_HOST, value: 0.0.0.0}
            - {name: NOVA_ADMISSION_POLICIES, value: "builtin:/etc/nova-admission/policies"}
            - {name: NOVA_ADMISSION_SECRET_FILE, value: /etc/nova-admission/secrets/gateway-secret}
            - {name: NOVA_ADMISSION_DATABASE_FILE, value: /etc/nova-admission/secrets/database}
            - {name: NOVA_ADMISSION_OS_CLOUD, value: admission}
            - {name: OS_CLIENT_CONFIG_FILE, value: /etc/nova-admission/secrets/clouds.yaml}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          lifecycle:
            preStop: # go on answering until the Service has stopped sending
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 384Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: # with subPath, an edit would never reach the pod
            - {name: policies, mountPath: /etc/nova-admission/policies, readOnly: true}
            - {name: secrets, mountPath: /etc/nova-admission/secrets, readOnly: true}
      volumes:
        - name: policies
          configMap: {name: nova-admission-policies}
        - name: secrets
          secret: {secretName: nova-admission, defaultMode: 288} # 0440
---
apiVersion: v1
kind: Service
metadata:
  name: nova-admission
spec:
  selector: {app.kubernetes.io/name: nova-admission}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nova-admission
spec:
  minAvailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: nova-admission}
