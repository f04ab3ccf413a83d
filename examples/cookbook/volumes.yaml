apiVersion: nova-admission/v1
kind: Policy
name: volumes
description: The volumes that a boot makes are encrypted, and not too large.
params:
  encrypted_types: [luks, luks-fast]
  max_total_gb: 1000
variables:
  made: boot.disks.filter(disk, disk.destination == 'volume' && disk.source != 'volume')
  total_gb: sum(variables.made.map(disk, disk.size_gb))
rules:
  # A volume from a snapshot takes the type of the snapshot's volume.
  - id: encrypted
    operations: [boot]
    each: {disk: variables.made}
    when: disk.source != 'snapshot'
    require: disk.volume_type in params.encrypted_types
    field: ${disk.field}
    message: The new ${disk.role} volume must have an encrypted type.
    hint: "Set volume_type (microversion 2.67) to one of: ${params.encrypted_types}."

  - id: total-size
    operations: [boot]
    require: variables.total_gb * boot.count <= params.max_total_gb
    message: >-
      The request makes ${variables.total_gb * boot.count} GiB of volumes; the limit is
      ${params.max_total_gb} GiB.
    hint: Ask for smaller volumes, or fewer servers.
---
apiVersion: nova-admission/v1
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
