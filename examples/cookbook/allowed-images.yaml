apiVersion: nova-admission/v2
kind: Policy
name: allowed-images
description: Servers run only images that the image team publishes.
params:
  # The projects that own trusted images. The rule tests the owner, because anyone can give their
  # own image a trusted name or property.
  publishers: [0b5c7e19f2a34d6e8a1b9c3d4e5f6a70]
rules:
  # `image` is the image that the root disk is really made from, whatever imageRef says. This rule
  # uses `operations`, because `resource: server` would not see the image of a rescue. Only these
  # three calls bring an image. So a server whose image is untrusted or deleted keeps working, and
  # can be rebuilt to a trusted one.
  - id: trusted-owner
    operations: [boot, rebuild, rescue]
    when: image.present
    require: image.owner in params.publishers
    message: Image ${image.name} does not come from the image team.
    hint: Choose an image from `openstack image list --public`.

  # An existing volume cannot be trusted: its user may have changed its data or its image metadata.
  - id: fresh-root
    operations: [boot]
    silence: {can-be-undone: Only a boot chooses what the root disk is made from.}
    require: boot.disks.exists(disk, disk.role == 'root' && disk.source == 'image')
    message: The root disk must be made from an image, not from a volume or a snapshot.
    hint: Use --image, with --boot-from-volume SIZE_GB for a root volume.
---
apiVersion: nova-admission/v2
kind: Test
name: allowed-images
policies: [allowed-images]
cases:
  - name: a published image
    request: {server: {name: web, flavorRef: "2", imageRef: aaaaaaaa-0000-4000-8000-000000000002}}
    expect: {allowed: true}
  - name: the project's own upload
    request:
      server: {name: web, flavorRef: "2", imageRef: &upload aaaaaaaa-0000-4000-8000-000000000006}
    expect: {rules: [allowed-images/trusted-owner], message: demo-upload}
  - name: the upload, written to a volume behind a published imageRef
    request:
      server:
        name: web
        flavorRef: "2"
        imageRef: aaaaaaaa-0000-4000-8000-000000000002
        block_device_mapping_v2:
          - boot_index: 0
            source_type: image
            uuid: *upload
            destination_type: volume
            volume_size: 20
    expect: {rules: [allowed-images/trusted-owner]}
  - name: a volume that only claims to hold a published image
    request:
      server:
        name: web
        flavorRef: "2"
        block_device_mapping_v2:
          - boot_index: 0
            source_type: volume
            uuid: bbbbbbbb-0000-4000-8000-000000000001
            destination_type: volume
    expect: {rules: [allowed-images/fresh-root]}
  - name: a rebuild to the upload
    server: dddddddd-0000-4000-8000-000000000001
    request: {rebuild: {imageRef: *upload}}
    expect: {rules: [allowed-images/trusted-owner]}
  - name: a rescue with the upload
    server: dddddddd-0000-4000-8000-000000000001
    request: {rescue: {rescue_image_ref: *upload}}
    expect: {rules: [allowed-images/trusted-owner]}
  - name: an old server whose image is deleted may be rebuilt to a published one
    facts: {servers: [{id: old, tenant_id: d3e0a1c25b7f4e089c6d2f41a8b7c950, image: {id: gone}}]}
    server: old
    request: {rebuild: {imageRef: aaaaaaaa-0000-4000-8000-000000000002}}
    expect: {allowed: true}
