"""The former name of `webhook.preflight`."""

from webhook.preflight import Finding, Report, Step, preflight

__all__ = ["Finding", "Report", "Step", "preflight"]
