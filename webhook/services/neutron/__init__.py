"""Neutron, the networking API. Its calls change servers' ports, and security groups."""
