# Sets every param and names every rule of the pack of release 0.2.0.
---
apiVersion: nova-admission/v1
kind: Config
policy: bare-metal
params:
  protect_nova_flavors_in_use: false
rules:
  flavor-is-well-formed: {mode: deny}
  whole-node: {mode: deny}
  traits-match-resources: {mode: deny}
  patch-allowed-fields: {mode: deny}
  patch-keeps-a-name: {mode: deny}
  patch-name-is-free: {mode: deny}
  flavor-is-enabled: {mode: deny}
  flavor-not-in-use: {mode: deny}
  nova-flavor-not-in-use: {mode: deny}
---
apiVersion: nova-admission/v1
kind: Config
policy: flavor-manage
params:
  roles: ["admin"]
  self_service_roles: []
  max_ram_mb: 16384
  allowed_vcpus: [1, 2, 4, 8]
  min_disk_gb: 0
  max_disk_gb: 160
  max_ephemeral_gb: 160
  max_swap_mb: 4096
  max_rxtx_factor: 1.0
  allowed_extra_specs: ["hw:cpu_cores", "hw:cpu_sockets", "hw:cpu_threads", "hw:watchdog_action"]
  project_prefixes: {}
rules:
  role-required: {mode: deny}
  name-is-free: {mode: deny}
  id-is-free: {mode: deny}
  ram-in-bounds: {mode: deny}
  vcpus-in-bounds: {mode: deny}
  disk-in-bounds: {mode: deny}
  ephemeral-in-bounds: {mode: deny}
  swap-in-bounds: {mode: deny}
  rxtx-in-bounds: {mode: deny}
  is-private: {mode: deny}
  name-has-prefix: {mode: deny}
  id-left-to-nova: {mode: deny}
  changes-own-flavor: {mode: deny}
  deletes-own-flavor: {mode: deny}
  spec-is-allowed: {mode: deny}
  access-for-own-project: {mode: deny}
---
apiVersion: nova-admission/v1
kind: Config
policy: instance-types
params:
  disabled_flavors: []
  zone_overrides: {}
  creator_role: "instance-creator"
  creator_ignored_roles: ["reader"]
  creator_flavors: ["tiny", "small", "medium", "large", "xlarge"]
  creator_fields: ["name", "description", "flavorRef", "imageRef", "block_device_mapping_v2", "networks", "security_groups", "key_name", "availability_zone", "min_count", "max_count", "OS-DCF:diskConfig"]
  catalog: {"tiny": {"ram_mb": 512, "vcpus": 1}, "small": {"ram_mb": 2048, "vcpus": 1}, "medium": {"ram_mb": 4096, "vcpus": 2}, "large": {"ram_mb": 8192, "vcpus": 2}, "xlarge": {"ram_mb": 16384, "vcpus": 4}}
  resize_only_when_stopped: false
  unsupported_features: {}
rules:
  enabled-in-zone: {mode: deny}
  zone-required: {mode: deny}
  stays-in-enabled-zone: {mode: deny}
  feature-supported: {mode: warn}
  creator-listed-flavor: {mode: deny}
  creator-basic-fields: {mode: deny}
  creator-no-custom-flavor: {mode: deny}
  matches-catalog: {mode: warn}
  stopped-for-resize: {mode: deny}
---
apiVersion: nova-admission/v1
kind: Config
policy: local-disks
params:
  zero_disk_is_diskless: false
  allow_volume_backed_resize: false
  allow_rescue: true
  protect_mark: false
  guard_reverts: false
rules:
  mapping-required: {mode: deny}
  root-is-volume: {mode: deny}
  no-local-disk: {mode: deny}
  image-fits-volume: {mode: deny}
  resize-keeps-local-disks: {mode: deny}
  resize-adds-no-local-disk: {mode: deny}
  revert-keeps-no-local-disk: {mode: deny}
  rebuild-image-fits-volume: {mode: deny}
  rescue-is-allowed: {mode: deny}
  flag-is-boolean: {mode: deny}
  disk-required: {mode: deny}
  no-local-size: {mode: deny}
  spec-is-boolean: {mode: deny}
  spec-matches-sizes: {mode: deny}
  mark-is-removed: {mode: warn}
  mark-is-protected: {mode: deny}
---
apiVersion: nova-admission/v1
kind: Config
policy: resource-classes
params:
  strict: false
  max_per_request: {}
rules:
  class-is-known: {mode: deny}
  amount-is-whole: {mode: deny}
  no-custom-class: {mode: deny}
  no-custom-class-in-use: {mode: deny}
  within-cap: {mode: deny}
