"""Cinder, OpenStack's block storage API."""
