apiVersion: nova-admission/v1
kind: Policy
name: key-pairs
description: People log in with keys. A boot names a key pair and sets no password.
rules:
  # A schema sees the body as it was sent. Secrets are redacted, but their keys are still there.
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
---
apiVersion: nova-admission/v1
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
