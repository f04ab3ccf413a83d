apiVersion: nova-admission/v2
kind: Policy
name: encrypted-volumes
description: >-
  Only encrypted volumes are made, and only they are attached to servers. A type counts as
  encrypted if it has an encryption spec in Cinder, so there is no list of types to keep.
rules:
  - id: volumes
    resource: volume
    require: volume.encrypted
    message: The volume would not be encrypted, as its type ${volume.volume_type} is not.
    hint: >-
      Choose an encrypted type. A boot sets it with volume_type, from microversion 2.67.

  # Volumes that are older than the first rule may stay, but this keeps them off further servers.
  # The first rule already judges the volumes that a boot makes, which have no id yet.
  - id: attached
    resource: server
    each: {disk: server.disks}
    when: disk.id != ''
    require: disk.encrypted
    field: ${disk.field}
    message: The volume ${disk.id} of ${server.name} would not be encrypted.
    hint: Retype it to an encrypted type first.
---
apiVersion: nova-admission/v2
kind: Test
name: encrypted-volumes
policies: [encrypted-volumes]
cases:
  - name: a volume of an encrypted type
    request: {volume: {size: 10, volume_type: luks}}
    expect: {allowed: true}
  - name: a volume of the default type
    request: {volume: {size: 10}}
    expect: {rules: [encrypted-volumes/volumes], message: its type standard}
  - name: a copy of a plain volume
    request: {volume: {source_volid: &plain bbbbbbbb-0000-4000-8000-000000000001}}
    expect: {rules: [encrypted-volumes/volumes]}
  - name: a retype to a plain type
    request: &action
      service: cinder
      method: POST
      path: /v3/volumes/bbbbbbbb-0000-4000-8000-000000000002/action
      body: {os-retype: {new_type: standard, migration_policy: on-demand}}
    expect: {rules: [encrypted-volumes/volumes]}
  - name: an old plain volume may be retyped to an encrypted type
    request:
      <<: *action
      path: /v3/volumes/bbbbbbbb-0000-4000-8000-000000000003/action
      body: {os-retype: {new_type: luks, migration_policy: on-demand}}
    expect: {allowed: true}
  - name: a plain backup, which would take a volume's key away
    facts: {backups: [{id: old, size: 100}]}
    request:
      <<: *action
      path: /v3/backups/old/restore
      body: {restore: {volume_id: &encrypted bbbbbbbb-0000-4000-8000-000000000002}}
    expect: {allowed: false, message: the backup is not encrypted}
  - name: a boot that would make a plain volume
    request:
      server:
        name: db
        flavorRef: "101"
        block_device_mapping_v2:
          - boot_index: 0
            source_type: image
            uuid: aaaaaaaa-0000-4000-8000-000000000002
            destination_type: volume
            volume_size: 20
    expect: {rules: [encrypted-volumes/volumes]}
  - name: an encrypted volume, attached later
    server: &web dddddddd-0000-4000-8000-000000000001
    request: {volumeAttachment: {volumeId: *encrypted}}
    expect: {allowed: true}
  - name: an old plain one
    server: *web
    request: {volumeAttachment: {volumeId: *plain}}
    expect: {rules: [encrypted-volumes/attached]}
