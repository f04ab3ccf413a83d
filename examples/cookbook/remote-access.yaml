apiVersion: nova-admission/v2
kind: Policy
name: remote-access
description: No server takes SSH or RDP from the internet.
params:
  ports: [22, 3389]
  # Public ranges that may still connect, such as those of your offices.
  trusted: [198.51.100.0/24]
rules:
  # `public` also covers 0.0.0.0/1, ::/0, a rule that names no range, and the ranges of an address
  # group. `tcp` and `udp` also cover a rule for every protocol. RDP uses both.
  - id: closed
    resource: server
    each: {port: server.ports}
    require: >-
      port.security_groups.all(group, group.rules.all(rule,
        rule.direction != 'ingress' || !rule.public || !(rule.tcp || rule.udp)
        || params.ports.all(number, number < rule.port_min || number > rule.port_max)
        || params.trusted.exists(range, cidr(range).containsCIDR(rule.remote_cidr))))
    message: ${server.name} would take SSH or RDP from the internet.
    hint: Open ports 22 and 3389 only to private or trusted ranges.
  # A port without port security ignores its groups.
  - id: filtered
    resource: server
    each: {port: server.ports}
    require: port.port_security
    message: ${server.name} would have a port without port security, which is open to everyone.
    hint: Use an allowed address pair if the server needs a further address.
  # A rule whose remote is a group trusts the address pairs of every port in that group. So a pair
  # such as 0.0.0.0/0 opens the group to everyone, even from a port that is on no server.
  - id: narrow-pairs
    services: [neutron]
    operations: [port-create, port-update]
    each: {pair: address_pairs}
    require: "!pair.public || params.trusted.exists(range, cidr(range).containsCIDR(pair.cidr))"
    message: The address pair ${pair.cidr} would let that range reach every port of the group.
    hint: Give private or trusted addresses only.
---
apiVersion: nova-admission/v2
kind: Test
name: remote-access
policies: [remote-access]
facts:
  security_groups:
    - id: admins
      name: admins
      project_id: d3e0a1c25b7f4e089c6d2f41a8b7c950
      security_group_rules:
        - direction: ingress
          protocol: tcp
          port_range_min: 22
          port_range_max: 22
          remote_address_group_id: 77777777-0000-4000-8000-000000000001
  servers: [{id: bastion, name: bastion, tenant_id: d3e0a1c25b7f4e089c6d2f41a8b7c950}]
  ports:
    - id: bastion
      device_id: bastion
      network_id: ffffffff-0000-4000-8000-000000000002
      port_security_enabled: true
      security_groups: [admins]
cases:
  - name: a boot in a group that opens only HTTPS to the world
    request:
      server: &boot
        name: web
        flavorRef: "2"
        imageRef: aaaaaaaa-0000-4000-8000-000000000002
        security_groups: [{name: web}]
    expect: {allowed: true}
  - name: a boot in a group that opens everything
    request: {server: {<<: *boot, security_groups: [{name: wide-open}]}}
    expect: &open {rules: [remote-access/closed], message: SSH or RDP from the internet}
  - name: SSH from a private range
    request: &create
      service: neutron
      method: POST
      path: /v2.0/security-group-rules
      body:
        security_group_rule:
          <<: &ssh
            security_group_id: &web 33333333-0000-4000-8000-000000000002
            direction: ingress
            protocol: tcp
            port_range_min: 22
            port_range_max: 22
          remote_ip_prefix: 192.168.0.0/16
    expect: {allowed: true, operation: security-group-rule-create}
  - name: from a trusted one
    request: {<<: *create, body: {security_group_rule: {<<: *ssh, remote_ip_prefix: 198.51.100.7}}}
    expect: {allowed: true}
  - name: from anywhere
    request: {<<: *create, body: {security_group_rule: *ssh}}
    expect: *open
  - name: from half of the internet
    request: {<<: *create, body: {security_group_rule: {<<: *ssh, remote_ip_prefix: 0.0.0.0/1}}}
    expect: *open
  - name: over IPv6, with the protocol's number
    request: {<<: *create, body: {security_group_rule: {<<: *ssh, ethertype: IPv6, protocol: "06"}}}
    expect: *open
  - name: in a range of ports
    request:
      <<: *create
      body: {security_group_rule: {<<: *ssh, port_range_min: 3000, port_range_max: 4000}}
    expect: *open
  - name: every protocol
    request: {<<: *create, body: {security_group_rule: {security_group_id: *web, direction: ingress}}}
    expect: *open
  - name: ping
    request:
      <<: *create
      body: {security_group_rule: {security_group_id: *web, direction: ingress, protocol: icmp}}
    expect: {allowed: true}
  - name: through an address group
    request:
      service: neutron
      method: PUT
      path: /v2.0/address-groups/77777777-0000-4000-8000-000000000001/add_addresses
      body: {addresses: [0.0.0.0/0]}
    expect: *open
  - name: port security is turned off
    request: &update
      service: neutron
      method: PUT
      path: /v2.0/ports/bastion
      body: {port: {port_security_enabled: false, security_groups: []}}
    expect: {rules: [remote-access/filtered]}
  - name: a private address pair
    request: {<<: *update, body: {port: {allowed_address_pairs: [{ip_address: 10.0.0.100}]}}}
    expect: {allowed: true}
  - name: every address as a pair
    request: {<<: *update, body: {port: {allowed_address_pairs: [{ip_address: 0.0.0.0/0}]}}}
    expect: {rules: [remote-access/narrow-pairs]}
