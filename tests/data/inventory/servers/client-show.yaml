OS-DCF:diskConfig: MANUAL
OS-EXT-AZ:availability_zone: west
OS-EXT-SRV-ATTR:host: compute2
OS-EXT-SRV-ATTR:hostname: image-backed
OS-EXT-SRV-ATTR:hypervisor_hostname: compute2
OS-EXT-SRV-ATTR:instance_name: instance-00000001
OS-EXT-SRV-ATTR:kernel_id: ''
OS-EXT-SRV-ATTR:launch_index: 0
OS-EXT-SRV-ATTR:ramdisk_id: ''
OS-EXT-SRV-ATTR:reservation_id: r-xhj3kc8i
OS-EXT-SRV-ATTR:root_device_name: /dev/sda
OS-EXT-SRV-ATTR:user_data: null
OS-EXT-STS:power_state: 1
OS-EXT-STS:task_state: null
OS-EXT-STS:vm_state: active
OS-SRV-USG:launched_at: '2026-12-26T07:42:11.217948'
OS-SRV-USG:terminated_at: null
accessIPv4: ''
accessIPv6: ''
addresses:
  private:
  - 10.1.2.48
config_drive: ''
created: '2026-12-26T07:42:08Z'
description: null
flavor:
  description: null
  disk: 20
  ephemeral: 0
  extra_specs: {}
  id: local.small
  is_disabled: null
  is_public: true
  location: null
  name: local.small
  original_name: local.small
  ram: 2048
  rxtx_factor: null
  swap: 0
  vcpus: 1
hostId: cba87e59c95d554bd901bf862f58117e039060de1f8ebeb93406a96b
host_status: UP
id: dddddddd-0000-4000-8000-000000000001
image: small (aaaaaaaa-0000-4000-8000-000000000001)
key_name: null
locked: true
locked_reason: null
name: image-backed
pinned_availability_zone: null
progress: 0
project_id: 6f70656e737461636b20342065766572
properties:
  it: it's
  team: web, db
scheduler_hints: {}
security_groups:
- name: web
server_groups: []
status: ACTIVE
tags:
- a b
- web
trusted_image_certificates: null
updated: '2026-12-26T07:42:31Z'
user_id: 376975c46c6648668210fb71d01d2ab5
volumes_attached: []
