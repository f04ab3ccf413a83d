# Traefik 3.6.9 or later in front of Nova: the dynamic part, which traefik.yaml names. From 3.3 to
# 3.6.8, leave out maxResponseBodySize. Earlier versions cannot send the body.
#
#   nova-admission on port 8080 or 8081, then Nova on port 28774
#
#   nova-admission serve --os-cloud NAME --secret-file FILE

http:
  routers:
    nova:
      entryPoints: [nova]
      rule: PathPrefix(`/`)
      middlewares: [whole-body, vouch, admit-nova, hide-secret]
      service: nova
    #cinder cinder:
    #cinder   entryPoints: [cinder]
    #cinder   rule: PathPrefix(`/`)
    #cinder   middlewares: [whole-body, vouch, admit-cinder, hide-secret]
    #cinder   service: cinder
    #neutron neutron:
    #neutron   entryPoints: [neutron]
    #neutron   rule: PathPrefix(`/`)
    #neutron   middlewares: [whole-body, vouch, admit-neutron, hide-secret]
    #neutron   service: neutron
    admission:
      entryPoints: [admission]
      rule: PathRegexp(`^/v1/[a-z]+/forward$`)
      middlewares: [resend-if-dropped, resend-if-refused]
      service: admission

  middlewares:
    # Above Nova's limit of 114688 bytes. Without this, a larger body gets a misleading 401.
    whole-body:
      buffering:
        maxRequestBodyBytes: 131072

    vouch:
      headers:
        customRequestHeaders:
          X-Admission-Secret: '{{ env "ADMISSION_SECRET" }}'
          # With --trust-identity the webhook believes these, so drop a client's own.
          X-User-Id: ""
          X-User-Name: ""
          X-Project-Id: ""
          X-Project-Name: ""
          X-Project-Domain-Id: ""
          X-Domain-Id: ""
          X-Roles: ""
          OpenStack-System-Scope: ""

    # The call's method and path arrive as X-Forwarded-Method and X-Forwarded-Uri. Traefik closes
    # an idle connection after 90 s, so keep the webhook's --idle-timeout above that.
    admit-nova:
      forwardAuth: &ask
        address: http://127.0.0.1:8079/v1/nova/forward
        forwardBody: true
        maxBodySize: 131072
        maxResponseBodySize: 4194304
        trustForwardHeader: false   # true would let a client name another path than it calls
        authResponseHeaders: [X-OpenStack-Request-ID]
    #cinder admit-cinder:
    #cinder   forwardAuth: {<<: *ask, address: "http://127.0.0.1:8079/v1/cinder/forward"}
    #neutron admit-neutron:
    #neutron   forwardAuth: {<<: *ask, address: "http://127.0.0.1:8079/v1/neutron/forward"}

    # A replica that stops refuses or drops calls until the next health check, so those calls are
    # sent again. `retry` covers only a call that was not yet sent. Traefik cannot give a call an id,
    # so one that both replicas judged counts twice until its lease ends: see docs/gateways.md.
    resend-if-dropped:
      buffering:
        retryExpression: IsNetworkError() && Attempts() < 4
    resend-if-refused:
      retry:
        attempts: 6
        initialInterval: 200ms

    hide-secret:
      headers:
        customRequestHeaders:
          X-Admission-Secret: ""

  services:
    nova:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:28774
    #cinder cinder:
    #cinder   loadBalancer: {servers: [{url: "http://127.0.0.1:28776"}]}
    #neutron neutron:
    #neutron   loadBalancer: {servers: [{url: "http://127.0.0.1:29696"}]}
    admission:
      loadBalancer:
        healthCheck: {path: /readyz, interval: 1s, timeout: 3s}
        servers:
          - url: http://127.0.0.1:8080
          - url: http://127.0.0.1:8081
