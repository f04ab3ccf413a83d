cost_center: '1234'
description: ''
domain_id: default
enabled: true
id: 6f70656e737461636b20342065766572
is_domain: false
name: demo
options: {}
parent_id: default
tags:
- zone:east
- team:web
