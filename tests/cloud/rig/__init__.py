"""A small real OpenStack on loopback, for tests.

The modules run under three interpreters, so this file imports none of them:

    Nova's          nova_server, nova_cell, stand_ins
    Keystone's      keystone_server
    any             seed, accounts
    the project's   the rest
"""
