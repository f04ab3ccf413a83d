apiVersion: nova-admission/v2
kind: Policy
name: gpu-projects
description: GPU flavors are for the projects that paid for the GPUs.
params:
  projects: [1ab04c8e7d2f4b3a9e6c5d0f8a7b2c41]
variables:
  has_gpu: >-
    get(server.flavor.resources, 'VGPU', 0) > 0 || get(server.flavor.resources, 'PGPU', 0) > 0
    || 'pci_passthrough:alias' in server.flavor.extra_specs
rules:
  - id: listed-project
    resource: server
    when: variables.has_gpu
    require: server.project_id in params.projects
    status: 403
    message: >-
      Flavor ${server.flavor.name} has a GPU, and project ${server.project_id} has no share in them.
    hint: Choose a flavor without a GPU, or ask the operators for a share.
---
apiVersion: nova-admission/v2
kind: Test
name: gpu-projects
policies: [gpu-projects]
request:
  server: &boot {name: train, flavorRef: "9", imageRef: aaaaaaaa-0000-4000-8000-000000000002}
cases:
  - name: a listed project
    caller: {project_id: 1ab04c8e7d2f4b3a9e6c5d0f8a7b2c41, roles: [member]}
    expect: {allowed: true}
  - name: another project
    expect: {status: 403, rules: [gpu-projects/listed-project]}
  - name: a flavor without a GPU
    request: {server: {<<: *boot, flavorRef: "2"}}
    expect: {allowed: true}
  - name: an admin of a listed project resizes another project's server
    caller: {project_id: 1ab04c8e7d2f4b3a9e6c5d0f8a7b2c41, roles: [admin]}
    server: dddddddd-0000-4000-8000-000000000001
    request: {resize: {flavorRef: "9"}}
    expect: {rules: [gpu-projects/listed-project]}
  - name: an old server with a GPU may give it up
    facts: {servers: [&old {id: old, tenant_id: d3e0a1c25b7f4e089c6d2f41a8b7c950, flavor: {id: "9"}}]}
    server: old
    request: {resize: {flavorRef: "2"}}
    expect: {allowed: true}
  - name: but not take it back by a revert
    facts:
      servers:
        - {<<: *old, status: VERIFY_RESIZE, flavor: {id: "2"}, resized_from: {flavor: {id: "9"}}}
    server: old
    request: {revertResize: null}
    expect: {rules: [gpu-projects/listed-project]}
