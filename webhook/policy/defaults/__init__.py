"""Defaults: what a Policy fills into a boot before the rules judge it."""
