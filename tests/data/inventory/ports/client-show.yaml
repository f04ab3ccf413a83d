admin_state_up: true
allowed_address_pairs: []
binding_host_id: compute2
binding_profile: {}
binding_vif_details:
  bound_drivers:
    '0': rig
  port_filter: true
binding_vif_type: ovs
binding_vnic_type: normal
created_at: '2026-12-26T07:42:26Z'
data_plane_status: null
description: ''
device_id: dddddddd-0000-4000-8000-000000000001
device_owner: compute:west
device_profile: null
dns_assignment: []
dns_domain: null
dns_name: null
extra_dhcp_opts: []
fixed_ips:
- ip_address: 10.1.2.48
  subnet_id: 11111111-0000-4000-8000-000000000001
hardware_offload_type: null
hints: ''
id: 22222222-0000-4000-8000-000000000001
ip_allocation: null
mac_address: fa:16:3e:ce:2e:6c
name: in-web
network_id: ffffffff-0000-4000-8000-000000000001
numa_affinity_policy: null
port_security_enabled: true
project_id: 6f70656e737461636b20342065766572
propagate_uplink_status: null
pvlan_type: null
pvlan_community: null
resource_request: null
revision_number: 4
qos_network_policy_id: null
qos_policy_id: null
security_group_ids:
- 33333333-0000-4000-8000-000000000001
status: ACTIVE
tags: []
trunk_details: null
trusted: null
updated_at: '2026-12-26T07:42:30Z'
