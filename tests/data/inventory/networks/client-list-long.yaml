- Availability Zones: []
  ID: ffffffff-0000-4000-8000-000000000001
  Name: private
  Network Type: local
  Project: 6f70656e737461636b20342065766572
  Router Type: false
  Shared: false
  State: true
  Status: ACTIVE
  Subnets:
  - 11111111-0000-4000-8000-000000000001
  Tags: []
- Availability Zones: []
  ID: ffffffff-0000-4000-8000-000000000002
  Name: shared
  Network Type: local
  Project: 0000000000000000000000000000000c
  Router Type: false
  Shared: true
  State: true
  Status: ACTIVE
  Subnets:
  - 11111111-0000-4000-8000-000000000002
  Tags: []
- Availability Zones: []
  ID: ffffffff-0000-4000-8000-000000000003
  Name: public
  Network Type: local
  Project: 0000000000000000000000000000000c
  Router Type: true
  Shared: true
  State: true
  Status: ACTIVE
  Subnets:
  - 11111111-0000-4000-8000-000000000003
  Tags: []
