apiVersion: nova-admission/v2
kind: Policy
name: change-freeze
description: Nothing changes during a freeze, unless someone on call does it.
params:
  starts: "2030-12-20T00:00:00Z"
  ends: "2031-01-03T00:00:00Z"
  on_call_role: on-call
variables:
  # Neutron, Cinder and Ironic call Nova to finish work that has already begun, such as plugging a
  # port or migrating a volume. Those calls must pass, and Nova accepts them only from a service or
  # an admin. Before microversion 2.85, every volume-swap is such a call. From 2.85, users make that
  # call too, to edit an attachment.
  callback: >-
    operation == 'service-callback'
    || (operation == 'volume-swap' && request.microversion < 85)
rules:
  # `any` is every write to Nova: reboots, deletions and console URLs too.
  - id: frozen
    operations: [any]
    when: now >= timestamp(params.starts) && now < timestamp(params.ends) && !variables.callback
    require: params.on_call_role.lowerAscii() in caller.roles
    status: 409
    message: Changes are frozen until ${params.ends}.
    hint: If it cannot wait, ask someone with the role ${params.on_call_role}.
---
apiVersion: nova-admission/v2
kind: Test
name: change-freeze
policies: [change-freeze]
time: 2030-12-24T12:00:00Z
request: {method: DELETE, path: /v2.1/servers/dddddddd-0000-4000-8000-000000000001}
cases:
  - name: during the freeze
    expect: {status: 409, rules: [change-freeze/frozen]}
  - name: on call
    caller: {project_id: ops, roles: [member, on-call]}
    expect: {allowed: true}
  - name: on call, where the role's name has capitals
    params: {change-freeze: {on_call_role: OnCall}}
    caller: {project_id: ops, roles: [member, OnCall]}
    expect: {allowed: true}
  - name: the moment that it ends
    time: 2031-01-03T00:00:00Z
    expect: {allowed: true}
  - name: reads are never judged
    request: {method: GET, path: /v2.1/servers}
    expect: {allowed: true}
  - name: Neutron says that a port is plugged
    request:
      method: POST
      path: /v2.1/os-server-external-events
      body: {events: [{name: network-vif-plugged, server_uuid: web}]}
    expect: {allowed: true}
  - name: Cinder deletes a snapshot of an attached volume
    request: {method: DELETE, path: /v2.1/os-assisted-volume-snapshots/nightly}
    expect: {allowed: true}
  - name: Cinder swaps a migrated volume in
    request: &swap
      method: PUT
      path: /v2.1/servers/web/os-volume_attachments/old
      body: {volumeAttachment: {volumeId: new}}
    expect: {allowed: true}
  - name: a user changes an attachment
    request:
      <<: *swap
      headers: {OpenStack-API-Version: compute 2.85}
      body: {volumeAttachment: {volumeId: old, delete_on_termination: true}}
    expect: {status: 409}
  - name: a user detaches a volume
    request: {method: DELETE, path: /v2.1/servers/web/os-volume_attachments/old}
    expect: {status: 409}
