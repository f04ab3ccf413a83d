apiVersion: nova-admission/v2
kind: Policy
name: unique-names
description: No two servers of a project have the same name.
rules:
  # Two calls at the same moment can both pass.
  - id: name-is-free
    resource: server
    require: "!server.name_taken"
    status: 409
    field: server.name
    message: The project already has a server named ${server.name}.
    hint: Choose another name.
---
apiVersion: nova-admission/v2
kind: Test
name: unique-names
policies: [unique-names]
facts:
  servers:
    - &twin {id: twin, name: db-1, tenant_id: d3e0a1c25b7f4e089c6d2f41a8b7c950, status: ACTIVE}
    - {<<: *twin, id: deleted, name: app-1, status: SOFT_DELETED}
cases:
  - name: a name that only another project uses
    request:
      server: &boot {name: lab-1, flavorRef: "2", imageRef: &image aaaaaaaa-0000-4000-8000-000000000002}
    expect: {allowed: true}
  - name: a name that is taken
    request: {server: {<<: *boot, name: web-1}}
    expect: &denied {status: 409, rules: [unique-names/name-is-free]}
  - name: two servers, which Nova names web-1 and web-2
    request: {server: {<<: *boot, name: web, max_count: 2}}
    expect: *denied
  - name: a rebuild that renames
    server: dddddddd-0000-4000-8000-000000000001
    request: {rebuild: {imageRef: *image, name: app-1}}
    expect: *denied
  - name: an old twin may be rebuilt
    server: twin
    request: {rebuild: {imageRef: *image}}
    expect: {allowed: true}
  - name: and renamed
    request: &rename {method: PUT, path: /v2.1/servers/twin, body: {server: {name: db-2}}}
    expect: {allowed: true}
  - name: but not to another taken name
    request: {<<: *rename, body: {server: {name: web-1}}}
    expect: *denied
  - name: restoring a deleted server whose name was used again
    server: deleted
    request: {restore: null}
    expect: *denied
