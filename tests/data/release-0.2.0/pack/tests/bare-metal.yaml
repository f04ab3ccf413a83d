apiVersion: nova-admission/v1
kind: Test
name: bare-metal create
policies: [bare-metal]
caller: {project_id: ops, roles: [admin]}
cases:
  - name: every field
    request: &create
      method: POST
      path: /v1/flavors
      body: &flavor
        name: t.gold
        description: Two sockets and an FPGA
        resources: {valence-gold-flavor: 1}
        resource_traits: {valence-gold-flavor: FPGA}
        resource_aggregates: {high_mem: "true"}
        disabled: false
        is_public: true
    expect: {allowed: true}
  - name: the required fields
    request: {<<: *create, body: {is_public: true}}
    expect:
      status: 400
      rules: [bare-metal/flavor-is-well-formed]
      fields: [description, name, resources]
  - name: an aggregate's value is a string
    request: {<<: *create, body: {<<: *flavor, resource_aggregates: {high_mem: true}}}
    expect: {fields: [resource_aggregates.high_mem], message: must be the string "true"}
  - name: an unknown key, an empty description and a boolean in quotes
    request: {<<: *create, body: {<<: *flavor, vcpus: 4, description: "", disabled: "false"}}
    expect: {rules: [bare-metal/flavor-is-well-formed], fields: [description, disabled, vcpus]}
  - name: a key with a slash, or with a line break at its end
    request: {<<: *create, body: {<<: *flavor, resource_aggregates: {a/b: x, "c\n": x}}}
    expect: {rules: [bare-metal/flavor-is-well-formed], message: ['"a/b"', '"c\n"']}
  - name: a quantity of 0
    request: {<<: *create, body: {<<: *flavor, resources: {valence-gold-flavor: 0}}}
    expect: {rules: [bare-metal/flavor-is-well-formed], message: at least 1}
  - name: a quantity that is no number is reported once
    request: {<<: *create, body: {<<: *flavor, resources: {valence-gold-flavor: two}}}
    expect: {rules: [bare-metal/flavor-is-well-formed]}
  - name: so are resources that are no map
    request: {<<: *create, body: {name: t.gold, description: Gold, resources: [gold]}}
    expect: {rules: [bare-metal/flavor-is-well-formed]}
  - name: a body that is no map
    request: {<<: *create, body: [*flavor]}
    expect: {status: 400, rules: [request]}
  - name: two nodes
    request: {<<: *create, body: {<<: *flavor, resources: {valence-gold-flavor: 2}}}
    expect: {rules: [bare-metal/whole-node], fields: [resources.valence-gold-flavor]}
  - name: traits of a class that is not asked for
    request: {<<: *create, body: {<<: *flavor, resource_traits: {CUSTOM_SILVER: FPGA}}}
    expect: {rules: [bare-metal/traits-match-resources], message: CUSTOM_SILVER}
---
apiVersion: nova-admission/v1
kind: Test
name: flavors that exist
policies: [bare-metal]
caller: {project_id: ops, roles: [admin]}
facts:
  flavors:
    - {uuid: busy, name: t.busy, resources: {CUSTOM_GOLD: 1}}
    - {uuid: idle, name: t.idle, resources: {CUSTOM_GOLD: 1}}
    - {uuid: retired, name: t.retired, resources: {CUSTOM_GOLD: 1}, disabled: true}
    - &virtual {id: vm-busy, name: t.vm-busy, vcpus: 1, ram: 512, disk: 1}
    - {<<: *virtual, id: vm-idle, name: t.vm-idle}
    - {<<: *virtual, id: vm-retired, name: t.vm-retired, "OS-FLV-DISABLED:disabled": true}
  images: [{id: &image 11111111-0000-4000-8000-000000000001, name: small}]
  servers:
    - {uuid: node, name: node, project_id: lab, status: active, flavor_uuid: busy}
    - {id: web, tenant_id: lab, status: ACTIVE, image: {id: *image}, flavor: {id: vm-busy}}
cases:
  - name: a list of patches to the fields that may change
    request: &patch
      method: PATCH
      path: /v1/flavors/idle
      body:
        - {op: replace, path: /name, value: t.renamed}
        - {op: replace, path: /is_public, value: false}
        - {op: replace, path: /disabled, value: true}
    expect: {allowed: true}
  - name: one patch, to resources
    request: {<<: *patch, body: {op: replace, path: /resources/CUSTOM_GOLD, value: 2}}
    expect: {rules: [bare-metal/patch-allowed-fields], fields: [/resources/CUSTOM_GOLD]}
  - name: a move touches where it comes from
    request: {<<: *patch, body: [{op: move, from: /description, path: /disabled}]}
    expect: {rules: [bare-metal/patch-allowed-fields], fields: [/description]}
  - name: a patch of the whole flavor
    request: {<<: *patch, body: [{op: replace, path: "", value: {name: t.idle}}]}
    expect: {rules: [bare-metal/patch-allowed-fields]}
  - name: a rename to nothing
    request: {<<: *patch, body: [{op: replace, path: /name, value: ""}]}
    expect: {rules: [bare-metal/patch-keeps-a-name]}
  - name: a rename to another flavor's name
    request: {<<: *patch, body: [{op: replace, path: /name, value: t.busy}]}
    expect: {status: 409, rules: [bare-metal/patch-name-is-free]}
  - name: booting an enabled flavor
    request: &boot
      method: POST
      path: /v1/servers
      body: {server: {name: node, flavor_uuid: idle, image_uuid: *image}}
    expect: {allowed: true}
  - name: booting a disabled flavor
    request: {<<: *boot, body: {server: {name: node, flavor_uuid: retired, image_uuid: *image}}}
    expect: {status: 400, rules: [bare-metal/flavor-is-enabled]}
  - name: the same in Nova
    request: {server: {name: web, flavorRef: vm-retired, imageRef: *image}}
    expect: {rules: [bare-metal/flavor-is-enabled]}
  - name: resizing to it
    server: web
    request: {resize: {flavorRef: vm-retired}}
    expect: {rules: [bare-metal/flavor-is-enabled]}
  - name: deleting a flavor that no server uses
    request: {method: DELETE, path: /v1/flavors/idle}
    expect: {allowed: true}
  - name: deleting one that another project's server uses
    request: {method: DELETE, path: /v1/flavors/busy}
    expect: {status: 409, rules: [bare-metal/flavor-not-in-use]}
  - name: Nova's flavors may be deleted while in use, and its servers are not searched
    outage: [servers]
    request: {method: DELETE, path: /v2.1/flavors/vm-busy}
    expect: {allowed: true}
  - name: unless protect_nova_flavors_in_use is on
    params: &protect {bare-metal: {protect_nova_flavors_in_use: true}}
    request: {method: DELETE, path: /v2.1/flavors/vm-busy}
    expect: {status: 409, rules: [bare-metal/nova-flavor-not-in-use]}
  - name: which lets an unused one go
    params: *protect
    request: {method: DELETE, path: /v2.1/flavors/vm-idle}
    expect: {allowed: true}
