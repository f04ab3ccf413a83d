apiVersion: nova-admission/v2
kind: Policy
name: boot-count
description: One request makes only so many servers, so that a slip cannot flood the scheduler.
params:
  max_servers: 20
rules:
  - id: at-most
    operations: [boot]
    require: boot.count <= params.max_servers
    field: server.max_count
    message: The request is for ${boot.count} servers; the limit is ${params.max_servers}.
    hint: Split it into smaller requests.
---
apiVersion: nova-admission/v2
kind: Exception
name: spring-course
rules: [boot-count/at-most]
projects: [1ab04c8e7d2f4b3a9e6c5d0f8a7b2c41]
when: boot.count <= 100
reason: The lab boots one server for each student of its spring course.
expires: 2040-06-01
---
apiVersion: nova-admission/v2
kind: Test
name: boot-count
policies: [boot-count]
request:
  server: &boot
    name: worker
    flavorRef: "2"
    imageRef: aaaaaaaa-0000-4000-8000-000000000002
    max_count: 21
cases:
  - name: the limit
    request: {server: {<<: *boot, max_count: 20}}
    expect: {allowed: true}
  - name: one more
    expect: {rules: [boot-count/at-most], message: 21 servers}
  - name: the lab, a minute before its exception expires
    caller: &lab {project_id: 1ab04c8e7d2f4b3a9e6c5d0f8a7b2c41, roles: [member]}
    time: 2040-05-31T23:59:00Z
    expect: {allowed: true, exceptions: [spring-course]}
  - name: and a minute after
    caller: *lab
    time: 2040-06-01T00:01:00Z
    expect: {rules: [boot-count/at-most], exceptions: []}
