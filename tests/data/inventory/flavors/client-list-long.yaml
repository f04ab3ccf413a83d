- Disk: 20
  Ephemeral: 0
  ID: '10'
  Is Public: true
  Name: local.small
  Properties: {}
  RAM: 2048
  RXTX Factor: 1.0
  Swap: 0
  VCPUs: 1
- Disk: 0
  Ephemeral: 0
  ID: '20'
  Is Public: true
  Name: diskless.small
  Properties: {}
  RAM: 2048
  RXTX Factor: 1.0
  Swap: 0
  VCPUs: 1
- Disk: 20
  Ephemeral: 10
  ID: '30'
  Is Public: true
  Name: local.swap-ephemeral
  Properties: {}
  RAM: 2048
  RXTX Factor: 1.0
  Swap: 1024
  VCPUs: 1
- Disk: 20
  Ephemeral: 0
  ID: '40'
  Is Public: false
  Name: private.granted
  Properties: {}
  RAM: 2048
  RXTX Factor: 1.0
  Swap: 0
  VCPUs: 1
- Disk: 0
  Ephemeral: 0
  ID: '50'
  Is Public: true
  Name: marked.diskless
  Properties:
    admission:local_disks: 'false'
  RAM: 2048
  RXTX Factor: 1.0
  Swap: 0
  VCPUs: 1
