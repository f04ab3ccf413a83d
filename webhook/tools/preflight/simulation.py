"""Judge each of Heat's calls in order, and remember what it would make for later calls to use."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

from webhook.calls.catalog import BodyPath, of_backing_service, variables_from
from webhook.judge import Judge
from webhook.model import Call, Caller, Json, nearest
from webhook.model.resources import Lookup, Resource
from webhook.policy.dependencies import BODY, FactPath
from webhook.resources.flavor import FLAVOR, FLAVOR_ID, read_flavor
from webhook.resources.image import IMAGE, NO_IMAGE
from webhook.resources.network import NETWORK
from webhook.resources.port import PORT
from webhook.resources.snapshot import SNAPSHOT
from webhook.resources.volume import VOLUME, Volume
from webhook.services.nova.microversions import VERSION_HEADER
from webhook.services.nova.service import SERVICE as NOVA
from webhook.services.registry import SERVICES
from webhook.tools.preflight import calls
from webhook.tools.preflight.calls import Planned, as_id
from webhook.tools.preflight.cloud import StackCloud
from webhook.tools.preflight.partial_evaluation import PartialVerdict, evaluate_partially
from webhook.tools.preflight.properties import Properties
from webhook.tools.preflight.report import FindingKind, Result, StackReport, Step
from webhook.tools.preflight.scope import Made
from webhook.tools.preflight.values import Location, Unknown, leaves, made_up_id, with_placeholders
from webhook.variables.lookups import GapError, Lookups

_DISK_SIZES = {("flavor", "disk_gb"), ("flavor", "swap_mb"), ("flavor", "ephemeral_gb")}
_OWN_VOLUME_FIELDS: dict[object, str] = {"name": "name", "size": "size_gb", "metadata": "metadata"}
Unknowns = dict[FactPath, tuple[str, Location]]  # why each is not known, and where it is written


@dataclass
class _OwnFlavor:
    resource: str
    unknowns: Unknowns = field(default_factory=dict)
    denied: bool = False


@dataclass
class Simulation:
    judge: Judge
    cloud: StackCloud
    caller: Caller
    report: StackReport
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    can_patch: bool = False
    _flavors: dict[str, _OwnFlavor] = field(default_factory=dict)  # by id
    _about_earlier_servers: Unknowns = field(default_factory=dict)  # what later boots cannot know

    def flavor(self, flavor: Properties, location: Location, default_name: Json) -> Made:
        """Judge the calls for a flavor: its create, its extra specs, and each grant of access."""
        own = _OwnFlavor(flavor.resource)
        create = calls.create_flavor(flavor, location, default_name)
        taken: Unknowns = {
            ("flavor", f"{fact}_taken"): (value.why, flavor.at(name))
            for fact, name in (("name", "name"), ("id", "flavorid"))
            if isinstance(value := flavor.get(name), Unknown)
        }
        self._change_flavor(own, create, taken)
        stated = create.body["flavor"]["id"]
        flavor_id = stated if isinstance(stated, str) else made_up_id(flavor.resource)
        if own.denied and self.cloud.look(FLAVOR_ID, flavor_id, self.caller):
            flavor_id = made_up_id(flavor.resource)  # the flavor that has that id stays as it is
        self._flavors[flavor_id] = own
        fields = with_placeholders(create.body["flavor"]) | {"id": flavor_id}
        self._keep_flavor(fields, {})
        specs = flavor.get("extra_specs", {})
        if specs:
            self._change_flavor(own, calls.set_extra_specs(flavor, flavor_id), {})
            self._keep_flavor(fields, with_placeholders(specs))
        if (public := flavor.get("is_public", True)) is not True:
            self._grant_access(own, flavor, flavor_id, public)
        return Made(flavor_id, {"is_public": public})

    def server(self, server: Properties, location: Location, default_name: Json) -> None:
        boot = calls.create_server(server, location, default_name, self._find)
        own = self._flavors.get(with_placeholders(boot.body["server"]["flavorRef"]))
        unknowns = self._about_earlier_servers | (_as_booted(own.unknowns) if own else {})
        result, unknowns = self._judge(boot, unknowns, own)
        if result == "denied":
            return
        asked = boot.body["server"]
        name = asked["name"] if isinstance(asked["name"], str) else ""
        hints = boot.body.get("os:scheduler_hints")
        group = hints.get("group", "") if isinstance(hints, dict) else hints
        flavor_id, group_id = with_placeholders(asked["flavorRef"]), str(with_placeholders(group))
        self.cloud.add_server(name.strip(), flavor_id, group_id, self.caller)
        self._about_earlier_servers |= {p: why for p, why in unknowns.items() if p[0] == "usage"}
        if isinstance(given := server.get("name"), Unknown):  # a name made up by Heat is unique
            self._about_earlier_servers["new_server", "name_taken"] = given.why, server.at("name")

    def volume(self, volume: Properties, location: Location, default_name: Json) -> Made:
        """Judge a volume if a rule asks for that, and add it to the cloud for servers to use."""
        image = self._find(volume, IMAGE) if volume.get("image") else None
        create = calls.create_volume(volume, location, default_name, image)
        if volume.get("backup_id"):
            self.other_write(location, volume.resource, "its backup", "volume-backup-restore")
        elif self.judge.policies.needs(create.service, "volume-create") is not None:
            self._judge(create, {}, None)
        size, origin = volume.get("size"), self._origin(volume, image)
        if origin is None or not isinstance(size := size or origin.get("size_gb"), int):
            return Made()
        key = made_up_id(volume.resource)
        self.cloud.own[VOLUME, key] = origin | {"id": key, "size_gb": size}
        return Made(key)

    def other_write(
        self,
        location: Location,
        resource: str,
        what: str,
        operation: str,
        *,
        on_servers: bool = True,
    ) -> None:
        """Report a call that preflight does not simulate, if a rule could deny it."""
        policies, known = self.judge.policies, of_backing_service(operation)
        service = SERVICES[known.service] if known else NOVA
        names = policies.enforced_rules(service.name, operation)
        names = [name for name in names if on_servers or policies.rule(name).resource != "server"]
        if names:
            rules = ", ".join(names)
            message = f"Heat also calls {service.title} for {what}, and {rules} would judge that."
            self.report.add("not-checked", location, message, "", resource)

    def _change_flavor(self, own: _OwnFlavor, call: Planned, more: Unknowns) -> None:
        old = {("old_flavor", *path[1:]): why for path, why in own.unknowns.items()}
        result, unknowns = self._judge(call, own.unknowns | old | more, own)
        own.denied |= result == "denied"
        own.unknowns = {path: why for path, why in unknowns.items() if path[0] == "flavor"}

    def _keep_flavor(self, fields: Json, specs: Json) -> None:
        """Add the flavor to the cloud even if it was denied, so that its servers are judged too."""
        try:
            self.cloud.add_flavor(read_flavor(fields | {"extra_specs": specs}))
        except ValueError as error:
            self.cloud.withhold(fields["id"], f"the flavor's {error}")

    def _grant_access(
        self, own: _OwnFlavor, flavor: Properties, flavor_id: str, public: Json
    ) -> None:
        tenants = flavor.get("tenants") or [self.caller.project_id]
        projects = [self._project(t) for t in (tenants if isinstance(tenants, list) else [tenants])]
        for project in projects:
            call = calls.grant_access(flavor, flavor_id, project)
            if isinstance(public, Unknown):
                message = f"Heat may also grant access to the flavor: {public.why}."
                self.report.add("not-checked", call.location, message, "", call.resource)
            else:
                self._change_flavor(own, call, {})
        others = all(isinstance(p, str) and p != self.caller.project_id for p in projects)
        if public is False and others and "admin" not in self.caller.roles:
            self.cloud.own[FLAVOR, flavor_id] = None

    def _project(self, tenant: Json) -> Json:
        if tenant in (self.caller.project_id, self.caller.project_name):
            return self.caller.project_id
        return as_id(tenant, f"Keystone knows the id of project {tenant}")

    def _origin(self, volume: Properties, image: Json) -> Volume | None:
        """The size and image that a new volume takes from what it is made of, if they are known."""

        def key(value: Json) -> str:
            return value if isinstance(value, str) else ""

        look = Lookups(self.caller, self.cloud, {}).get
        try:
            if image:
                return Volume(id="", image=look(IMAGE, key(image)))
            if volume.get("snapshot_id"):
                snapshot = look(SNAPSHOT, key(volume.get("snapshot_id")))
                return look(VOLUME, snapshot.get("volume_id", ""))
            if volume.get("source_volid") or volume.get("backup_id"):
                return look(VOLUME, key(volume.get("source_volid")))
        except GapError:
            return None
        return Volume(id="", image=NO_IMAGE)

    def _find(self, properties: Properties, kind: Lookup[Resource]) -> Json:
        """The id of the thing, such as a flavor, that the property of that name refers to."""
        name = str(kind)
        wanted = properties.get(name)
        if isinstance(wanted, Unknown):
            return as_id(wanted)
        found = self.cloud.find(kind, wanted, self.caller)
        if kind in (NETWORK, PORT):  # an inventory need not list these
            why = f"Neutron knows the id of {kind} {wanted}"
            return found[0] if len(found) == 1 else as_id(wanted, why)
        if len(found) == 1:
            own = self._flavors.get(found[0]) if kind == FLAVOR else None
            if own and wanted != found[0]:
                message = f"Heat looks up the name {wanted} before it has made {own.resource}."
                properties.add("warning", name, message, "Refer to the flavor with get_resource.")
            return found[0]
        if found:
            ids = ", ".join(found)
            message, hint = f"{len(found)} {kind}s are named {wanted}.", f"Give one id: {ids}."
        elif kind == FLAVOR and wanted in self._flavors:  # already reported at its create
            return wanted
        else:
            message, hint = f"There is no {kind} {wanted}, or this project cannot see it.", ""
            if match := nearest(wanted, self.cloud.names(kind, self.caller), cutoff=0.8):
                hint = f"Did you mean {match}?"
            elif self.cloud.inventory.is_sample:
                hint = "This is the built-in sample: give your cloud's with --inventory."
        properties.add("invalid", name, message, hint)
        return as_id(Unknown(f"the {kind} {wanted} was not found"))

    def _judge(
        self, call: Planned, inherited: Unknowns, flavor: _OwnFlavor | None
    ) -> tuple[Result, Unknowns]:
        unknowns = dict(inherited)
        locations = {}
        for path, leaf in leaves(call.body):
            if isinstance(leaf, Unknown):
                location = locations[leaf.why] = call.locate(".".join(map(str, path)))
                unknowns |= dict.fromkeys(
                    [*variables_from(path), *_of_volumes(path), (*BODY, *path)],
                    (leaf.why, location),
                )
                if leaf.placeholder == made_up_id(leaf.why):
                    self.cloud.withhold(leaf.placeholder, leaf.why)
        service, body = SERVICES[call.service], with_placeholders(call.body)
        sent = Call(
            "POST", f"/{service.prefix}{call.path}", {}, body, self.caller, can_patch=self.can_patch
        )
        if service is NOVA:
            sent = sent._replace(headers={VERSION_HEADER: f"compute {calls.MICROVERSION}"})
        else:
            sent = sent._replace(service=service.name)
        decision = self.judge.judge(sent, self.cloud, self.now)
        certain = evaluate_partially(self.judge.policies, decision, unknowns)

        doubts = defaultdict(list)
        for rule, doubt in certain.unchecked.items():
            cause = (doubt, locations.get(doubt, call.location)) if isinstance(doubt, str) else None
            doubts[cause or unknowns[tuple(doubt)]].append(rule)
        blocked = flavor.resource if flavor and flavor.denied else ""
        result = self._report_call(call, certain, doubts, blocked)
        step = Step(
            call.resource,
            decision.request.operation,
            result,
            certain.status if result == "denied" else None,
            call.location.document.file,
            call.location.document.position(call.location.path, key=True)[0],
            sent.method,
            sent.path,
            _shown(call.body, decision.request.body),
        )
        self.report.steps.append(step)
        return result, unknowns

    def _report_call(
        self,
        call: Planned,
        certain: PartialVerdict,
        doubts: dict[tuple[str, Location], list[str]],
        blocked: str,
    ) -> Result:
        def add(
            kind: FindingKind, location: Location, message: str, hint: str = "", rule: str = ""
        ) -> None:
            self.report.add(kind, location, message, hint, call.resource, rule)

        # If the caller may not create the flavor, do not repeat that for its later calls.
        if blocked == call.resource and certain.status in (401, 403):
            return "not-checked"
        for said in certain.violations:
            add("denied", call.locate(said.field), said.message, said.hint, said.rule)
        for said in certain.warnings:
            add("warning", call.locate(said.field), said.message, said.hint, said.rule)
        if certain.violations:
            return "denied"
        for (why, location), rules in doubts.items():
            add(
                "not-checked", location, f"{', '.join(rules)} cannot be decided: {why.rstrip('.')}."
            )
        if blocked:
            message = f"Heat would not get this far: a call for {blocked} is denied."
            add("not-checked", call.locate("flavorRef"), message)
        return "not-checked" if doubts or blocked else "allowed"


def _of_volumes(place: BodyPath) -> list[FactPath]:
    """What is not known of the volumes that a call makes, if this place in its body is not."""
    if place[0] != "volume":
        is_of_disk = any(path[:2] == ("boot", "disks") for path in variables_from(place))
        return [("volume",)] if is_of_disk else []
    field = _OWN_VOLUME_FIELDS.get(place[1])
    return [("volume", field, *place[2:]) if field else ("volume",)]


def _as_booted(of_flavor: Unknowns) -> Unknowns:
    """The variables of a boot that are unknown because these fields of its flavor are."""
    unknowns = dict(of_flavor)
    for path, why in of_flavor.items():
        unknowns["new_server", *path] = why
        total = "flavors" if path[1] == "name" else "resources"
        unknowns["usage", total] = unknowns["usage", "user", total] = why
        if path in _DISK_SIZES:
            unknowns["boot", "disks"] = unknowns["new_server", "disks"] = why
    return unknowns


def _shown(body: Json, redacted: Json) -> Json:
    """The redacted body, with "(not known)" in place of each unknown value."""
    if isinstance(body, Unknown):
        return "(not known)"
    if isinstance(body, dict) and isinstance(redacted, dict):
        return {key: _shown(body.get(key), item) for key, item in redacted.items()}
    if isinstance(body, list) and isinstance(redacted, list):
        # A default may have added an item.
        return [
            _shown(body[at] if at < len(body) else None, item) for at, item in enumerate(redacted)
        ]
    return redacted
