- Created At: '2026-12-25T19:07:34.699781'
  Description: null
  ID: cccccccc-0000-4000-8000-000000000001
  Name: of-bootable
  Properties: {}
  Size: 10
  Status: available
  Volume: bbbbbbbb-0000-4000-8000-000000000001
