apiVersion: nova-admission/v1
kind: Policy
name: required-metadata
description: Every server says who owns it and who pays for it, for as long as it lives.
params:
  keys: [owner, cost-center]
rules:
  - id: set-at-boot
    operations: [boot]
    each: {key: params.keys}
    require: get(boot.metadata, key, '').trim() != ''
    field: server.metadata.${key}
    message: The server needs the metadata ${key}.
    hint: Add --property ${key}=VALUE.

  # A rule for boots alone could be undone by the next call.
  - id: kept
    operations: [server-metadata, rebuild]
    each: {key: params.keys}
    require: "!(key in change.removed) && get(change.set, key, 'unchanged').trim() != ''"
    message: The metadata ${key} cannot be removed or emptied.
    hint: Give it another value instead.
---
apiVersion: nova-admission/v1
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
  - name: a new owner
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
