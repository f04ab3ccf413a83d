- Attached to:
  - attached_at: '2026-12-25T19:07:36.445393'
    attachment_id: d584f81b-75a8-40a8-9d47-dab05a745efd
    device: /dev/sda
    host_name: compute2
    id: bbbbbbbb-0000-4000-8000-000000000004
    server_id: dddddddd-0000-4000-8000-000000000002
    volume_id: bbbbbbbb-0000-4000-8000-000000000004
  Bootable: true
  ID: bbbbbbbb-0000-4000-8000-000000000004
  Name: root-of-volume-backed
  Properties: {}
  Size: 10
  Status: in-use
  Type: __DEFAULT__
- Attached to: []
  Bootable: false
  ID: bbbbbbbb-0000-4000-8000-000000000002
  Name: data
  Properties: {}
  Size: 5
  Status: available
  Type: __DEFAULT__
