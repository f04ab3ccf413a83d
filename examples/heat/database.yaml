heat_template_version: wallaby
description: A flavor without local disks, and a server that boots on it from a new volume.

parameters:
  ram:
    type: number
    default: 4096
    constraints:
      - allowed_values: [2048, 4096, 8192]
        description: The database is tuned for 2, 4 or 8 GiB.

resources:
  flavor:
    type: OS::Nova::Flavor
    properties:
      name: demo.database
      ram: {get_param: ram}
      vcpus: 2
      is_public: false
      extra_specs:
        admission:local_disks: "false"

  root:
    type: OS::Cinder::Volume
    properties:
      image: ubuntu-24.04
      size: 20

  port:
    type: OS::Neutron::Port
    properties:
      network: private

  server:
    type: OS::Nova::Server
    properties:
      flavor: {get_resource: flavor}
      block_device_mapping_v2:
        - volume_id: {get_resource: root}
      networks:
        - port: {get_resource: port}
