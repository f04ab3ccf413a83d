"""The frozen values that every other part passes around."""

from importlib import import_module

from webhook.model.diagnostics import Diagnostic, LoadError, UserError, did_you_mean, nearest
from webhook.model.facts import Facts, LiveSource, Source
from webhook.model.gap import Gap
from webhook.model.request import READ, SERVICES, Call, Caller, Json, Request
from webhook.model.resources import Fact
from webhook.model.verdict import Decision, ExceptionUse, Outcome, Verdict, Violation

__all__ = [
    "OPERATIONS",
    "READ",
    "SERVICES",
    "Call",
    "Caller",
    "Decision",
    "Diagnostic",
    "ExceptionUse",
    "Fact",
    "Facts",
    "Gap",
    "Json",
    "LiveSource",
    "LoadError",
    "Outcome",
    "Request",
    "Source",
    "UserError",
    "Verdict",
    "Violation",
    "did_you_mean",
    "nearest",
]


def __getattr__(name: str) -> tuple[str, ...]:
    """OPERATIONS was released here. It comes from the catalog, which imports this package."""
    if name != "OPERATIONS":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return tuple(import_module("webhook.compute.catalog").OPERATIONS)
