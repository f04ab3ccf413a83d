apiVersion: nova-admission/v2
kind: Policy
name: required-metadata
description: Every server says who owns it and who pays for it, for as long as it lives.
params:
  keys: [owner, cost-center]
rules:
  # A single rule with no `when` would be enough. There are two so that an Exception can lift the
  # check at boot without lifting the check on later changes, or the reverse.
  - id: set-at-boot
    resource: server
    each: {key: params.keys}
    when: server.id == ''   # a server has no id until it is booted
    require: &is-set get(server.metadata, key, '').trim() != ''
    field: server.metadata.${key}
    message: The server needs the metadata ${key}.
    hint: Add --property ${key}=VALUE.

  - id: kept
    resource: server
    each: {key: params.keys}
    when: server.id != ''
    require: *is-set
    message: The server needs the metadata ${key}, so it cannot be removed or emptied.
    hint: Give it a value with `openstack server set --property ${key}=VALUE`.
---
apiVersion: nova-admission/v2
kind: Test
name: required-metadata
policies: [required-metadata]
cases:
  - name: a boot with both keys
    request:
      server: &boot
        name: web
        flavorRef: "2"
        imageRef: &image aaaaaaaa-0000-4000-8000-000000000002
        metadata: {owner: web-team, cost-center: "4711"}
    expect: {allowed: true}
  - name: a boot with one key blank and one missing
    request: {server: {<<: *boot, metadata: {owner: " "}}}
    expect:
      rules: [required-metadata/set-at-boot]
      fields: [server.metadata.cost-center, server.metadata.owner]
  - name: a new owner, for an old server that never had a cost center
    server: &web dddddddd-0000-4000-8000-000000000001
    request: {metadata: {owner: data-team}}
    expect: {allowed: true}
  - name: deleting the owner
    request:
      method: DELETE
      path: /v2.1/servers/dddddddd-0000-4000-8000-000000000001/metadata/owner
    expect: {rules: [required-metadata/kept]}
  - name: a rebuild that replaces all the metadata
    server: *web
    request: {rebuild: {imageRef: *image, metadata: {tier: gold}}}
    expect: {rules: [required-metadata/kept]}
  - name: a PUT that replaces all the metadata
    request:
      method: PUT
      path: /v2.1/servers/dddddddd-0000-4000-8000-000000000001/metadata
      body: {metadata: {cost-center: "4711"}}
    expect: {rules: [required-metadata/kept], message: metadata owner}
  - name: a cost center at last
    server: *web
    request: {metadata: {cost-center: "4711"}}
    expect: {allowed: true}
