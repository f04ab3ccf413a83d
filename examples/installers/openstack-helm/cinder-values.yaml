# Values for OpenStack-Helm's cinder chart, version 2026.1.15 or later. Follow nova-values.yaml
# first: this proxy uses the same image, Secret and ConfigMap, and so the same policies and store.
#
# The admission proxy runs in each API pod and takes Cinder's port, 8776. Cinder moves to the pod's
# loopback address. If you use the chart's TLS sidecar, see docs/controllers.md.
#
#   helm show values openstack-helm/cinder --version "$VERSION" | grep extraContainers &&
#       helm upgrade cinder openstack-helm/cinder --version "$VERSION" -n openstack --wait \
#           -f YOUR-VALUES.yaml -f cinder-values.yaml
#   kubectl -n openstack exec deploy/cinder-api -c nova-admission -- \
#       nova-admission doctor --prove cinder
conf:
  cinder_api_uwsgi:
    uwsgi:
      http-socket: 127.0.0.1:28776

pod:
  extraContainers:
    cinder_api:
      - name: nova-admission
        image: registry.example.com/nova-admission:0.4.0
        args: [serve]
        env:
          - {name: NOVA_ADMISSION_HOST, value: 0.0.0.0}
          - {name: NOVA_ADMISSION_PORT, value: "8776"}
          - {name: NOVA_ADMISSION_UPSTREAM, value: "http://127.0.0.1:28776"}
          - {name: NOVA_ADMISSION_UPSTREAM_SERVICE, value: cinder}
          - {name: NOVA_ADMISSION_POLICIES, value: "builtin:/etc/nova-admission/policies"}
          - {name: NOVA_ADMISSION_SECRET_FILE, value: /etc/nova-admission/secrets/secret}
          - {name: NOVA_ADMISSION_DATABASE_FILE, value: /etc/nova-admission/secrets/database}
          - {name: NOVA_ADMISSION_OS_CLOUD, value: admission}
          - {name: OS_CLIENT_CONFIG_FILE, value: /etc/nova-admission/secrets/clouds.yaml}
        readinessProbe:
          httpGet: {path: /readyz, port: 8776}
          periodSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: 8776}
          initialDelaySeconds: 30
          timeoutSeconds: 5
        lifecycle:
          preStop: # go on answering until the Service has stopped sending
            exec: {command: [sleep, "5"]}
        resources:
          requests: {cpu: 250m, memory: 128Mi}
          limits: {memory: 384Mi}
        securityContext:
          runAsGroup: 0  # the Secret's files belong to this group, and others cannot read them
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
          - {name: admission-policies, mountPath: /etc/nova-admission/policies, readOnly: true}
          - {name: admission-secrets, mountPath: /etc/nova-admission/secrets, readOnly: true}
  extraVolumes:
    cinder_api:
      - name: admission-policies
        configMap: {name: nova-admission-policies}
      - name: admission-secrets
        secret: {secretName: nova-admission, defaultMode: 288}  # 0440
