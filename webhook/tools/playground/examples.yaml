# The playground's first examples, for the sample inventory. `expect` holds for the shipped pack.
apiVersion: nova-admission/v2
kind: Test
name: On the sample cloud
token: demo-member
cases:
  - name: Boot an image on a flavor without local disks
    request:
      server:
        name: web-2
        flavorRef: "101"
        imageRef: &ubuntu aaaaaaaa-0000-4000-8000-000000000002
        networks: auto
    expect: {allowed: false}

  - name: Boot that flavor from a new volume
    request:
      server:
        name: web-2
        flavorRef: "101"
        networks: auto
        block_device_mapping_v2:
          - {source_type: image, uuid: *ubuntu, destination_type: volume, volume_size: 20, boot_index: 0}
    expect: {allowed: true}

  - name: Boot three ordinary servers
    request:
      server:
        name: web
        flavorRef: "2"
        imageRef: *ubuntu
        max_count: 3
        metadata: {owner: web-team}
        networks: auto
    expect: {allowed: true}

  - name: Resize to a flavor without local disks
    request:
      method: POST
      path: /v2.1/servers/dddddddd-0000-4000-8000-000000000001/action
      body: {resize: {flavorRef: "102"}}
    expect: {allowed: false}

  - name: Rename a server
    request:
      method: PUT
      path: /v2.1/servers/dddddddd-0000-4000-8000-000000000001
      body: {server: {name: Web One}}
    expect: {allowed: true}

  - name: Extend a volume, in Cinder
    request:
      service: cinder
      method: POST
      path: /v3/volumes/bbbbbbbb-0000-4000-8000-000000000003/action
      body: {os-extend: {new_size: 900}}
    expect: {allowed: true}

  - name: Open a security group to the internet, in Neutron
    request:
      service: neutron
      method: POST
      path: /v2.0/security-group-rules
      body:
        security_group_rule:
          security_group_id: 33333333-0000-4000-8000-000000000002
          direction: ingress
          protocol: tcp
          port_range_min: 22
          port_range_max: 22
          remote_ip_prefix: 0.0.0.0/0
    expect: {allowed: true}

  - name: Create a flavor as a member
    request:
      flavor: {name: demo.small, ram: 2048, vcpus: 1, disk: 20}
    expect: {status: 403}

  - name: Create a flavor with a disk and no local disks
    token: demo-admin
    request:
      flavor: {name: diskless.tiny, ram: 512, vcpus: 1, disk: 20, local_disks: false}
    expect: {status: 400}

  - name: Misspell a resource class
    token: demo-admin
    request:
      method: POST
      path: /v2.1/flavors/9/os-extra_specs
      body: {extra_specs: {"resources:VGPUS": "1"}}
    expect: {status: 400}

  - name: Create a bare-metal flavor
    token: demo-admin
    request:
      method: POST
      path: /v1/flavors
      body: {name: metal.big, description: Four sockets, resources: {CUSTOM_BAREMETAL_BIG: 1}}
    expect: {allowed: true}
