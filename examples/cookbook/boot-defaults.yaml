apiVersion: nova-admission/v2
kind: Policy
name: boot-defaults
description: A boot that names no owner, zone or network gets one.
params:
  zone: az1
  network: ""   # a network's id. An empty value fills in nothing
defaults:
  - id: owner
    metadata: {owner: "${caller.user_name}"}
  - id: zone
    availability_zone: ${params.zone}
  - id: network
    networks: ["${params.network}"]
---
apiVersion: nova-admission/v2
kind: Test
name: boot-defaults
policies: [boot-defaults]
params: {boot-defaults: {network: &network 0e7a0000-0000-4000-8000-000000000001}}
caller: {project_id: lab, user_name: ada, roles: [member]}
cases:
  - name: a plain boot gets all three
    request:
      server: &plain {name: vm, flavorRef: "2", imageRef: aaaaaaaa-0000-4000-8000-000000000001}
    expect:
      allowed: true
      patch:
        - {op: add, path: /server/metadata, value: {owner: ada}}
        - {op: add, path: /server/availability_zone, value: az1}
        - {op: add, path: /server/networks, value: [{uuid: *network}]}
  - name: what the user gave stays
    request:
      server: {<<: *plain, availability_zone: az2, metadata: {owner: grace}}
    expect: {allowed: true, defaults: [boot-defaults/network]}
