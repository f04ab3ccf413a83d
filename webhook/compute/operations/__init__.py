"""Every write that is known, a module for each part of an API. compute/catalog.py joins them."""
