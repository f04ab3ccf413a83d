apiVersion: nova-admission/v2
kind: Policy
name: windows-licences
description: Windows runs only in the zones whose hosts are licensed for it.
params:
  zones: [az2]
rules:
  # The rule must hold on every host that Nova may choose. So a Windows server must name a licensed
  # zone when it boots, which pins it there. A server that is not pinned can move only to a named
  # host.
  #
  # Once an image is deleted, nothing tells whether it was Windows. Its servers may stay in their
  # zone or go to a licensed one, and any other move is refused. So deactivate an old image instead
  # of deleting it.
  #
  # A deleted image may have been Windows. Its servers may stay in their zone or go to a licensed
  # one, and any other move is refused. So deactivate an old image instead of deleting it.
  - id: licensed-zone
    resource: server
    when: get(server.image.properties, 'os_type', '').lowerAscii() == 'windows'
    require: server.availability_zone in params.zones
    message: Image ${server.image.name} is Windows, which is licensed only in ${params.zones}.
    hint: >-
      Boot or unshelve it with --availability-zone ${params.zones[0]}, or move it to a host there.
---
apiVersion: nova-admission/v2
kind: Test
name: windows-licences
policies: [windows-licences]
facts:
  servers:
    - &desk
      id: pinned
      tenant_id: d3e0a1c25b7f4e089c6d2f41a8b7c950
      status: ACTIVE
      image: {id: &windows aaaaaaaa-0000-4000-8000-000000000003}
      flavor: {id: "4"}
      OS-EXT-AZ:availability_zone: az2
      pinned_availability_zone: az2
    - {<<: *desk, id: unpinned, pinned_availability_zone: null}
    - {<<: *desk, id: shelved, status: SHELVED_OFFLOADED}
    - &old {<<: *desk, id: old, OS-EXT-AZ:availability_zone: az1, pinned_availability_zone: az1}
    - {<<: *old, id: old-no-image, image: {id: gone}}
    - {<<: *desk, id: no-image, image: {id: gone}, status: SHELVED_OFFLOADED}
cases:
  - name: a licensed zone
    request:
      server:
        name: desk
        flavorRef: "4"
        imageRef: *windows
        availability_zone: az2
    expect: {allowed: true}
  - name: no zone
    request: {server: {name: desk, flavorRef: "4", imageRef: *windows}}
    expect: {rules: [windows-licences/licensed-zone]}
  - name: a rebuild of a server in another zone
    server: dddddddd-0000-4000-8000-000000000001
    request: {rebuild: {imageRef: *windows}}
    expect: {rules: [windows-licences/licensed-zone]}
  - name: an unshelve in its own zone
    server: shelved
    request: {unshelve: null}
    expect: {allowed: true}
  - name: an unshelve into another
    server: shelved
    request: &to-az1 {unshelve: {availability_zone: az1}}
    expect: &denied {rules: [windows-licences/licensed-zone]}
  - name: a resize of a server that is pinned to its zone
    server: pinned
    request: &resize {resize: {flavorRef: "5"}}
    expect: {allowed: true}
  - name: a resize that may land anywhere
    server: unpinned
    request: *resize
    expect: *denied
  - name: a migration to a licensed host
    server: unpinned
    request: {migrate: {host: compute-3}}
    expect: {allowed: true}
  - name: a migration to another
    server: unpinned
    request: {migrate: {host: compute-1}}
    expect: *denied
  - name: an evacuation that may land anywhere
    server: unpinned
    request: {evacuate: {}}
    expect: *denied
  - name: a forced live migration, which ignores the pin
    server: pinned
    request: {os-migrateLive: {host: compute-1, block_migration: false, disk_over_commit: false}}
    expect: *denied
  - name: an old server in an unlicensed zone may be resized there
    server: old
    request: *resize
    expect: {allowed: true}
  - name: so may one whose image is deleted
    server: old-no-image
    request: *resize
    expect: {allowed: true}
  - name: but such a server may not enter an unlicensed zone
    server: no-image
    request: *to-az1
    expect: {status: 503, message: was deleted}
