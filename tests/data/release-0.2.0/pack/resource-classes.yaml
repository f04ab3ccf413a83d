# Treats a flavor as amounts of resource classes, as Placement does.
#
# flavor.resources maps each class to its amount: VCPU, MEMORY_MB and DISK_GB from the flavor's
# sizes, overridden and extended by its resources: extra specs, of any group.
apiVersion: nova-admission/v1
kind: Policy
name: resource-classes
description: Flavors ask for real resource classes, and one request takes only so much of each.

params:
  # Forbid CUSTOM_ classes, so that a class's name means the same on every cloud.
  strict: false
  # The most of a class that one request may take, as in {VCPU: 64, VGPU: 2}.
  max_per_request: {}

param_schemas:
  max_per_request:
    type: object
    propertyNames: {pattern: "^[A-Z][A-Z0-9_]*$"}
    additionalProperties: {type: integer, minimum: 0}

variables:
  # resources:VCPU, resources1:VGPU, resources_gpu:VGPU
  specs: change.set.filter(key, key.matches('^resources[a-zA-Z0-9_-]{0,64}:'))
  count: "operation == 'boot' ? boot.count : 1"

rules:
  # The scheduler skips a class or an amount that it cannot read, so a typo would go unnoticed.
  - id: class-is-known
    operations: [flavor-update]
    each: {key: variables.specs}
    require: >-
      key.substring(key.indexOf(':') + 1) in standard_resource_classes
      || key.matches('^[^:]*:CUSTOM_[A-Z0-9_]+$')
    field: extra_specs.${key}
    message: ${key} names no resource class.
    hint: >-
      ${key.upperAscii().contains(':CUSTOM')
          || nearest(key.split(':')[1], standard_resource_classes) == ''
        ? 'Use a standard class, or CUSTOM_ followed by capitals, digits and underscores.'
        : 'Did you mean ' + nearest(key.split(':')[1], standard_resource_classes) + '?'}

  # 0 is an amount: a bare-metal flavor sets resources:VCPU=0.
  - id: amount-is-whole
    operations: [flavor-update]
    each: {key: variables.specs}
    require: change.set[key].matches('^[0-9]+$')
    field: extra_specs.${key}
    message: The amount of ${key} must be a whole number, not "${change.set[key]}".
    hint: Use digits alone, with no sign, fraction or unit.

  - id: no-custom-class
    operations: [flavor-update]
    each: {key: variables.specs}
    when: params.strict
    require: "!key.contains(':CUSTOM_')"
    field: extra_specs.${key}
    message: ${key} names a custom resource class, and this cloud allows only standard ones.
    hint: "Use one of: ${standard_resource_classes}."

  # A flavor may have got its custom class before `strict` was turned on.
  - id: no-custom-class-in-use
    operations: [boot, resize]
    each: {class: flavor.resources}
    when: params.strict
    require: "!class.startsWith('CUSTOM_') || flavor.resources[class] == 0"
    message: >-
      Flavor ${flavor.name} asks for the custom resource class ${class}, and this cloud allows
      only standard ones.
    hint: Choose another flavor.

  - id: within-cap
    operations: [boot, resize]
    each: {class: params.max_per_request}
    when: size(params.max_per_request) > 0
    require: get(flavor.resources, class, 0) * variables.count <= params.max_per_request[class]
    message: >-
      The request takes ${flavor.resources[class] * variables.count} ${class} (${variables.count}
      x ${flavor.resources[class]} of flavor ${flavor.name}); the limit for one request is
      ${params.max_per_request[class]}.
    hint: >-
      Choose a smaller flavor${variables.count > 1 ? ', or ask for fewer servers' : ''}.
