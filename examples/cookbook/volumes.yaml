apiVersion: nova-admission/v2
kind: Policy
name: volumes
description: >-
  A server's volumes have allowed types and stay under a total size. With Cinder's calls judged
  too, that also holds when a volume is extended or retyped.
params:
  allowed_types: [luks, luks-fast]
  max_total_gb: 500
variables:
  volumes: server.disks.filter(disk, disk.destination == 'volume')
  total_gb: sum(variables.volumes.map(disk, disk.size_gb))
rules:
  - id: types
    resource: server
    each: {disk: server.disks}
    when: disk.destination == 'volume'
    require: disk.volume_type in params.allowed_types
    field: ${disk.field}
    message: >-
      A ${disk.role} volume of ${server.name} would have the type ${disk.volume_type}, which is not
      allowed.
    hint: >-
      Use one of the types ${params.allowed_types}. A boot sets it with volume_type, from
      microversion 2.67.

  # This limits each server. Use Cinder's quota to limit a project's total.
  - id: total-size
    resource: server
    require: variables.total_gb <= params.max_total_gb
    message: >-
      ${server.name} would have ${variables.total_gb} GiB of volumes; the limit is
      ${params.max_total_gb} GiB.
    hint: Ask for a smaller volume, or detach another one first.
---
apiVersion: nova-admission/v2
kind: Test
name: volumes
policies: [volumes]
facts:
  servers:
    - id: &store dddddddd-0000-4000-8000-000000000009
      name: store
      project_id: &demo d3e0a1c25b7f4e089c6d2f41a8b7c950
      status: ACTIVE
      flavor: {id: "2"}
      image: {id: aaaaaaaa-0000-4000-8000-000000000002}
      os-extended-volumes:volumes_attached: [{id: large}]
  volumes:
    - {id: large, size: 400, volume_type: luks, bootable: false, project_id: *demo}
cases:
  - name: a root of an allowed type
    request:
      server: &boot
        name: db
        flavorRef: "101"
        block_device_mapping_v2:
          - &root
            boot_index: 0
            source_type: image
            uuid: aaaaaaaa-0000-4000-8000-000000000002
            destination_type: volume
            volume_size: 400
            volume_type: luks
    expect: {allowed: true}
  - name: a data volume of the default type
    request:
      server:
        <<: *boot
        block_device_mapping_v2:
          - *root
          - {source_type: blank, destination_type: volume, volume_size: 10}
    expect: {rules: [volumes/types], fields: ["server.block_device_mapping_v2[1]"]}
  - name: a root that is too large
    request: {server: {<<: *boot, block_device_mapping_v2: [{<<: *root, volume_size: 501}]}}
    expect: {rules: [volumes/total-size], message: 501 GiB}
  - name: a volume of another type, attached later
    server: *store
    request: {volumeAttachment: {volumeId: &plain bbbbbbbb-0000-4000-8000-000000000001}}
    expect: {rules: [volumes/types]}
  - name: an extend up to the limit
    request: &action
      service: cinder
      method: POST
      path: /v3/volumes/large/action
      body: {os-extend: {new_size: 500}}
    expect: {allowed: true, operation: volume-extend}
  - name: an extend past it
    request: {<<: *action, body: {os-extend: {new_size: "900"}}}
    expect: {rules: [volumes/total-size], message: store would have 900 GiB}
  - name: a retype to another allowed type
    request: {<<: *action, body: {os-retype: {new_type: luks-fast}}}
    expect: {allowed: true}
  - name: a retype to any other
    request: {<<: *action, body: {os-retype: {new_type: standard}}}
    expect: {rules: [volumes/types], message: the type standard}
  - name: an old server with a root of another type may get an allowed volume
    server: &old dddddddd-0000-4000-8000-000000000002
    request: {volumeAttachment: {volumeId: bbbbbbbb-0000-4000-8000-000000000002}}
    expect: {allowed: true}
  - name: but no second one of another type
    server: *old
    request: {volumeAttachment: {volumeId: *plain}}
    expect: {rules: [volumes/types]}
