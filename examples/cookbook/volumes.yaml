apiVersion: nova-admission/v2
kind: Policy
name: volumes
description: A server's volumes are encrypted, and those that a boot makes are not too large.
params:
  encrypted_types: [luks, luks-fast]
  max_total_gb: 1000
variables:
  made: boot.disks.filter(disk, disk.destination == 'volume' && disk.source != 'volume')
  total_gb: sum(variables.made.map(disk, disk.size_gb))
rules:
  - id: encrypted
    resource: server
    each: {disk: server.disks}
    when: disk.destination == 'volume'
    require: disk.volume_type in params.encrypted_types
    field: ${disk.field}
    message: The ${disk.role} volume must have an encrypted type.
    hint: >-
      Use one of the types ${params.encrypted_types}. A boot sets it with volume_type, from
      microversion 2.67.

  # This limits the volumes that one boot makes. Use Cinder's quota to limit a project's total.
  - id: total-size
    operations: [boot]
    require: variables.total_gb * boot.count <= params.max_total_gb
    message: >-
      The request makes ${variables.total_gb * boot.count} GiB of volumes; the limit is
      ${params.max_total_gb} GiB.
    hint: Ask for smaller volumes, or fewer servers.
---
apiVersion: nova-admission/v2
kind: Test
name: volumes
policies: [volumes]
cases:
  - name: an encrypted root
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
    expect: {rules: [volumes/encrypted], fields: ["server.block_device_mapping_v2[1]"]}
  - name: three such servers
    request: {server: {<<: *boot, max_count: 3}}
    expect: {rules: [volumes/total-size], message: 1200 GiB}
  - name: a plain volume, attached later
    server: dddddddd-0000-4000-8000-000000000001
    request: {volumeAttachment: {volumeId: &plain bbbbbbbb-0000-4000-8000-000000000001}}
    expect: {rules: [volumes/encrypted]}
  - name: an old server with a plain root may get an encrypted volume
    server: &old dddddddd-0000-4000-8000-000000000002
    request: {volumeAttachment: {volumeId: bbbbbbbb-0000-4000-8000-000000000002}}
    expect: {allowed: true}
  - name: but no second plain one
    server: *old
    request: {volumeAttachment: {volumeId: *plain}}
    expect: {rules: [volumes/encrypted]}
