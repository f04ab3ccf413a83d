apiVersion: nova-admission/v1
kind: Test
name: zones
policies: [instance-types]
caller: {project_id: lab, roles: [member]}
params:
  instance-types:
    disabled_flavors: [t.huge, t.retired]
    zone_overrides: {big-iron: {t.huge: true}, edge: {t.large: false}}
    unsupported_features: {edge: ["hw:mem_page_size", VGPU]}
facts:
  flavors:
    - &small {id: small, name: t.small, vcpus: 1, ram: 2048, disk: 20}
    - {<<: *small, id: large, name: t.large}
    - {<<: *small, id: huge, name: t.huge}
    - {<<: *small, id: retired, name: t.retired}
    - <<: *small
      id: fancy
      name: t.fancy
      extra_specs: {"hw:mem_page_size": large, "resources1:VGPU": "1"}
  images: [{id: &image 11111111-0000-4000-8000-000000000001, name: small}]
  servers:
    - &server
      id: at-edge
      tenant_id: lab
      status: ACTIVE
      OS-EXT-AZ:availability_zone: edge
      image: {id: *image}
      flavor: &old {original_name: t.small, vcpus: 1, ram: 2048, disk: 20, extra_specs: {}}
    - {<<: *server, id: stopped, status: SHUTOFF}
    - <<: *server
      id: shelved
      status: SHELVED_OFFLOADED
      OS-EXT-AZ:availability_zone: big-iron
      flavor: {<<: *old, original_name: t.huge}
    - &unpinned
      <<: *server
      id: unpinned
      OS-EXT-AZ:availability_zone: central
      OS-EXT-SRV-ATTR:host: central-1
      pinned_availability_zone: null
    - &large {<<: *unpinned, id: large, flavor: {<<: *old, original_name: t.large}}
    - {<<: *large, id: pinned, pinned_availability_zone: central}
    - {<<: *server, id: neighbour, OS-EXT-SRV-ATTR:host: edge-1}
    - {<<: *server, id: big, OS-EXT-AZ:availability_zone: big-iron, OS-EXT-SRV-ATTR:host: big-1}
    - <<: *server
      id: pin-unknown
      OS-EXT-AZ:availability_zone: central
      flavor: {<<: *old, original_name: t.large}
    - <<: *server
      id: was-large
      status: VERIFY_RESIZE
      resized_from: {host: edge-1, flavor: {id: large}}
cases:
  - name: a flavor that nothing restricts needs no zone
    request: {server: &boot {name: web, flavorRef: small, imageRef: *image}}
    expect: {allowed: true}
  - name: a disabled flavor, in the zone that enables it
    request: {server: {<<: *boot, flavorRef: huge, availability_zone: big-iron}}
    expect: {allowed: true}
  - name: in another zone
    request: {server: {<<: *boot, flavorRef: huge, availability_zone: central}}
    expect: {status: 400, rules: [instance-types/enabled-in-zone], message: only in big-iron}
  - name: with no zone
    request: {server: {<<: *boot, flavorRef: huge}}
    expect: {rules: [instance-types/zone-required], message: only in big-iron}
  - name: a flavor that no zone enables
    request: {server: {<<: *boot, flavorRef: retired, availability_zone: big-iron}}
    expect: {rules: [instance-types/enabled-in-zone], message: enabled in no zone}
  - name: an enabled flavor, in the zone that disables it
    request: {server: {<<: *boot, flavorRef: large, availability_zone: edge}}
    expect: {rules: [instance-types/enabled-in-zone], message: every zone but edge}
  - name: on a host of that zone
    request: {server: {<<: *boot, flavorRef: large, availability_zone: "edge:host-1"}}
    expect: {rules: [instance-types/enabled-in-zone]}
  - name: with no zone it might land there
    request: {server: {<<: *boot, flavorRef: large}}
    expect: {rules: [instance-types/zone-required]}
  - name: in a zone that says nothing of it
    request: {server: {<<: *boot, flavorRef: large, availability_zone: central}}
    expect: {allowed: true}
  - name: a resize is judged in the server's zone
    server: at-edge
    request: {resize: {flavorRef: large}}
    expect: {rules: [instance-types/enabled-in-zone]}
  - name: an unshelve in the server's own zone
    request: &unshelve
      method: POST
      path: /v2.1/servers/shelved/action
      headers: {OpenStack-API-Version: compute 2.91}
      body: {unshelve: null}
    expect: {allowed: true}
  - name: an unshelve into another zone
    request: {<<: *unshelve, body: {unshelve: {availability_zone: edge}}}
    expect: {rules: [instance-types/enabled-in-zone]}
  - name: an unshelve that frees the server from its zone
    request: {<<: *unshelve, body: {unshelve: {availability_zone: null}}}
    expect: {rules: [instance-types/zone-required]}
  - name: a resize that may land in a zone that disables the flavor
    server: unpinned
    request: {resize: {flavorRef: large}}
    expect: &may-leave {rules: [instance-types/stays-in-enabled-zone], message: could move to any}
  - name: a migration that may
    server: large
    request: {migrate: null}
    expect: *may-leave
  - name: the same for a server that is pinned to its zone
    server: pinned
    request: {migrate: null}
    expect: {allowed: true}
  - name: a migration to a host of the zone that disables it
    server: large
    request: {migrate: {host: edge-1}}
    expect: &to-edge {rules: [instance-types/stays-in-enabled-zone], message: zone edge}
  - name: a revert to that zone
    server: was-large
    request: {revertResize: null}
    expect: *to-edge
  - name: an evacuation to another zone, where Nova is too old to show the pin
    server: pin-unknown
    request: {evacuate: {host: big-1}}
    expect: {allowed: true}
  - name: there, a resize is judged only in the server's zone
    server: pin-unknown
    request: {resize: {flavorRef: large}}
    expect: {allowed: true}
  - name: features that the zone lacks are warnings
    request: {server: {<<: *boot, flavorRef: fancy, availability_zone: edge}}
    expect:
      allowed: true
      warnings: [instance-types/feature-supported]
      message: ["uses hw:mem_page_size", uses VGPU]
  - name: a flavor without them
    request: {server: {<<: *boot, availability_zone: edge}}
    expect: {allowed: true, warnings: []}
  - name: a running server may be resized
    server: at-edge
    request: {resize: {flavorRef: small}}
    expect: {allowed: true}
  - name: unless resize_only_when_stopped is on
    params: &stopped {instance-types: {resize_only_when_stopped: true}}
    server: at-edge
    request: {resize: {flavorRef: small}}
    expect: {status: 409, rules: [instance-types/stopped-for-resize]}
  - name: which lets a stopped server through
    params: *stopped
    server: stopped
    request: {resize: {flavorRef: small}}
    expect: {allowed: true}
---
apiVersion: nova-admission/v1
kind: Test
name: instance creators
policies: [instance-types]
caller: {project_id: lab, roles: [instance-creator, reader]}
params: {instance-types: {creator_flavors: [t.small]}}
facts:
  flavors:
    - &small {id: small, name: t.small, vcpus: 1, ram: 2048, disk: 20}
    - {<<: *small, id: special, name: t.special}
  images: [{id: &image 11111111-0000-4000-8000-000000000001, name: small}]
  servers:
    - id: web
      tenant_id: lab
      status: ACTIVE
      image: {id: *image}
      flavor: {original_name: t.small, vcpus: 1, ram: 2048, disk: 20, extra_specs: {}}
cases:
  - name: a listed flavor, with the fields that `openstack server create` always sends
    request:
      server: &boot
        name: web
        flavorRef: small
        imageRef: *image
        networks: []
        min_count: 1
        max_count: 1
        block_device_mapping_v2:
          - {uuid: *image, source_type: image, destination_type: local, boot_index: 0}
    expect: {allowed: true}
  - name: another flavor
    request: {server: {<<: *boot, flavorRef: special}}
    expect: {status: 403, rules: [instance-types/creator-listed-flavor], message: "of: t.small"}
  - name: the same by a resize
    server: web
    request: {resize: {flavorRef: special}}
    expect: {rules: [instance-types/creator-listed-flavor]}
  - name: fields that are not basic, inside the server and beside it
    request:
      server: {<<: *boot, user_data: aGk=}
      os:scheduler_hints: {same_host: [web]}
    expect:
      status: 403
      rules: [instance-types/creator-basic-fields]
      message: may not set os:scheduler_hints, user_data
  - name: such fields left empty set nothing
    request:
      server: {<<: *boot, user_data: "", config_drive: false, metadata: {}, tags: []}
      os:scheduler_hints: {}
    expect: {allowed: true}
  - name: but empty metadata in a rebuild wipes the server's
    server: web
    request: {rebuild: {imageRef: *image, metadata: {}}}
    expect: {rules: [instance-types/creator-basic-fields]}
  - name: user data by a rebuild
    server: web
    request: {rebuild: {imageRef: *image, user_data: aGk=}}
    expect: {rules: [instance-types/creator-basic-fields]}
  - name: a plain rebuild
    server: web
    request: {rebuild: {imageRef: *image}}
    expect: {allowed: true}
  - name: metadata after the boot
    request: {method: POST, path: /v2.1/servers/web/metadata, body: {metadata: {tier: gold}}}
    expect: {rules: [instance-types/creator-basic-fields]}
  - name: tags after the boot
    server: web
    request: {tags: [gold]}
    expect: {rules: [instance-types/creator-basic-fields]}
  - name: a host name after the boot
    request: &update {method: PUT, path: /v2.1/servers/web, body: {server: {hostname: db}}}
    expect: {rules: [instance-types/creator-basic-fields]}
  - name: a rename
    request: {<<: *update, body: {server: {name: db}}}
    expect: {allowed: true}
  - name: a custom flavor
    request: {flavor: {name: t.mine, vcpus: 1, ram: 512, disk: 1}}
    expect: {status: 403, rules: [instance-types/creator-no-custom-flavor]}
  - name: a caller who is also a member is free
    caller: {project_id: lab, roles: [instance-creator, member, reader]}
    request: {server: {<<: *boot, flavorRef: special, user_data: aGk=}}
    expect: {allowed: true}
  - name: role names match in any letter case
    params: {instance-types: {creator_role: Instance-Creator, creator_ignored_roles: [Reader]}}
    request: {server: {<<: *boot, flavorRef: special}}
    expect: {rules: [instance-types/creator-listed-flavor]}
---
apiVersion: nova-admission/v1
kind: Test
name: catalog
policies: [instance-types]
caller: {project_id: ops, roles: [admin]}
cases:
  - name: a catalog name with its sizes
    request: {flavor: {name: medium, vcpus: 2, ram: 4096, disk: 40}}
    expect: {allowed: true, warnings: []}
  - name: a catalog name with other sizes
    request: {flavor: {name: medium, vcpus: 4, ram: 4096, disk: 40}}
    expect:
      allowed: true
      warnings: [instance-types/matches-catalog]
      message: "really a custom type: its vcpus is 4, and the catalog's medium has 2"
  - name: any other name
    request: {flavor: {name: t.medium, vcpus: 4, ram: 4096, disk: 40}}
    expect: {allowed: true, warnings: []}
