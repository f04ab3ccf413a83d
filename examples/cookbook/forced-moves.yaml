apiVersion: nova-admission/v2
kind: Policy
name: forced-moves
description: Nobody bypasses the scheduler, which keeps zones, affinity and capacity.
rules:
  # request.forced covers every way to force a host. One is `force`. Another is to name a host at
  # all, before microversion 2.30 for a live migration or 2.29 for an evacuation. A boot forces a
  # host by giving ZONE:HOST as its availability zone.
  - id: not-forced
    operations: [live-migrate, evacuate, boot]
    require: "!request.forced"
    message: This forces the server onto ${request.host}, past the scheduler's checks.
    hint: Name the host with --host at microversion 2.74 or later, or leave it out.
---
apiVersion: nova-admission/v2
kind: Test
name: forced-moves
policies: [forced-moves]
token: demo-admin
cases:
  - name: a host that the scheduler checks
    request: &move
      method: POST
      path: /v2.1/servers/dddddddd-0000-4000-8000-000000000001/action
      headers: {OpenStack-API-Version: compute 2.30}
      body: {os-migrateLive: {host: compute-2, block_migration: auto}}
    expect: {allowed: true}
  - name: the same body at an older microversion
    request: {<<: *move, headers: {OpenStack-API-Version: compute 2.29}}
    expect: &denied {rules: [forced-moves/not-forced], message: onto compute-2}
  - name: force, as text
    request:
      <<: *move
      body: {os-migrateLive: {host: compute-2, block_migration: auto, force: "yes"}}
    expect: *denied
  - name: a forced evacuation
    request: {<<: *move, body: {evacuate: {host: compute-2, force: true}}}
    expect: *denied
  - name: a forced boot
    request:
      server:
        name: web
        flavorRef: "2"
        imageRef: aaaaaaaa-0000-4000-8000-000000000002
        availability_zone: az1:compute-2
    expect: *denied
