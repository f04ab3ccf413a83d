heat_template_version: wallaby
description: Web servers that boot from an image, so their root disks are on the hypervisor.

parameters:
  flavor:
    type: string
    default: m1.small
  image:
    type: string
    default: ubuntu-24.04
  count:
    type: number
    default: 3
    constraints:
      - range: {min: 1, max: 10}
        description: The load balancer takes up to ten servers.

resources:
  web:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def:
        type: OS::Nova::Server
        properties:
          name: web-%index%
          flavor: {get_param: flavor}
          image: {get_param: image}
          networks:
            - network: private
