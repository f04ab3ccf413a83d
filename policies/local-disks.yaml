# Keeps the servers of a flavor without local disks off the hypervisors' storage.
#
# A flavor has no local disks when it was created with "local_disks": false, or when it carries
# the extra spec admission:local_disks=false. Other flavors boot and resize as they always did.
#
# New to the format? Read this file first: its comments explain each key where it first appears.
apiVersion: nova-admission/v2
kind: Policy
name: local-disks
description: Servers of a flavor without local disks keep every disk on a volume.

silence: {can-be-undone: A volume that is attached later is no local disk.}

# Params are a policy's settings. Change them in a `kind: Config` file, so that you can upgrade this
# file without merging edits. `nova-admission init DIR` writes a Config for each shipped policy.
params:
  # Treat every flavor with disk 0 as having no local disks, whether it is marked or not.
  zero_disk_is_diskless: false
  # Turn a boot from an image on such a flavor into a boot from a new volume. This needs the proxy
  # or the paste filter, since a gateway cannot change a call.
  boot_from_volume: false
  # The least size of that volume. It is larger if the image needs more.
  min_root_volume_gb: 10
  # Let a volume-backed server that has no local disk resize to a flavor without local disks.
  allow_volume_backed_resize: false
  # Let such a flavor's servers be rescued. The hypervisor holds the rescue disk until the unrescue.
  allow_rescue: true
  # Also refuse to set a flavor's mark to true, which otherwise only draws a warning.
  protect_mark: false
  # Refuse a revert that would put a server with a local disk back on a flavor without any.
  guard_reverts: true

# Variables are named CEL expressions, read as variables.NAME. If an expression starts with `!` or a
# quote, put it in quotes or write it after `>-`, since those characters mean something in YAML.
variables:
  diskless: >-
    !flavor.local_disks || (params.zero_disk_is_diskless && flavor.disk_gb == 0)
  was_diskless: >-
    !server.flavor.local_disks || (params.zero_disk_is_diskless && server.flavor.disk_gb == 0)
  # A resize drops a swap disk that the new flavor lacks, but never a root or an ephemeral disk.
  ends_on_volumes: server.volume_backed && server.flavor.ephemeral_gb == 0
  local_sizes: >-
    {'disk': flavor.disk_gb,
     'OS-FLV-EXT-DATA:ephemeral': flavor.ephemeral_gb,
     'swap': flavor.swap_mb}
  marks: change.set.filter(key, key.trim().lowerAscii() == 'admission:local_disks')
  marks_set_to_true: variables.marks.filter(key, change.set[key].lowerAscii() == 'true')
  marks_deleted: change.removed.filter(key, key.trim().lowerAscii() == 'admission:local_disks')
  gib: "1073741824"
  image_gb: >-
    sorted([image.min_disk_gb,
            (image.size_bytes + variables.gib - 1) / variables.gib,
            (image.virtual_size_bytes + variables.gib - 1) / variables.gib])[2]

# A default fills in what a boot leaves out. The rules then judge the result.
defaults:
  - id: root-on-a-volume
    when: params.boot_from_volume && variables.diskless
    root_volume:
      size_gb: ${sorted([params.min_root_volume_gb, variables.image_gb, 1])[2]}

rules:
  # Booting a server

  - id: mapping-required        # its full name is local-disks/mapping-required
    operations: [boot]          # the calls that it judges
    when: variables.diskless    # it is skipped unless this is true
    require: boot.has_mapping   # the call is denied, with a 400, unless this is true
    field: server.block_device_mapping_v2
    # The message says what is wrong, and the hint what to do. ${...} holds any expression.
    message: >-
      Flavor ${flavor.name} has no local disks, and the request has no block device mapping.
    hint: &root-volume >-
      Put the root disk on a volume, with `openstack server create --image IMAGE
      --boot-from-volume SIZE_GB` or `--volume VOLUME`, or choose a flavor with local disks.

  - id: root-is-volume
    operations: [boot]
    when: variables.diskless && boot.has_mapping
    require: boot.volume_backed
    field: server.block_device_mapping_v2
    message: Flavor ${flavor.name} has no local disks, and the root disk is not a volume.
    hint: *root-volume

  # With `each`, every item that fails is a violation of its own. boot.disks holds all that the
  # server would get, whether the request, the image or the flavor brings it.
  - id: no-local-disk
    operations: [boot]
    each: {disk: boot.disks}
    when: variables.diskless && disk.role != 'root'   # the two rules above check the root
    require: disk.destination == 'volume'
    field: ${disk.field}
    message: >-
      Flavor ${flavor.name} has no local disks, but the ${disk.origin} adds a local
      ${disk.role} disk.
    hint: >-
      ${disk.origin == 'request' ? 'Drop --ephemeral and --swap'
      : disk.origin == 'image' ? 'Choose an --image that maps no local disk'
      : 'Choose a --flavor with no ephemeral or swap size'}.
      For more space, add a volume with `openstack server create --block-device
      source_type=blank,destination_type=volume,volume_size=SIZE_GB`.

  # Nova checks only min_disk, and only for the root disk. Any other volume that is too small would
  # fail later, in Cinder.
  - id: image-fits-volume
    operations: [boot]
    each: {disk: boot.disks}
    when: variables.diskless && disk.source == 'image' && disk.destination == 'volume'
    require: >-
      disk.size_gb >= disk.image.min_disk_gb
      && disk.size_gb * variables.gib >= disk.image.size_bytes
      && disk.size_gb * variables.gib >= disk.image.virtual_size_bytes
    field: ${disk.field}
    message: >-
      Image ${disk.image.name} needs ${sorted([
        disk.image.min_disk_gb,
        (disk.image.size_bytes + variables.gib - 1) / variables.gib,
        (disk.image.virtual_size_bytes + variables.gib - 1) / variables.gib
      ])[2]} GiB, but the ${disk.role} volume that it would be written to has ${disk.size_gb} GiB.
    hint: >-
      Ask for a volume of at least that size, with `openstack server create --boot-from-volume
      SIZE_GB` or `--block-device ...,volume_size=SIZE_GB`.

  # Resizing a server

  - id: resize-keeps-local-disks
    operations: [resize]
    when: variables.diskless
    require: >-
      variables.ends_on_volumes
      && (variables.was_diskless
          || (params.allow_volume_backed_resize && server.flavor.swap_mb == 0))
    field: resize.flavorRef
    message: >-
      ${variables.was_diskless ? 'The server' : "The server's flavor " + server.flavor.name} has
      local disks and flavor ${flavor.name} has none, so the server cannot be resized to it.
    hint: >-
      Resize to a flavor with local disks, or make a new server on ${flavor.name} with
      `openstack server create --volume VOLUME`.${params.allow_volume_backed_resize ? ''
      : ' An operator can let volume-backed servers through with allow_volume_backed_resize.'}

  - id: resize-adds-no-local-disk
    operations: [resize]
    each: {role: "['ephemeral', 'swap']"}
    when: variables.diskless
    require: "(role == 'swap' ? flavor.swap_mb : flavor.ephemeral_gb) == 0"
    field: resize.flavorRef
    message: Flavor ${flavor.name} has no local disks, but the flavor adds a local ${role} disk.
    hint: Choose a --flavor with no ephemeral or swap size.

  - id: revert-keeps-no-local-disk
    operations: [resize-revert]
    each: {disk: new_server.disks}
    when: >-
      params.guard_reverts
      && (!new_server.flavor.local_disks
          || (params.zero_disk_is_diskless && new_server.flavor.disk_gb == 0))
    # Reverting a migration keeps the flavor. So a local disk is allowed if the server has it
    # already, on a marked flavor.
    require: >-
      disk.destination == 'volume'
      || (variables.was_diskless
          && server.disks.exists(had, had.role == disk.role && had.destination == 'local'))
    message: >-
      Flavor ${new_server.flavor.name} has no local disks, but the server would return to it with a
      local ${disk.role} disk.
    hint: Confirm the resize instead.

  # Rebuilding and rescuing a server. A rebuild keeps the server's disks, whatever its image maps.

  # From microversion 2.93, a rebuild writes the image over the root volume.
  - id: rebuild-image-fits-volume
    operations: [rebuild]
    each: {disk: server.disks}
    when: >-
      request.microversion >= 93 && variables.was_diskless && server.volume_backed
      && disk.role == 'root'
    require: disk.size_gb >= variables.image_gb
    field: rebuild.imageRef
    message: >-
      Image ${image.name} needs ${variables.image_gb} GiB, but the root volume that it would be
      written to has ${disk.size_gb} GiB.
    hint: >-
      Choose a smaller image, or extend the volume first with `openstack volume set --size SIZE_GB`.

  - id: rescue-is-allowed
    operations: [rescue]
    when: "!params.allow_rescue"
    require: "!variables.was_diskless"
    message: Flavor ${server.flavor.name} has no local disks, and a rescue boots from a local disk.
    hint: Repair a copy of the root volume on another server.

  # Creating a flavor. request.body is the body as it was sent; `flavor` is what Nova makes of it.

  - id: flag-is-boolean
    operations: [flavor-create]
    when: has(request.body.flavor.local_disks)
    require: type(request.body.flavor.local_disks) == bool
    field: flavor.local_disks
    message: local_disks must be a boolean.
    hint: Send true or false, without quotes.

  - id: disk-required
    operations: [flavor-create]
    when: flavor.local_disks
    require: has(request.body.flavor.disk)
    field: flavor.disk
    message: disk is required for a flavor with local disks.
    hint: Give the root disk's size in GiB, or set local_disks to false.

  - id: no-local-size
    operations: [flavor-create]
    each: {key: variables.local_sizes}   # over a map, `each` gives the keys
    when: variables.diskless
    require: variables.local_sizes[key] == 0
    field: flavor.${key}
    message: >-
      ${key} is ${variables.local_sizes[key]}, but it must be 0 or absent for a flavor without
      local disks.
    hint: Leave ${key} out, or make a flavor with local disks.

  # Marking a flavor that exists. Its servers are not affected, as each has its own copy of it.

  - id: spec-is-boolean
    operations: [flavor-update]
    each: {key: variables.marks}
    require: change.set[key].lowerAscii() in ['true', 'false']
    field: extra_specs.${key}
    message: The extra spec ${key} must be a boolean, not "${change.set[key]}".
    hint: Set it to true or false.

  - id: spec-matches-sizes
    operations: [flavor-update]
    each: {key: variables.marks}
    when: change.set[key].lowerAscii() == 'false'
    require: flavor.disk_gb == 0 && flavor.ephemeral_gb == 0 && flavor.swap_mb == 0
    field: extra_specs.${key}
    message: >-
      Flavor ${flavor.name} has local disks (disk ${flavor.disk_gb} GiB, ephemeral
      ${flavor.ephemeral_gb} GiB, swap ${flavor.swap_mb} MiB), so it cannot be marked
      ${key}=false.
    hint: >-
      A flavor's sizes cannot change. Make a new one with `openstack flavor create --disk 0
      --property admission:local_disks=false`.

  # Unmarking a flavor. Setting the mark to true is deliberate, so by default it only warns.
  - id: mark-is-removed
    mode: warn
    operations: [flavor-update]
    each: {key: variables.marks_set_to_true}
    when: "!params.protect_mark"
    require: old_flavor.local_disks
    field: extra_specs.${key}
    message: &unmarked >-
      This takes the mark ${key}=false off flavor ${old_flavor.name}, so its new servers could
      have local disks.
    hint: >-
      If that was a mistake, set it to false again. The param protect_mark refuses such calls.

  # Deleting the mark is always refused, because it happens by accident: tools such as Ansible's
  # compute_flavor delete every extra spec that they were not given.
  - id: mark-is-protected
    operations: [flavor-update]
    each:
      key: "variables.marks_deleted + (params.protect_mark ? variables.marks_set_to_true : [])"
    require: old_flavor.local_disks
    field: extra_specs.${key}
    message: *unmarked
    hint: >-
      If a tool manages this flavor, add the mark to its extra specs. To remove it on purpose,
      ${params.protect_mark ? 'turn the param protect_mark off' : 'set it to true'} first.
