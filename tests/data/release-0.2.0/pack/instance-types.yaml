# Treats flavors as oVirt treats instance types: a catalog, switched on and off for each
# availability zone, with a role that may only pick from it.
#
# Params name a flavor by its name, since that is all that a server remembers of it.
apiVersion: nova-admission/v1
kind: Policy
name: instance-types
description: Flavors are a catalog of types, offered zone by zone.

params:
  # Flavors that are disabled unless a zone enables them. All others are enabled.
  disabled_flavors: []
  # Zones that differ from that default, as in {big-iron: {huge: true}, edge: {large: false}}.
  zone_overrides: {}
  # A caller who has only this role is an instance creator.
  creator_role: instance-creator
  # Roles that do not count against "only", such as those that Keystone implies.
  creator_ignored_roles: [reader]
  # The flavors that an instance creator may use.
  creator_flavors: [tiny, small, medium, large, xlarge]
  # The fields of a server that an instance creator may set.
  creator_fields:
    - name
    - description
    - flavorRef
    - imageRef
    - block_device_mapping_v2
    - networks
    - security_groups
    - key_name
    - availability_zone
    - min_count
    - max_count
    - OS-DCF:diskConfig
  # The sizes that a flavor with one of these names is expected to have.
  catalog:
    tiny: {ram_mb: 512, vcpus: 1}
    small: {ram_mb: 2048, vcpus: 1}
    medium: {ram_mb: 4096, vcpus: 2}
    large: {ram_mb: 8192, vcpus: 2}
    xlarge: {ram_mb: 16384, vcpus: 4}
  # Let a server change its flavor only while it is stopped.
  resize_only_when_stopped: false
  # What a zone lacks, as in {edge: [hw:mem_page_size, VGPU]}. A feature is a resource class, or
  # the start of an extra spec's key.
  unsupported_features: {}

param_schemas:
  disabled_flavors: {type: array, items: {type: string}}
  zone_overrides:
    type: object
    additionalProperties: {type: object, additionalProperties: {type: boolean}}
  catalog:
    type: object
    additionalProperties:
      type: object
      propertyNames: {enum: [ram_mb, vcpus, disk_gb, ephemeral_gb, swap_mb]}
      additionalProperties: {type: integer, minimum: 0}
  unsupported_features:
    type: object
    additionalProperties: {type: array, items: {type: string, minLength: 1}}

variables:
  # An unshelve names no flavor. A rule for several operations tests `operation` before it reads
  # what only some of them have.
  name: "operation == 'unshelve' ? server.flavor.name : flavor.name"
  specs: "operation == 'unshelve' ? server.flavor.extra_specs : flavor.extra_specs"
  resources: "operation == 'unshelve' ? server.flavor.resources : flavor.resources"
  zone: request.availability_zone
  zoned: size(params.disabled_flavors) > 0 || size(params.zone_overrides) > 0
  on_by_default: "!(variables.name in params.disabled_flavors)"
  on_in: >-
    params.zone_overrides.filter(zone, get(params.zone_overrides[zone], variables.name, false))
  off_in: >-
    params.zone_overrides.filter(zone, !get(params.zone_overrides[zone], variables.name, true))
  on_in_zone: >-
    variables.on_by_default
      ? !(variables.zone in variables.off_in) : variables.zone in variables.on_in
  next_name: new_server.flavor.name
  next_zone: new_server.availability_zone
  next_is_on_everywhere: >-
    !(variables.next_name in params.disabled_flavors)
    && params.zone_overrides.all(zone, get(params.zone_overrides[zone], variables.next_name, true))
  where: >-
    variables.on_by_default
      ? 'It is enabled in every zone but ' + sorted(variables.off_in).join(', ')
      : size(variables.on_in) > 0
      ? 'It is enabled only in ' + sorted(variables.on_in).join(', ')
      : 'It is enabled in no zone'
  creator: >-
    params.creator_role.lowerAscii() in caller.roles
    && caller.roles.all(role, role == params.creator_role.lowerAscii()
      || params.creator_ignored_roles.exists(ignored, ignored.lowerAscii() == role))
  # Some clients send fields that the user left empty. On a boot, those set nothing.
  empty: "[null, false, '', [], {}]"
  # Other calls could set later what a boot may not.
  fields: >-
    operation == 'boot'
      ? request.body.server.filter(key, !(request.body.server[key] in variables.empty))
        + request.body.filter(key, key != 'server' && !(request.body[key] in variables.empty))
      : operation == 'rebuild' ? request.body.rebuild.map(key, key)
      : request.operation == 'server-update' ? request.body.server.map(key, key)
      : request.operation == 'server-tags' ? ['tags'] : ['metadata']
  sizes: >-
    {'ram_mb': flavor.ram_mb, 'vcpus': flavor.vcpus, 'disk_gb': flavor.disk_gb,
     'ephemeral_gb': flavor.ephemeral_gb, 'swap_mb': flavor.swap_mb}

rules:
  # Zones

  - id: enabled-in-zone
    operations: [boot, resize, unshelve]
    when: variables.zoned && variables.zone != ''
    require: variables.on_in_zone
    message: Flavor ${variables.name} is disabled in the availability zone ${variables.zone}.
    hint: ${variables.where}. Choose another flavor or zone.

  # With no zone named, the scheduler may pick any.
  - id: zone-required
    operations: [boot, resize, unshelve]
    when: variables.zoned && variables.zone == ''
    require: variables.on_by_default && size(variables.off_in) == 0
    message: >-
      Flavor ${variables.name} is not enabled in every availability zone, and the request names
      none.
    hint: ${variables.where}. Name a zone with --availability-zone, or choose another flavor.

  # The two rules above judge the zone that a call names, or else the one that the server is in.
  # This one judges where it may end up: Nova may move an unpinned server to any zone.
  - id: stays-in-enabled-zone
    operations: [resize, resize-revert, migrate, live-migrate, evacuate]
    when: >-
      variables.zoned && !variables.next_is_on_everywhere
      && (operation == 'resize'
          ? request.unpinned && variables.zone != '' && variables.on_in_zone
          : variables.next_zone != server.availability_zone || variables.next_zone == ''
            || variables.next_name != server.flavor.name)
    require: >-
      variables.next_zone != ''
      && get(get(params.zone_overrides, variables.next_zone, {}), variables.next_name,
             !(variables.next_name in params.disabled_flavors))
    message: >-
      Flavor ${variables.next_name} is disabled in ${variables.next_zone == ''
      ? 'some availability zones, and the server could move to any'
      : 'the availability zone ' + variables.next_zone}.
    hint: Name a host or zone where it is enabled. A shelve and an unshelve pin a server to a zone.

  # A rule may have a mode of its own. `warn` allows the call and tells the caller.
  - id: feature-supported
    mode: warn
    operations: [boot, resize, unshelve]
    each: {feature: "get(params.unsupported_features, variables.zone, [])"}
    when: size(params.unsupported_features) > 0
    require: >-
      get(variables.resources, feature, 0) == 0
      && !variables.specs.exists(key, key.startsWith(feature))
    message: >-
      Flavor ${variables.name} uses ${feature}, which the availability zone ${variables.zone} does
      not support.
    hint: The server may lack the feature, or find no host. Another zone may suit it better.

  # Instance creators

  - id: creator-listed-flavor
    operations: [boot, resize]
    when: variables.creator
    require: flavor.name in params.creator_flavors
    status: 403
    message: The role ${params.creator_role} may not use flavor ${flavor.name}.
    hint: "Choose one of: ${params.creator_flavors}."

  - id: creator-basic-fields
    operations: [boot, rebuild, server-metadata, server-update, server-tags]
    when: variables.creator
    require: variables.fields.all(key, key in params.creator_fields)
    status: 403
    message: >-
      The role ${params.creator_role} may not set
      ${sorted(variables.fields.filter(key, !(key in params.creator_fields)))}.
    hint: "It may set: ${params.creator_fields}."

  # This holds even where flavor-manage lets one of the caller's roles manage flavors.
  - id: creator-no-custom-flavor
    operations: [flavor-create, flavor-update, flavor-delete]
    require: "!variables.creator"
    status: 403
    message: The role ${params.creator_role} may not make or change flavors.
    hint: "Use one of: ${params.creator_flavors}."

  # The catalog

  - id: matches-catalog
    mode: warn
    operations: [flavor-create]
    each: {key: "get(params.catalog, flavor.name, {})"}
    require: variables.sizes[key] == params.catalog[flavor.name][key]
    field: flavor.name
    message: >-
      Flavor ${flavor.name} is really a custom type: its ${key} is ${variables.sizes[key]}, and
      the catalog's ${flavor.name} has ${params.catalog[flavor.name][key]}.
    hint: Give it the catalog's sizes, or another name.

  - id: stopped-for-resize
    operations: [resize]
    when: params.resize_only_when_stopped
    require: server.status == 'SHUTOFF'
    status: 409
    message: A server changes its flavor only while it is stopped, and this one is ${server.status}.
    hint: Run `openstack server stop ${server.id}` first.
