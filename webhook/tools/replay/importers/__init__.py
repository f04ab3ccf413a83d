"""Calls that were made before the webhook was installed, from the logs that hold them."""
