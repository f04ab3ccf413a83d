"""The product's public names, one a line. `tests/data/contract.txt` has the released lines."""

import json
from importlib import resources

from webhook.cel.types import type_name
from webhook.cli.main import COMMANDS, main
from webhook.compute.catalog import OPERATIONS, VARIABLES
from webhook.model import Verdict, Violation
from webhook.model.variables import ListOf, Struct
from webhook.policy import load


def interface_lines():
    """What policies, gateways and scripts can name."""
    yield from _variables(VARIABLES)
    yield from (f"operation {name}" for name in OPERATIONS)
    yield from (f"verdict {key}" for key in Verdict(True, 200, "", "").to_json(""))
    yield from (f"violation {key}" for key in Violation._fields)
    openapi = json.loads(resources.files("webhook.server").joinpath("openapi.json").read_text())
    yield from (f"route {path}" for path in openapi["paths"])
    for name in COMMANDS:
        for parameter in main.get_command(None, name).params:
            yield from (f"flag {name} {flag}" for flag in parameter.opts if flag.startswith("-"))
            if parameter.envvar:
                yield f"environment {name} {parameter.envvar}"
    for policy in load(["builtin"]).policies:
        yield from (f"rule {rule.name}" for rule in policy.rules)
        yield from (f"param {policy.name} {name}" for name in policy.params)


def _variables(fields, prefix=""):
    for name, field in fields.items():
        inner = field.type.item if isinstance(field.type, ListOf) else field.type
        if isinstance(inner, Struct):
            yield from _variables(inner.fields, f"{prefix}{name}.")
        else:
            yield f"variable {prefix}{name}: {type_name(field.type)}"


def metric_lines(text):
    """The name and type of each metric in the text of /metrics."""
    return [f"metric {line[7:]}" for line in text.splitlines() if line.startswith("# TYPE ")]
