"""What a release promised still holds. The frozen files may be added to, but never changed."""

import json
from importlib import resources
from pathlib import Path

from webhook.cel.types import type_name
from webhook.cli.main import COMMANDS, main
from webhook.model import OPERATIONS, Verdict, Violation
from webhook.model.variables import VARIABLES, ListOf, Struct
from webhook.policy import load

DATA = Path(__file__).parent / "data"


def _variables(fields, prefix=""):
    for name, field in fields.items():
        inner = field.type.item if isinstance(field.type, ListOf) else field.type
        if isinstance(inner, Struct):
            yield from _variables(inner.fields, f"{prefix}{name}.")
        else:
            yield f"variable {prefix}{name}: {type_name(field.type)}"


def contract():
    """Every public name, as a line."""
    yield from _variables(VARIABLES)
    yield from (f"operation {name}" for name in OPERATIONS)
    yield from (f"verdict {key}" for key in Verdict(True, 200, "", "").to_json(""))
    yield from (f"violation {key}" for key in Violation._fields)
    openapi = json.loads(resources.files("webhook.server").joinpath("openapi.json").read_text())
    yield from (f"route {path}" for path in openapi["paths"])
    for name in COMMANDS:
        for parameter in main.get_command(None, name).params:
            yield from (f"flag {name} {flag}" for flag in parameter.opts if flag.startswith("-"))
    for policy in load(["builtin"]).policies:
        yield from (f"rule {rule.name}" for rule in policy.rules)
        yield from (f"param {policy.name} {name}" for name in policy.params)


def test_no_released_name_is_gone():
    assert set((DATA / "contract.txt").read_text().splitlines()) - set(contract()) == set()


def test_policy_test_and_inventory_files_of_format_1_still_work(cli):
    folder = DATA / "format-1"
    result = cli("test", folder / "policies", "--inventory", folder / "inventory.yaml")
    assert (result.exit_code, "4 passed, 0 failed" in result.stdout) == (0, True), result.output
