# A first policy, to change or delete. After each edit, run `nova-admission test` on this folder.
apiVersion: nova-admission/v1
kind: Policy
name: house-rules
description: This cloud's own rules.
mode: deny   # or warn, audit, off

params:
  max_servers: 50

rules:
  - id: not-too-many
    operations: [boot]
    require: boot.count <= params.max_servers
    field: server.max_count
    message: The request is for ${boot.count} servers; the limit is ${params.max_servers}.
    hint: Split it into smaller requests.
