apiVersion: nova-admission/v2
kind: Policy
name: quotas
description: A project has only so many servers of a flavor, and so much of a resource class.
params:
  flavors: {m1.huge: 1}    # flavor name to number of servers
  # A flavor with pinned CPUs asks for PCPU in place of VCPU, so each class needs its own quota.
  resources: {VCPU: 48, PCPU: 16, VGPU: 2}
rules:
  # `usage` holds the project's totals as they would be after the call. Calls that were allowed
  # a moment ago count too, so the quota holds when many arrive at once.
  - id: per-flavor
    resource: server
    each: {name: params.flavors}
    when: server.flavor.name == name
    require: get(usage.flavors, name, 0) <= params.flavors[name]
    status: 403
    message: >-
      The project would have ${usage.flavors[name]} servers of flavor ${name}; its quota is
      ${params.flavors[name]}.
    hint: Choose another flavor, or delete a server first.

  # A project that is over its quota may still shrink a server, since the total then falls.
  - id: per-class
    resource: server
    each: {class: params.resources}
    when: get(server.flavor.resources, class, 0) > 0
    require: get(usage.resources, class, 0) <= params.resources[class]
    status: 403
    message: >-
      The project would have ${usage.resources[class]} ${class}; its quota is
      ${params.resources[class]}.
    hint: Choose a smaller flavor, or delete a server first.
---
apiVersion: nova-admission/v2
kind: Test
name: quotas
policies: [quotas]
# The sample's project has 37 VCPU, of which 32 are in its one m1.huge.
cases:
  - name: a boot that fills the quota of a class
    request:
      server: &boot {name: train, flavorRef: "9", imageRef: aaaaaaaa-0000-4000-8000-000000000002}
    params: {quotas: {resources: {VGPU: 1}}}
    expect: {allowed: true}
  - name: two such servers
    request: {server: {<<: *boot, max_count: 2}}
    expect: {status: 403, rules: [quotas/per-class], message: 53 VCPU}
  - name: pinned CPUs
    facts:
      flavors:
        - {id: pinned, name: pinned, vcpus: 32, ram: 4096, disk: 20, extra_specs: {"hw:cpu_policy": dedicated}}
    request: {server: {<<: *boot, flavorRef: pinned}}
    expect: {status: 403, rules: [quotas/per-class], message: 32 PCPU}
  - name: another project's first m1.huge
    caller: {project_id: 1ab04c8e7d2f4b3a9e6c5d0f8a7b2c41, roles: [member]}
    request: {server: {<<: *boot, flavorRef: "7"}}
    expect: {allowed: true}
  - name: a second one, by a resize
    server: dddddddd-0000-4000-8000-000000000001
    request: {resize: {flavorRef: "7"}}
    expect: {rules: [quotas/per-flavor, quotas/per-class], message: [2 servers, 68 VCPU]}
  - name: by a revert
    facts:
      servers:
        - &old
          id: old
          tenant_id: d3e0a1c25b7f4e089c6d2f41a8b7c950
          status: VERIFY_RESIZE
          flavor: {id: "2"}
          resized_from: {flavor: {id: "7"}}
    server: old
    request: {revertResize: null}
    expect: {rules: [quotas/per-flavor, quotas/per-class]}
  - name: by restoring a deleted server
    facts: {servers: [{<<: *old, status: SOFT_DELETED, flavor: {id: "7"}}]}
    server: old
    request: {restore: null}
    expect: {rules: [quotas/per-flavor, quotas/per-class]}
  - name: a project over its quotas may shrink a server
    params: {quotas: {flavors: {m1.huge: 0}, resources: {VCPU: 8}}}
    server: dddddddd-0000-4000-8000-000000000004
    request: {resize: {flavorRef: "2"}}
    expect: {allowed: true}
  - name: when the servers cannot be counted, the boot waits
    outage: [servers]
    request: {server: *boot}
    expect: {status: 503}
