"""`serve --upstream`: an inline proxy that gives stock Nova the `local_disks` flavor key."""

from webhook.server.proxy.relay import Proxy

__all__ = ["Proxy"]
