# nova-values.yaml for a cloud that uses the chart's TLS sidecar. Follow the steps in that file, but
# give Helm this one, after the chart's values_overrides/nova/tls-gateway-and-sidecar.yaml.
#
#   Service -> nginx-tls on port 443 -> nova-admission on 8774 -> Nova on 127.0.0.1:28774
#
# Helm replaces a list as a whole, so this file names the nginx container and its volumes again.
# In clouds.yaml, set `cacert: /etc/ssl/certs/openstack-helm.crt`.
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
          - name: openstack-helm-ca  # the chart's own volume, named by secrets.tls.ca
            mountPath: /etc/ssl/certs/openstack-helm.crt
            subPath: ca.crt
            readOnly: true
      - name: nginx-tls
        image: nginx:1.27-alpine
        ports:
          - {name: https, containerPort: 443}
        securityContext: {runAsUser: 0, allowPrivilegeEscalation: false}
        volumeMounts:
          - {name: nginx-tls-certs, mountPath: /etc/nginx/certs, readOnly: true}
          - {name: nginx-tls-conf, mountPath: /etc/nginx/conf.d, readOnly: true}
  extraVolumes:
    nova_osapi:
      - name: admission-policies
        configMap: {name: nova-admission-policies}
      - name: admission-secrets
        secret: {secretName: nova-admission, defaultMode: 288}  # 0440
      - name: nginx-tls-certs
        secret: {secretName: nova-tls-api}
      - name: nginx-tls-conf
        configMap: {name: nova-nginx-tls-api}
