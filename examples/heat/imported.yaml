heat_template_version: wallaby
description: A server whose image does not exist until Heat has imported it.

resources:
  image:
    type: OS::Glance::WebImage
    properties:
      location: https://images.example.com/appliance.qcow2
      container_format: bare
      disk_format: qcow2

  server:
    type: OS::Nova::Server
    properties:
      flavor: diskless.small
      block_device_mapping_v2:
        - image: {get_resource: image}
          volume_size: 10
      networks:
        - network: private
