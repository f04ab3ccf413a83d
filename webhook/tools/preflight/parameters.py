"""Give each parameter its value, in its type, and check its constraints."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping

import re2

from webhook.model import Json, did_you_mean
from webhook.model.text import cut
from webhook.tools.preflight.environment import Environment, Given
from webhook.tools.preflight.files import Template
from webhook.tools.preflight.report import StackReport
from webhook.tools.preflight.values import TOO_LARGE, Location, Unknown, first_unknown, is_too_large

_TRUE = ("1", "t", "true", "on", "y", "yes")
_FALSE = ("0", "f", "false", "off", "n", "no")
_QUIET = re2.Options()
_QUIET.log_errors = False


def number(value: Json) -> int | float:
    if isinstance(value, str):
        try:
            value = int(value)
        except ValueError:
            value = float(value)
    if not isinstance(value, int | float) or not (abs(value) < 2**63 and math.isfinite(value)):
        raise ValueError
    return value


def _integer(value: Json) -> int:
    if (value := number(value)) != int(value):
        raise ValueError
    return int(value)


def _boolean(value: Json) -> bool:
    if (word := str(value).strip().lower()) not in _TRUE + _FALSE:
        raise ValueError
    return word in _TRUE


def _list(value: Json) -> list[Json]:
    if isinstance(value, list):
        return [first_unknown(item) or str(item) for item in value]
    if not isinstance(value, str):
        raise ValueError
    return value.split(",") if value else []


def _json(value: Json) -> Json:
    return json.loads(value) if value and isinstance(value, str) else value


_TYPES: dict[str, tuple[Callable[[Json], Json], str]] = {
    "string": (lambda value: first_unknown(value) or str(value), "text"),
    "number": (number, "a number"),
    "integer": (_integer, "a whole number"),
    "boolean": (_boolean, "true or false"),
    "comma_delimited_list": (_list, "a list, or text with commas"),
    "json": (_json, "JSON"),
}


def converted(value: Json, kind: Json) -> Json:
    """The value of an OS::Heat::Value, converted to its type, if it has one, as a parameter is."""
    if kind is None or isinstance(value, Unknown):
        return value
    try:
        return _TYPES[str(kind)][0](value)
    except (KeyError, ValueError, RecursionError):
        return Unknown("an OS::Heat::Value does not fit its type")


def bind(
    template: Template, given: Mapping[str, Given], environment: Environment, report: StackReport
) -> dict[str, Json]:
    """Every parameter's value. One that is missing or unusable is reported, and is Unknown."""
    declared = template.section("parameters")
    for name, (_, location) in given.items():
        if name not in declared and location:
            message = f"{template.document.file} has no parameter {name}."
            report.add("invalid", location, message, did_you_mean(name, declared))
    values = {}
    for name, schema in declared.items():
        location = Location(template.document, ("parameters", name))
        parameter = _Parameter(name, schema, location, report)
        default = Given(schema.get("default"), location.at("default"))
        values[name] = parameter.value(given.get(name) or environment.defaults.get(name) or default)
    return values


class _Parameter:
    def __init__(self, name: str, schema: Json, location: Location, report: StackReport) -> None:
        self.name, self.schema, self.location, self.report = name, schema, location, report
        self.hidden = str(schema.get("hidden")).lower() in _TRUE

    def value(self, given: Given) -> Json:
        kind, raw = self.schema["type"], given.value
        if declared_hidden := self.hidden:
            self.report.hide(raw)
        if kind not in _TYPES:
            hint = did_you_mean(kind, _TYPES)
            return self._unusable(self.location.at("type"), f"has the unknown type {kind}", hint)
        if raw is None:
            hint = f"Pass --parameter {self.name}=VALUE, or set it in an environment file."
            return self._unusable(self.location, "has no value", hint)
        if isinstance(raw, Unknown):
            return raw
        self.hidden |= self.report.holds_secret(raw)  # passed down from a hidden parameter
        convert, wanted = _TYPES[kind]
        try:
            value = convert(raw)
        except (ValueError, RecursionError):
            problem = f"must be {wanted}" + ("" if self.hidden else f", not {_show(raw)}")
            return self._unusable(given.location or self.location, problem)
        if is_too_large(value):
            return TOO_LARGE
        if declared_hidden:
            self.report.hide(value)
        if not first_unknown(value):
            self._check(value, given.location)
        return value

    def _unusable(self, location: Location, problem: str, hint: str = "") -> Unknown:
        self.report.add("invalid", location, f"Parameter {self.name} {problem}.", hint)
        return Unknown(f"parameter {self.name} has no usable value")

    def _check(self, value: Json, origin: Location | None) -> None:
        for location, constraint in self._constraints():
            for kind, terms in constraint.items():
                try:
                    demand = self._unmet(kind, terms, value)
                except (ValueError, TypeError, LookupError, ZeroDivisionError, re.error):
                    hint = _CONSTRAINTS.get(kind) or did_you_mean(kind, _CONSTRAINTS)
                    self._unusable(location.at(kind), f"has an unusable {kind} constraint", hint)
                    continue
                if demand:
                    said = "" if self.hidden else f" is {_show(value)}{_whence(origin)}, but"
                    description = str(constraint.get("description") or "").strip()
                    self._unusable(location.at(kind), f"{said} must {demand}".strip(), description)

    def _constraints(self) -> Iterator[tuple[Location, dict[str, Json]]]:
        location, constraints = (
            self.location.at("constraints"),
            self.schema.get("constraints") or [],
        )
        if isinstance(constraints, dict):
            yield location, constraints
        elif isinstance(constraints, list) and all(isinstance(c, dict) for c in constraints):
            yield from ((location.at(index), item) for index, item in enumerate(constraints))
        else:
            self._unusable(location, "has constraints that are not a list of maps")

    def _unmet(self, kind: str, terms: Json, value: Json) -> str:
        """What the constraint demands, if the value does not meet it."""
        match kind:
            case "range":
                return (bounds := _outside(number(value), terms)) and f"be {bounds}"
            case "length":
                unit = "characters" if isinstance(value, str) else "items"
                return (bounds := _outside(len(value), terms)) and f"have {bounds} {unit}"
            case "modulo":
                step, offset = number(terms["step"]), number(terms["offset"])
                met = number(value) % step == offset
                return "" if met else f"be {offset} plus a multiple of {step}"
            case "allowed_values" if isinstance(terms, list):
                if isinstance(value, list):
                    met = all(item in map(str, terms) for item in value)
                else:
                    met = value in map(_TYPES[self.schema["type"]][0], terms)
                return "" if met else f"be one of {', '.join(map(str, terms))}"
            case "allowed_pattern" if isinstance(terms, str):
                return "" if _matches(terms, value) else f"match {terms}"
            case "description" | "custom_constraint":
                return ""
        raise ValueError


_CONSTRAINTS = {
    "range": "It takes numbers as min, max or both, on a number parameter.",
    "length": "It takes numbers as min, max or both, on text, a list or JSON.",
    "modulo": "It takes numbers as step and offset, on a number parameter.",
    "allowed_values": "It takes a list of values of the parameter's type.",
    "allowed_pattern": "It takes a regular expression, on a string parameter.",
    "custom_constraint": "",
    "description": "",
}


def _outside(amount: float, terms: Json) -> str:
    if not isinstance(terms, dict) or not terms or terms.keys() - {"min", "max"}:
        raise ValueError
    low, high = (None if terms.get(end) is None else number(terms[end]) for end in ("min", "max"))
    if (low is None or amount >= low) and (high is None or amount <= high):
        return ""
    if low is None:
        return f"at most {high}"
    return f"at least {low}" if high is None else f"from {low} to {high}"


def _matches(pattern: str, text: Json) -> bool:
    if not isinstance(text, str):
        raise TypeError
    # Prefer RE2, which cannot hang. Fall back to `re` for look-ahead, and for text beyond ASCII,
    # which RE2's \w does not match.
    try:
        match = (re2.compile(pattern, _QUIET) if text.isascii() else re.compile(pattern)).match(
            text
        )
    except re2.error:
        match = re.match(pattern, text)
    return match is not None and match.end() == len(text)


def _show(value: Json) -> str:
    return cut(json.dumps(value, ensure_ascii=False, default=lambda _: "?"), 200)


def _whence(location: Location | None) -> str:
    if location is None:
        return " (from --parameter)"
    return f" (from {location.document.file}:{location.document.position(location.path)[0]})"
