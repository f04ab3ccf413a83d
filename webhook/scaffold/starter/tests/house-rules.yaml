# Keys above `cases` are defaults for each case.
apiVersion: nova-admission/v1
kind: Test
name: house-rules
policies: [house-rules]   # leave this out to judge by every policy in the folder
caller: {user_id: ada, project_id: lab, roles: [member]}
facts:                    # laid over the sample inventory, or over --inventory
  flavors:
    - {id: small, name: t.small, vcpus: 1, ram: 2048, disk: 20}
  images:
    - {id: &image 11111111-0000-4000-8000-000000000001, name: linux}
cases:
  - name: the limit
    request:
      server: {name: web, flavorRef: small, imageRef: *image, max_count: 50}
    expect: {allowed: true}

  - name: one more
    request:
      server: {name: web, flavorRef: small, imageRef: *image, max_count: 51}
    expect:
      status: 400
      rules: [house-rules/not-too-many]
      message: the limit is 50
