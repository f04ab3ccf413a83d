# What the shipped policies do as pack/ tunes them. When you change a param, add a case for it.
apiVersion: nova-admission/v2
kind: Test
name: pack
policies: [local-disks, flavor-manage, resource-classes, instance-types, bare-metal]
caller: {user_id: ada, project_id: lab, roles: [member]}
facts:
  flavors:
    - {id: small, name: t.small, vcpus: 1, ram: 2048, disk: 20}
    - {id: diskless, name: t.diskless, vcpus: 1, ram: 2048, disk: 0, local_disks: false}
    - {uuid: retired, name: t.retired, resources: {CUSTOM_GOLD: 1}, disabled: true}
  images:
    - {id: &image 11111111-0000-4000-8000-000000000001, name: linux}
cases:
  - name: an ordinary boot
    request:
      server: {name: web, flavorRef: small, imageRef: *image}
    expect: {allowed: true}

  - name: a flavor without local disks needs a root volume
    request:
      server: {name: web, flavorRef: diskless, imageRef: *image}
    expect: {rules: [local-disks/mapping-required]}

  - name: a member cannot delete a shared flavor
    request: {method: DELETE, path: /v2.1/flavors/small}
    expect: {status: 403}

  - name: a mistyped resource class
    caller: &admin {user_id: root, project_id: ops, roles: [admin]}
    request:
      method: POST
      path: /v2.1/flavors/small/os-extra_specs
      body: {extra_specs: {"resources:VCPUS": "2"}}
    expect: {rules: [resource-classes/class-is-known]}

  - name: a catalog name with other sizes
    caller: *admin
    request:
      flavor: {name: tiny, vcpus: 4, ram: 512, disk: 1}
    expect: {allowed: true, warnings: [instance-types/matches-catalog]}

  - name: a disabled bare-metal flavor
    request:
      server: {name: node, flavor_uuid: retired, image_uuid: *image}
    expect: {rules: [bare-metal/flavor-is-enabled]}
