apiVersion: nova-admission/v1
kind: Test
name: resource specs
policies: [resource-classes]
caller: {project_id: ops, roles: [admin]}
facts:
  flavors: [{id: plain, name: t.plain, vcpus: 4, ram: 2048, disk: 20}]
cases:
  - name: standard and custom classes, in any group, with 0 for bare metal
    request: &set
      method: POST
      path: /v2.1/flavors/plain/os-extra_specs
      body:
        extra_specs:
          resources:VCPU: "0"
          resources:CUSTOM_BAREMETAL_GOLD: "1"
          resources1:SRIOV_NET_VF: 2
          resources_numa:NUMA_MEMORY_MB: "1024"
          trait:HW_CPU_X86_AVX2: required
    expect: {allowed: true}
  - name: a typo gets the nearest name
    request: {<<: *set, body: {extra_specs: {"resources_gpu:MEMORY_BM": "1"}}}
    expect:
      status: 400
      rules: [resource-classes/class-is-known]
      fields: ["extra_specs.resources_gpu:MEMORY_BM"]
      message: Did you mean MEMORY_MB?
  - name: so does lower case
    request: {<<: *set, body: {extra_specs: {"resources:vcpu": "1"}}}
    expect: {rules: [resource-classes/class-is-known], message: "Did you mean VCPU?"}
  - name: a custom class is spelled in capitals
    request: {<<: *set, body: {extra_specs: {"resources:CUSTOM_gold": "1"}}}
    expect: {rules: [resource-classes/class-is-known], message: CUSTOM_ followed by capitals}
  - name: amounts that are not whole
    request:
      <<: *set
      body:
        extra_specs: {"resources:VCPU": "1.5", "resources:VGPU": "-1", "resources:DISK_GB": ""}
    expect:
      rules: [resource-classes/amount-is-whole]
      message: [not "1.5", not "-1", not ""]
  - name: a mistyped spec can be removed
    request: {method: DELETE, path: "/v2.1/flavors/plain/os-extra_specs/resources:VCPUS"}
    expect: {allowed: true}
  - name: strict forbids a custom class
    params: &strict {resource-classes: {strict: true}}
    request: *set
    expect: {rules: [resource-classes/no-custom-class], message: CUSTOM_BAREMETAL_GOLD}
  - name: and allows a standard one
    params: *strict
    request: {<<: *set, body: {extra_specs: {"resources:PCI_DEVICE": "1"}}}
    expect: {allowed: true}
---
apiVersion: nova-admission/v1
kind: Test
name: resources of a request
policies: [resource-classes]
caller: {project_id: lab, roles: [member]}
params: {resource-classes: {max_per_request: {VCPU: 8, VGPU: 2, CUSTOM_FPGA: 1}}}
facts:
  flavors:
    - &plain {id: plain, name: t.plain, vcpus: 4, ram: 2048, disk: 20}
    - {<<: *plain, id: sly, name: t.sly, extra_specs: {"resources:VCPU": "16"}}
    - <<: *plain
      id: gpu
      name: t.gpu
      extra_specs: {"resources1:VGPU": "1", "resources_second:VGPU": "2"}
    - {<<: *plain, id: fpga, name: t.fpga, extra_specs: {"resources:CUSTOM_FPGA": "1"}}
  images: [{id: &image 11111111-0000-4000-8000-000000000001, name: small}]
  servers:
    - id: web
      tenant_id: lab
      status: ACTIVE
      image: {id: *image}
      flavor: {original_name: t.old, vcpus: 1, ram: 512, disk: 10, extra_specs: {}}
cases:
  - name: just the cap
    request: {server: &boot {name: web, flavorRef: plain, imageRef: *image, max_count: 2}}
    expect: {allowed: true}
  - name: the amount times the count
    request: {server: {<<: *boot, max_count: "3"}}
    expect:
      status: 400
      rules: [resource-classes/within-cap]
      message: [takes 12 VCPU, is 8, fewer servers]
  - name: a spec overrides the flavor's size
    request: {server: {<<: *boot, flavorRef: sly, max_count: 1}}
    expect: {rules: [resource-classes/within-cap], message: takes 16 VCPU}
  - name: groups add up
    request: {server: {<<: *boot, flavorRef: gpu, max_count: 1}}
    expect: {rules: [resource-classes/within-cap], message: takes 3 VGPU}
  - name: a custom class can be capped
    request: {server: {<<: *boot, flavorRef: fpga}}
    expect: {rules: [resource-classes/within-cap], message: takes 2 CUSTOM_FPGA}
  - name: a resize is capped too
    server: web
    request: {resize: {flavorRef: sly}}
    expect: {rules: [resource-classes/within-cap]}
  - name: strict stops a flavor that already has a custom class
    params: &strict {resource-classes: {strict: true}}
    request: {server: {<<: *boot, flavorRef: fpga, max_count: 1}}
    expect: {rules: [resource-classes/no-custom-class-in-use]}
  - name: and no other
    params: *strict
    request: {server: *boot}
    expect: {allowed: true}
