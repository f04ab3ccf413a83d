apiVersion: nova-admission/v1
kind: Policy
name: team
description: Uses every key of the format.
mode: deny
services: [nova]
params: {max_vcpus: 1, zones: []}
param_schemas:
  zones: {items: {type: string}}
variables:
  in_lab: caller.project_id == 'lab'
rules:
  - id: small
    description: A CEL rule.
    operations: [boot, resize]
    when: variables.in_lab && !(request.availability_zone in params.zones)
    require: flavor.vcpus <= params.max_vcpus
    message: ${flavor.name} has ${flavor.vcpus} vCPUs; the limit is ${params.max_vcpus}.
    hint: Choose another.
    status: 409
  - id: on-volumes
    operations: [boot]
    mode: audit
    each: {disk: boot.disks}
    require: disk.destination == 'volume'
    field: ${disk.field}
  - id: described
    operations: [boot]
    schema: described.schema.json
---
apiVersion: nova-admission/v1
kind: Config
policy: team
params: {max_vcpus: 2}
rules:
  described: {mode: warn}
---
apiVersion: nova-admission/v1
kind: Exception
name: crunch
rules: [team/small]
projects: [lab]
users: [builder]
when: flavor.vcpus < 8
reason: A deadline.
expires: 2031-01-01
---
apiVersion: nova-admission/v1
kind: Test
name: team
token: member
request:
  server: {name: vm, flavorRef: large, imageRef: aaaaaaaa-0000-4000-8000-000000000001}
cases:
  - name: too large
    expect:
      allowed: false
      status: 409
      rules: [team/small]
      warnings: [team/described]
      audited: [team/on-volumes]
      message: m.large has 4 vCPUs; the limit is 2.
  - name: other params
    params: {team: {max_vcpus: 4}}
    expect: {allowed: true}
  - name: exempt
    caller: {user_id: builder, project_id: lab, roles: [member]}
    time: 2030-12-31
    expect: {allowed: true, exceptions: [crunch]}
  - name: other facts
    facts:
      flavors: [{id: large, name: m.shrunk, vcpus: 1, ram: 512, disk: 1}]
    expect: {allowed: true}
