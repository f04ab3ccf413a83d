# Run these with `nova-admission test builtin`. Keys above `cases` are defaults for each case.
apiVersion: nova-admission/v2
kind: Test
name: boot
policies: [local-disks]
caller: {project_id: lab, roles: [member]}
facts:
  flavors:
    - {id: local, name: t.local, vcpus: 1, ram: 2048, disk: 20}
    - {id: zero, name: t.zero, vcpus: 1, ram: 2048, disk: 0, swap: ""}
    - {id: diskless, name: t.diskless, vcpus: 1, ram: 2048, disk: 0, local_disks: false}
    - id: marked
      name: t.marked
      vcpus: 1
      ram: 2048
      disk: 0
      extra_specs: {"Admission:Local_Disks": "FALSE"}
    - {id: swapping, name: t.swapping, vcpus: 1, ram: 2048, disk: 0, swap: 512, local_disks: false}
  images:
    - {id: &small 11111111-0000-4000-8000-000000000001, name: small, size: 1000000}
    - {id: &min-disk 11111111-0000-4000-8000-000000000002, name: min-disk, min_disk: 40, size: 1}
    - {id: &bulky 11111111-0000-4000-8000-000000000003, name: bulky, size: 10737418241}
    - id: &sparse 11111111-0000-4000-8000-000000000004
      name: sparse
      min_disk: 12
      size: 1000000
      virtual_size: 32212254720
    - id: &scratch 11111111-0000-4000-8000-000000000005
      name: with-scratch
      size: 1000000
      bdm_v2: "True"
      block_device_mapping: >-
        [{"source_type": "blank", "destination_type": "local", "device_name": "/dev/vdb",
        "boot_index": -1, "volume_size": 1}]
  volumes:
    - {id: &volume 22222222-0000-4000-8000-000000000001, name: root, size: 10, bootable: "true"}
cases:
  - name: an image on a flavor with local disks
    request: {server: {name: web, flavorRef: local, imageRef: *small}}
    expect: {allowed: true}

  - name: an image on a flavor without local disks is told both ways out
    request: {server: {name: web, flavorRef: diskless, imageRef: *small}}
    expect:
      status: 400
      rules: [local-disks/mapping-required]
      message: [t.diskless, --boot-from-volume, --volume, choose a flavor with local disks]

  - name: the extra spec marks a flavor, in any letter case
    request: {server: {name: web, flavorRef: marked, imageRef: *small}}
    expect: {rules: [local-disks/mapping-required]}

  - name: disk 0 marks nothing, and a swap of "" is 0
    request: {server: {name: web, flavorRef: zero, imageRef: *small}}
    expect: {allowed: true}

  - name: disk 0 marks a flavor with zero_disk_is_diskless
    params: {local-disks: {zero_disk_is_diskless: true}}
    request: {server: {name: web, flavorRef: zero, imageRef: *small}}
    expect: {rules: [local-disks/mapping-required]}

  - name: an image to a local root, as `openstack server create --image` sends it
    request:
      server:
        name: web
        flavorRef: diskless
        imageRef: *small
        block_device_mapping_v2:
          - {uuid: *small, source_type: image, destination_type: local, boot_index: 0}
    expect:
      rules: [local-disks/root-is-volume]
      message: [t.diskless, --boot-from-volume, choose a flavor with local disks]

  - name: a data volume is no root volume
    request:
      server:
        name: web
        flavorRef: diskless
        imageRef: *small
        block_device_mapping_v2:
          - &data {source_type: blank, destination_type: volume, volume_size: 5, boot_index: -1}
    expect: {rules: [local-disks/root-is-volume]}

  - name: a root volume with no imageRef, and a config drive
    request:
      server:
        name: web
        flavorRef: diskless
        config_drive: true
        block_device_mapping_v2:
          - &root {uuid: *volume, source_type: volume, destination_type: volume, boot_index: 0}
    expect: {allowed: true}

  - name: a root volume with an empty imageRef, and a field that no rule knows
    request:
      server:
        name: web
        flavorRef: diskless
        imageRef: ""
        colour: blue
        block_device_mapping_v2: [*root]
    expect: {allowed: true}

  - name: a boot_index of "0" is the root, and "-1" and null are not
    request:
      server:
        name: web
        flavorRef: diskless
        block_device_mapping_v2:
          - {<<: *root, boot_index: "0"}
          - {<<: *data, boot_index: "-1"}
          - {<<: *data, boot_index: null}
    expect: {allowed: true}

  - name: a volume with a boot_index of null is no root
    request:
      server:
        name: web
        flavorRef: diskless
        imageRef: *small
        block_device_mapping_v2: [{<<: *root, boot_index: null}]
    expect: {rules: [local-disks/root-is-volume]}

  - name: no_device takes the root volume away
    request:
      server:
        name: web
        flavorRef: diskless
        imageRef: *small
        block_device_mapping_v2: [{<<: *root, no_device: true}]
    expect: {rules: [local-disks/root-is-volume]}

  - name: each local disk of the request
    request:
      server:
        name: web
        flavorRef: diskless
        block_device_mapping_v2:
          - *root
          - {source_type: blank, destination_type: local, boot_index: -1}
          - {source_type: blank, destination_type: local, boot_index: -1, guest_format: swap}
    expect:
      rules: [local-disks/no-local-disk]
      fields: ["server.block_device_mapping_v2[1]", "server.block_device_mapping_v2[2]"]
      message: [adds a local ephemeral disk, adds a local swap disk, Drop --ephemeral and --swap]

  - name: a local disk that the flavor brings
    request: {server: {name: web, flavorRef: swapping, block_device_mapping_v2: [*root]}}
    expect:
      rules: [local-disks/no-local-disk]
      message: [the flavor adds a local swap disk, Choose a --flavor]

  - name: a local disk that the image brings
    request:
      server:
        name: web
        flavorRef: diskless
        block_device_mapping_v2:
          - &from-image
            uuid: *scratch
            source_type: image
            destination_type: volume
            volume_size: 10
            boot_index: 0
    expect: {rules: [local-disks/no-local-disk], message: the image adds a local ephemeral disk}

  - name: a volume below the image's min_disk
    request:
      server:
        name: web
        flavorRef: diskless
        block_device_mapping_v2: [{<<: *from-image, uuid: *min-disk}]
    expect: {rules: [local-disks/image-fits-volume], message: [needs 40 GiB, has 10 GiB]}

  - name: a volume one byte below the image's size
    request:
      server:
        name: web
        flavorRef: diskless
        block_device_mapping_v2: [{<<: *from-image, uuid: *bulky}]
    expect: {rules: [local-disks/image-fits-volume], message: [needs 11 GiB, has 10 GiB]}

  - name: a data volume below the image's virtual size
    request:
      server:
        name: web
        flavorRef: diskless
        block_device_mapping_v2: [*root, {<<: *from-image, uuid: *sparse, boot_index: -1}]
    expect: {rules: [local-disks/image-fits-volume], message: [needs 30 GiB, the data volume]}

  - name: a volume of just the image's virtual size
    request:
      server:
        name: web
        flavorRef: diskless
        block_device_mapping_v2: [{<<: *from-image, uuid: *sparse, volume_size: "30"}]
    expect: {allowed: true}

  - name: on other flavors the size is left to Nova and Cinder
    request:
      server:
        name: web
        flavorRef: local
        block_device_mapping_v2: [{<<: *from-image, uuid: *sparse}]
    expect: {allowed: true}

  - name: an image outage does not touch other flavors
    outage: [images]
    request: {server: {name: web, flavorRef: local, imageRef: *small}}
    expect: {allowed: true}

  - name: an image outage on a flavor without local disks
    outage: [images]
    request:
      server:
        name: web
        flavorRef: diskless
        block_device_mapping_v2: [{<<: *from-image, uuid: *small}]
    expect: {status: 503}
---
apiVersion: nova-admission/v2
kind: Test
name: resize
policies: [local-disks]
caller: {project_id: lab, roles: [member]}
facts:
  flavors:
    - {id: local, name: t.local, vcpus: 1, ram: 2048, disk: 20}
    - {id: zero, name: t.zero, vcpus: 1, ram: 2048, disk: 0}
    - {id: diskless, name: t.diskless, vcpus: 2, ram: 4096, disk: 0, local_disks: false}
    - {id: swapping, name: t.swapping, vcpus: 1, ram: 2048, disk: 0, swap: 512, local_disks: false}
    - id: scratch
      name: t.scratch
      vcpus: 1
      ram: 2048
      disk: 0
      "OS-FLV-EXT-DATA:ephemeral": 5
      local_disks: false
  servers:
    - &server
      id: on-local
      name: web
      tenant_id: lab
      status: ACTIVE
      image: {id: 11111111-0000-4000-8000-000000000001}
      flavor: &old {original_name: t.old, vcpus: 1, ram: 512, disk: 10, extra_specs: {}}
    - &on-volume
      <<: *server
      id: on-volume
      image: ""
      os-extended-volumes:volumes_attached: [{id: 22222222-0000-4000-8000-000000000001}]
    - {<<: *on-volume, id: on-volume-with-swap, flavor: {<<: *old, swap: 512}}
    - {<<: *on-volume, id: on-zero, flavor: {<<: *old, disk: 0}}
    - {<<: *on-volume, id: on-zero-with-swap, flavor: {<<: *old, disk: 0, swap: 512}}
    - {<<: *on-volume, id: on-zero-with-ephemeral, flavor: {<<: *old, disk: 0, ephemeral: 5}}
    - {<<: *server, id: local-on-zero, flavor: {<<: *old, disk: 0}}
    - <<: *on-volume
      id: on-diskless
      flavor: {<<: *old, disk: 0, extra_specs: {"admission:local_disks": "false"}}
    - &resized
      id: was-on-volume
      tenant_id: lab
      status: VERIFY_RESIZE
      image: ""
      flavor: *old
      os-extended-volumes:volumes_attached: [{id: root}]
      resized_from: {flavor: {id: diskless}}
    - &was-on-disk
      <<: *resized
      id: was-on-disk
      image: {id: gone}
      os-extended-volumes:volumes_attached: []
    - <<: *was-on-disk
      id: migrated-with-disk
      flavor: {<<: *old, extra_specs: {"admission:local_disks": "false"}}
request: {resize: {flavorRef: diskless}}
expect: {allowed: true}
cases:
  - name: a revert to a diskless flavor, with a local disk
    server: was-on-disk
    request: &revert {revertResize: null}
    expect: {status: 400, rules: [local-disks/revert-keeps-no-local-disk], message: local root disk}
  - name: unless guard_reverts is off
    params: {local-disks: {guard_reverts: false}}
    server: was-on-disk
    request: *revert
  - {name: a server on a volume may revert, server: was-on-volume, request: *revert}
  - name: and so may one that already has the disk on such a flavor
    server: migrated-with-disk
    request: *revert
  - name: a revert to one of several flavors that all have local disks
    facts: {servers: [{<<: *was-on-disk, resized_from: {possible_flavors: ["2", "3"]}}]}
    server: was-on-disk
    request: *revert
  - name: a revert to one of several flavors, of which one is diskless
    facts: {servers: [{<<: *was-on-disk, resized_from: {possible_flavors: ["2", diskless]}}]}
    server: was-on-disk
    request: *revert
    expect: {status: 400, rules: [local-disks/revert-keeps-no-local-disk]}
  - name: a revert to a flavor that was deleted
    facts: {servers: [{<<: *was-on-disk, resized_from: {possible_flavors: []}}]}
    server: was-on-disk
    request: *revert
  - name: from local disks to none
    server: on-local
    expect: &denied
      status: 400
      rules: [local-disks/resize-keeps-local-disks]
      message: t.old has local disks
  - {name: from local disks to local disks, server: on-local, request: {resize: {flavorRef: local}}}
  - {name: from none to local disks, server: on-diskless, request: {resize: {flavorRef: local}}}
  - {name: from none to none, server: on-diskless}
  - name: to a marked flavor that has swap
    server: on-diskless
    request: {resize: {flavorRef: swapping}}
    expect: {status: 400, rules: [local-disks/resize-adds-no-local-disk], message: local swap disk}
  - name: to a marked flavor that has an ephemeral disk
    server: on-diskless
    request: {resize: {flavorRef: scratch}}
    expect: {rules: [local-disks/resize-adds-no-local-disk], message: local ephemeral disk}
  - name: a volume-backed server is no exception
    server: on-volume
    expect: {<<: *denied, message: [t.old has local disks, allow_volume_backed_resize]}
  - name: unless allow_volume_backed_resize is on
    params: &lenient {local-disks: {allow_volume_backed_resize: true}}
    server: on-volume
  - {name: which lets no local root through, params: *lenient, server: on-local, expect: *denied}
  - {name: nor local swap, params: *lenient, server: on-volume-with-swap, expect: *denied}
  - name: zero_disk_is_diskless holds for the new flavor
    params: &zero {local-disks: {zero_disk_is_diskless: true}}
    server: on-local
    request: {resize: {flavorRef: zero}}
    expect: *denied
  - {name: and for the old one, params: *zero, server: on-zero}
  - {name: whose swap disk Nova drops, params: *zero, server: on-zero-with-swap}
  - name: but its ephemeral disk would stay
    params: *zero
    server: on-zero-with-ephemeral
    expect: &has-disks {<<: *denied, message: The server has local disks}
  - {name: and so would a local root, params: *zero, server: local-on-zero, expect: *has-disks}
---
apiVersion: nova-admission/v2
kind: Test
name: rebuild and rescue
policies: [local-disks]
caller: {project_id: lab, roles: [member]}
facts:
  images:
    - {id: &fits 11111111-0000-4000-8000-000000000001, name: fits, size: 10737418240}
    - {id: &min-disk 11111111-0000-4000-8000-000000000002, name: min-disk, min_disk: 40, size: 1}
    - {id: &bulky 11111111-0000-4000-8000-000000000003, name: bulky, size: 10737418241}
    - id: &sparse 11111111-0000-4000-8000-000000000004
      name: sparse
      size: 1000000
      virtual_size: 32212254720
  volumes:
    - {id: &volume 22222222-0000-4000-8000-000000000001, name: root, size: 10, bootable: "true"}
  servers:
    - &server
      id: marked
      name: web
      tenant_id: lab
      status: ACTIVE
      image: ""
      os-extended-volumes:volumes_attached: [{id: *volume}]
      flavor: &flavor
        original_name: t.marked
        vcpus: 1
        ram: 512
        disk: 0
        extra_specs: {"admission:local_disks": "false"}
    - {<<: *server, id: plain, flavor: {<<: *flavor, extra_specs: {}}}
server: marked
expect: {allowed: true}
cases:
  - name: an image of just the root volume's size
    request: &rebuild
      method: POST
      path: /v2.1/servers/marked/action
      headers: {OpenStack-API-Version: compute 2.93}
      body: {rebuild: {imageRef: *fits}}
  - name: an image one byte larger
    request: {<<: *rebuild, body: {rebuild: {imageRef: *bulky}}}
    expect: &too-large
      status: 400
      rules: [local-disks/rebuild-image-fits-volume]
      message: [needs 11 GiB, has 10 GiB]
  - name: an image whose min_disk is larger
    request: {<<: *rebuild, body: {rebuild: {imageRef: *min-disk}}}
    expect: {<<: *too-large, message: needs 40 GiB}
  - name: an image whose virtual size is larger
    request: &large {<<: *rebuild, body: {rebuild: {imageRef: *sparse}}}
    expect: {<<: *too-large, message: needs 30 GiB}
  - name: before 2.93 nothing is written to the volume
    request: {<<: *large, headers: {OpenStack-API-Version: compute 2.92}}
  - name: on other flavors the size is left to Nova and Cinder, even in an outage
    outage: [images, volumes]
    request: {<<: *large, path: /v2.1/servers/plain/action}
  - {name: a rescue, request: &rescue {rescue: {}}}
  - name: unless allow_rescue is off
    params: &strict {local-disks: {allow_rescue: false}}
    request: *rescue
    expect: {status: 400, rules: [local-disks/rescue-is-allowed]}
  - {name: which spares other flavors, params: *strict, server: plain, request: *rescue}
---
apiVersion: nova-admission/v2
kind: Test
name: flavor create
policies: [local-disks]
caller: {project_id: ops, roles: [admin]}
cases:
  - name: no local disks and no sizes
    request: {flavor: &diskless {name: t.new, vcpus: 1, ram: 512, local_disks: false}}
    expect: {allowed: true}
  - name: no local disks and sizes of 0
    request: {flavor: {<<: *diskless, disk: "0", swap: 0, "OS-FLV-EXT-DATA:ephemeral": 0}}
    expect: {allowed: true}
  - name: each size above 0 is named
    request: {flavor: {<<: *diskless, disk: 10, swap: "512", "OS-FLV-EXT-DATA:ephemeral": 5}}
    expect:
      status: 400
      rules: [local-disks/no-local-size]
      message: [disk is 10, swap is 512, ephemeral is 5]
  - name: disk is required when local_disks is absent
    request: {flavor: {name: t.new, vcpus: 1, ram: 512}}
    expect: {rules: [local-disks/disk-required], fields: [flavor.disk]}
  - name: and when it is true
    request: {flavor: {<<: *diskless, local_disks: true}}
    expect: {rules: [local-disks/disk-required]}
  - name: local disks with a disk
    request: {flavor: {<<: *diskless, local_disks: true, disk: 10}}
    expect: {allowed: true}
  - name: local_disks as a string
    request: {flavor: {<<: *diskless, local_disks: "false", disk: 0}}
    expect: {rules: [local-disks/flag-is-boolean]}
  - name: local_disks as a number
    request: {flavor: {<<: *diskless, local_disks: 0, disk: 0}}
    expect: {rules: [local-disks/flag-is-boolean]}
  - name: local_disks as null
    request: {flavor: {<<: *diskless, local_disks: null, disk: 0}}
    expect: {rules: [local-disks/flag-is-boolean]}
  - name: with zero_disk_is_diskless, disk 0 with swap could never boot
    params: {local-disks: {zero_disk_is_diskless: true}}
    request: {flavor: {name: t.new, vcpus: 1, ram: 512, disk: 0, swap: 512}}
    expect: {rules: [local-disks/no-local-size], fields: [flavor.swap]}
---
apiVersion: nova-admission/v2
kind: Test
name: extra spec
policies: [local-disks]
caller: {project_id: ops, roles: [admin]}
facts:
  flavors:
    - {id: local, name: t.local, vcpus: 1, ram: 2048, disk: 20}
    - {id: zero, name: t.zero, vcpus: 1, ram: 2048, disk: 0}
    - {id: swapping, name: t.swapping, vcpus: 1, ram: 2048, disk: 0, swap: 512}
    - id: marked
      name: t.marked
      vcpus: 1
      ram: 2048
      disk: 0
      extra_specs: {"admission:local_disks": "false"}
cases:
  - name: marking a flavor that has no local disk
    request: &mark
      method: POST
      path: /v2.1/flavors/zero/os-extra_specs
      body: {extra_specs: {"admission:local_disks": "False"}}
    expect: {allowed: true}
  - name: marking a flavor that has a root disk
    request: {<<: *mark, path: /v2.1/flavors/local/os-extra_specs}
    expect: {status: 400, rules: [local-disks/spec-matches-sizes], message: disk 20 GiB}
  - name: marking a flavor that has swap, by PUT and in capitals
    request:
      method: PUT
      path: /v2.1/flavors/swapping/os-extra_specs/ADMISSION:LOCAL_DISKS
      body: {"ADMISSION:LOCAL_DISKS": "false"}
    expect: {rules: [local-disks/spec-matches-sizes], message: swap 512 MiB}
  - name: saying that a flavor has local disks
    request:
      method: POST
      path: /v2.1/flavors/local/os-extra_specs
      body: {extra_specs: {"admission:local_disks": "true"}}
    expect: {allowed: true}
  - name: a word that is no boolean
    request: {<<: *mark, body: {extra_specs: {"admission:local_disks": "no"}}}
    expect: {rules: [local-disks/spec-is-boolean], message: not "no"}
  - name: a number
    request: {<<: *mark, body: {extra_specs: {"admission:local_disks": 0}}}
    expect: {rules: [local-disks/spec-is-boolean]}
  - name: other specs need no lookup
    outage: [flavors]
    request: {<<: *mark, body: {extra_specs: {"hw:cpu_policy": dedicated}}}
    expect: {allowed: true}
  - name: removing the mark
    request: &remove
      method: DELETE
      path: /v2.1/flavors/marked/os-extra_specs/admission:local_disks
    expect: &refused {status: 400, rules: [local-disks/mark-is-protected], warnings: []}
  - name: removing it in capitals, which MySQL takes for the same key
    request: {<<: *remove, path: /v2.1/flavors/marked/os-extra_specs/ADMISSION%3ALOCAL_DISKS}
    expect: *refused
  - name: removing it once it is true
    facts:
      flavors:
        - {id: freed, name: freed, vcpus: 1, ram: 512, disk: 0, extra_specs: {"admission:local_disks": "true"}}
    request: {<<: *remove, path: /v2.1/flavors/freed/os-extra_specs/admission:local_disks}
    expect: {allowed: true, warnings: []}
  - name: setting it to true
    request: &unset
      method: POST
      path: /v2.1/flavors/marked/os-extra_specs
      body: {extra_specs: {"admission:local_disks": "True"}}
    expect: {allowed: true, warnings: [local-disks/mark-is-removed]}
  - name: a flavor that has no mark loses none
    request: &no-mark {<<: *unset, path: /v2.1/flavors/zero/os-extra_specs}
    expect: &silent {allowed: true, warnings: []}
  - name: protect_mark refuses a removal
    params: &protect {local-disks: {protect_mark: true}}
    request: *remove
    expect: *refused
  - {name: and a value of true, params: *protect, request: *unset, expect: *refused}
  - {name: but not where there is no mark, params: *protect, request: *no-mark, expect: *silent}
  - name: nor the removal of another spec, even in an outage
    params: *protect
    outage: [flavors]
    request: {<<: *remove, path: /v2.1/flavors/marked/os-extra_specs/hw:cpu_policy}
    expect: *silent
---
apiVersion: nova-admission/v2
kind: Test
name: boot_from_volume
policies: [local-disks]
params: {local-disks: {boot_from_volume: true}}
caller: {project_id: lab, roles: [member]}
facts:
  flavors:
    - {id: local, name: t.local, vcpus: 1, ram: 2048, disk: 20}
    - {id: diskless, name: t.diskless, vcpus: 1, ram: 2048, disk: 0, local_disks: false}
  images:
    - {id: &tiny 11111111-0000-4000-8000-000000000001, name: tiny, size: 1000000}
    - {id: &large 11111111-0000-4000-8000-000000000002, name: large, size: 21474836481}
cases:
  - name: the root volume fits the image
    request: {server: {name: vm, flavorRef: diskless, imageRef: *large}}
    expect:
      allowed: true
      patch:
        - op: add
          path: /server/block_device_mapping_v2
          value:
            - &root
              boot_index: 0
              source_type: image
              uuid: *large
              destination_type: volume
              volume_size: 21
              delete_on_termination: true
  - name: a small image gets the least size
    request: {server: {name: vm, flavorRef: diskless, imageRef: *tiny}}
    expect:
      allowed: true
      patch:
        - op: add
          path: /server/block_device_mapping_v2
          value: [{<<: *root, uuid: *tiny, volume_size: 10}]
  - name: a flavor with local disks is left alone
    request: {server: {name: vm, flavorRef: local, imageRef: *tiny}}
    expect: {allowed: true, defaults: []}
