"""An operation or a variable that is only half declared fails here."""

import json
from collections import defaultdict

import pytest

from tests.calls.examples import CLOUD, EXAMPLES, OF_OTHER_SERVICES, WITH_RARE_KEYS, booting
from tests.calls.support import call, facts
from webhook.calls import EVERYTHING, catalog, read
from webhook.calls.catalog import CATALOG, VARIABLES, is_within, variables_from
from webhook.model.variables import overlaps, walk
from webhook.services.nova.boot import SERVER_KEYS
from webhook.services.operation import ANY_ACTION, ANY_WRITE
from webhook.services.registry import SERVICES
from webhook.tools.preflight.values import leaves
from webhook.variables.declare import View, struct_of
from webhook.variables.resource import ResourceView

FIELDS = dict(walk(VARIABLES))
WHOLE_BODY = ("request.body", "change.paths")  # the body itself, and a list of its keys


def gathered(sent, needs=EVERYTHING):
    return facts(sent, CLOUD, needs, "demo-admin")


def subclasses(parent):
    return [each for child in parent.__subclasses__() for each in (child, *subclasses(child))]


def test_every_endpoint_leads_to_its_own_operation():
    for operation in CATALOG:
        for endpoint in operation.endpoints:
            path = endpoint.path.replace("/**", "/x/y").replace("*", "x")
            method = "PATCH" if endpoint.method == ANY_WRITE else endpoint.method
            key = "unheard-of" if endpoint.action == ANY_ACTION else endpoint.action
            version = SERVICES[operation.service].prefix
            sent = call(method, f"/{version}/{path}", {key: {}})
            request = read(sent._replace(service=operation.service))
            assert request.operation == operation.name, endpoint


def test_every_call_on_a_server_has_the_server():
    for operation in CATALOG:
        if operation.service == "nova" and operation.endpoints[0].path.startswith("servers/"):
            assert "server" in catalog.variables_of(operation), operation.name


def test_an_operation_changes_exactly_the_fields_that_it_declares():
    changed = defaultdict(set)
    for sent in EXAMPLES:
        found = gathered(sent).values
        if "server" in found:
            before, after = found["server"], found["new_server"]
            differing = {key for key in before | after if before.get(key) != after.get(key)}
            changed[read(sent).operation] |= differing
    changed["restore"].add("name_taken")  # only `resource` rules see it as free before
    changed["restore"].add("server_groups.size")  # this example's server is in no group
    declared = {
        each.name: {"ports" if path.startswith("ports.") else path for path in each.effect.changes}
        for each in CATALOG
        if each.effect.changes
    }
    assert changed == declared


def test_every_variable_is_described_and_has_a_value_in_some_example():
    def paths(value, prefix, fields):
        for name, item in value.items():
            yield prefix + name
            for each in (
                (item if isinstance(item, list) else [item]) if fields[name].children else ()
            ):
                yield from paths(each, f"{prefix}{name}.", fields[name].children)

    calls = [*EXAMPLES, *OF_OTHER_SERVICES]
    seen = {path for sent in calls for path in paths(gathered(sent).values, "", VARIABLES)}
    assert FIELDS.keys() - seen == {"now"}
    assert [path for path, field in FIELDS.items() if not field.doc] == []


def test_a_view_has_no_public_method_but_declared_variables():
    for view in subclasses(View):
        # A dataclass with slots leaves a twin behind until it is collected, so compare names.
        if view.__name__ != ResourceView.__name__:
            public = {name for name, value in vars(view).items() if callable(value)}
            public = {name for name in public if not name.startswith("_")}
            others = {
                "transitions",
                "forks",
                "body",
                "places",
                "outcomes",
                "numbered",
                "overwrites",
                "edits",
                "parts",
                "unseen_parts",
            }
            assert public - others <= struct_of(view).fields.keys(), view


def test_a_variable_causes_only_the_lookups_that_it_declares():
    undeclared = defaultdict(set)
    leaves = [path for path, field in FIELDS.items() if not field.children]
    for sent in EXAMPLES:
        available = catalog.variables_of(catalog.BY_NAME["nova", read(sent).operation])
        for path in available.intersection(leaves):
            steps = path.split(".")
            owners = [FIELDS[".".join(steps[:depth])] for depth in range(1, len(steps) + 1)]
            asked = {name.partition("/")[0] for name in gathered(sent, {path}).answers}
            undeclared[path] |= asked - {kind for field in owners for kind in field.lookups}
    assert {path: kinds for path, kinds in undeclared.items() if kinds} == {}


def others(value):
    """Near and far values, since a variable may round its place or test it against a limit."""
    if type(value) is bool:
        return [not value]
    if type(value) in (int, float):
        return [value + 1, 0, 2**30]
    return [f"{value}x", ""]


def altered(body, place):
    """The body with other values at a place, and then without that key."""
    copy = node = json.loads(body)
    for step in place[:-1]:
        node = node[step]
    for value in others(node[place[-1]]):
        node[place[-1]] = value
        yield json.dumps(copy).encode()
    if isinstance(node, dict):
        del node[place[-1]]
        yield json.dumps(copy).encode()


def differences(before, after, fields=VARIABLES, prefix=""):
    """The paths of the variables that have two values."""
    for name, new in after.items():
        old, inner = before.get(name), fields[name].children
        if inner and isinstance(old, dict):
            yield from differences(old, new, inner, f"{prefix}{name}.")
        elif inner and isinstance(old, list) and len(old) == len(new):
            for pair in zip(old, new, strict=True):
                yield from differences(*pair, inner, f"{prefix}{name}.")
        elif old != new:
            yield prefix + name


def looked_up_by(place):
    for path, field in FIELDS.items():
        if any(is_within(place, each.split(".")) for each in field.ids):
            yield path


WITH_BODY = [
    *(each for each in EXAMPLES if each.body),
    *(booting(**{key: value}) for key, value in SERVER_KEYS.items() if not key.endswith("Ref")),
    *WITH_RARE_KEYS,
]


def test_every_declared_place_is_in_some_example():
    """Or the next test could not tell that a variable leaves it out."""
    places = {place for sent in WITH_BODY for place, _ in leaves(json.loads(sent.body))}
    for pattern in {pattern for field in FIELDS.values() for pattern in field.body}:
        steps = pattern.removesuffix(".**").split(".")
        assert any(len(each) >= len(steps) and is_within(each, steps) for each in places), pattern


@pytest.mark.parametrize("sent", WITH_BODY)
def test_a_variable_depends_only_on_the_places_that_it_declares(sent):
    """Preflight relies on this when it does not know a value, and so does the cache of facts."""
    assert read(sent).fault is None
    before = gathered(sent).values
    undeclared = set()
    for place, _ in leaves(json.loads(sent.body)):
        if len(place) == 1:
            continue
        declared = [".".join(map(str, found)) for found in variables_from(place)]
        declared += [*looked_up_by(place), *WHOLE_BODY]
        for body in altered(sent.body, place):
            if not read(other := sent._replace(body=body)).fault:
                undeclared |= {
                    (path, place)
                    for path in differences(before, gathered(other).values)
                    if not any(overlaps(path, each) for each in declared)
                }
    assert undeclared == set()
