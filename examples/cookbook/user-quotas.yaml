apiVersion: nova-admission/v2
kind: Policy
name: user-quotas
description: No user takes more than a share of a project, in servers or in a resource class.
params:
  servers: 20
  resources: {VCPU: 40, PCPU: 8}
rules:
  # `usage.user` holds the totals of the user who booted the server, within its project. So a
  # resize counts against that user, whoever asks for it.
  - id: servers
    resource: server
    require: usage.user.servers <= params.servers
    status: 403
    message: >-
      User ${server.user_id} would have ${usage.user.servers} servers in this project; the quota is
      ${params.servers}.
    hint: Delete one of that user's servers first.

  - id: per-class
    resource: server
    each: {class: params.resources}
    when: get(server.flavor.resources, class, 0) > 0
    require: get(usage.user.resources, class, 0) <= params.resources[class]
    status: 403
    message: >-
      User ${server.user_id} would have ${usage.user.resources[class]} ${class} in this project; the
      quota is ${params.resources[class]}.
    hint: Choose a smaller flavor, or delete one of that user's servers first.
---
apiVersion: nova-admission/v2
kind: Test
name: user-quotas
policies: [user-quotas]
# In the sample's project, the user demo has 4 servers with 36 VCPU, and admin has 1 with 1.
cases:
  - name: a boot that fills the quota
    request:
      server: &boot {name: web, flavorRef: "2", imageRef: aaaaaaaa-0000-4000-8000-000000000002}
    params: &five {user-quotas: {servers: 5}}
    expect: {allowed: true}
  - name: every server of a boot counts
    request: {server: {<<: *boot, max_count: 2}}
    params: *five
    expect: {status: 403, rules: [user-quotas/servers], message: User demo would have 6 servers}
  - name: a colleague has a quota of their own
    caller: &admin {user_id: admin, project_id: d3e0a1c25b7f4e089c6d2f41a8b7c950, roles: [admin]}
    request: {server: {<<: *boot, max_count: 4}}
    params: *five
    expect: {allowed: true}
  - name: a resize counts against the user who booted the server
    caller: *admin
    server: dddddddd-0000-4000-8000-000000000001
    request: {resize: {flavorRef: "7"}}
    expect: {rules: [user-quotas/per-class], message: User demo would have 67 VCPU}
  - name: and not against the caller
    server: dddddddd-0000-4000-8000-000000000003
    request: {resize: {flavorRef: "7"}}
    expect: {allowed: true}
  - name: a user over both quotas may shrink a server
    params: {user-quotas: {servers: 1, resources: {VCPU: 8}}}
    server: dddddddd-0000-4000-8000-000000000004
    request: {resize: {flavorRef: "2"}}
    expect: {allowed: true}
  - name: when the servers cannot be counted, the boot waits
    outage: [servers]
    request: {server: *boot}
    expect: {status: 503}
