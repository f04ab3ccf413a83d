# Envoy 1.36 or later in front of Nova. Earlier versions lack `retry_policy` under `http_service`.
#
# The tests run this file on a model of Envoy's ext_authz filter, not on Envoy itself, so try it in
# staging first.
#
#   clients -> 127.0.0.1:8774 -> nova-admission on port 8080 or 8081, then Nova on port 28774
#
#   nova-admission serve --os-cloud NAME --secret-file FILE
#
# Put the shared secret in place of THE-SHARED-SECRET, and let only Envoy read this file.

static_resources:
  listeners:
    - name: nova
      address:
        socket_address: {address: 127.0.0.1, port_value: 8774}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: nova
                use_remote_address: true
                route_config:
                  virtual_hosts:
                    - name: nova
                      domains: ["*"]
                      routes:
                        - match: {prefix: /}
                          route: {cluster: nova, timeout: 120s}
                http_filters:
                  - name: envoy.filters.http.ext_authz
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      failure_mode_allow: false
                      status_on_error: {code: ServiceUnavailable}
                      with_request_body:
                        max_request_bytes: 131072   # above Nova's limit of 114688
                        allow_partial_message: false
                      allowed_headers:
                        patterns:
                          - safe_regex: {regex: ".*"}
                      # With --trust-identity the webhook believes these, so drop a client's own.
                      disallowed_headers:
                        patterns:
                          - exact: x-forwarded-method
                          - exact: x-forwarded-uri
                          - exact: x-user-id
                          - exact: x-user-name
                          - exact: x-project-id
                          - exact: x-project-name
                          - exact: x-project-domain-id
                          - exact: x-domain-id
                          - exact: x-roles
                          - exact: openstack-system-scope
                      http_service:
                        server_uri: {uri: "http://nova-admission", cluster: admission, timeout: 20s}
                        # A replica that stops refuses or drops calls until the next health check.
                        # Asking twice does no harm, so those calls are sent again.
                        retry_policy:
                          retry_on: connect-failure,reset,refused-stream
                          num_retries: 10
                          # Envoy also takes max_interval as the time limit of one try, so keep it
                          # above the webhook's --lookup-timeout. `timeout` above is for all tries.
                          retry_back_off: {base_interval: 0.05s, max_interval: 10s}
                        path_prefix: /v1/forward
                        authorization_request:
                          headers_to_add:
                            - {key: x-admission-secret, value: THE-SHARED-SECRET}
                        authorization_response:
                          allowed_upstream_headers:
                            patterns:
                              - exact: x-openstack-request-id
                          allowed_client_headers_on_success:
                            patterns:
                              - exact: x-admission-warning
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: admission
      connect_timeout: 2s
      # By default only 3 calls at once may be retried, and a stop would lose the others.
      circuit_breakers:
        thresholds:
          - max_retries: 1024
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http_protocol_options: {}}
          # Below the webhook's --idle-timeout, so that Envoy closes first.
          common_http_protocol_options: {idle_timeout: 60s}
      health_checks:
        - http_health_check: {path: /readyz}
          interval: 1s
          no_traffic_interval: 1s
          timeout: 2s
          unhealthy_threshold: 1
          healthy_threshold: 1
      load_assignment:
        cluster_name: admission
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: 8080}
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: 8081}
    - name: nova
      connect_timeout: 2s
      load_assignment:
        cluster_name: nova
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: 28774}
