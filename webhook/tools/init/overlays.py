"""A commented Config for each shipped policy, made from the policy's own text."""

from webhook.documents import Document


def overlay(policy: Document) -> str:
    """The text of a Config that lists each of a policy's settings.

    They are all commented out, so that an upgrade of the pack can still change their defaults.
    """
    name, rules = policy.data["name"], policy.data["rules"]
    lines = [
        f"# {policy.data['description']}",
        "#",
        "# This file brings in the shipped policy and tunes it. To change a setting, remove the",
        "# `#` that stands right before it. Delete the file to do without the policy.",
        "apiVersion: nova-admission/v2",
        "kind: Config",
        f"policy: {name}",
        "",
        "# deny, warn (allow, and tell the caller), audit (only log) or off.",
        "#mode: deny",
        "",
        "# A value here replaces the whole of the default that is shown.",
        "params:",
        *map(_commented, _params(policy)),
        "",
        "# A mode for one rule.",
        "rules:",
        *(f"  #{rule['id']}: {{mode: {rule.get('mode', 'deny')}}}" for rule in rules),
    ]
    return "\n".join(lines) + "\n"


def _params(policy: Document) -> list[str]:
    """The lines under `params:`, which hold each param's comment and default."""
    start, _ = policy.position(("params",), key=True)
    lines = []
    for line in policy.lines[start:]:
        if not line.startswith(" "):
            break
        lines.append(line)
    return lines


def _commented(line: str) -> str:
    return line if line.startswith("  # ") else f"  #{line[2:]}"
