"""A small real OpenStack on loopback: Keystone, Nova, Placement, Glance, Cinder and Neutron.

The modules run under four interpreters, so this file imports none of them:

    Nova's               nova_server, nova_cell, nova_mariadb, nova_rpc, nova_seeding, hypervisor
    Keystone's           keystone_server, client_server
    the other services'  glance_server, cinder_server, cinder_rpc, neutron_server, api_service,
                         front
    any of those three   launch, control, loopback, shortcuts
    any                  seed, accounts
    the project's        the rest
"""
