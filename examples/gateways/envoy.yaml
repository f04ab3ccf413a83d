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
#
# To guard Cinder or Neutron too, remove the mark `#cinder` or `#neutron` and the space after it from
# each line that has one. They take ports 8776 and 9696, in front of 28776 and 29696.

static_resources:
  listeners:
    - name: nova
      address:
        socket_address: {address: 127.0.0.1, port_value: 8774}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": &connection_manager type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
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
                      "@type": &ext_authz type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      failure_mode_allow: false
                      status_on_error: {code: ServiceUnavailable}
                      with_request_body: &whole_body
                        max_request_bytes: 131072   # above Nova's limit of 114688
                        allow_partial_message: false
                      allowed_headers: &allowed_headers
                        patterns:
                          - safe_regex: {regex: ".*"}
                      # With --trust-identity the webhook believes these, so drop a client's own.
                      disallowed_headers: &disallowed_headers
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
                        server_uri: &server_uri {uri: "http://nova-admission", cluster: admission, timeout: 20s}
                        # A replica that stops refuses or drops calls until the next health check.
                        # Every try carries the call's id, so those calls can be sent again.
                        retry_policy: &retry_policy
                          retry_on: connect-failure,reset,refused-stream
                          num_retries: 10
                          # Envoy also takes max_interval as the time limit of one try, so keep it
                          # above the webhook's --lookup-timeout. `timeout` above is for all tries.
                          retry_back_off: {base_interval: 0.05s, max_interval: 10s}
                        path_prefix: /v1/nova/with-id/forward
                        authorization_request: &authorization_request
                          headers_to_add:
                            - {key: x-admission-secret, value: THE-SHARED-SECRET}
                            # With this id, a call that two replicas judge counts once. It replaces
                            # a client's own. x-request-id will not do, as a client can choose it.
                            - {key: x-admission-call-id, value: "%UNIQUE_ID%"}
                        authorization_response: &authorization_response
                          allowed_upstream_headers:
                            patterns:
                              - exact: x-openstack-request-id
                          allowed_client_headers_on_success:
                            patterns:
                              - exact: x-admission-warning
                  - &router
                    name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

    #cinder - name: cinder
    #cinder   address:
    #cinder     socket_address: {address: 127.0.0.1, port_value: 8776}
    #cinder   filter_chains:
    #cinder     - filters:
    #cinder         - name: envoy.filters.network.http_connection_manager
    #cinder           typed_config:
    #cinder             "@type": *connection_manager
    #cinder             stat_prefix: cinder
    #cinder             use_remote_address: true
    #cinder             route_config:
    #cinder               virtual_hosts:
    #cinder                 - name: cinder
    #cinder                   domains: ["*"]
    #cinder                   routes: [{match: {prefix: /}, route: {cluster: cinder, timeout: 120s}}]
    #cinder             http_filters:
    #cinder               - name: envoy.filters.http.ext_authz
    #cinder                 typed_config:
    #cinder                   "@type": *ext_authz
    #cinder                   failure_mode_allow: false
    #cinder                   status_on_error: {code: ServiceUnavailable}
    #cinder                   with_request_body: *whole_body
    #cinder                   allowed_headers: *allowed_headers
    #cinder                   disallowed_headers: *disallowed_headers
    #cinder                   http_service:
    #cinder                     server_uri: *server_uri
    #cinder                     retry_policy: *retry_policy
    #cinder                     path_prefix: /v1/cinder/with-id/forward
    #cinder                     authorization_request: *authorization_request
    #cinder                     authorization_response: *authorization_response
    #cinder               - *router

    #neutron - name: neutron
    #neutron   address:
    #neutron     socket_address: {address: 127.0.0.1, port_value: 9696}
    #neutron   filter_chains:
    #neutron     - filters:
    #neutron         - name: envoy.filters.network.http_connection_manager
    #neutron           typed_config:
    #neutron             "@type": *connection_manager
    #neutron             stat_prefix: neutron
    #neutron             use_remote_address: true
    #neutron             route_config:
    #neutron               virtual_hosts:
    #neutron                 - name: neutron
    #neutron                   domains: ["*"]
    #neutron                   routes: [{match: {prefix: /}, route: {cluster: neutron, timeout: 120s}}]
    #neutron             http_filters:
    #neutron               - name: envoy.filters.http.ext_authz
    #neutron                 typed_config:
    #neutron                   "@type": *ext_authz
    #neutron                   failure_mode_allow: false
    #neutron                   status_on_error: {code: ServiceUnavailable}
    #neutron                   with_request_body: *whole_body
    #neutron                   allowed_headers: *allowed_headers
    #neutron                   disallowed_headers: *disallowed_headers
    #neutron                   http_service:
    #neutron                     server_uri: *server_uri
    #neutron                     retry_policy: *retry_policy
    #neutron                     path_prefix: /v1/neutron/with-id/forward
    #neutron                     authorization_request: *authorization_request
    #neutron                     authorization_response: *authorization_response
    #neutron               - *router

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

    #cinder - name: cinder
    #cinder   connect_timeout: 2s
    #cinder   load_assignment:
    #cinder     cluster_name: cinder
    #cinder     endpoints:
    #cinder       - lb_endpoints:
    #cinder           - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 28776}}}

    #neutron - name: neutron
    #neutron   connect_timeout: 2s
    #neutron   load_assignment:
    #neutron     cluster_name: neutron
    #neutron     endpoints:
    #neutron       - lb_endpoints:
    #neutron           - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 29696}}}
