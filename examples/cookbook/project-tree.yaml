apiVersion: nova-admission/v2
kind: Policy
name: project-tree
description: The servers of a project, and of every project below it, stay small.
params:
  # The ids of the projects at the top. A project that is made below one is covered at once.
  roots: [1ab04c8e7d2f4b3a9e6c5d0f8a7b2c41]
  most_vcpus: 2
rules:
  # `project.ancestors` does not hold the project itself, so the rule adds its id.
  - id: small
    resource: server
    when: ([project.id] + project.ancestors).exists(id, id in params.roots)
    require: server.flavor.vcpus <= params.most_vcpus
    status: 403
    message: >-
      A server of this project may have ${params.most_vcpus} vCPUs, and ${server.flavor.name} has
      ${server.flavor.vcpus}.
    hint: Choose a smaller flavor.
---
apiVersion: nova-admission/v2
kind: Test
name: project-tree
policies: [project-tree]
facts:
  projects:
    - {id: course, domain_id: default, parent_id: &lab 1ab04c8e7d2f4b3a9e6c5d0f8a7b2c41}
    - {id: student, domain_id: default, parent_id: course}
  servers:
    - {id: homework, tenant_id: student, flavor: {id: "2"}}
cases:
  - name: a large server in the project at the top
    caller: {project_id: *lab, roles: [member]}
    request: &large
      server: &boot {name: web, flavorRef: "4", imageRef: aaaaaaaa-0000-4000-8000-000000000002}
    expect: &denied {status: 403, rules: [project-tree/small]}
  - name: two levels below it
    caller: &student {project_id: student, roles: [member]}
    request: *large
    expect: *denied
  - name: a small server there
    caller: *student
    request: {server: {<<: *boot, flavorRef: "2"}}
    expect: {allowed: true}
  - name: an admin of another project resizes a server there
    token: demo-admin
    server: homework
    request: {resize: {flavorRef: "4"}}
    expect: *denied
  - name: a project outside the tree
    request: *large
    expect: {allowed: true}
