apiVersion: nova-admission/v2
kind: Policy
name: server-names
description: A server's name is a valid host name. It only warns, as a new rule should at first.
mode: warn
rules:
  - id: host-name
    resource: server
    require: server.name.matches('^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$')
    field: server.name
    message: The name "${server.name}" is not a host name, so DNS will know the server by another.
    hint: Use up to 63 lower-case letters, digits and hyphens, starting with a letter.
---
apiVersion: nova-admission/v2
kind: Test
name: server-names
policies: [server-names]
cases:
  - name: a host name
    request:
      server: &boot {name: web-2, flavorRef: "2", imageRef: aaaaaaaa-0000-4000-8000-000000000002}
    expect: {allowed: true, warnings: []}
  - name: a name with a space
    request: {server: {<<: *boot, name: My server}}
    expect: {allowed: true, warnings: [server-names/host-name]}
  - name: a rename
    request:
      method: PUT
      path: /v2.1/servers/dddddddd-0000-4000-8000-000000000001
      body: {server: {name: My server}}
    expect: {allowed: true, warnings: [server-names/host-name]}
  - name: a rebuild that renames
    server: dddddddd-0000-4000-8000-000000000001
    request: {rebuild: {imageRef: &image aaaaaaaa-0000-4000-8000-000000000002, name: My server}}
    expect: {allowed: true, warnings: [server-names/host-name]}
  - name: a rebuild of an old server that keeps its name
    facts: {servers: [{id: old, name: Old one, tenant_id: d3e0a1c25b7f4e089c6d2f41a8b7c950}]}
    server: old
    request: {rebuild: {imageRef: *image}}
    expect: {allowed: true, warnings: []}
