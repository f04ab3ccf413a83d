apiVersion: nova-admission/v1
kind: Policy
name: windows-licences
description: Windows runs only in the zones whose hosts are licensed for it.
params:
  zones: [az2]
rules:
  # A boot that names no zone has the zone "", which is in no list.
  - id: licensed-zone
    operations: [boot, rebuild]
    when: get(image.properties, 'os_type', '').lowerAscii() == 'windows'
    require: request.availability_zone in params.zones
    message: Image ${image.name} is Windows, which is licensed only in ${params.zones}.
    hint: Boot it with --availability-zone ${params.zones[0]}.
---
apiVersion: nova-admission/v1
kind: Test
name: windows-licences
policies: [windows-licences]
cases:
  - name: a licensed zone
    request:
      server:
        name: desk
        flavorRef: "4"
        imageRef: &windows aaaaaaaa-0000-4000-8000-000000000003
        availability_zone: az2
    expect: {allowed: true}
  - name: no zone
    request: {server: {name: desk, flavorRef: "4", imageRef: *windows}}
    expect: {rules: [windows-licences/licensed-zone]}
  - name: a rebuild of a server in another zone
    server: dddddddd-0000-4000-8000-000000000001
    request: {rebuild: {imageRef: *windows}}
    expect: {rules: [windows-licences/licensed-zone]}
