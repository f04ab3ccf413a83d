"""The frozen values that every other part passes around."""

from webhook.model.diagnostics import Diagnostic, LoadError, UserError, did_you_mean, nearest
from webhook.model.facts import Facts, LiveSource, Source
from webhook.model.gap import Gap
from webhook.model.request import READ, Call, Caller, Json, Request
from webhook.model.resources import Fact
from webhook.model.verdict import Decision, ExceptionUse, Outcome, Verdict, Violation

__all__ = [
    "READ",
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
