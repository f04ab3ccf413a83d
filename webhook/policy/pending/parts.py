"""Carry a change to a volume, port, group or network over to the servers that hold it.

One call may open a security group that no server uses, while another boots a server into it. Each
keeps the rules by itself. So an edit to such a part is addressed to the part, and is applied
wherever a server's variables hold it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from webhook.model import Caller, Facts, Json
from webhook.model.facts import Choice, Part, Subject
from webhook.model.pending import PART, PARTS, SUBPORTS, Edit, Holder, Steps
from webhook.policy.pending.edits import (
    UNKNOWN,
    Items,
    Tree,
    applied,
    as_tree,
    as_values,
    differences,
    value_in,
)
from webhook.policy.withholding import without_path

Places = Mapping[str, Sequence[Steps]]  # by a part's key, where a tree holds it

_NAMES = ("server", "security_groups")
_IMAGE = ("server", "image")
_RULES = ("server", "ports", "security_groups", "rules")


def places_in(*trees: Tree) -> Places:
    found: dict[str, dict[Steps, None]] = defaultdict(dict)
    for tree in trees:
        for kind, paths in PARTS.items():
            for path in paths:
                for place, part in _at(tree, path.split("."), ()):
                    if part.get("id"):
                        found[f"{kind}/{part['id']}"][place] = None
    return {key: list(places) for key, places in found.items()}


def places_held(values: Json) -> Places:
    """The same for a thing's variables. The rules of groups are most of them, and hold no part."""
    return places_in(as_tree(without_path(values, _RULES)))


def _at(tree: Tree, names: Sequence[str], place: Steps) -> Iterator[tuple[Steps, Tree]]:
    if isinstance(tree, Items):
        for key, item in tree.items():
            yield from _at(item, names, (*place, key))
    elif not names:
        yield place, tree
    elif names[0] in tree:
        yield from _at(tree[names[0]], names[1:], (*place, names[0]))


def edits_of(part: Part) -> list[Edit]:
    """A field that could not be worked out is removed, so that no rule relies on its old value."""
    whole = [name for name in part.fields if name in part.overwrites or name not in part.after]
    edits = [Edit(place=(PART, name), value=part.after.get(name)) for name in whole]
    before, after = (as_tree({PART: each}) for each in (part.before, part.after))
    return [*edits, *differences(applied(edits, before), after)]


def crosses(part: Part, pending: Iterable[Sequence[Edit]]) -> bool:
    """Whether one call changes an address group's ranges while another makes a rule with it."""

    def fields(edits: Iterable[Edit]) -> set[str | int]:
        return {e["place"][1] for e in edits if e["value"] is not None or e["place"][1] == "ranges"}

    if part.kind != "addresses":
        return False
    return any(a != b for a in fields(edits_of(part)) for b in fields(chain(*pending)))


def on_server(edits: Sequence[Edit], places: Sequence[Steps], tree: Tree) -> list[Edit]:
    """The edits to a part, as edits to a server that holds it at these places."""
    every: list[Edit] = []
    for place in places:
        found = [Edit(place=(*place, *edit["place"][1:]), value=edit["value"]) for edit in edits]
        derived = (*_of_root_image(found, tree), *_of_group_names(found, tree))
        derived += (*_of_subports(edits, tree),)
        every += (*found, *(edit | {"only_with": place} for edit in derived))
    return every


def _of_root_image(edits: Sequence[Edit], tree: Tree) -> Iterator[Edit]:
    """`server.image` is the image of its root disk."""
    for edit in edits:
        match edit["place"]:
            case ("server", "disks", key, "image", *rest):
                if value_in(tree, ("server", "disks", key, "role")) == "root":
                    yield Edit(place=(*_IMAGE, *rest), value=edit["value"])


def _of_group_names(edits: Sequence[Edit], tree: Tree) -> Iterator[Edit]:
    """`server.security_groups` holds the names of the groups on its ports."""

    def names(state: Tree) -> Items:
        groups = _at(state, PARTS["group"][0].split("."), ())
        return Items({group["name"]: group["name"] for _, group in groups if "name" in group})

    if isinstance(value_in(tree, _NAMES), Items):
        yield from differences(names(tree), names(applied(edits, tree)), _NAMES)


def _of_subports(edits: Sequence[Edit], tree: Tree) -> Iterator[Edit]:
    """An edit gives only a subport's id, so all that a new one would add to becomes unknown."""
    added = (e["value"] for e in edits if e["place"][1] == SUBPORTS and e["value"] is not None)
    if any(value_in(tree, ("server", "ports", key)) in (None, UNKNOWN) for key in added):
        # The ports come last, as each of these edits takes effect only while the parent is there.
        for name in ("networks", "security_groups", "ports"):
            yield Edit(place=("server", name), value=None)


def as_subject(holder: Holder, facts: Facts) -> Subject:
    """A server that a pending call gives a part, before and after this call changes that part."""
    like = Facts(facts.caller, holder["values"], {}, facts.answers)
    choices = tuple(
        Choice(tuple(each["paths"]), tuple(like._replace(values=v) for v in each["options"]))
        for each in holder["choices"]
    )
    before, tree = like._replace(choices=choices), as_tree(holder["values"])
    places = places_in(tree)
    for part in facts.parts:
        tree = applied(on_server(edits_of(part), places.get(part.key, ()), tree), tree)
    caller = facts.caller if isinstance(facts.caller, Caller) else Caller()
    return Subject(
        before._replace(values=as_values(tree)),
        before,
        facts.parts[0].changes if facts.parts else (),
        id=holder["server_id"],
        project_id=holder["project_id"],
        is_hidden="admin" not in caller.roles and caller.project_id != holder["project_id"],
    )
