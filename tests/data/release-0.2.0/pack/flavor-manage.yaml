# Says who may create, change and delete flavors.
#
# Managers may do anything. Self-service callers, of whom there are none until you name their
# roles, may manage small private flavors for their own project.
apiVersion: nova-admission/v1
kind: Policy
name: flavor-manage
description: Only some roles manage flavors, and self-service roles do so within bounds.

params:
  # Roles that may manage any flavor, in any letter case.
  roles: [admin]
  # Roles that may manage their own project's flavors, within the bounds below. Nova's own
  # policy must let them in too.
  self_service_roles: []
  # The most memory that a self-service flavor may have, in MiB.
  max_ram_mb: 16384
  # The numbers of vCPUs that it may have.
  allowed_vcpus: [1, 2, 4, 8]
  # Its smallest root disk, in GiB.
  min_disk_gb: 0
  # Its largest root disk, in GiB.
  max_disk_gb: 160
  # Its largest ephemeral disk, in GiB.
  max_ephemeral_gb: 160
  # Its largest swap disk, in MiB.
  max_swap_mb: 4096
  # Its greatest rxtx_factor.
  max_rxtx_factor: 1.0
  # The extra specs that self-service callers may set and remove. A resources: spec here would
  # let them undo the bounds.
  allowed_extra_specs: [hw:cpu_cores, hw:cpu_sockets, hw:cpu_threads, hw:watchdog_action]
  # A project's flavors are the private ones named PREFIX.something. The prefix is the project's
  # id, unless this map gives it a shorter one, as in {PROJECT_ID: lab}.
  project_prefixes: {}

# A Config's value must have the type of the param's default. A JSON Schema can say more.
param_schemas:
  self_service_roles: {type: array, items: {type: string}}
  project_prefixes:
    type: object
    # No dot, or the project with the prefix `lab` would own the flavors of `lab.gpu`.
    additionalProperties: {type: string, pattern: "^[A-Za-z0-9_-]+$"}

variables:
  manager: params.roles.exists(role, role.lowerAscii() in caller.roles)
  # A test of params alone is settled when the policy loads. With it first, the rules that start
  # from this variable cost nothing, and look nothing up, until self-service is turned on.
  self_service: >-
    size(params.self_service_roles) > 0
    && request.service == 'nova' && caller.project_id != '' && !variables.manager
    && params.self_service_roles.exists(role, role.lowerAscii() in caller.roles)
  prefix: get(params.project_prefixes, caller.project_id, caller.project_id) + '.'
  nova_rule: >-
    request.action == 'addTenantAccess' ? 'os-flavor-access:add_tenant_access'
    : request.action == 'removeTenantAccess' ? 'os-flavor-access:remove_tenant_access'
    : (request.path.contains('/os-extra_specs') ? 'os-flavor-extra-specs:' : 'os-flavor-manage:')
    + get({'POST': 'create', 'DELETE': 'delete'}, request.method, 'update')

rules:
  - id: role-required
    services: [nova, mogan]   # a rule is for Nova alone unless it says so
    operations: [flavor-create, flavor-update, flavor-delete]
    require: variables.manager || variables.self_service
    status: 403               # any 4xx; a 403 is reported without the other violations
    message: >-
      Managing flavors (compute_extension:flavormanage, which Nova now calls
      os_compute_api:${variables.nova_rule}) needs one of these roles:
      ${request.service == 'nova' ? params.roles + params.self_service_roles : params.roles}.
    hint: Ask an administrator to make the change, or to give you such a role in this project.

  # Nova refuses these two as well, so they pass when a lookup fails.

  - id: name-is-free
    services: [nova, mogan]
    operations: [flavor-create]
    require: "!flavor.name_taken"
    status: 409
    field: "${request.service == 'nova' ? 'flavor.name' : 'name'}"
    message: There is already a flavor named ${flavor.name}.
    hint: Choose another name.

  - id: id-is-free
    operations: [flavor-create]
    require: "!flavor.id_taken"
    status: 409
    field: flavor.id
    message: There is already a flavor with the id ${flavor.id}.
    hint: Choose another id, or leave it to Nova.

  # Self-service: sizes

  - id: ram-in-bounds
    operations: [flavor-create]
    when: variables.self_service
    require: flavor.ram_mb <= params.max_ram_mb
    field: flavor.ram
    message: >-
      ram is ${flavor.ram_mb} MB; a self-service flavor may have up to ${params.max_ram_mb} MB.
    hint: &out-of-bounds Choose an allowed value, or ask an administrator for this flavor.

  - id: vcpus-in-bounds
    operations: [flavor-create]
    when: variables.self_service
    require: flavor.vcpus in params.allowed_vcpus
    field: flavor.vcpus
    message: >-
      vcpus is ${flavor.vcpus}; a self-service flavor may have one of ${params.allowed_vcpus}.
    hint: *out-of-bounds

  - id: disk-in-bounds
    operations: [flavor-create]
    when: variables.self_service
    require: flavor.disk_gb >= params.min_disk_gb && flavor.disk_gb <= params.max_disk_gb
    field: flavor.disk
    message: >-
      disk is ${flavor.disk_gb} GB; a self-service flavor may have ${params.min_disk_gb} to
      ${params.max_disk_gb} GB.
    hint: *out-of-bounds

  - id: ephemeral-in-bounds
    operations: [flavor-create]
    when: variables.self_service
    require: flavor.ephemeral_gb <= params.max_ephemeral_gb
    field: flavor.OS-FLV-EXT-DATA:ephemeral
    message: >-
      ephemeral is ${flavor.ephemeral_gb} GB; a self-service flavor may have 0 to
      ${params.max_ephemeral_gb} GB.
    hint: *out-of-bounds

  - id: swap-in-bounds
    operations: [flavor-create]
    when: variables.self_service
    require: flavor.swap_mb <= params.max_swap_mb
    field: flavor.swap
    message: >-
      swap is ${flavor.swap_mb} MB; a self-service flavor may have 0 to ${params.max_swap_mb} MB.
    hint: *out-of-bounds

  - id: rxtx-in-bounds
    operations: [flavor-create]
    when: variables.self_service
    require: flavor.rxtx_factor <= params.max_rxtx_factor
    field: flavor.rxtx_factor
    message: >-
      rxtx_factor is ${flavor.rxtx_factor}; a self-service flavor may have up to
      ${params.max_rxtx_factor}.
    hint: *out-of-bounds

  # Self-service: the list that everyone sees stays clean

  - id: is-private
    operations: [flavor-create]
    when: variables.self_service
    require: "!flavor.is_public"
    field: flavor.os-flavor-access:is_public
    message: A self-service flavor must be private.
    hint: Use `openstack flavor create --private`.

  - id: name-has-prefix
    operations: [flavor-create]
    when: variables.self_service
    require: flavor.name.startsWith(variables.prefix)
    field: flavor.name
    message: The name of your project's flavors must start with "${variables.prefix}".
    hint: Name it ${variables.prefix}${flavor.name}.

  - id: id-left-to-nova
    operations: [flavor-create]
    when: variables.self_service
    require: flavor.id == ''
    field: flavor.id
    message: A self-service flavor must leave its id to Nova, but this one asks for "${flavor.id}".
    hint: Leave the id out, or send null. Nova would store even "auto" as the id.

  # Self-service: flavors that exist

  - id: changes-own-flavor
    operations: [flavor-update]
    when: variables.self_service
    require: "!old_flavor.is_public && old_flavor.name.startsWith(variables.prefix)"
    status: 403
    message: Flavor ${old_flavor.name} is not your project's, so you cannot change it.
    hint: &own-flavors >-
      Your project's flavors are the private ones whose names start with "${variables.prefix}".

  - id: deletes-own-flavor
    operations: [flavor-delete]
    when: variables.self_service
    require: "!flavor.is_public && flavor.name.startsWith(variables.prefix)"
    status: 403
    message: Flavor ${flavor.name} is not your project's, so you cannot delete it.
    hint: *own-flavors

  # Removing counts too: an administrator may have set a spec to limit the flavor.
  - id: spec-is-allowed
    operations: [flavor-update]
    each: {key: "change.set.map(key, key) + change.removed"}
    when: variables.self_service
    require: key in params.allowed_extra_specs
    status: 403
    field: extra_specs.${key}
    message: >-
      You cannot change the extra spec ${key}. Self-service callers may change:
      ${size(params.allowed_extra_specs) > 0 ? params.allowed_extra_specs : ['none']}.
    hint: Ask an administrator to change it.

  - id: access-for-own-project
    operations: [flavor-update]
    when: variables.self_service && change.kind == 'access'
    require: change.project_id == caller.project_id
    status: 403
    field: ${request.action}.tenant
    message: >-
      You can change a flavor's access only for your own project, not for ${change.project_id}.
    hint: Ask an administrator to share the flavor.
