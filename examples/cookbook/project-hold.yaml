apiVersion: nova-admission/v2
kind: Policy
name: project-hold
description: A project that is on hold may only wind down.
params:
  tag: on-hold   # openstack project set --tag on-hold PROJECT
  operator_role: admin
  # The operations that a project on hold may still use. For a legal hold, remove server-delete.
  allowed: [stop, shelve, server-delete, resize-confirm]
variables:
  # Neutron and Cinder call Nova to finish work that has already begun. Those calls must pass, and
  # Nova accepts them only from a service or an admin. Before microversion 2.85, every volume-swap
  # is such a call: it ends the migration of a volume.
  callback: >-
    operation == 'service-callback'
    || (operation == 'volume-swap' && request.microversion < 85)
rules:
  # For a call on a server, `project` is the server's project, even if someone else calls.
  - id: winds-down
    operations: [any]
    when: >-
      !(operation in params.allowed) && !variables.callback
      && !caller.is_service && !(params.operator_role.lowerAscii() in caller.roles)
    require: "!(params.tag in project.tags)"
    status: 403
    message: Project ${project.name} is on hold.
    hint: Ask the operators to lift the hold.
---
apiVersion: nova-admission/v2
kind: Test
name: project-hold
policies: [project-hold]
caller: {project_id: &unpaid f02e6b1d84c94a7f9d3b5e8c1a6f7042, roles: [member]}
facts: {servers: [{id: held, tenant_id: *unpaid, status: SHUTOFF}]}
cases:
  - name: a boot
    request: &boot
      server: {name: web, flavorRef: "2", imageRef: aaaaaaaa-0000-4000-8000-000000000002}
    expect: &denied {status: 403, rules: [project-hold/winds-down]}
  - name: in another project
    caller: {project_id: 1ab04c8e7d2f4b3a9e6c5d0f8a7b2c41, roles: [member]}
    request: *boot
    expect: {allowed: true}
  - name: starting a server
    request: &start {method: POST, path: /v2.1/servers/held/action, body: {os-start: null}}
    expect: *denied
  - name: an operator starts it
    caller: {system_scope: all, roles: [admin]}
    request: *start
    expect: {allowed: true}
  - name: an operator whose role's name has capitals
    params: {project-hold: {operator_role: Operator}}
    caller: {system_scope: all, roles: [Operator]}
    request: *start
    expect: {allowed: true}
  - name: deleting it
    request: {method: DELETE, path: /v2.1/servers/held}
    expect: {allowed: true}
  - name: Neutron says that a port is plugged, even while Keystone is down
    outage: [projects]
    request:
      method: POST
      path: /v2.1/os-server-external-events
      body: {events: [{name: network-vif-plugged, server_uuid: held}]}
    expect: {allowed: true}
  - name: Cinder swaps a migrated volume in, with the user's token
    request:
      method: PUT
      path: /v2.1/servers/held/os-volume_attachments/old
      body: {volumeAttachment: {volumeId: new}}
    expect: {allowed: true}
