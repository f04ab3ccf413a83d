apiVersion: nova-admission/v2
kind: Policy
name: protected-servers
description: A server marked protected=true is not deleted, rebuilt or copied to an image.
params:
  # The roles that may remove the mark. If the list is empty, anyone may, and the mark only prevents
  # accidents.
  unprotect_roles: []
variables:
  protected: get(server.metadata, 'protected', '').lowerAscii() == 'true'
  unmarks: variables.protected && get(new_server.metadata, 'protected', '').lowerAscii() != 'true'
rules:
  # `server` is the server before the call, so a rebuild that also removes the mark is refused too.
  - id: no-rebuild
    operations: [rebuild]
    require: "!variables.protected"
    status: 409
    message: Server ${server.name} is protected, and a rebuild would wipe its root disk.
    hint: &unprotect >-
      If you mean it, run `openstack server unset --property protected ${server.id}` first.

  - id: no-delete
    operations: [server-delete]   # forceDelete too
    require: "!variables.protected"
    status: 409
    message: Server ${server.name} is protected, so it cannot be deleted.
    hint: *unprotect

  # A shelve is refused too, since it uploads a local root disk as an image. This rule cannot stop a
  # volume snapshot that is made in Cinder, because that call never reaches Nova.
  - id: no-snapshot
    operations: [snapshot, shelve]   # createBackup too
    when: operation == 'snapshot' || !server.volume_backed
    require: "!variables.protected"
    status: 409
    message: Server ${server.name} is protected, so its disks cannot be copied to an image.
    hint: *unprotect

  # Only a call that names the mark may remove it. Some tools replace all of a server's metadata,
  # and would otherwise remove it by accident.
  - id: unmarked-on-purpose
    operations: [server-metadata]
    when: variables.unmarks
    require: request.method == 'DELETE' || 'protected' in change.set
    status: 409
    message: This replaces all the metadata of server ${server.name}, which is protected.
    hint: Include protected=true.

  - id: unmarked-by-role
    operations: [server-metadata]
    when: size(params.unprotect_roles) > 0 && variables.unmarks
    require: params.unprotect_roles.exists(role, role.lowerAscii() in caller.roles)
    status: 403
    message: "Unprotecting server ${server.name} needs one of these roles: ${params.unprotect_roles}."
---
apiVersion: nova-admission/v2
kind: Test
name: protected-servers
policies: [protected-servers]
facts:
  servers:
    - id: ledger
      name: ledger
      tenant_id: d3e0a1c25b7f4e089c6d2f41a8b7c950
      status: ACTIVE
      metadata: {protected: "True"}
      flavor: {id: "2"}
      image: {id: aaaaaaaa-0000-4000-8000-000000000002}
request: {rebuild: {imageRef: aaaaaaaa-0000-4000-8000-000000000002}}
cases:
  - name: a protected server
    server: ledger
    expect: {status: 409, rules: [protected-servers/no-rebuild]}
  - name: any other
    server: dddddddd-0000-4000-8000-000000000001
    expect: {allowed: true}
  - name: when the server cannot be looked up, the rebuild waits
    server: ledger
    outage: [servers]
    expect: {status: 503}
  - name: a rebuild that drops the mark
    server: ledger
    request: {rebuild: {imageRef: aaaaaaaa-0000-4000-8000-000000000002, metadata: {}}}
    expect: {rules: [protected-servers/no-rebuild]}
  - name: a delete
    request: {method: DELETE, path: /v2.1/servers/ledger}
    expect: {status: 409, rules: [protected-servers/no-delete]}
  - name: a forced delete
    server: ledger
    request: {forceDelete: null}
    expect: {rules: [protected-servers/no-delete]}
  - name: a delete of another server
    request: {method: DELETE, path: /v2.1/servers/dddddddd-0000-4000-8000-000000000001}
    expect: {allowed: true}
  - name: a snapshot
    server: ledger
    request: &snapshot {createImage: {name: copy}}
    expect: {rules: [protected-servers/no-snapshot]}
  - name: a backup
    server: ledger
    request: {createBackup: {name: copy, backup_type: daily, rotation: 1}}
    expect: {rules: [protected-servers/no-snapshot]}
  - name: a shelve
    server: ledger
    request: {shelve: null}
    expect: {rules: [protected-servers/no-snapshot]}
  - name: a snapshot of another server
    server: dddddddd-0000-4000-8000-000000000001
    request: *snapshot
    expect: {allowed: true}
  - name: replacing all the metadata
    request: {method: PUT, path: /v2.1/servers/ledger/metadata, body: {metadata: {tier: gold}}}
    expect: {rules: [protected-servers/unmarked-on-purpose]}
  - name: taking the mark off
    request: &unmark {method: DELETE, path: /v2.1/servers/ledger/metadata/protected}
    expect: {allowed: true}
  - name: setting it to false, where that needs a role
    params: &guarded {protected-servers: {unprotect_roles: [admin]}}
    server: ledger
    request: {metadata: {protected: "false"}}
    expect: {status: 403, rules: [protected-servers/unmarked-by-role]}
  - name: with that role
    params: *guarded
    token: demo-admin
    request: *unmark
    expect: {allowed: true}
