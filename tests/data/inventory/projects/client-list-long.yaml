- Description: ''
  Domain ID: default
  Enabled: true
  ID: 0000000000000000000000000000000b
  Name: other
- Description: ''
  Domain ID: default
  Enabled: true
  ID: 6f70656e737461636b20342065766572
  Name: demo
