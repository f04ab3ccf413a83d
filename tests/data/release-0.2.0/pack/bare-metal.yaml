# Rules for the flavors of Mogan, the bare-metal compute API (paths under /v1).
#
# Those on flavors that are disabled or in use hold for Nova too. flavor-manage says who may manage
# flavors of either kind.
apiVersion: nova-admission/v1
kind: Policy
name: bare-metal
description: Bare-metal flavors are well formed, and flavors that are disabled or in use are safe.
services: [mogan]   # the default for this policy's rules

params:
  # Refuse to delete a Nova flavor that servers use. Mogan's flavors are always protected.
  protect_nova_flavors_in_use: false

variables:
  # The schema rule reports a field of the wrong type, so the others pass over what is no map.
  resources: "type(get(request.body, 'resources', null)) == map ? request.body.resources : {}"
  traits: >-
    type(get(request.body, 'resource_traits', null)) == map ? request.body.resource_traits : {}
  patchable: "['/name', '/is_public', '/disabled']"

rules:
  # In place of `require`, a rule may hold a JSON Schema (2020-12) for the body, or the path of a
  # file that does. Each fault becomes a sentence that names its field.
  - id: flavor-is-well-formed
    operations: [flavor-create]
    schema:
      type: object
      required: [name, description, resources]
      additionalProperties: false
      properties:
        name: {type: string, minLength: 1, maxLength: 255}
        description: {type: string, minLength: 1}
        resources:
          type: object
          propertyNames: &key {pattern: "^[a-zA-Z0-9 _:.-]{1,255}$"}
          additionalProperties: {type: integer, minimum: 1}
        resource_traits: &strings
          type: object
          propertyNames: *key
          additionalProperties: {type: string, maxLength: 255}
        resource_aggregates: *strings
        disabled: {type: boolean}
        is_public: {type: boolean}

  - id: whole-node
    operations: [flavor-create]
    each: {class: variables.resources}
    when: type(variables.resources[class]) in [int, double]
    require: double(variables.resources[class]) <= 1.0
    field: resources.${class}
    message: >-
      A bare-metal node is taken whole, so the quantity of ${class} must be 1, not
      ${variables.resources[class]}.
    hint: For several nodes, boot several servers.

  - id: traits-match-resources
    operations: [flavor-create]
    each: {class: variables.traits}
    require: class in variables.resources
    field: resource_traits.${class}
    message: resource_traits refers to the class ${class}, which is not in resources.
    hint: Add it to resources, or key the traits by a class that is there.

  - id: patch-allowed-fields
    operations: [flavor-update]
    each: {path: change.paths}
    require: path in variables.patchable
    field: ${path}
    message: >-
      "${path}" cannot be changed. A patch may touch only ${variables.patchable}.
    hint: Create a new flavor instead.

  - id: patch-keeps-a-name
    operations: [flavor-update]
    when: "'/name' in change.paths"
    require: size(flavor.name) >= 1 && size(flavor.name) <= 255
    field: /name
    message: A flavor's name must be a string of 1 to 255 characters.
    hint: Replace /name with such a string.

  - id: patch-name-is-free
    operations: [flavor-update]
    when: "'/name' in change.paths"
    require: "!flavor.name_taken"
    status: 409
    field: /name
    message: There is already a flavor named ${flavor.name}.
    hint: Choose another name.

  - id: flavor-is-enabled
    services: [mogan, nova]
    operations: [boot, resize]
    require: "!flavor.disabled"
    message: Flavor ${flavor.name} is disabled.
    hint: Choose another flavor.

  - id: flavor-not-in-use
    operations: [flavor-delete]
    require: "!flavor.in_use"
    status: 409
    message: &in-use Flavor ${flavor.name} is in use by servers, so it cannot be deleted.
    hint: Delete those servers first, or patch /disabled to true so that no more are made.

  # A rule of its own, so that Nova's servers are not searched unless the param is on.
  - id: nova-flavor-not-in-use
    services: [nova]
    operations: [flavor-delete]
    when: params.protect_nova_flavors_in_use
    require: "!flavor.in_use"
    status: 409
    message: *in-use
    hint: >-
      Resize or delete them first. `openstack server list --all-projects --flavor ${flavor.id}`
      lists them.
