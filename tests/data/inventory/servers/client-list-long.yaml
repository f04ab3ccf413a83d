- Availability Zone: east
  Flavor: diskless.small
  Host: compute1
  Host Status: UP
  ID: dddddddd-0000-4000-8000-000000000002
  Image ID: N/A (booted from volume)
  Image Name: N/A (booted from volume)
  Name: volume-backed
  Networks: {}
  Pinned Availability Zone: null
  Power State: 1
  Properties: {}
  Scheduler Hints: {}
  Status: ACTIVE
  Task State: null
- Availability Zone: west
  Flavor: local.small
  Host: compute2
  Host Status: UP
  ID: dddddddd-0000-4000-8000-000000000001
  Image ID: aaaaaaaa-0000-4000-8000-000000000001
  Image Name: small
  Name: image-backed
  Networks:
    private:
    - 10.1.2.48
  Pinned Availability Zone: null
  Power State: 1
  Properties:
    it: it's
    team: web, db
  Scheduler Hints: {}
  Status: ACTIVE
  Task State: null
