# Values for OpenStack-Helm's neutron chart, version 2026.1.16 or later. Follow nova-values.yaml
# first: this proxy uses the same image, Secret and ConfigMap, and so the same policies and store.
#
# The admission proxy runs in each API pod and takes Neutron's port, 9696. Neutron moves to the pod's
# loopback address. If you use the chart's TLS sidecar, see docs/controllers.md.
#
#   helm show values openstack-helm/neutron --version "$VERSION" | grep extraContainers &&
#       helm upgrade neutron openstack-helm/neutron --version "$VERSION" -n openstack --wait \
#           -f YOUR-VALUES.yaml -f neutron-values.yaml
#   kubectl -n openstack exec deploy/neutron-server -c nova-admission -- \
#       nova-admission doctor --prove neutron
conf:
  neutron_api_uwsgi:
    uwsgi:
      http-socket: 127.0.0.1:29696

pod:
  extraContainers:
    neutron_server:
      - name: nova-admission
        image: registry.example.com/nova-admission:0.4.0
        args: [serve]
        env:
          - {name: NOVA_ADMISSION_HOST, value: 0.0.0.0}
          - {name: NOVA_ADMISSION_PORT, value: "9696"}
          - {name: NOVA_ADMISSION_UPSTREAM, value: "http://127.0.0.1:29696"}
          - {name: NOVA_ADMISSION_UPSTREAM_SERVICE, value: neutron}
          - {name: NOVA_ADMISSION_POLICIES, value: "builtin:/etc/nova-admission/policies"}
          - {name: NOVA_ADMISSION_SECRET_FILE, value: /etc/nova-admission/secrets/secret}
          - {name: NOVA_ADMISSION_DATABASE_FILE, value: /etc/nova-admission/secrets/database}
          - {name: NOVA_ADMISSION_OS_CLOUD, value: admission}
          - {name: OS_CLIENT_CONFIG_FILE, value: /etc/nova-admission/secrets/clouds.yaml}
        readinessProbe:
          httpGet: {path: /readyz, port: 9696}
          periodSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: 9696}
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
    neutron_server:
      - name: admission-policies
        configMap: {name: nova-admission-policies}
      - name: admission-secrets
        secret: {secretName: nova-admission, defaultMode: 288}  # 0440
