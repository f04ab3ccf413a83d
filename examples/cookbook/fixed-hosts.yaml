apiVersion: nova-admission/v2
kind: Policy
name: fixed-hosts
description: Users do not move a server off certain hosts, such as those with a licence dongle.
params:
  hosts: [compute-2]
rules:
  # A resize lets the scheduler pick a new host, and so does the unshelve that follows a shelve.
  # Migrations stay allowed, since only admins may ask for them, and admins must be able to empty a
  # host.
  - id: stays
    operations: [resize, shelve]
    require: "!(server.host in params.hosts)"
    status: 409
    message: Server ${server.name} must stay on its host, and a ${operation} could move it.
    hint: Ask the operators to move it first.
---
apiVersion: nova-admission/v2
kind: Test
name: fixed-hosts
policies: [fixed-hosts]
server: dddddddd-0000-4000-8000-000000000002
request: {resize: {flavorRef: "102"}}
cases:
  - name: a resize off a listed host
    expect: {status: 409, rules: [fixed-hosts/stays]}
  - name: a shelve
    request: {shelve: null}
    expect: {status: 409, rules: [fixed-hosts/stays]}
  - name: a resize on another host
    server: dddddddd-0000-4000-8000-000000000001
    expect: {allowed: true}
  - name: an admin drains the host
    token: demo-admin
    request: {migrate: null}
    expect: {allowed: true}
