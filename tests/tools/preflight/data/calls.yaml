# calls.json holds what Heat 27.0.1 sent for this template through python-novaclient, with the
# sample inventory's names. Made-up names, the new flavor's id and the project are in capitals.
heat_template_version: wallaby
parameters:
  size: {type: number, default: "15"}
  tags: {type: comma_delimited_list, default: "a, b"}
  plan: {type: json, default: {disks: [{gb: 7}], owner: ops}}
  public: {type: boolean, default: "off"}
  word: {type: string, default: 12}
conditions:
  big: {equals: [{get_param: size}, 15]}
  never: {and: [big, {not: big}]}
  either: {or: [never, {contains: [a, {get_param: tags}]}]}
resources:
  plain_flavor:
    type: OS::Nova::Flavor
    properties: {ram: 512, vcpus: "1"}
  full_flavor:
    type: OS::Nova::Flavor
    properties:
      name: full
      flavorid: f-1
      ram: 1024
      vcpus: 2.0
      disk: {get_param: [plan, disks, 0, gb]}
      swap: 256
      ephemeral: 3
      rxtx_factor: 2
      is_public: {get_param: public}
      extra_specs: {"hw:cpu_policy": dedicated, "resources:VGPU": 1}
  shared_flavor:
    type: OS::Nova::Flavor
    properties:
      name: shared
      flavorid: auto
      ram: 512
      vcpus: 1
      is_public: no
      tenants: [1ab04c8e7d2f4b3a9e6c5d0f8a7b2c41, 0b5c7e19f2a34d6e8a1b9c3d4e5f6a70]
  image_server:
    type: OS::Nova::Server
    properties:
      name: one
      flavor: m1.scratch
      image: cirros-0.6
      key_name: key
      availability_zone: az1
      config_drive: "True"
      diskConfig: AUTO
      security_groups: {get_param: tags}
      scheduler_hints: {group: g}
      user_data_format: RAW
      networks:
        - {network: 99999999-0000-4000-8000-000000000001, fixed_ip: 10.0.0.5, tag: front}
        - {uuid: 99999999-0000-4000-8000-000000000002}
        - {port: 99999999-0000-4000-8000-000000000003, fixed_ip: 10.0.0.6}
      block_device_mapping_v2:
        - {swap_size: 512}
        - {ephemeral_size: 5, ephemeral_format: ext4}
        - {volume_id: bbbbbbbb-0000-4000-8000-000000000002, boot_index: -1, device_name: vdd}
  volume_server:
    type: OS::Nova::Server
    properties:
      flavor: 101
      user_data_format: RAW
      networks: [{allocate_network: none}]
      block_device_mapping_v2:
        - image_id: ubuntu-24.04
          volume_size: {get_param: size}
          delete_on_termination: yes
          disk_bus: scsi
          device_type: disk
          volume_type: ssd
        - {snapshot_id: cccccccc-0000-4000-8000-000000000002, boot_index: 1}
  legacy_server:
    type: OS::Nova::Server
    properties:
      name: legacy
      flavor: diskless.small
      user_data_format: RAW
      block_device_mapping:
        - {device_name: vda, volume_id: bbbbbbbb-0000-4000-8000-000000000001}
        - device_name: vdb
          snapshot_id: cccccccc-0000-4000-8000-000000000002
          volume_size: 100
          delete_on_termination: true
  functions:
    type: OS::Nova::Server
    properties:
      name: {if: [either, chosen, other]}
      flavor: m1.tiny
      image: cirros-0.6
      user_data_format: RAW
      key_name: {if: [never, key]}
      metadata:
        twice: first
        twice: last
        switch: on
        letter: n
        octal: 010
        not_a_float: 1e3
        date: 2024-01-02
        nothing: null
        nested: {a: [1, true]}
        word: {get_param: word}
        missing: {get_param: [plan, disks, 3]}
        stack: {get_param: "OS::stack_name"}
        dropped: {if: [never, x]}
        replace: {str_replace: {template: $a $ab $c, params: {$a: $ab, $ab: 2, $c: {z: 1, b: 2}}}}
        join: {list_join: ["-", {get_param: tags}, [null, {k: v}]]}
        split: {str_split: [".", a.b.c, 1]}
        digest: {digest: [sha256, abc]}
        merge: {map_merge: [{a: 1, b: 1}, null, {b: 2}]}
        rename: {map_replace: [{a: x, b: 2}, {keys: {a: c}, values: {x: z, 2: two}}]}
        filter: {filter: [[b], [a, b, c]]}
        concat: {list_concat: [[a], null, [a, b]]}
        unique: {list_concat_unique: [[b, a], [b]]}
        repeat: {repeat: {for_each: {$x: [a, b], $y: [c, d]}, template: {$x: $y}}}
        zip: {repeat: {for_each: {$x: [a, b], $y: [c, d]}, template: $x$y, permutations: false}}
