apiVersion: nova-admission/v2
kind: Policy
name: scheduler-hints
description: Users give the scheduler only the hints that the cloud offers.
params:
  # With `same_host`, `query` or `build_near_host_ip`, a user can steer a server to a chosen host.
  allowed: [group, different_host]
  operator_role: admin
rules:
  # Nova takes hints under two keys of the body. `boot.scheduler_hints` holds those that it reads.
  - id: offered
    operations: [boot]
    each: {hint: boot.scheduler_hints}
    when: "!(params.operator_role.lowerAscii() in caller.roles)"
    require: hint in params.allowed
    status: 403
    message: The scheduler hint ${hint} is not offered in this cloud.
    hint: Use one of ${params.allowed}.
---
apiVersion: nova-admission/v2
kind: Test
name: scheduler-hints
policies: [scheduler-hints]
cases:
  - name: no hints
    request:
      server: &boot {name: web, flavorRef: "2", imageRef: aaaaaaaa-0000-4000-8000-000000000002}
    expect: {allowed: true}
  - name: a hint that is offered
    request:
      server: *boot
      os:scheduler_hints: {different_host: [&web dddddddd-0000-4000-8000-000000000001]}
    expect: {allowed: true}
  - name: one that is not
    request: &beside {server: *boot, "os:scheduler_hints": {same_host: *web}}
    expect: &denied {status: 403, rules: [scheduler-hints/offered], message: hint same_host}
  - name: in Nova's other spelling
    request: {server: *boot, "OS-SCH-HNT:scheduler_hints": {same_host: [*web]}}
    expect: *denied
  - name: an operator may give any
    token: demo-admin
    request: *beside
    expect: {allowed: true}
