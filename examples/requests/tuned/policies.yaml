# The requests in this folder show what is off by default. Judge them with:
#   nova-admission eval FILE --policies examples/requests/tuned/policies.yaml
apiVersion: nova-admission/v2
kind: Config
policy: flavor-manage
params:
  self_service_roles: [member]
  project_prefixes: {d3e0a1c25b7f4e089c6d2f41a8b7c950: demo}
---
apiVersion: nova-admission/v2
kind: Config
policy: resource-classes
params:
  max_per_request: {VCPU: 64, VGPU: 2}
---
apiVersion: nova-admission/v2
kind: Config
policy: instance-types
params:
  disabled_flavors: [m1.huge]
  zone_overrides: {az2: {m1.huge: true}}
  unsupported_features: {az1: [VGPU]}
---
apiVersion: nova-admission/v2
kind: Policy
name: rescue
description: No shipped policy judges a rescue, so here is one that does.
rules:
  - id: public-image
    operations: [rescue]
    when: image.present
    require: image.visibility == 'public'
    message: Image ${image.name} is not public, so it cannot be used for a rescue.
    hint: Choose one from `openstack image list --public`.
