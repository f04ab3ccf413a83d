"""Run `nova-admission serve` against the cloud."""

from tests.support.serving import serve


def serving(cloud, *flags, account="service", env=None):
    """A context manager for a ready server; see tests.support.serving.Served."""
    facts = ("--os-cloud", account) if account else ()
    return serve(*facts, *flags, env=cloud.env | (env or {}))
