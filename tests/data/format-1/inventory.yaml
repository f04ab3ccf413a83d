apiVersion: nova-admission/v1
flavors:
  - {id: large, name: m.large, vcpus: 4, ram: 8192, disk: 40, swap: "", extra_specs: {}}
images:
  - {id: aaaaaaaa-0000-4000-8000-000000000001, name: base, min_disk: 0, size: 1000}
tokens:
  member: {user_id: member, project_id: lab, roles: [member]}
