- Description: ''
  ID: 33333333-0000-4000-8000-000000000001
  Name: web
  Project: 6f70656e737461636b20342065766572
  Shared: false
  Tags: []
