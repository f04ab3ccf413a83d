# A proposal, to be tried on the log before it goes live.
apiVersion: nova-admission/v2
kind: Policy
name: limits
description: Caps the size of a server, and how many one call may boot.
params:
  max_vcpus: 16
  max_count: 10
rules:
  - id: vcpus
    operations: [boot, resize]
    require: flavor.vcpus <= params.max_vcpus
    message: Flavor ${flavor.name} has ${flavor.vcpus} vCPUs; the limit is ${params.max_vcpus}.
    hint: Choose a smaller flavor.
  - id: count
    operations: [boot]
    require: boot.count <= params.max_count
    message: The call boots ${boot.count} servers; the limit is ${params.max_count}.
---
apiVersion: nova-admission/v2
kind: Exception
name: research-simulations
rules: [limits/vcpus]
projects: [research]
reason: Simulations need the largest flavor.
expires: 2036-01-01
---
apiVersion: nova-admission/v2
kind: Exception
name: web-launch
rules: [limits/count]
projects: [web]
reason: A launch may need many servers at once.
expires: 2036-01-01
