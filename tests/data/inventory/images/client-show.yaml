container_format: bare
created_at: '2024-01-01T00:00:00Z'
disk_format: qcow2
file: /v2/images/aaaaaaaa-0000-4000-8000-000000000007/file
id: aaaaaaaa-0000-4000-8000-000000000007
min_disk: 10
min_ram: 0
name: volume-backed-snapshot
owner: 6f70656e737461636b20342065766572
properties:
  bdm_v2: 'True'
  block_device_mapping: '[{"source_type": "snapshot", "destination_type": "volume",
    "boot_index": 0, "snapshot_id": "cccccccc-0000-4000-8000-000000000001", "volume_size":
    10, "device_name": "/dev/vda", "disk_bus": "virtio", "device_type": "disk", "delete_on_termination":
    false, "volume_id": null, "image_id": null, "guest_format": null, "no_device":
    null}]'
  hw_boot_menu: true
  hw_cpu_cores: 2
  os_hidden: false
  os_secure_boot: required
  root_device_name: /dev/vda
protected: false
schema: /v2/schemas/image
size: 0
status: active
tags:
- approved
- gold
updated_at: '2026-12-26T07:42:31Z'
visibility: public
