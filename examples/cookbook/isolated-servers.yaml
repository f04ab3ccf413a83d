apiVersion: nova-admission/v2
kind: Policy
name: isolated-servers
description: A server that is tagged pci has no floating IP and no unfiltered port.
params:
  tag: pci
rules:
  # floating_ips also has the addresses that only forward some of their ports.
  - id: no-floating-ip
    resource: server
    when: params.tag in server.tags
    each: {port: server.ports}
    require: size(port.floating_ips) == 0
    message: ${server.name} is tagged ${params.tag}, so it may not have a floating IP.
    hint: Reach it through a bastion or a load balancer.
  # With an address pair, a server could answer for another port that has a floating IP.
  - id: filtered
    resource: server
    when: params.tag in server.tags
    each: {port: server.ports}
    require: port.port_security && size(port.allowed_address_pairs) == 0
    message: ${server.name} is tagged ${params.tag}, so its ports need port security and no address pairs.
  - id: internal
    resource: server
    when: params.tag in server.tags
    each: {port: server.ports}
    require: "!port.network.external"
    message: ${server.name} is tagged ${params.tag}, so it may not be on an external network.
---
apiVersion: nova-admission/v2
kind: Test
name: isolated-servers
policies: [isolated-servers]
facts:
  servers: [{id: cards, name: cards, tenant_id: &demo d3e0a1c25b7f4e089c6d2f41a8b7c950, tags: [pci]}]
  ports:
    - id: cards
      project_id: *demo
      device_id: cards
      network_id: ffffffff-0000-4000-8000-000000000002
      port_security_enabled: true
      allowed_address_pairs: []
cases:
  - name: a floating IP for a server without the tag
    request: &associate
      service: neutron
      method: PUT
      path: /v2.0/floatingips/66666666-0000-4000-8000-000000000002
      body: {floatingip: {port_id: 22222222-0000-4000-8000-000000000002}}
    expect: {allowed: true, operation: floating-ip-update}
  - name: for a server with the tag
    request: {<<: *associate, body: {floatingip: {port_id: cards}}}
    expect: &reachable {rules: [isolated-servers/no-floating-ip], message: may not have a floating IP}
  - name: through Nova's old action
    server: cards
    request: {addFloatingIp: {address: 203.0.113.11}}
    expect: *reachable
  - name: by forwarding one port
    request:
      service: neutron
      method: POST
      path: /v2.0/floatingips/66666666-0000-4000-8000-000000000002/port_forwardings
      body: {port_forwarding: {internal_port_id: cards, internal_port: 22, external_port: 2222}}
    expect: *reachable
  - name: the tag for a server that has a floating IP
    request:
      method: PUT
      path: /v2.1/servers/dddddddd-0000-4000-8000-000000000001/tags/pci
      headers: {OpenStack-API-Version: compute 2.26}
    expect: *reachable
  - name: port security is turned off
    request: &update
      service: neutron
      method: PUT
      path: /v2.0/ports/cards
      body: {port: {port_security_enabled: "off"}}
    expect: &unfiltered {rules: [isolated-servers/filtered]}
  - name: the port poses as one of Neutron's own
    request: {<<: *update, body: {port: {device_owner: "network:dhcp"}}}
    expect: *unfiltered
  - name: the port is hidden from its server
    request: {<<: *update, body: {port: {device_id: ""}}}
    expect: {status: 409, message: would stay plugged into its server}
  - name: a port on an external network is attached
    server: cards
    request: {interfaceAttachment: {port_id: 22222222-0000-4000-8000-000000000009}}
    expect: {rules: [isolated-servers/internal]}
