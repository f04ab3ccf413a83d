apiVersion: nova-admission/v2
kind: Policy
name: required-tags
description: Every server has a tag of each kind, such as env:prod, for as long as it lives.
params:
  prefixes: ["env:"]
rules:
  - id: tagged
    resource: server
    each: {prefix: params.prefixes}
    require: server.tags.exists(tag, tag.startsWith(prefix) && tag != prefix)
    field: server.tags
    message: The server needs a tag that starts with "${prefix}".
    hint: Add --tag ${prefix}VALUE. A boot takes tags from microversion 2.52.
---
apiVersion: nova-admission/v2
kind: Test
name: required-tags
policies: [required-tags]
cases:
  - name: a boot with the tag
    request:
      server: &boot
        name: web
        flavorRef: "2"
        imageRef: &image aaaaaaaa-0000-4000-8000-000000000002
        tags: ["env:prod"]
    expect: {allowed: true}
  - name: a boot with only the prefix
    request: {server: {<<: *boot, tags: ["env:"]}}
    expect: &denied {rules: [required-tags/tagged]}
  - name: deleting another tag
    request: {method: DELETE, path: /v2.1/servers/dddddddd-0000-4000-8000-000000000001/tags/web}
    expect: {allowed: true}
  - name: deleting the tag
    request: {method: DELETE, path: "/v2.1/servers/dddddddd-0000-4000-8000-000000000001/tags/env:prod"}
    expect: *denied
  - name: deleting all tags
    request: {method: DELETE, path: /v2.1/servers/dddddddd-0000-4000-8000-000000000001/tags}
    expect: *denied
  - name: replacing them
    server: dddddddd-0000-4000-8000-000000000001
    request: {tags: [web]}
    expect: *denied
  - name: an old server with no tags may be rebuilt
    server: dddddddd-0000-4000-8000-000000000004
    request: {rebuild: {imageRef: *image}}
    expect: {allowed: true}
  - name: and may gain the required tags in one call
    params: {required-tags: {prefixes: ["env:", "team:"]}}
    server: dddddddd-0000-4000-8000-000000000004
    request: {tags: ["env:test", "team:web"]}
    expect: {allowed: true}
