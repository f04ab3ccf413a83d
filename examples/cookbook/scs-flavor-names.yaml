apiVersion: nova-admission/v2
kind: Policy
name: scs-flavor-names
description: >-
  A flavor gives at least what its SCS names promise, as the Sovereign Cloud Stack's standards
  scs-0100 (v3) and scs-0103 ask. SCS-2V-4-20s promises 2 shared vCPUs, 4 GiB and a 20 GB SSD.
variables:
  syntax: >-
    '^SCS-[1-9][0-9]*[LVTC]i?-[0-9]+([.]5)?u?o?(-([1-9][0-9]*x)?[0-9]*[nhsp]?)?'
    + '(_(kvm|chy|xen|vmw|hyv|bms))?(_hwv)?(_[izar][0-9]*h{0,3})?'
    + '(_[Gg][NAI](([a-z]|[0-9.]+)?(-[0-9]+h*(-[0-9]+h*)?)?)?)?(_ib)?$'
  # The flavor's SCS names: its own name, and the value of each scs:name-vN extra spec. A name in
  # the spelling of the standard's version 1, such as SCS-2V:4:20s-kvm, is converted to today's.
  names: >-
    (flavor.name.startsWith('SCS-') ? [flavor.name] : [])
    + flavor.extra_specs.filter(key, key.matches('^scs:name-v[0-9]+$'))
      .map(key, flavor.extra_specs[key])
      .map(name, name.matches('^SCS-[^-_]*:[^_]*$')
        ? 'SCS-' + name.substring(4).replace('-', '_').replace(':', '-') : name)
      .filter(name, name != flavor.name || !name.startsWith('SCS-'))
  # Each well-formed name in parts, such as {name: SCS-2V-4-20s, cpu: 2V, ram: 4, disk: 20s}.
  promises: >-
    variables.names.filter(name, name.matches(variables.syntax))
    .map(name, [name] + (name.split('_')[0] + '-').split('-'))
    .map(parts, {
      'name': parts[0],
      'cpu': parts[2].replace('i', ''),
      'ram': parts[3].replace('u', '').replace('o', ''),
      'disk': parts[4].substring(parts[4].indexOf('x') + 1)})
  # For each CPU or disk type, the letters that a name may use. A name may promise less than the
  # flavor gives, so a better type allows more letters.
  cpu_letters: >-
    {'crowded-core': 'L', 'shared-core': 'LV', 'dedicated-thread': 'LVT', 'dedicated-core': 'LVTC'}
  disk_letters: "{'network': 'n', 'hdd': 'nh', 'ssd': 'nhs', 'nvme': 'nhsp'}"
rules:
  - id: well-formed
    resource: flavor
    each: {name: variables.names}
    require: name.matches(variables.syntax)
    message: ${name} is not a valid SCS flavor name.
    hint: Write it like SCS-2V-4 or SCS-2V-4-20s. Letter case and the order of suffixes matter.

  - id: enough-vcpus
    resource: flavor
    each: {promise: variables.promises}
    require: double(flavor.vcpus) >= double(promise.cpu.substring(0, size(promise.cpu) - 1))
    message: ${promise.name} promises more vCPUs than the flavor's ${flavor.vcpus}.
    hint: &understate Give the flavor what the name says, or choose a name that says less.

  - id: enough-ram
    resource: flavor
    each: {promise: variables.promises}
    require: double(flavor.ram_mb) >= double(promise.ram) * 1024.0
    message: ${promise.name} promises ${promise.ram} GiB, and the flavor has ${flavor.ram_mb} MiB.
    hint: *understate

  # Of several disks, as in 3x10s, only the root is checked: a flavor cannot describe the others.
  - id: enough-disk
    resource: flavor
    each: {promise: variables.promises}
    when: promise.disk.matches('^[0-9]')
    require: >-
      double(flavor.disk_gb) >= double(promise.disk.matches('[nhsp]$')
        ? promise.disk.substring(0, size(promise.disk) - 1) : promise.disk)
    message: ${promise.name} promises a larger root disk than the flavor's ${flavor.disk_gb} GB.
    hint: *understate

  # Nova creates a flavor with no extra specs, so the next rules cannot demand one. They check the
  # specs that a flavor does have, whether the type or the name was set first.

  - id: known-types
    resource: flavor
    each: {key: "flavor.extra_specs.filter(key, key.matches('^scs:(cpu|disk[0-9]+)-type$'))"}
    require: >-
      flavor.extra_specs[key]
      in (key == 'scs:cpu-type' ? variables.cpu_letters : variables.disk_letters)
    field: extra_specs.${key}
    message: ${key} cannot be "${flavor.extra_specs[key]}".
    hint: >-
      Use one of ${sorted(key == 'scs:cpu-type' ? variables.cpu_letters : variables.disk_letters)}.

  - id: cpu-type
    resource: flavor
    each: {promise: variables.promises}
    when: get(flavor.extra_specs, 'scs:cpu-type', '') in variables.cpu_letters
    require: >-
      variables.cpu_letters[flavor.extra_specs['scs:cpu-type']]
      .contains(promise.cpu.substring(size(promise.cpu) - 1))
    message: ${promise.name} promises better CPUs than ${flavor.extra_specs['scs:cpu-type']}.
    hint: *understate

  - id: disk-type
    resource: flavor
    each: {promise: variables.promises}
    when: >-
      get(flavor.extra_specs, 'scs:disk0-type', '') in variables.disk_letters
      && promise.disk.matches('[nhsp]$')
    require: >-
      variables.disk_letters[flavor.extra_specs['scs:disk0-type']]
      .contains(promise.disk.substring(size(promise.disk) - 1))
    message: ${promise.name} promises a better disk than ${flavor.extra_specs['scs:disk0-type']}.
    hint: *understate
---
apiVersion: nova-admission/v2
kind: Test
name: scs-flavor-names
policies: [scs-flavor-names]
token: demo-admin
facts:
  flavors:
    - &sizes {id: scs, name: SCS-2V-4-20s, vcpus: 2, ram: 4096, disk: 20}
    - {<<: *sizes, id: own, name: general, extra_specs: {"scs:cpu-type": shared-core}}
    - {<<: *sizes, id: old, name: SCS-8V-4}
cases:
  - name: a true name
    request: {flavor: &flavor {name: SCS-4V-3.5-50s, vcpus: 4, ram: 3584, disk: 50}}
    expect: &allowed {allowed: true}
  - name: one that understates, with every suffix
    request: {flavor: {<<: *flavor, name: SCS-2Li-2uo-2x10n_kvm_hwv_z3hh_GNa-14-6h_ib}}
    expect: *allowed
  - name: one that leaves the disk's size to the cloud
    request: {flavor: {<<: *flavor, name: SCS-4V-3-n, disk: 0}}
    expect: *allowed
  - name: a name outside the scheme
    request: {flavor: {<<: *flavor, name: general-64}}
    expect: *allowed
  - name: suffixes out of order
    request: {flavor: {<<: *flavor, name: SCS-4V-2ou}}
    expect: {rules: [scs-flavor-names/well-formed]}
  - name: every size overstated
    request: {flavor: {<<: *flavor, name: SCS-5V-4-51}}
    expect:
      rules:
        - scs-flavor-names/enough-vcpus
        - scs-flavor-names/enough-ram
        - scs-flavor-names/enough-disk
  - name: true specs, with a name of version 1
    request: &specs
      method: POST
      path: /v2.1/flavors/scs/os-extra_specs
      body:
        extra_specs:
          scs:name-v1: SCS-2V:4:20s-kvm
          scs:name-v2: SCS-2V-4-20s
          scs:cpu-type: dedicated-thread
          scs:disk0-type: ssd
    expect: *allowed
  - name: a spec with a name that overstates
    request: {<<: *specs, body: {extra_specs: {"scs:name-v1": "SCS-2V:8"}}}
    expect: {rules: [scs-flavor-names/enough-ram]}
  - name: types that are worse than the name says
    request:
      <<: *specs
      body: {extra_specs: {"scs:cpu-type": crowded-core, "scs:disk0-type": hdd}}
    expect: {rules: [scs-flavor-names/cpu-type, scs-flavor-names/disk-type]}
  - name: a type that the standard lacks
    request: {<<: *specs, body: {extra_specs: {"scs:disk1-type": tape}}}
    expect: {rules: [scs-flavor-names/known-types]}
  - name: a name that comes after the type
    request:
      method: PUT
      path: /v2.1/flavors/own/os-extra_specs/scs:name-v2
      body: {"scs:name-v2": SCS-2C-4}
    expect: {rules: [scs-flavor-names/cpu-type]}
  - name: an old flavor whose name overstates may get other specs
    request:
      <<: *specs
      path: /v2.1/flavors/old/os-extra_specs
      body: {extra_specs: {"scs:name-v2": SCS-2V-4}}
    expect: *allowed
