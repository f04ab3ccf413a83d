"""One page on loopback for trying policies on requests. It is not part of `serve`."""

from webhook.tools.playground.app import make_app, run

__all__ = ["make_app", "run"]
