apiVersion: nova-admission/v2
kind: Policy
name: user-data
description: User data is small, and in a format that the cloud supports.
params:
  # This catches a missing `#cloud-config` line, for which cloud-init would ignore the data, and
  # `#include`, which fetches it from elsewhere. It does not stop anyone from running a command,
  # since a cloud-config can do that too. Heat sends `multipart` unless it is told otherwise.
  formats: [cloud-config, script, multipart, jinja]
  most_bytes: 16384
rules:
  # Neither rule sees the content, which stays masked in messages and in the log.
  - id: format
    operations: [boot, rebuild]
    when: user_data.size_bytes > 0
    require: user_data.format in params.formats
    message: The format of this user data is ${user_data.format}, which is not supported.
    hint: "Start it with #cloud-config or #!, or use another of ${params.formats}."
  - id: size
    operations: [boot, rebuild]
    require: user_data.size_bytes <= params.most_bytes
    message: The user data has ${user_data.size_bytes} bytes; the most is ${params.most_bytes}.
    hint: Pack it with gzip, which cloud-init undoes.
---
apiVersion: nova-admission/v2
kind: Test
name: user-data
policies: [user-data]
cases:
  - name: no user data
    request:
      server: &boot {name: web, flavorRef: "2", imageRef: &image aaaaaaaa-0000-4000-8000-000000000002}
    expect: {allowed: true}
  - name: a cloud-config, in base64 that is wrapped over lines
    request: &config {server: {<<: *boot, user_data: "I2Nsb3VkLWNv\nbmZpZwo=\n"}}
    expect: {allowed: true}
  - name: settings without the first line
    request: {server: {<<: *boot, user_data: cGFja2FnZXM6IFtnaXRdCg==}}
    expect: {rules: [user-data/format], message: is unknown}
  - name: an include that is packed with gzip
    request: {server: {<<: *boot, user_data: H4sIAAAAAAAAA1POzEvOKU1J5QIA9oSacAkAAAA=}}
    expect: {rules: [user-data/format], message: is include}
  - name: an include at a rebuild
    server: dddddddd-0000-4000-8000-000000000001
    request: {rebuild: {imageRef: *image, user_data: I2luY2x1ZGUK}}
    expect: {rules: [user-data/format], message: is include}
  - name: too much
    params: {user-data: {most_bytes: 13}}
    request: *config
    expect: {rules: [user-data/size], message: has 14 bytes}
