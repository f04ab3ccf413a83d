"""The product's public names, one a line. `tests/data/contract.txt` has the released lines."""

import dis
import inspect
import json
import pkgutil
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


def python_lines(name):
    """What a program can do with one importable name: its parameters, members and fields."""
    value = pkgutil.resolve_name(name)
    yield f"import {name}"
    if not getattr(value, "__module__", "").startswith("webhook"):
        return
    if inspect.isfunction(value):
        yield from _parameters(name, value)
    elif inspect.isclass(value):
        yield from _class_lines(name, value)


def _class_lines(name, cls):
    has_constructor = inspect.isfunction(cls.__init__) and not getattr(cls, "_is_protocol", False)
    if has_constructor or hasattr(cls, "_fields"):  # a named tuple's parameters are its fields
        yield from _parameters(name, cls)
    for member in sorted(_members(cls)):
        yield f"member {name}.{member}"
        if inspect.isroutine(method := getattr(cls, member, None)) and callable(method):
            yield from _parameters(f"{name}.{member}", method)


def _members(cls):
    names = set()
    for base in cls.__mro__:
        if base.__module__.startswith("webhook"):
            names |= {*vars(base), *inspect.get_annotations(base)}
            if inspect.isfunction(constructor := vars(base).get("__init__")):
                steps = dis.get_instructions(constructor)
                names |= {step.argval for step in steps if step.opname == "STORE_ATTR"}
    return {name for name in names if not name.startswith("_")}


def _parameters(name, function):
    yield f"callable {name}"
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name == "self" or parameter.kind is parameter.VAR_KEYWORD:
            continue
        yield f"parameter {name} {parameter.name}"
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"position {name} {parameter.name} {position}"
        if parameter.default is parameter.empty and parameter.kind is not parameter.VAR_POSITIONAL:
            yield f"required {name} {parameter.name}"
