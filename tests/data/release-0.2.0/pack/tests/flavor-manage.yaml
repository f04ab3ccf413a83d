apiVersion: nova-admission/v1
kind: Test
name: roles
policies: [flavor-manage]
caller: {project_id: lab, roles: [member, reader]}
facts:
  flavors:
    - {id: shared, name: t.shared, vcpus: 1, ram: 2048, disk: 20}
    - {id: hidden, name: t.hidden, vcpus: 1, ram: 512, disk: 1, "os-flavor-access:is_public": false}
request: {flavor: &new {name: t.new, vcpus: 64, ram: 262144, disk: 500}}
cases:
  - name: a member cannot create a flavor
    expect:
      status: 403
      rules: [flavor-manage/role-required]
      message:
        - compute_extension:flavormanage
        - os_compute_api:os-flavor-manage:create
        - "roles: admin"
  - name: nor delete one
    request: {method: DELETE, path: /v2.1/flavors/shared}
    expect: {status: 403, message: "os-flavor-manage:delete"}
  - name: nor describe one
    request: {method: PUT, path: /v2.1/flavors/shared, body: {flavor: {description: mine}}}
    expect: {status: 403, message: "os-flavor-manage:update"}
  - name: nor remove an extra spec
    request: {method: DELETE, path: "/v2.1/flavors/shared/os-extra_specs/quota:cpu_shares"}
    expect: {status: 403, message: "os-flavor-extra-specs:delete"}
  - name: nor grant access
    request:
      method: POST
      path: /v2.1/flavors/hidden/action
      body: {addTenantAccess: {tenant: lab}}
    expect: {status: 403, message: "os-flavor-access:add_tenant_access"}
  - name: nor create a bare-metal flavor
    request: {method: POST, path: /v1/flavors, body: {name: t.metal}}
    expect: {status: 403, rules: [flavor-manage/role-required]}
  - name: a member does not learn which names are taken
    request: {flavor: {<<: *new, name: t.hidden}}
    expect: {status: 403, rules: [flavor-manage/role-required]}
  - name: an admin may create any flavor
    caller: &admin {project_id: ops, roles: [Admin]}
    expect: {allowed: true}
  - name: the roles are a param, in any letter case
    params: {flavor-manage: {roles: [Flavor-Keeper]}}
    caller: {project_id: ops, roles: [flavor-keeper]}
    expect: {allowed: true}
  - name: a name that is taken
    caller: *admin
    request: {flavor: {<<: *new, name: t.hidden}}
    expect: {status: 409, rules: [flavor-manage/name-is-free], fields: [flavor.name]}
  - name: an id that is taken
    caller: *admin
    request: {flavor: {<<: *new, id: shared}}
    expect: {status: 409, rules: [flavor-manage/id-is-free]}
  - name: in an outage, Nova is left to find the clash
    caller: *admin
    outage: [flavors]
    request: {flavor: {<<: *new, name: t.shared, id: shared}}
    expect: {allowed: true}
---
apiVersion: nova-admission/v1
kind: Test
name: self-service create
policies: [flavor-manage]
params: {flavor-manage: {self_service_roles: [Manager]}}
caller: {project_id: lab, roles: [manager, member, reader]}
request:
  flavor: &largest
    name: lab.largest
    id: null
    vcpus: 8
    ram: 16384
    disk: 160
    OS-FLV-EXT-DATA:ephemeral: 160
    swap: 4096
    rxtx_factor: 1.0
    os-flavor-access:is_public: false
cases:
  - name: the largest flavor within the bounds
    expect: {allowed: true}
  - name: too much memory
    request: {flavor: {<<: *largest, ram: "16385"}}
    expect: {status: 400, rules: [flavor-manage/ram-in-bounds], message: up to 16384 MB}
  - name: a number of vCPUs that is not listed
    request: {flavor: {<<: *largest, vcpus: 3}}
    expect: {rules: [flavor-manage/vcpus-in-bounds], message: "one of 1, 2, 4, 8"}
  - name: too much disk
    request: {flavor: {<<: *largest, disk: 161}}
    expect: {rules: [flavor-manage/disk-in-bounds], message: 0 to 160 GB}
  - name: too little disk
    params: {flavor-manage: {min_disk_gb: 10}}
    request: {flavor: {<<: *largest, disk: 9}}
    expect: {rules: [flavor-manage/disk-in-bounds], message: 10 to 160 GB}
  - name: too much ephemeral disk, swap and bandwidth
    request:
      flavor: {<<: *largest, "OS-FLV-EXT-DATA:ephemeral": 161, swap: 4097, rxtx_factor: "2"}
    expect:
      rules:
        - flavor-manage/ephemeral-in-bounds
        - flavor-manage/swap-in-bounds
        - flavor-manage/rxtx-in-bounds
      message: [0 to 160 GB, 0 to 4096 MB, up to 1]
  - name: a flavor is public unless it says otherwise
    request: {flavor: {name: lab.small, vcpus: 1, ram: 512, disk: 1}}
    expect: {rules: [flavor-manage/is-private]}
  - name: a name with no prefix
    request: {flavor: {<<: *largest, name: largest}}
    expect: {rules: [flavor-manage/name-has-prefix], message: Name it lab.largest}
  - name: a name with the prefix of a project whose id starts with ours
    request: {flavor: {<<: *largest, name: lab-2.largest}}
    expect: {rules: [flavor-manage/name-has-prefix]}
  - name: a prefix that the operator chose
    params: {flavor-manage: {project_prefixes: {lab: physics}}}
    request: {flavor: {<<: *largest, name: physics.largest}}
    expect: {allowed: true}
  - name: an id of "auto"
    request: {flavor: {<<: *largest, id: auto}}
    expect: {rules: [flavor-manage/id-left-to-nova]}
  - name: other roles are told both lists
    caller: {project_id: lab, roles: [member]}
    expect: {status: 403, message: "admin, Manager"}
  - name: a token with no project has no flavors of its own
    caller: {system_scope: all, roles: [manager]}
    request: {flavor: {<<: *largest, name: .largest}}
    expect: {status: 403, rules: [flavor-manage/role-required]}
  - name: the bounds say nothing of bare metal, so it stays closed
    request: {method: POST, path: /v1/flavors, body: {name: lab.metal}}
    expect: {status: 403, rules: [flavor-manage/role-required]}
  - name: a manager who also has a self-service role is not bound
    caller: {project_id: lab, roles: [admin, manager]}
    request: {flavor: {name: t.huge, id: t-huge, vcpus: 96, ram: 524288, disk: 900}}
    expect: {allowed: true}
---
apiVersion: nova-admission/v1
kind: Test
name: self-service change
policies: [flavor-manage]
params: {flavor-manage: {self_service_roles: [manager]}}
caller: {project_id: lab, roles: [manager, member, reader]}
facts:
  flavors:
    - &ours
      id: ours
      name: lab.small
      vcpus: 1
      ram: 512
      disk: 1
      os-flavor-access:is_public: false
      extra_specs: {"quota:cpu_shares": "512", "hw:cpu_cores": "1"}
    - {<<: *ours, id: lent, name: lab-2.small}
    - {<<: *ours, id: public, name: lab.public, "os-flavor-access:is_public": true}
  flavor_access:
    ours: [{flavor_id: ours, tenant_id: lab}]
    lent: [{flavor_id: lent, tenant_id: lab}]
cases:
  - name: deleting our flavor
    request: {method: DELETE, path: /v2.1/flavors/ours}
    expect: {allowed: true}
  - name: deleting a flavor that another project shares with us
    request: {method: DELETE, path: /v2.1/flavors/lent}
    expect: {status: 403, rules: [flavor-manage/deletes-own-flavor]}
  - name: deleting a public flavor that has our prefix
    request: {method: DELETE, path: /v2.1/flavors/public}
    expect: {status: 403, rules: [flavor-manage/deletes-own-flavor]}
  - name: describing our flavor
    request: {method: PUT, path: /v2.1/flavors/ours, body: {flavor: {description: For tests}}}
    expect: {allowed: true}
  - name: describing another's, under a name of ours
    request:
      method: PUT
      path: /v2.1/flavors/lent
      body: {flavor: {name: lab.mine, description: Mine}}
    expect: {status: 403, rules: [flavor-manage/changes-own-flavor]}
  - name: setting a listed spec
    request: &set
      method: POST
      path: /v2.1/flavors/ours/os-extra_specs
      body: {extra_specs: {"hw:cpu_sockets": "1"}}
    expect: {allowed: true}
  - name: setting it on a public flavor
    request: {<<: *set, path: /v2.1/flavors/public/os-extra_specs}
    expect: {status: 403, rules: [flavor-manage/changes-own-flavor]}
  - name: undoing the bounds with a resources spec
    request: {<<: *set, body: {extra_specs: {"hw:cpu_sockets": "1", "resources:VCPU": "64"}}}
    expect:
      status: 403
      rules: [flavor-manage/spec-is-allowed]
      fields: ["extra_specs.resources:VCPU"]
      message: hw:cpu_cores
  - name: the same by PUT
    request:
      method: PUT
      path: /v2.1/flavors/ours/os-extra_specs/resources:VCPU
      body: {"resources:VCPU": "64"}
    expect: {rules: [flavor-manage/spec-is-allowed]}
  - name: removing a listed spec
    request: {method: DELETE, path: "/v2.1/flavors/ours/os-extra_specs/hw:cpu_cores"}
    expect: {allowed: true}
  - name: removing a spec that an administrator set
    request: {method: DELETE, path: "/v2.1/flavors/ours/os-extra_specs/quota:cpu_shares"}
    expect: {rules: [flavor-manage/spec-is-allowed]}
  - name: granting access to our project
    request: &grant
      method: POST
      path: /v2.1/flavors/ours/action
      body: {addTenantAccess: {tenant: lab}}
    expect: {allowed: true}
  - name: granting access to another project
    request: {<<: *grant, body: {addTenantAccess: {tenant: lab-2}}}
    expect: {status: 403, rules: [flavor-manage/access-for-own-project]}
  - name: taking another project's access away
    request: {<<: *grant, body: {removeTenantAccess: {tenant: lab-2}}}
    expect: {status: 403, rules: [flavor-manage/access-for-own-project]}
  - name: granting ourselves another project's flavor
    request: {<<: *grant, path: /v2.1/flavors/lent/action}
    expect: {status: 403, rules: [flavor-manage/changes-own-flavor]}
