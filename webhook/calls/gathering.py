"""From a request to the values of the variables that rules read."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import TypeAlias

from webhook.calls import catalog
from webhook.calls.routes import route
from webhook.model import Caller, Facts, Gap, Json, Request, Source
from webhook.model.facts import OF_KIND, OF_SUBJECT, Choice, Part, Subject
from webhook.model.gap import NotFound
from webhook.model.pending import OF_PARTS, PARTS, PartKind, Steps
from webhook.model.request import OTHER, ResourceType, variable_of
from webhook.model.variables import Field, overlaps
from webhook.resources.base.ids import MAX_ID_CHARS, normalized_id
from webhook.resources.server import SERVER
from webhook.services.operation import Operation
from webhook.services.registry import SERVICES
from webhook.variables.change import Change
from webhook.variables.declare import View
from webhook.variables.lookups import FieldUnknown, GapError, Lookups
from webhook.variables.resource import Fork, ResourceView, existing_view
from webhook.variables.shared_views import SharedViews
from webhook.variables.top import Variables

EVERYTHING = frozenset(catalog.VARIABLES)

# No call changes a part's id, and the others tell how one server uses a volume.
_OF_NO_PART = ("id", "role", "source", "destination", "origin", "field", "delete_on_termination")
_NO_CHANGE = Change("")
_UNNAMED = Operation(OTHER, ())


# For each wanted variable: its name, its dotted path, and the plan for its fields, if it has any.
_Plan: TypeAlias = tuple[tuple[str, str, "_Plan | None"], ...]


def gather(request: Request, caller: Caller | Gap, needs: frozenset[str], source: Source) -> Facts:
    """The variables of a request. `needs` holds the dotted paths that rules read.

    What they do not read is left out, and causes no lookup.
    """
    # A read, or a call whose body is malformed, has only the variables that every call has.
    key = request.service, request.operation
    operation = (not request.fault and catalog.BY_NAME.get(key)) or _UNNAMED
    available = catalog.variables_of(operation)
    lookups = Lookups(caller, source, SERVICES[request.service].kinds)
    change = _change(request) if "change" in available else _NO_CHANGE
    variables = operation.variables(request, change, lookups, operation.effect)
    gaps = {"caller": caller} if isinstance(caller, Gap) else {}
    values = _evaluate(variables, _plan(available, needs), gaps)
    reads, new_reads = _subject_reads(needs), _reads_after_call(available, needs)
    subjects: tuple[Subject, ...] = ()
    choices: tuple[Choice, ...] = ()
    parts: tuple[Part, ...] = ()
    if reads:
        subjects = tuple(_subjects(operation, request, variables, reads, caller, lookups))
    if new_reads:
        forks = variables.forks()
        choices = tuple(map(_of_new_server, _choices(forks, new_reads, caller, lookups)))
    if OF_PARTS in needs and "server" in reads:
        parts = tuple(_parts(variables, reads["server"], operation.changes_in(request)))
    if OF_PARTS in needs and reads:
        with suppress(GapError, FieldUnknown):  # as in `_parts`
            parts += tuple(variables.unseen_parts())
    if gaps:
        _blame_unknown_server(request, gaps, lookups)
    return Facts(caller, values, gaps, lookups.answers, subjects, choices, parts=parts)


def gather_existing(
    service: str,
    resource: ResourceType,
    key: str,
    caller: Caller,
    needs: frozenset[str],
    source: Source,
) -> Facts:
    """The thing with this id, as it is, as the one subject of no call."""
    lookups = Lookups(caller, source, SERVICES[service].kinds)
    reads = _subject_reads(needs | {OF_KIND + resource})[resource]
    thing = _thing(existing_view(resource, key, lookups), reads, caller, lookups)
    return Facts(caller, {}, {}, lookups.answers, (Subject(thing, kind=resource, id=key),))


def as_new_server(thing: Facts) -> Facts:
    """A subject's facts, under the names that a rule with `operations` reads them by."""
    values = {_new_name(name): value for name, value in thing.values.items()}
    gaps = {_new_name(path): gap for path, gap in thing.gaps.items()}
    return thing._replace(values=values, gaps=gaps)


def _new_name(path: str) -> str:
    return f"new_{path}" if overlaps(path, "server") else path


def _of_new_server(choice: Choice) -> Choice:
    paths, options = map(_new_name, choice.paths), map(as_new_server, choice.options)
    return choice._replace(paths=tuple(paths), options=tuple(options))


@lru_cache(maxsize=256)
def _reads_after_call(available: frozenset[str], needs: frozenset[str]) -> frozenset[str]:
    """What is read of `new_server` and `usage`, by the names that a subject has for them."""
    roots = available.intersection(("new_server", "usage"))
    return frozenset(p.removeprefix("new_") for p in needs if p.partition(".")[0] in roots)


@lru_cache(maxsize=256)
def _subject_reads(needs: frozenset[str]) -> dict[ResourceType, frozenset[str]]:
    """For each kind of subject that is needed, the dotted paths that are read of it."""
    reads = [path.removeprefix(OF_SUBJECT) for path in needs if path.startswith(OF_SUBJECT)]
    return {
        kind: frozenset(path for path in reads if path.partition(".")[0] in names)
        for kind, names in catalog.RESOURCE_VARIABLES.items()
        if OF_KIND + kind in needs
    }


def _subjects(
    operation: Operation,
    request: Request,
    variables: Variables,
    reads: Mapping[ResourceType, frozenset[str]],
    caller: Caller | Gap,
    lookups: Lookups,
) -> Iterator[Subject]:
    changes = operation.changes_in(request)
    reaches_others = variables.reaches_others or SERVICES[request.service].backs_servers
    for kind, paths in reads.items():
        try:
            transitions = variables.transitions(kind)
        except (GapError, FieldUnknown) as error:
            gap = _gap_of(error, f"Which {kind} the call affects")
            unknown = Facts(caller, {}, dict.fromkeys(paths, gap), lookups.answers)
            is_hidden = reaches_others and _may_name_others(gap, request, unknown)
            yield Subject(unknown, kind=kind, is_hidden=is_hidden)
            continue
        for after, before in transitions:
            subject = Subject(
                _thing(after, paths, caller, lookups),
                _thing(before, paths, caller, lookups) if before else None,
                changes,
                operation.winds_down,
                kind,
                _id_of(before, variable_of(kind)) if before else "",
                _id_of(after, "project"),
                overwrites=_overwrites(after),
            )
            # A thing that the call moves to the caller's project is not the caller's yet.
            owner = _id_of(before, "project") if before and "project" in changes else ""
            seen = subject._replace(project_id=owner) if owner else subject
            is_hidden = reaches_others and _is_hidden(seen, request)
            yield subject._replace(is_hidden=True) if is_hidden else subject


def _parts(variables: Variables, reads: frozenset[str], changes: tuple[str, ...]) -> Iterator[Part]:
    try:
        transitions = variables.parts()
    except (GapError, FieldUnknown):  # the call's servers cannot be found either, so it is refused
        return
    for kind, after, before, overwrites in transitions:
        if plan := _plan_of_part(kind, reads, changes):
            fields = tuple(name for name, _, _ in plan)
            old, new = _evaluate(before, plan, {}), _evaluate(after, plan, {})
            part_id = _evaluate(before, (("id", "id", None),), {}).get("id", "")
            named = [name for name in overwrites if f"{PARTS[kind][0]}.{name}" in changes]
            yield Part(kind, part_id, old, new, fields, named, changes)


@lru_cache(maxsize=256)
def _plan_of_part(kind: PartKind, reads: frozenset[str], changes: tuple[str, ...]) -> _Plan:
    """The fields of a part that rules read of a server, and that the call can change."""
    first = PARTS[kind][0]
    # A server's image is that of its root disk.
    changed = frozenset(
        path.replace("server.image", "server.disks.image") for path in _within(changes, reads)
    )
    wanted = (
        first + path.removeprefix(at) for at in PARTS[kind] for path in _within((at,), changed)
    )
    plan = _plan(catalog.SUBJECT_VARIABLES, frozenset(wanted))
    for step in first.split("."):
        plan = next((inner or () for name, _, inner in plan if name == step), ())
    return tuple(each for each in plan if each[0] not in _OF_NO_PART)


def _id_of(view: ResourceView, variable: str) -> str:
    try:
        return str(getattr(view, variable)().id())
    except (GapError, FieldUnknown):
        return ""


def _overwrites(view: ResourceView) -> Sequence[Steps]:
    try:
        return view.overwrites()
    except GapError:  # the variables that it would name are unavailable too
        return ()


def _is_hidden(subject: Subject, request: Request) -> bool:
    """Whether a thing may be another project's. An admin sees every project's things."""
    facts = subject.after
    if not isinstance(facts.caller, Caller) or "admin" in facts.caller.roles:
        return False
    if isinstance(facts.answers.get(f"{SERVER}/{subject.id}"), dict):
        return False  # Nova showed it to the caller
    if subject.project_id:
        return normalized_id(subject.project_id) != normalized_id(facts.caller.project_id)
    gaps = facts.gaps.values()
    return bool(subject.id) or any(_may_name_others(gap, request, facts) for gap in gaps)


def _may_name_others(gap: Gap, request: Request, facts: Facts) -> bool:
    """Whether the message of a gap may hold an id that the caller did not send."""
    if not isinstance(facts.caller, Caller) or "admin" in facts.caller.roles:
        return False
    keys = [name.partition("/")[2] for name, answer in facts.answers.items() if answer is gap]
    if not keys:
        return gap.status >= 500
    sent = f"{request.path} {request.body}"
    return any(key[:MAX_ID_CHARS] in gap.message and key not in sent for key in keys)


def _thing(
    view: ResourceView, reads: frozenset[str], caller: Caller | Gap, lookups: Lookups
) -> Facts:
    facts = _facts_of(view, reads, caller, lookups)
    choices = _choices(view.forks, reads, caller, lookups)
    return facts._replace(choices=choices) if choices else facts


def _choices(
    forks: Sequence[Fork], reads: frozenset[str], caller: Caller | Gap, lookups: Lookups
) -> tuple[Choice, ...]:
    """The forks that rules read, each with the values of those variables under every option."""
    choices = []
    for paths, views_for, is_per_server in forks:
        if not (wanted := _within(paths, reads)):
            continue
        options: list[Facts] = []
        try:
            if (views := views_for(wanted)) is None:
                continue
            for view in views:
                options.append(_facts_of(view, wanted, caller, lookups))
        except (GapError, FieldUnknown) as error:  # the unknown options count as one more
            gaps = dict.fromkeys(paths, _gap_of(error, paths[0]))
            options.append(Facts(caller, {}, gaps, lookups.answers))
        choices.append(Choice(paths, tuple(options), is_per_server))
    return tuple(choices)


@lru_cache(maxsize=256)
def _within(paths: tuple[str, ...], reads: frozenset[str]) -> frozenset[str]:
    """The part of what is read that lies at or below these paths."""
    return frozenset(max(a, b, key=len) for a in paths for b in reads if overlaps(a, b))


def _facts_of(
    view: ResourceView, reads: frozenset[str], caller: Caller | Gap, lookups: Lookups
) -> Facts:
    gaps: dict[str, Gap] = {}
    values = _evaluate(view, _plan(catalog.SUBJECT_VARIABLES, reads), gaps)
    return Facts(caller, values, gaps, lookups.answers)


def _blame_unknown_server(request: Request, gaps: dict[str, Gap], lookups: Lookups) -> None:
    """Nova finds the server before anything that the body names, so its 404 comes first."""
    named = [path for path, gap in gaps.items() if isinstance(gap, NotFound) and gap.field]
    if named and request.path.startswith("/servers/"):
        try:
            lookups.get(SERVER, request.target)
        except GapError as error:
            if isinstance(error.gap, NotFound):
                gaps.update(dict.fromkeys(named, error.gap))


def _change(request: Request) -> Change:
    place = route(request.call)
    read_change = place.actions[request.action].endpoint.change
    return read_change(request.body, place.item) if read_change else _NO_CHANGE


def _evaluate(view: View, plan: _Plan, gaps: dict[str, Gap]) -> dict[str, Json]:
    values = {}
    for name, path, children in plan:
        try:
            value = getattr(view, name)()
            if children is None:
                # Values are JSON. A rule's expression turns the text back into a timestamp.
                values[name] = value.isoformat() if type(value) is datetime else value
            elif type(value) is list:
                values[name] = [_evaluate(item, children, gaps) for item in value]
            elif type(value) is SharedViews:
                values[name] = _evaluate_once(value, children, gaps)
            else:
                values[name] = _evaluate(value, children, gaps)
        except GapError as error:
            gaps.setdefault(path, error.gap)
            for likely in error.likely:
                # The error may come from another object, such as the volume whose project this is.
                if all(hasattr(likely, field) for field, _, _ in children or ()):
                    _evaluate(likely, children or (), {})
        except FieldUnknown as error:
            gaps.setdefault(path, _gap_of(error, path))
    return values


def _evaluate_once(views: SharedViews[View], plan: _Plan, gaps: dict[str, Gap]) -> list[Json]:
    if (values := views.gathered.get(plan)) is None:
        values = [_evaluate(item, plan, gaps) for item in views]
        if all(len(each) == len(plan) for each in values):  # or else each place needs the gaps
            views.gathered[plan] = values
    return values


def _gap_of(error: GapError | FieldUnknown, what: str) -> Gap:
    if isinstance(error, GapError):
        return error.gap
    why = str(error) or "the inventory or the API leaves out a field for it"
    return Gap("unavailable", 503, f"{what} is not known: {why}.")


@lru_cache(maxsize=256)
def _plan(available: frozenset[str], needs: frozenset[str]) -> _Plan:
    """Those of the available variables that are needed, hold what is, or are part of it."""

    def is_wanted(path: str) -> bool:
        return path != "now" and path in available and any(overlaps(path, each) for each in needs)

    def within(fields: Mapping[str, Field], prefix: str) -> _Plan:
        return tuple(
            (name, path, within(field.children, f"{path}.") if field.children else None)
            for name, field in fields.items()
            if is_wanted(path := prefix + name)
        )

    return within(catalog.VARIABLES, "")
