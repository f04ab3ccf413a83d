"""`serve --upstream`: an inline proxy. It also gives stock Nova the flavor key `local_disks`."""

from webhook.server.proxy.relay import Proxy

__all__ = ["Proxy"]
