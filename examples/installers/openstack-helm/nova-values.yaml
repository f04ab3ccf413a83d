# Values for OpenStack-Helm's nova chart, version 2026.1.14 or later. The chart tagged 2026.1.0 has
# no `extraContainers`. If you use the chart's TLS sidecar, take nova-values-tls.yaml instead.
#
# The admission proxy runs in each API pod and takes Nova's port, 8774. Nova moves to the pod's
# loopback address, so that nothing outside the pod can get round the proxy.
#
# Build the image from examples/deploy/Containerfile, and name it below. Helm replaces a list as a
# whole, so if your values have `extraContainers` or `extraVolumes` for nova_osapi, repeat them here.
# Then, with VERSION set to the version of your chart:
#
#   (umask 077; openssl rand -hex 32 > secret)
#   examples/deploy/make-database.sh mariadb.openstack.svc.cluster.local database |
#       kubectl -n openstack exec -i mariadb-server-0 -c mariadb -- \
#           mariadb --defaults-file=/etc/mysql/admin_user.cnf
#   kubectl -n openstack create secret generic nova-admission \
#       --from-file=clouds.yaml --from-file=secret --from-file=database
#   kubectl -n openstack create configmap nova-admission-policies --from-file=policies/
#   helm show values openstack-helm/nova --version "$VERSION" | grep extraContainers &&
#       helm upgrade nova openstack-helm/nova --version "$VERSION" -n openstack --wait \
#           -f YOUR-VALUES.yaml -f nova-values.yaml
#   kubectl -n openstack exec deploy/nova-api-osapi -c nova-admission -- \
#       nova-admission doctor --prove nova
conf:
  nova_api_uwsgi:
    uwsgi:
      http-socket: 127.0.0.1:28774

pod:
  extraContainers:
    nova_osapi:
      - name: nova-admission
        image: registry.example.com/nova-admission:0.4.0
        args: [serve]
        env:
          - {name: NOVA_ADMISSION_HOST, value: 0.0.0.0}
          - {name: NOVA_ADMISSION_PORT, value: "8774"}
          - {name: NOVA_ADMISSION_UPSTREAM, value: "http://127.0.0.1:28774"}
          - {name: NOVA_ADMISSION_POLICIES, value: "builtin:/etc/nova-admission/policies"}
          - {name: NOVA_ADMISSION_SECRET_FILE, value: /etc/nova-admission/secrets/secret}
          - {name: NOVA_ADMISSION_DATABASE_FILE, value: /etc/nova-admission/secrets/database}
          - {name: NOVA_ADMISSION_OS_CLOUD, value: admission}
          - {name: OS_CLIENT_CONFIG_FILE, value: /etc/nova-admission/secrets/clouds.yaml}
        readinessProbe:
          httpGet: {path: /readyz, port: 8774}
          periodSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: 8774}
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
    nova_osapi:
      - name: admission-policies
        configMap: {name: nova-admission-policies}
      - name: admission-secrets
        secret: {secretName: nova-admission, defaultMode: 288}  # 0440
