"""Resolve the functions and conditions of one template."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.model import Json, did_you_mean
from webhook.model.limits import MAX_YAML_DEPTH
from webhook.tools.preflight.files import Template
from webhook.tools.preflight.functions import EQUALS, FUNCTIONS, Function
from webhook.tools.preflight.report import StackReport
from webhook.tools.preflight.values import TOO_LARGE, Location, Unknown, first_unknown, is_too_large

_LEFT_TO_HEAT = {
    "get_file": "2013-05-23",
    "resource_facade": "2013-05-23",
    "yaql": "2016-10-14",
    "make_url": "2017-09-01",
}
_ABSENT = object()  # from an `if` with no else: its key or item is left out


class Made(NamedTuple):
    """What a resource gives to `get_resource` and `get_attr`, as far as that is known."""

    reference: Json = None
    attributes: Mapping[str, Json] = {}


@dataclass
class TemplateScope:
    template: Template
    parameters: Mapping[str, Json]
    report: StackReport
    made: dict[str, Made] = field(default_factory=dict)
    used: dict[str, Location] = field(default_factory=dict)  # each resource that was referred to
    _conditions: dict[str, bool | Unknown] = field(default_factory=dict)
    _depth: int = 0

    def resolve(self, value: Json, location: Location) -> Json:
        result = self._resolve(value, location)
        return None if result is _ABSENT else result

    def condition(self, value: Json, location: Location) -> bool | Unknown:
        if self._depth >= MAX_YAML_DEPTH:
            return self._invalid(
                location, "Conditions refer to each other in a circle, or too deeply."
            )
        self._depth += 1
        result = self._condition(value, location)
        self._depth -= 1
        if isinstance(result, bool | Unknown):
            return result
        return self._invalid(location, "A condition must be true or false.")

    def outputs(self) -> dict[str, Json]:
        """A nested template's outputs. Its parent reads them as the resource's attributes."""
        values = {}
        for name, output in self.template.section("outputs").items():
            if isinstance(output, dict):
                location = Location(self.template.document, ("outputs", name))
                wanted = self.condition(output.get("condition", True), location.at("condition"))
                value = self.resolve(output.get("value"), location.at("value")) if wanted else None
                values[name] = wanted if isinstance(wanted, Unknown) else value
        return values

    def _condition(self, value: Json, location: Location) -> Json:
        match value:
            case str(name):
                return self._named_condition(name, location)
            case {"not": operand}:
                result = self.condition(operand, location.at("not"))
                return not result if isinstance(result, bool) else result
            case {"and": list(operands)} | {"or": list(operands)}:
                name = "and" if "and" in value else "or"
                results = [self.condition(c, location.at(name, n)) for n, c in enumerate(operands)]
                deciding = name == "or"
                return deciding if deciding in results else first_unknown(results) or not deciding
            case {"equals": operands}:
                return self._apply("equals", EQUALS, operands, location.at("equals"))
        return self.resolve(value, location)

    def _named_condition(self, name: str, location: Location) -> bool | Unknown:
        conditions = self.template.section("conditions")
        if name not in conditions:
            hint = did_you_mean(name, conditions)
            return self._invalid(location, f"There is no condition {name}.", hint)
        if name not in self._conditions:
            own = Location(self.template.document, ("conditions", name))
            self._conditions[name] = self.condition(conditions[name], own)
        return self._conditions[name]

    def _resolve(self, value: Json, location: Location) -> Json:
        if isinstance(value, list):
            items = [self._resolve(item, location.at(n)) for n, item in enumerate(value)]
            return [item for item in items if item is not _ABSENT]
        if not isinstance(value, dict):
            return value
        if len(value) == 1:
            [(name, arguments)] = value.items()
            if function := self._function(name):
                result = function(arguments, location.at(name))
                return TOO_LARGE if is_too_large(result) else result
        pairs = ((key, self._resolve(item, location.at(key))) for key, item in value.items())
        return {key: item for key, item in pairs if item is not _ABSENT}

    def _function(self, name: str) -> Callable[[Json, Location], Json] | None:
        version = self.template.version
        if name in FUNCTIONS and FUNCTIONS[name].since <= version:
            return lambda arguments, location: self._apply(
                name, FUNCTIONS[name], arguments, location
            )
        if name.startswith("Fn::") or _LEFT_TO_HEAT.get(name, "9999") <= version:
            return self._leave_to_heat
        if name == "if" and version >= "2016-10-14":
            return self._if
        if name == "Ref" and version == "2013-05-23":
            return self._ref
        return {
            "get_param": self._get_param,
            "get_resource": self._get_resource,
            "get_attr": self._get_attr,
        }.get(name)

    def _apply(self, name: str, function: Function, arguments: Json, location: Location) -> Json:
        arguments = self.resolve(arguments, location)
        try:
            result = function.blocker(arguments) or function.run(arguments)
        except OverflowError:
            return TOO_LARGE
        except (ValueError, TypeError, LookupError):
            return self._invalid(location, f"{name} takes {function.usage}.")
        # These functions can split a hidden value into parts that would not be recognised.
        match name, arguments:
            case ("str_split", [_, text, *_]) | (_, {"template": text}):
                if self.report.holds_secret(text):
                    self.report.hide(result)
        return result

    def _leave_to_heat(self, arguments: Json, location: Location) -> Unknown:
        self.resolve(arguments, location)  # for the resources that it refers to
        return Unknown(f"{location.path[-1]} is left to Heat")

    def _if(self, arguments: Json, location: Location) -> Json:
        least = 2 if self.template.version >= "2021-04-16" else 3
        if not isinstance(arguments, list) or not least <= len(arguments) <= 3:
            return self._invalid(location, "if takes [CONDITION, VALUE IF TRUE, VALUE IF FALSE].")
        condition = self.condition(arguments[0], location.at(0))
        if isinstance(condition, Unknown):
            return condition
        branch = 1 if condition else 2
        return (
            self._resolve(arguments[branch], location.at(branch)) if arguments[branch:] else _ABSENT
        )

    def _ref(self, name: Json, location: Location) -> Json:
        is_resource = isinstance(name, str) and name in self.template.section("resources")
        return (
            self._get_resource(name, location) if is_resource else self._get_param(name, location)
        )

    def _get_param(self, arguments: Json, location: Location) -> Json:
        arguments = self.resolve(arguments, location)
        if unknown := first_unknown(arguments):
            return unknown
        name, *path = arguments if arguments and isinstance(arguments, list) else [arguments]
        if not isinstance(name, str):
            return self._invalid(location, "get_param takes a parameter's name.")
        if name not in self.parameters:
            hint = did_you_mean(name, self.template.section("parameters"))
            return self._invalid(location, f"There is no parameter {name}.", hint)
        return _dig(self.parameters[name], path, missing="")

    def _get_resource(self, name: Json, location: Location) -> Json:
        name = self.resolve(name, location)
        if unknown := self._refer(name, location):
            return unknown
        if name in self.made and self.made[name].reference is not None:
            return self.made[name].reference
        if name in self.made and not self._exists(name):
            return None
        return Unknown(f"the id of {name} is known only once Heat has made it")

    def _get_attr(self, arguments: Json, location: Location) -> Json:
        arguments = self.resolve(arguments, location)
        if not arguments or not isinstance(arguments, list):
            return first_unknown(arguments) or self._invalid(location, "get_attr takes a list.")
        name, *path = arguments
        if unknown := self._refer(name, location) or first_unknown(path):
            return unknown
        if name in self.made and not self._exists(name):
            return None
        attributes = self.made.get(name, Made()).attributes
        if path and str(path[0]) in attributes:
            return _dig(attributes, path, missing=None)
        return Unknown(f"attributes of {name} are known only once Heat has made it")

    def _refer(self, name: Json, location: Location) -> Unknown | None:
        if not isinstance(name, str):
            return first_unknown(name) or self._invalid(location, "A resource's name must be text.")
        self.used.setdefault(name, location)
        return None

    def _exists(self, name: str) -> bool:
        condition = self.template.section("resources")[name].get("condition")
        location = Location(self.template.document, ("resources", name, "condition"))
        return condition is None or self.condition(condition, location) is not False

    def _invalid(self, location: Location, message: str, hint: str = "") -> Unknown:
        self.report.add("invalid", location, message, hint)
        return Unknown(f"line {location.document.position(location.path)[0]} is invalid")


def _dig(value: Json, path: list[Json], missing: Json) -> Json:
    for step in path:
        if isinstance(value, Unknown):
            break
        try:
            value = value[int(step) if isinstance(value, list | str) else str(step)]
        except (LookupError, TypeError, ValueError):
            return missing
    return value
