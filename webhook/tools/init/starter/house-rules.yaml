# A first policy, to change or delete. After each edit, run `nova-admission test` on this folder.
apiVersion: nova-admission/v2
kind: Policy
name: house-rules
description: This cloud's own rules.
mode: deny   # or warn, audit, off

params:
  max_vcpus: 64

rules:
  # `server` is the server as it would be after the call. The rule is judged at a boot, and on
  # every later call that can change what it reads: `nova-admission check --guards` lists them.
  - id: not-too-large
    resource: server
    require: server.flavor.vcpus <= params.max_vcpus
    message: >-
      Flavor ${server.flavor.name} has ${server.flavor.vcpus} vCPUs; the limit is
      ${params.max_vcpus}.
    hint: Choose a smaller flavor.
