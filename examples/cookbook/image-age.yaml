apiVersion: nova-admission/v2
kind: Policy
name: image-age
description: Servers are made from recent images, which have recent security fixes.
params:
  max_days: 180
rules:
  # A server whose image has since grown too old keeps working, and may be rebuilt to that same
  # image. `scan` lists such servers. A deleted image has no date, so it counts as too old.
  - id: recent
    resource: server
    when: server.image.present
    require: >-
      server.image.status != 'deleted'
      && now - server.image.created_at <= duration(string(params.max_days * 24) + 'h')
    message: Image ${server.image.id} is deleted, or more than ${params.max_days} days old.
    hint: Choose a newer one from `openstack image list --sort created_at:desc`.
---
apiVersion: nova-admission/v2
kind: Test
name: image-age
policies: [image-age]
time: 2027-03-30T09:00:00Z   # 180 days after the sample's Ubuntu image was made
facts:
  servers:
    - &old
      id: old
      tenant_id: d3e0a1c25b7f4e089c6d2f41a8b7c950
      flavor: {id: "2"}
      image: {id: &cirros aaaaaaaa-0000-4000-8000-000000000001}
    - {<<: *old, id: no-image, image: {id: gone}}
  volumes:
    - {id: &orphan bbbbbbbb-0000-4000-8000-000000000009, size: 20, volume_image_metadata: {image_id: gone}}
request:
  server: {name: web, flavorRef: "2", imageRef: &ubuntu aaaaaaaa-0000-4000-8000-000000000002}
cases:
  - name: an image at the limit
    expect: {allowed: true}
  - name: a second later
    time: 2027-03-30T09:00:01Z
    expect: &denied {status: 400, rules: [image-age/recent]}
  - name: a rebuild to an old image
    server: dddddddd-0000-4000-8000-000000000001
    request: {rebuild: {imageRef: *cirros}}
    expect: *denied
  - name: a volume whose image is deleted
    request:
      server:
        name: web
        flavorRef: "2"
        block_device_mapping_v2:
          - {boot_index: 0, source_type: volume, uuid: *orphan, destination_type: volume}
    expect: *denied
  - name: an old server may be resized
    server: old
    request: {resize: {flavorRef: "3"}}
    expect: {allowed: true}
  - name: one whose image is deleted may be rebuilt to a recent one
    server: no-image
    request: {rebuild: {imageRef: *ubuntu}}
    expect: {allowed: true}
