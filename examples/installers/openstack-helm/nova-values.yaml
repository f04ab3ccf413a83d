# Values for OpenStack-Helm's nova chart: the admission proxy runs in each API pod, and the Service
# sends calls to it. Build the image from examples/deploy/Containerfile, and name it below. Then:
#
#   openssl rand -hex 32 > secret
#   kubectl -n openstack create secret generic nova-admission --from-file=clouds.yaml --from-file=secret
#   kubectl -n openstack create configmap nova-admission-policies --from-file=policies/
#   helm upgrade nova openstack-helm/nova -n openstack --reuse-values -f nova-values.yaml
network:
  osapi:
    target_port: 18774

pod:
  extraContainers:
    nova_osapi:
      - name: nova-admission
        image: registry.example.com/nova-admission:0.3.0
        args: [serve]
        env:
          - {name: NOVA_ADMISSION_HOST, value: 0.0.0.0}
          - {name: NOVA_ADMISSION_PORT, value: "18774"}
          - {name: NOVA_ADMISSION_UPSTREAM, value: "http://127.0.0.1:8774"}
          - {name: NOVA_ADMISSION_POLICIES, value: "builtin:/etc/nova-admission/policies"}
          - {name: NOVA_ADMISSION_SECRET_FILE, value: /etc/nova-admission/secrets/secret}
          - {name: NOVA_ADMISSION_OS_CLOUD, value: admission}
          - {name: OS_CLIENT_CONFIG_FILE, value: /etc/nova-admission/secrets/clouds.yaml}
        ports:
          - {name: admission, containerPort: 18774}
        readinessProbe:
          httpGet: {path: /readyz, port: admission}
          periodSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: admission}
          initialDelaySeconds: 30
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
        volumeMounts:
          - {name: admission-policies, mountPath: /etc/nova-admission/policies, readOnly: true}
          - {name: admission-secrets, mountPath: /etc/nova-admission/secrets, readOnly: true}
  extraVolumes:
    nova_osapi:
      - name: admission-policies
        configMap: {name: nova-admission-policies}
      - name: admission-secrets
        secret: {secretName: nova-admission}
