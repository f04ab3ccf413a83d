- Device Owner: compute:west
  Fixed IP Addresses:
  - ip_address: 10.1.2.48
    subnet_id: 11111111-0000-4000-8000-000000000001
  ID: 22222222-0000-4000-8000-000000000001
  MAC Address: fa:16:3e:ce:2e:6c
  Name: in-web
  Security Groups:
  - 33333333-0000-4000-8000-000000000001
  Status: ACTIVE
  Tags: []
  Trunk subports: []
- Device Owner: ''
  Fixed IP Addresses:
  - ip_address: 10.3.3.0
    subnet_id: 11111111-0000-4000-8000-000000000003
  ID: 22222222-0000-4000-8000-000000000003
  MAC Address: fa:16:3e:f8:86:ca
  Name: on-public
  Security Groups: []
  Status: DOWN
  Tags: []
  Trunk subports: []
