OS-FLV-DISABLED:disabled: false
OS-FLV-EXT-DATA:ephemeral: 0
access_project_ids:
- 6f70656e737461636b20342065766572
description: null
disk: 20
id: '40'
name: private.granted
os-flavor-access:is_public: false
properties: {}
ram: 2048
rxtx_factor: 1.0
swap: 0
vcpus: 1
