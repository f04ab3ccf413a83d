"""A small real OpenStack on loopback, for tests: Keystone, Nova, Placement, Glance and Cinder.

The modules run under four interpreters, so this file imports none of them:

    Nova's               nova_server, nova_cell, nova_seeding, hypervisor
    Keystone's           keystone_server
    Glance and Cinder's  glance_server, cinder_server, cinder_rpc, storage
    any of those three   launch, control, loopback, shortcuts
    any                  seed, accounts
    the project's        the rest
"""
