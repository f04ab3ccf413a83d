"""Importing this makes OpenStack take loopback for this machine's address.

Services work the address out while they are imported, by opening a socket to an outside host.
"""

from oslo_utils import netutils

netutils.get_my_ipv4 = lambda: "127.0.0.1"
netutils.get_my_ipv6 = lambda: "::1"
