- Checksum: null
  Container Format: bare
  Disk Format: qcow2
  Hash Algorithm: null
  Hash Value: null
  ID: aaaaaaaa-0000-4000-8000-000000000002
  Name: min-disk-10
  Project: 6f70656e737461636b20342065766572
  Protected: false
  Size: 629145600
  Status: active
  Tags: []
  Visibility: public
- Checksum: null
  Container Format: bare
  Disk Format: qcow2
  Hash Algorithm: null
  Hash Value: null
  ID: aaaaaaaa-0000-4000-8000-000000000018
  Name: shared
  Project: 0000000000000000000000000000000c
  Protected: false
  Size: 104857600
  Status: active
  Tags: []
  Visibility: shared
- Checksum: null
  Container Format: bare
  Disk Format: qcow2
  Hash Algorithm: null
  Hash Value: null
  ID: aaaaaaaa-0000-4000-8000-000000000007
  Name: volume-backed-snapshot
  Project: 6f70656e737461636b20342065766572
  Protected: false
  Size: 0
  Status: active
  Tags:
  - approved
  - gold
  Visibility: public
