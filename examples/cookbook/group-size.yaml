apiVersion: nova-admission/v2
kind: Policy
name: group-size
description: A server group has only so many members, depending on its policy.
params:
  # The servers of an affinity group share one host, and those of an anti-affinity group take one
  # each. A group whose policy is not listed may have any size.
  members: {affinity: 4, anti-affinity: 3}
rules:
  # `size` is the number of members after the call. The servers of a group that is already too
  # large can still be changed, but the group cannot grow.
  - id: members
    resource: server
    each: {group: server.server_groups}
    when: group.policy in params.members
    require: group.size <= params.members[group.policy]
    status: 403
    message: >-
      The server group ${group.name} would have ${group.size} members; the most for
      ${group.policy} is ${params.members[group.policy]}.
    hint: Use another group, or delete one of its servers first.
---
apiVersion: nova-admission/v2
kind: Test
name: group-size
policies: [group-size]
# The sample's group web-apart has one member, web-1.
cases:
  - name: a boot that fills the group
    request:
      server: &boot {name: vm, flavorRef: "2", imageRef: aaaaaaaa-0000-4000-8000-000000000002, max_count: 2}
      os:scheduler_hints: &hints {group: 44444444-0000-4000-8000-000000000001}
    expect: {allowed: true}
  - name: one server more
    request: {server: {<<: *boot, max_count: 3}, "os:scheduler_hints": *hints}
    expect: {status: 403, rules: [group-size/members], message: web-apart would have 4 members}
  - name: servers in no group
    request: {server: {<<: *boot, max_count: 9}}
    expect: {allowed: true}
  - name: a deleted server may not come back to a full group
    params: {group-size: {members: {anti-affinity: 1}}}
    facts:
      servers:
        - id: old
          tenant_id: d3e0a1c25b7f4e089c6d2f41a8b7c950
          status: SOFT_DELETED
          server_groups: [44444444-0000-4000-8000-000000000001]
    server: old
    request: {restore: null}
    expect: {rules: [group-size/members], message: would have 2 members}
  - name: a server of a group that is too large may be resized
    params: {group-size: {members: {anti-affinity: 0}}}
    server: dddddddd-0000-4000-8000-000000000001
    request: {resize: {flavorRef: "3"}}
    expect: {allowed: true}
