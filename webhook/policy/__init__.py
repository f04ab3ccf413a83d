"""Load policy files into a checked and compiled PolicySet, and judge requests with `decide`."""

from webhook.policy.decide import decide
from webhook.policy.explain import Explanation, explain, render_explanations
from webhook.policy.files import PACK, policy_files
from webhook.policy.format import editor_schema
from webhook.policy.loader import load, load_texts, restore
from webhook.policy.policy_set import PolicySet
from webhook.policy.rules import Rule

__all__ = [
    "PACK",
    "Explanation",
    "PolicySet",
    "Rule",
    "decide",
    "editor_schema",
    "explain",
    "load",
    "load_texts",
    "policy_files",
    "render_explanations",
    "restore",
]
