- Description: null
  ID: eeeeeeee-0000-4000-8000-000000000001
  Is Public: true
  Name: fast
  Properties: {}
