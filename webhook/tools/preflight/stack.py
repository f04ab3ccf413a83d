"""Walk a stack as Heat would build it: its resources, its groups and its nested templates."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from webhook.model import Json
from webhook.tools.preflight import kinds, neutron, properties
from webhook.tools.preflight.environment import Environment, Given
from webhook.tools.preflight.files import Template, load_template
from webhook.tools.preflight.order import creation_order
from webhook.tools.preflight.parameters import bind, converted
from webhook.tools.preflight.properties import Properties
from webhook.tools.preflight.report import FindingKind, StackReport
from webhook.tools.preflight.scope import Made, TemplateScope
from webhook.tools.preflight.simulation import Simulation
from webhook.tools.preflight.values import Location, Unknown, replaced

MAX_GROUP_MEMBERS = 1000  # Heat's default limit on the resources of a whole stack
MAX_RESOURCES = 10_000  # in all, so that groups within groups end in seconds
MAX_NESTING = 10  # groups and templates; twice Heat's default limit
_RANDOM_PART = "x" * 12  # stands for the random suffix of a name that Heat makes up


@dataclass(frozen=True)
class _Resource:
    """A resource with its properties resolved, and what it inherits from its stack."""

    names: tuple[str, ...]
    kind: str
    given: Json  # a map, or Unknown
    location: Location
    properties_spot: Location
    environment: Environment
    stack_name: str

    @property
    def name(self) -> str:
        return "/".join(self.names)

    @property
    def physical_name(self) -> str:
        return f"{self.stack_name}-{self.names[-1]}-{_RANDOM_PART}"


@dataclass
class Walk:
    simulation: Simulation
    report: StackReport
    stack_name: str | None
    _templates: dict[Path, Template] = field(default_factory=dict)
    _count: int = 0

    def run(self, template: Template, given: Mapping[str, Given], environment: Environment) -> None:
        self._stack(template, given, environment, (), self.stack_name or "STACK")

    def _stack(
        self,
        template: Template,
        given: Mapping[str, Given],
        environment: Environment,
        above: tuple[str, ...],
        stack_name: str,
    ) -> TemplateScope:
        parameters = bind(template, given, environment, self.report) | {
            "OS::stack_name": self._named(stack_name),
            "OS::stack_id": Unknown("the stack has no id yet"),
            "OS::project_id": self.simulation.caller.project_id,
        }
        scope = TemplateScope(template, parameters, self.report)
        for name in creation_order(scope):
            definition = template.section("resources")[name]
            location = Location(template.document, ("resources", name))
            resource = _Resource(
                (*above, name), definition["type"], {}, location, location.at("properties"),
                environment, stack_name,
            )  # fmt: skip
            scope.made[name] = self._define(resource, definition, scope)
        return scope

    def _define(self, resource: _Resource, definition: Json, scope: TemplateScope) -> Made:
        location, condition = resource.location, definition.get("condition")
        wanted = condition is None or scope.condition(condition, location.at("condition"))
        if wanted is False:
            return Made()
        if definition.get("external_id") is not None:  # Heat adopts it, and makes nothing
            return Made(scope.resolve(definition["external_id"], location.at("external_id")))
        if isinstance(wanted, Unknown):
            kind = self._implementation(resource)
            if isinstance(kind, Path) or kinds.why_unchecked(kind):
                self._add("not-checked", resource, f"Its condition is not known: {wanted.why}.")
            return Made()
        given = scope.resolve(definition.get("properties") or {}, resource.properties_spot)
        return self._make(replace(resource, given=given))

    def _implementation(self, resource: _Resource) -> str | Path:
        file = Path(resource.location.document.file)
        return resource.environment.implementation(resource.kind, resource.names[-1], file)

    def _make(self, resource: _Resource) -> Made:
        self._count += 1
        if not isinstance(resource.given, dict | Unknown):
            self._add("invalid", resource, "Its properties must be a map.")
            return Made()
        if len(resource.names) > MAX_NESTING:
            self._add("invalid", resource, f"Stacks are nested more than {MAX_NESTING} deep.")
            return Made()
        match self._implementation(resource):
            case Path() as path:
                return self._nested(resource, path)
            case "OS::Nova::Flavor":
                flavor, name = self._check(resource, properties.FLAVOR), resource.physical_name
                return self.simulation.flavor(flavor, resource.location, self._named(name))
            case "OS::Nova::Server":
                server, name = self._check(resource, properties.SERVER), resource.physical_name
                name = name if len(name) <= 53 else f"{name[:2]}-{name[-50:]}"  # as Heat cuts it
                self.simulation.server(server, resource.location, self._named(name))
                if server.get("tags"):
                    self.simulation.other_write(
                        server.at("tags"), resource.name, "its tags", "server-tags"
                    )
            case "OS::Cinder::Volume":
                volume, name = self._check(resource, properties.VOLUME), resource.physical_name
                return self.simulation.volume(volume, resource.location, self._named(name))
            case "OS::Neutron::Net" | "OS::Neutron::Port" as made if isinstance(
                resource.given, dict
            ):
                self._report_calls(resource, made)
                make = neutron.network if made == "OS::Neutron::Net" else neutron.port
                cloud, caller = self.simulation.cloud, self.simulation.caller
                return make(resource.name, resource.given, cloud, caller)
            case "OS::Heat::ResourceGroup":
                self._resource_group(resource, self._check(resource, properties.RESOURCE_GROUP))
            case "OS::Heat::AutoScalingGroup":
                self._scaling_group(resource, self._check(resource, properties.SCALING_GROUP))
            case "OS::Heat::ResourceChain":
                self._chain(resource, self._check(resource, properties.CHAIN))
            case kind:
                return self._other(resource, kind)
        return Made()

    def _other(self, resource: _Resource, kind: str) -> Made:
        given = resource.given if isinstance(resource.given, dict) else {}
        if kind == "OS::Heat::Value" and "value" in given:
            return Made(attributes={"value": converted(given.get("value"), given.get("type"))})
        if problem := kinds.why_unchecked(kind):
            self._add("not-checked", resource, *problem)
        else:
            self._report_calls(resource, kind)
        return Made(given.get("name") if kind == "OS::Nova::KeyPair" else None)

    def _report_calls(self, resource: _Resource, kind: str) -> None:
        on_servers = kinds.may_reach_servers(kind, resource.given)
        for operation in kinds.OTHER_WRITERS.get(kind, "").split():
            self.simulation.other_write(
                resource.location, resource.name, kind, operation, on_servers=on_servers
            )

    def _nested(self, resource: _Resource, path: Path) -> Made:
        if self._count > MAX_RESOURCES:
            self._add("not-checked", resource, f"Preflight stops at {MAX_RESOURCES:,} resources.")
            return Made()
        if path not in self._templates:
            if not path.is_file():
                self._add("invalid", resource, f"Its template {path} is not there.")
                return Made()
            self._templates[path] = load_template(path)
        template, given = self._templates[path], resource.given
        if isinstance(given, Unknown):
            given = dict.fromkeys(template.section("parameters"), given)
        values = {
            name: Given(value, resource.properties_spot.at(name))
            for name, value in given.items()
            if value is not None
        }
        environment = resource.environment.within(resource.names[-1], path)
        scope = self._stack(template, values, environment, resource.names, resource.physical_name)
        outputs = scope.outputs()
        return Made(outputs.get("OS::stack_id"), outputs)

    def _resource_group(self, resource: _Resource, group: Properties) -> None:
        index_var = group.get("index_var", "%index%")
        if isinstance(index_var, Unknown):
            group.add("not-checked", "index_var", f"index_var is not known: {index_var.why}.")
        else:
            self._group(resource, group, "count", "resource_def", index_var)

    def _scaling_group(self, resource: _Resource, group: Properties) -> None:
        count = "desired_capacity" if group.get("desired_capacity") else "min_size"
        # Judge one member even if the group starts empty, or it could be denied when it grows.
        self._group(
            resource, group, count, "resource", None, least=int(bool(group.get("max_size")))
        )

    def _group(
        self,
        resource: _Resource,
        group: Properties,
        counted: str,
        defined: str,
        index: str | None,
        least: int = 0,
    ) -> None:
        count, definition = group.get(counted, 1), group.get(defined)
        if isinstance(count, Unknown):
            group.add("not-checked", counted, f"Only one member was checked: {count.why}.")
            count = 1
        if count < 0:
            group.invalid(counted, f"The property {counted} must be at least 0.")
        if isinstance(definition, Unknown):
            definition = {"type": definition}
        location = group.at(defined)
        for number in range(max(count, least)):
            if number == MAX_GROUP_MEMBERS or self._count > MAX_RESOURCES:
                message = f"Only the first {number:,} of {count:,} members were checked."
                group.add("not-checked", counted, message)
                break
            given = definition.get("properties") or {}
            given = replaced(given, index, str(number)) if index else given
            self._member(
                resource, number, definition.get("type"), given, location, location.at("properties")
            )

    def _chain(self, resource: _Resource, chain: Properties) -> None:
        types, given = chain.get("resources"), chain.get("resource_properties", {})
        for number, kind in enumerate(types if isinstance(types, list) else [types]):
            locations = chain.at("resources", number), chain.at("resource_properties")
            self._member(resource, number, kind, given, *locations)

    def _member(
        self,
        group: _Resource,
        number: int,
        kind: Json,
        given: Json,
        location: Location,
        inner: Location,
    ) -> None:
        environment = group.environment.within(group.names[-1])
        names = (*group.names, str(number))
        member = _Resource(names, kind, given, location, inner, environment, group.physical_name)
        if isinstance(kind, Unknown):
            self._add("not-checked", member, f"Its type is not known: {kind.why}.")
        elif isinstance(kind, str):
            self._make(member)
        else:
            self._add("invalid", member, "A member needs a type.")

    def _named(self, name: str) -> str | Unknown:
        if self.stack_name:
            return name
        return Unknown("the name comes from the stack's name, which --stack-name gives", name)

    def _check(self, resource: _Resource, shape: properties.PropertyMap) -> Properties:
        return Properties(
            shape, resource.given, resource.properties_spot, self.report, resource.name
        )

    def _add(self, kind: FindingKind, resource: _Resource, message: str, hint: str = "") -> None:
        self.report.add(kind, resource.location, message, hint, resource.name)
