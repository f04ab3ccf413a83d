# Keys above `cases` are defaults for each case.
apiVersion: nova-admission/v2
kind: Test
name: house-rules
policies: [house-rules]   # leave this out to judge by every policy in the folder
caller: {user_id: ada, project_id: lab, roles: [member]}
facts:                    # laid over the sample inventory, or over --inventory
  flavors:
    - {id: large, name: t.large, vcpus: 64, ram: 65536, disk: 20}
    - {id: huge, name: t.huge, vcpus: 65, ram: 65536, disk: 20}
  images:
    - {id: &image 11111111-0000-4000-8000-000000000001, name: linux}
  servers:
    - {id: web, name: web, tenant_id: lab, flavor: {id: large}}
cases:
  - name: a boot at the limit
    request:
      server: {name: web, flavorRef: large, imageRef: *image}
    expect: {allowed: true}

  - name: a resize beyond it
    server: web
    request:
      resize: {flavorRef: huge}
    expect:
      status: 400
      rules: [house-rules/not-too-large]
      message: the limit is 64
