"""The supported Python API. Every other module is private; see docs/python-api.md."""

from webhook.facts.inventory import Inventory, load_inventory
from webhook.judge import Judge
from webhook.model import (
    Call,
    Caller,
    Decision,
    Diagnostic,
    ExceptionUse,
    LoadError,
    Outcome,
    UserError,
    Verdict,
    Violation,
)
from webhook.policy import PolicySet
from webhook.policy import load as load_policies

__all__ = [
    "Call",
    "Caller",
    "Decision",
    "Diagnostic",
    "ExceptionUse",
    "Inventory",
    "Judge",
    "LoadError",
    "Outcome",
    "PolicySet",
    "UserError",
    "Verdict",
    "Violation",
    "load_inventory",
    "load_policies",
]
