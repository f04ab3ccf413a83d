apiVersion: nova-admission/v2
kind: Policy
name: creator-rebuilds
description: Only the user who booted a server rebuilds it, though its whole project may use it.
rules:
  # A rebuild can set the key pair and the user data, so whoever rebuilds a server can log in to it.
  - id: same-user
    operations: [rebuild]
    require: caller.user_id == server.user_id
    status: 403
    message: Only user ${server.user_id}, who booted server ${server.name}, may rebuild it.
    hint: Ask that user, or boot a server of your own.
---
apiVersion: nova-admission/v2
kind: Test
name: creator-rebuilds
policies: [creator-rebuilds]
server: dddddddd-0000-4000-8000-000000000001
request: {rebuild: {imageRef: aaaaaaaa-0000-4000-8000-000000000002}}
cases:
  - name: its creator
    expect: {allowed: true}
  - name: another user of the project, even an admin
    token: demo-admin
    expect: {status: 403, rules: [creator-rebuilds/same-user], message: Only user demo}
