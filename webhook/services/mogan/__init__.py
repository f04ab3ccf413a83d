"""Mogan, OpenStack's retired bare-metal compute API."""
