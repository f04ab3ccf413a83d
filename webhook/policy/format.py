"""The format of policy files, as JSON Schema. The loader and editors both use it."""

import json
from importlib import resources

from webhook.calls.catalog import (
    DEFAULT_SERVICE_NAME,
    LOOKUPS,
    OPERATIONS,
    RESOURCE_VARIABLES,
    SERVICE_NAMES,
    VARIABLES,
)
from webhook.model import Json
from webhook.model.variables import Struct

API_VERSION = "nova-admission/v2"
MODES = ("deny", "warn", "audit", "off")  # strongest first
EXPRESSION_TYPES = ("string", "boolean", "number")  # YAML reads `true` and `1` as non-strings
KINDS = ("Policy", "Config", "Exception", "Shared", "Test")

_READABLE = "; ".join(
    f"{name}.{{{', '.join(field.type.fields)}}}" if isinstance(field.type, Struct) else name
    for name, field in VARIABLES.items()
)


def _text(description: str) -> Json:
    return {"type": "string", "minLength": 1, "description": description}


def _expression(description: str) -> Json:
    return {
        "type": list(EXPRESSION_TYPES),
        "description": description,
        "markdownDescription": f"{description}\n\nCEL can read `{_READABLE}`.",
    }


def _name(description: str) -> Json:
    return {
        "type": "string",
        "pattern": "^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$",
        "description": f"{description} Use letters, digits, dots, dashes and underscores.",
    }


def _list(items: Json, description: str) -> Json:
    return {"type": "array", "minItems": 1, "items": items, "description": description}


def _named(values: Json, description: str) -> Json:
    names = {
        "pattern": "^[A-Za-z_][A-Za-z0-9_]*$",
        "description": "CEL reads it by name, so use letters, digits and underscores.",
    }
    return {
        "type": "object",
        "propertyNames": names,
        "additionalProperties": values,
        "description": description,
    }


def _object(required: list[str], **properties: Json) -> Json:
    return {
        "type": "object",
        "required": required,
        "properties": properties,
        "additionalProperties": False,
    }


def _document(kind: str, required: list[str], **properties: Json) -> Json:
    return _object(
        ["apiVersion", "kind", *required],
        apiVersion={"const": API_VERSION, "description": f"Write apiVersion: {API_VERSION}"},
        kind={"const": kind},
        description={"type": "string", "description": "What it is for."},
        **properties,
    )


_MODE = {
    "enum": list(MODES),
    "description": "deny refuses; warn allows with a warning; audit only logs; off does nothing.",
}
_SERVICES = _list(
    {"enum": list(SERVICE_NAMES)},
    f"The APIs whose operations it judges; [{DEFAULT_SERVICE_NAME}] by default.",
)
_SILENCE = {
    "type": "object",
    "additionalProperties": {"type": "string", "pattern": "\\S", "description": "Give a reason."},
    "description": "Findings of `check` that do not apply here: {CODE: REASON}.",
}
_RULE = _object(
    ["id"],
    id=_name("The rule's full name is POLICY/ID."),
    description={"type": "string", "description": "What it is for."},
    resource={
        "enum": list(RESOURCE_VARIABLES),
        "description": "In place of operations: it must stay true of every thing of this kind.",
    },
    operations=_list({"enum": [*OPERATIONS, "any"]}, "The calls that it judges, such as [boot]."),
    services=_SERVICES,
    mode=_MODE,
    silence=_SILENCE,
    each={
        **_named(_expression("A list or a map."), "One name and its list: {disk: boot.disks}."),
        "minProperties": 1,
        "maxProperties": 1,
    },
    when=_expression("The rule is skipped unless this CEL expression is true."),
    require=_expression("The rule fails unless this CEL expression is true."),
    schema={
        "type": ["object", "string", "boolean"],
        "description": "A JSON Schema for the body, or the relative path of a *.schema.json file.",
    },
    message=_text("What is wrong. ${...} holds a CEL expression."),
    hint=_text("What to do about it. ${...} holds a CEL expression."),
    field=_text("The place in the body that is at fault. ${...} holds a CEL expression."),
    status={
        "type": "integer",
        "minimum": 400,
        "maximum": 499,
        "description": "The status of a denial: any 4xx, and 400 by default.",
    },
)
_DEFAULT = _object(
    ["id"],
    id=_name("The default's full name is POLICY/ID."),
    description={"type": "string", "description": "What it is for."},
    mode={
        **_MODE,
        "description": "deny fills it in; warn and audit only say so; off does nothing.",
    },
    silence=_SILENCE,
    when=_expression("The default is skipped unless this CEL expression is true."),
    availability_zone=_text("The zone of a boot that names no zone and no host."),
    networks={
        "type": ["array", "string"],
        "minItems": 1,
        "items": {**_object(["uuid"], uuid=_text("A network's id.")), "type": ["string", "object"]},
        "description": "The ids of the networks of a boot that names none, or says auto.",
    },
    metadata={
        "type": "object",
        "minProperties": 1,
        "propertyNames": {
            "pattern": "^[a-zA-Z0-9_:. -]{1,255}$",
            "description": "Nova takes letters, digits, spaces and any of -_:. in a key.",
        },
        "additionalProperties": {"type": "string"},
        "description": "Each key is added unless the boot has it. ${...} holds a CEL expression.",
    },
    root_volume=_object(
        ["size_gb"],
        size_gb={"type": ["integer", "string"], "description": "A number of GiB, or ${...}."},
        volume_type=_text("Its type, from microversion 2.67."),
    ),
    volume_type=_text("The type of each new volume that names none, from microversion 2.67."),
)

SHAPES: dict[str, Json] = {
    "Policy": _document(
        "Policy",
        ["name", "rules"],
        name=_name("It is unique within a set."),
        mode=_MODE,
        services=_SERVICES,
        silence=_SILENCE,
        params=_named({}, "Settings with their defaults, read as params.NAME."),
        param_schemas=_named({"type": "object"}, "A JSON Schema for the value of a param."),
        variables=_named(_expression("CEL."), "Named expressions, read as variables.NAME."),
        rules={"type": "array", "items": _RULE, "description": "A list of rules."},
        defaults={
            "type": "array",
            "items": _DEFAULT,
            "description": "What to fill into a boot that leaves it out.",
        },
    ),
    "Config": _document(
        "Config",
        ["policy"],
        policy=_text("The name of the policy to tune. A shipped one is brought in."),
        name=_name("A label for people."),
        mode=_MODE,
        params={"type": "object", "description": "New values for the policy's params."},
        rules={
            "type": "object",
            "additionalProperties": _object(["mode"], mode=_MODE),
            "description": "Modes of single rules and defaults: {RULE_ID: {mode: warn}}.",
        },
    ),
    "Exception": _document(
        "Exception",
        ["name", "rules", "reason", "expires"],
        name=_name("Verdicts and the log name it."),
        rules=_list(_text("POLICY/ID, or POLICY for all its rules."), "The rules that it lifts."),
        projects=_list(_text("A project's id."), "The projects that it exempts."),
        users=_list(_text("A user's id."), "The users that it exempts."),
        when=_expression("It exempts only calls for which this CEL expression is true."),
        reason=_text("Why it exists."),
        expires=_text("When it stops: 2031-01-31 or 2031-01-31T18:00:00Z."),
        silence=_SILENCE,
    ),
    "Shared": _document(
        "Shared",
        ["name"],
        name=_name("A label for people."),
        data=_named({}, "Values that every policy and Exception reads as shared.NAME."),
        variables=_named(_expression("CEL."), "Expressions that they read in the same way."),
    ),
}


def schema_of_tests() -> Json:
    """The shape of a Test document. An outage may name any list of an inventory."""
    path = resources.files(__package__).joinpath("schemas/test.schema.json")
    schema = json.loads(path.read_bytes())
    outages = schema["$defs"]["testOutage"]["items"]["enum"]
    outages += sorted({kind.collection for kind in LOOKUPS})
    return schema


def editor_schema() -> Json:
    """One schema for every kind of document."""
    test = schema_of_tests()
    shared = test.pop("$defs", {})
    shapes = {**SHAPES, "Test": {k: v for k, v in test.items() if k not in ("$schema", "$id")}}
    for kind, keys in (("Policy", ("params", "variables")), ("Config", ("params", "rules"))):
        properties = dict(shapes[kind]["properties"])
        for key in keys:  # empty while every line below it is commented out
            properties[key] = {**properties[key], "type": ["object", "null"]}
        shapes[kind] = {**shapes[kind], "properties": properties}
    shapes["Policy"] |= {
        "required": [key for key in shapes["Policy"]["required"] if key != "rules"],
        "anyOf": [{"required": ["rules"]}, {"required": ["defaults"]}],
    }
    selectors = dict(shapes["Exception"]["properties"])
    for key in ("projects", "users"):  # or ${shared.NAME}
        selectors[key] = {**selectors[key], "type": ["array", "string"], "pattern": "^\\$\\{"}
    shapes["Exception"] = {**shapes["Exception"], "properties": selectors}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "nova-admission policy file",
        "type": "object",
        "required": ["apiVersion", "kind"],
        "properties": {"apiVersion": {"const": API_VERSION}, "kind": {"enum": list(KINDS)}},
        "allOf": [
            {"if": {"required": ["kind"], "properties": {"kind": {"const": kind}}}, "then": shape}
            for kind, shape in shapes.items()
        ],
        "$defs": shared,
    }
