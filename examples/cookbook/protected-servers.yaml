apiVersion: nova-admission/v1
kind: Policy
name: protected-servers
description: A server marked protected=true is not rebuilt, which would wipe its root disk.
rules:
  - id: no-rebuild
    operations: [rebuild]
    require: get(server.metadata, 'protected', '').lowerAscii() != 'true'
    status: 409
    message: Server ${server.name} is protected, and a rebuild would wipe its root disk.
    hint: If you mean it, run `openstack server unset --property protected ${server.id}` first.
---
apiVersion: nova-admission/v1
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
