"""Scan: judge the flavors and servers that already exist."""
