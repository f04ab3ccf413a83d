apiVersion: nova-admission/v2
kind: Policy
name: key-pairs
description: People log in with keys. A server has a key pair, and no call sets a password.
rules:
  # A schema sees the body as it was sent. A password's value is masked, but its key is still there.
  - id: no-passwords
    operations: [boot]
    schema:
      properties:
        server:
          required: [key_name]
          properties:
            adminPass: false
            personality: false
    hint: Use --key-name, and leave out --password and --file.

  - id: no-later-password
    operations: [rebuild, rescue, evacuate, change-password]
    schema:
      additionalProperties:   # under the action's key, whichever it is
        properties:
          adminPass: false
          personality: false
    hint: Log in with the server's key pair.

  # A server has no id until it is booted, so this rule skips boots. no-passwords checks those.
  - id: key-kept
    resource: server
    when: server.id != ''
    require: server.key_name != ''
    message: Server ${server.name} needs a key pair.
    hint: Rebuild it with --key-name.
---
apiVersion: nova-admission/v2
kind: Test
name: key-pairs
policies: [key-pairs]
cases:
  - name: a key pair
    request:
      server:
        name: web
        flavorRef: "2"
        imageRef: &image aaaaaaaa-0000-4000-8000-000000000002
        key_name: laptop
    expect: {allowed: true}
  - name: a password and no key pair
    request: {server: {name: web, flavorRef: "2", imageRef: *image, adminPass: example}}
    expect: {rules: [key-pairs/no-passwords], fields: [server.adminPass, server.key_name]}
  - name: a password, set later
    server: &web dddddddd-0000-4000-8000-000000000001
    request: {changePassword: {adminPass: example}}
    expect: {rules: [key-pairs/no-later-password]}
  - name: a rebuild that keeps the key pair
    server: *web
    request: {rebuild: {imageRef: *image}}
    expect: {allowed: true}
  - name: a rebuild that swaps it for a password
    server: *web
    request: {rebuild: {imageRef: *image, key_name: null, adminPass: example}}
    expect: {rules: [key-pairs/no-later-password, key-pairs/key-kept]}
  - name: an old server with no key pair may be rebuilt
    server: dddddddd-0000-4000-8000-000000000004
    request: {rebuild: {imageRef: *image}}
    expect: {allowed: true}
