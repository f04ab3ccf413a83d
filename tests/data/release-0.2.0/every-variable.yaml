# Reads every variable of release 0.2.0, as the type that it had.
apiVersion: nova-admission/v1
kind: Policy
name: every-variable
rules:
  - id: operation
    operations: [boot]
    require: >-
      operation.startsWith('a')
  - id: caller
    operations: [boot]
    require: >-
      caller.user_id.startsWith('a')
      || caller.user_name.startsWith('a')
      || caller.project_id.startsWith('a')
      || caller.project_name.startsWith('a')
      || caller.domain_id.startsWith('a')
      || caller.system_scope.startsWith('a')
      || caller.roles[0] == ''
      || caller.is_service == true
  - id: request
    operations: [boot]
    require: >-
      request.service.startsWith('a')
      || request.operation.startsWith('a')
      || request.method.startsWith('a')
      || request.path.startsWith('a')
      || request.action.startsWith('a')
      || request.microversion == 0
      || request.project_id.startsWith('a')
      || request.availability_zone.startsWith('a')
      || request.host.startsWith('a')
      || request.forced == true
      || request.unpinned == true
      || request.body != null
  - id: flavor
    operations: [boot]
    require: >-
      flavor.id.startsWith('a')
      || flavor.name.startsWith('a')
      || flavor.vcpus == 0
      || flavor.ram_mb == 0
      || flavor.disk_gb == 0
      || flavor.ephemeral_gb == 0
      || flavor.swap_mb == 0
      || flavor.rxtx_factor == 0.0
      || flavor.is_public == true
      || flavor.disabled == true
      || flavor.local_disks == true
      || flavor.extra_specs[''] == ''
      || flavor.resources[''] == 0
      || flavor.in_use == true
  - id: old-flavor
    operations: [flavor-update]
    require: >-
      old_flavor.id.startsWith('a')
      || old_flavor.name.startsWith('a')
      || old_flavor.vcpus == 0
      || old_flavor.ram_mb == 0
      || old_flavor.disk_gb == 0
      || old_flavor.ephemeral_gb == 0
      || old_flavor.swap_mb == 0
      || old_flavor.rxtx_factor == 0.0
      || old_flavor.is_public == true
      || old_flavor.disabled == true
      || old_flavor.local_disks == true
      || old_flavor.extra_specs[''] == ''
      || old_flavor.resources[''] == 0
  - id: change
    operations: [rebuild]
    require: >-
      change.kind.startsWith('a')
      || change.set[''] == ''
      || change.removed[0] == ''
      || change.project_id.startsWith('a')
      || change.paths[0] == ''
  - id: boot
    operations: [boot]
    require: >-
      boot.name.startsWith('a')
      || boot.count == 0
      || boot.metadata[''] == ''
      || boot.networks[0]['uuid'] == ''
      || boot.has_mapping == true
      || boot.volume_backed == true
      || boot.disks.all(x, x.role.startsWith('a'))
      || boot.disks.all(x, x.source.startsWith('a'))
      || boot.disks.all(x, x.destination.startsWith('a'))
      || boot.disks.all(x, x.origin.startsWith('a'))
      || boot.disks.all(x, x.size_gb == 0)
      || boot.disks.all(x, x.volume_type.startsWith('a'))
      || boot.disks.all(x, x.volume_type_id.startsWith('a'))
      || boot.disks.all(x, x.delete_on_termination == true)
      || boot.disks.all(x, x.image.present == true)
      || boot.disks.all(x, x.image.id.startsWith('a'))
      || boot.disks.all(x, x.image.name.startsWith('a'))
      || boot.disks.all(x, x.image.owner.startsWith('a'))
      || boot.disks.all(x, x.image.visibility.startsWith('a'))
      || boot.disks.all(x, x.image.min_disk_gb == 0)
      || boot.disks.all(x, x.image.size_bytes == 0)
      || boot.disks.all(x, x.image.virtual_size_bytes == 0)
      || boot.disks.all(x, x.image.disk_format.startsWith('a'))
      || boot.disks.all(x, x.image.status.startsWith('a'))
      || boot.disks.all(x, x.image.created_at == now)
      || boot.disks.all(x, x.image.tags[0] == '')
      || boot.disks.all(x, x.image.properties[''] == '')
      || boot.disks.all(x, x.field.startsWith('a'))
  - id: image
    operations: [boot]
    require: >-
      image.present == true
      || image.id.startsWith('a')
      || image.name.startsWith('a')
      || image.owner.startsWith('a')
      || image.visibility.startsWith('a')
      || image.min_disk_gb == 0
      || image.size_bytes == 0
      || image.virtual_size_bytes == 0
      || image.disk_format.startsWith('a')
      || image.status.startsWith('a')
      || image.created_at == now
      || image.tags[0] == ''
      || image.properties[''] == ''
  - id: server
    operations: [rebuild]
    require: >-
      server.id.startsWith('a')
      || server.name.startsWith('a')
      || server.name_taken == true
      || server.hostname.startsWith('a')
      || server.project_id.startsWith('a')
      || server.user_id.startsWith('a')
      || server.status.startsWith('a')
      || server.locked == true
      || server.availability_zone.startsWith('a')
      || server.host.startsWith('a')
      || server.metadata[''] == ''
      || server.tags[0] == ''
      || server.key_name.startsWith('a')
      || server.flavor.id.startsWith('a')
      || server.flavor.name.startsWith('a')
      || server.flavor.vcpus == 0
      || server.flavor.ram_mb == 0
      || server.flavor.disk_gb == 0
      || server.flavor.ephemeral_gb == 0
      || server.flavor.swap_mb == 0
      || server.flavor.rxtx_factor == 0.0
      || server.flavor.is_public == true
      || server.flavor.disabled == true
      || server.flavor.local_disks == true
      || server.flavor.extra_specs[''] == ''
      || server.flavor.resources[''] == 0
      || server.volume_backed == true
      || server.image_id.startsWith('a')
      || server.image.present == true
      || server.image.id.startsWith('a')
      || server.image.name.startsWith('a')
      || server.image.owner.startsWith('a')
      || server.image.visibility.startsWith('a')
      || server.image.min_disk_gb == 0
      || server.image.size_bytes == 0
      || server.image.virtual_size_bytes == 0
      || server.image.disk_format.startsWith('a')
      || server.image.status.startsWith('a')
      || server.image.created_at == now
      || server.image.tags[0] == ''
      || server.image.properties[''] == ''
      || server.disks.all(x, x.role.startsWith('a'))
      || server.disks.all(x, x.source.startsWith('a'))
      || server.disks.all(x, x.destination.startsWith('a'))
      || server.disks.all(x, x.origin.startsWith('a'))
      || server.disks.all(x, x.size_gb == 0)
      || server.disks.all(x, x.volume_type.startsWith('a'))
      || server.disks.all(x, x.volume_type_id.startsWith('a'))
      || server.disks.all(x, x.delete_on_termination == true)
      || server.disks.all(x, x.image.present == true)
      || server.disks.all(x, x.image.id.startsWith('a'))
      || server.disks.all(x, x.image.name.startsWith('a'))
      || server.disks.all(x, x.image.owner.startsWith('a'))
      || server.disks.all(x, x.image.visibility.startsWith('a'))
      || server.disks.all(x, x.image.min_disk_gb == 0)
      || server.disks.all(x, x.image.size_bytes == 0)
      || server.disks.all(x, x.image.virtual_size_bytes == 0)
      || server.disks.all(x, x.image.disk_format.startsWith('a'))
      || server.disks.all(x, x.image.status.startsWith('a'))
      || server.disks.all(x, x.image.created_at == now)
      || server.disks.all(x, x.image.tags[0] == '')
      || server.disks.all(x, x.image.properties[''] == '')
      || server.disks.all(x, x.field.startsWith('a'))
      || server.networks.all(x, x.id.startsWith('a'))
      || server.networks.all(x, x.name.startsWith('a'))
      || server.networks.all(x, x.external == true)
      || server.security_groups[0] == ''
      || server.server_groups.all(x, x.id.startsWith('a'))
      || server.server_groups.all(x, x.name.startsWith('a'))
      || server.server_groups.all(x, x.policy.startsWith('a'))
  - id: new-server
    operations: [boot]
    require: >-
      new_server.id.startsWith('a')
      || new_server.name.startsWith('a')
      || new_server.name_taken == true
      || new_server.hostname.startsWith('a')
      || new_server.project_id.startsWith('a')
      || new_server.user_id.startsWith('a')
      || new_server.status.startsWith('a')
      || new_server.locked == true
      || new_server.availability_zone.startsWith('a')
      || new_server.host.startsWith('a')
      || new_server.metadata[''] == ''
      || new_server.tags[0] == ''
      || new_server.key_name.startsWith('a')
      || new_server.flavor.id.startsWith('a')
      || new_server.flavor.name.startsWith('a')
      || new_server.flavor.vcpus == 0
      || new_server.flavor.ram_mb == 0
      || new_server.flavor.disk_gb == 0
      || new_server.flavor.ephemeral_gb == 0
      || new_server.flavor.swap_mb == 0
      || new_server.flavor.rxtx_factor == 0.0
      || new_server.flavor.is_public == true
      || new_server.flavor.disabled == true
      || new_server.flavor.local_disks == true
      || new_server.flavor.extra_specs[''] == ''
      || new_server.flavor.resources[''] == 0
      || new_server.volume_backed == true
      || new_server.image_id.startsWith('a')
      || new_server.image.present == true
      || new_server.image.id.startsWith('a')
      || new_server.image.name.startsWith('a')
      || new_server.image.owner.startsWith('a')
      || new_server.image.visibility.startsWith('a')
      || new_server.image.min_disk_gb == 0
      || new_server.image.size_bytes == 0
      || new_server.image.virtual_size_bytes == 0
      || new_server.image.disk_format.startsWith('a')
      || new_server.image.status.startsWith('a')
      || new_server.image.created_at == now
      || new_server.image.tags[0] == ''
      || new_server.image.properties[''] == ''
      || new_server.disks.all(x, x.role.startsWith('a'))
      || new_server.disks.all(x, x.source.startsWith('a'))
      || new_server.disks.all(x, x.destination.startsWith('a'))
      || new_server.disks.all(x, x.origin.startsWith('a'))
      || new_server.disks.all(x, x.size_gb == 0)
      || new_server.disks.all(x, x.volume_type.startsWith('a'))
      || new_server.disks.all(x, x.volume_type_id.startsWith('a'))
      || new_server.disks.all(x, x.delete_on_termination == true)
      || new_server.disks.all(x, x.image.present == true)
      || new_server.disks.all(x, x.image.id.startsWith('a'))
      || new_server.disks.all(x, x.image.name.startsWith('a'))
      || new_server.disks.all(x, x.image.owner.startsWith('a'))
      || new_server.disks.all(x, x.image.visibility.startsWith('a'))
      || new_server.disks.all(x, x.image.min_disk_gb == 0)
      || new_server.disks.all(x, x.image.size_bytes == 0)
      || new_server.disks.all(x, x.image.virtual_size_bytes == 0)
      || new_server.disks.all(x, x.image.disk_format.startsWith('a'))
      || new_server.disks.all(x, x.image.status.startsWith('a'))
      || new_server.disks.all(x, x.image.created_at == now)
      || new_server.disks.all(x, x.image.tags[0] == '')
      || new_server.disks.all(x, x.image.properties[''] == '')
      || new_server.disks.all(x, x.field.startsWith('a'))
      || new_server.networks.all(x, x.id.startsWith('a'))
      || new_server.networks.all(x, x.name.startsWith('a'))
      || new_server.networks.all(x, x.external == true)
      || new_server.security_groups[0] == ''
      || new_server.server_groups.all(x, x.id.startsWith('a'))
      || new_server.server_groups.all(x, x.name.startsWith('a'))
      || new_server.server_groups.all(x, x.policy.startsWith('a'))
  - id: project
    operations: [boot]
    require: >-
      project.id.startsWith('a')
      || project.name.startsWith('a')
      || project.domain_id.startsWith('a')
      || project.tags[0] == ''
      || project.properties[''] == ''
  - id: usage
    operations: [boot]
    require: >-
      usage.servers == 0
      || usage.flavors[''] == 0
      || usage.resources[''] == 0
  - id: standard-resource-classes
    operations: [boot]
    require: >-
      standard_resource_classes[0] == ''
  - id: now
    operations: [boot]
    require: >-
      now == now
  - id: new-flavor
    operations: [flavor-create]
    require: flavor.name_taken == true || flavor.id_taken == true
