"""Describe a call as edits to the variables of a thing, and apply those to another state of it.

An edit sets one place to a value or removes it, so applying it twice does no more than applying it
once. To give each item of a list a place of its own, the variables are held as a tree in which a
list is a dict of its items.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import TypeAlias

import orjson

from webhook.model import Facts, Json
from webhook.model.facts import PLACE, Choice, Subject
from webhook.model.pending import Edit, Steps
from webhook.policy.choices import cases

Tree: TypeAlias = Json

ON_NO_HOST = "on_no_host"  # a key of the tree beside the variables
UNKNOWN = object()  # the value at a place whose parent the tree lacks


class Items(dict[str | int, Tree]):
    """A list. Its keys are the steps that model.pending.Steps describes."""


def as_tree(value: Json) -> Tree:
    if isinstance(value, dict):
        return {key: as_tree(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    items, numbers = Items(), count()
    for item in value:
        key = _key(item)
        items[next(numbers) if key is None or key in items else key] = as_tree(item)
    return items


def _key(item: Json) -> str | None:
    if isinstance(item, str):
        return item or None  # such as an address that Neutron has yet to choose
    if isinstance(item, dict) and "id" in item:
        return item["id"] or item.get("role") or None  # a local disk has only a role
    return orjson.dumps(item, option=orjson.OPT_SORT_KEYS).decode()


def as_values(tree: Tree) -> Json:
    if isinstance(tree, Items):
        items = [as_values(item) for item in tree.values()]
        return sorted(items) if all(isinstance(item, str) for item in items) else items
    if isinstance(tree, dict):
        return {key: as_values(item) for key, item in tree.items()}
    return tree


def tree_of(thing: Facts) -> Tree:
    return {**as_tree(thing.values), ON_NO_HOST: thing.is_on_no_host}


def facts_of(tree: Tree, like: Facts) -> Facts:
    """The reverse of `tree_of`. The gaps and the lookups are those of `like`."""
    choices = (Choice(PLACE, ()),) if tree[ON_NO_HOST] else ()
    return like._replace(values=as_values(tree), choices=choices)


def outcomes_of(subject: Subject, reads: Sequence[str]) -> list[list[Edit]]:
    """The edits that a call makes to a thing that exists, for each way that it can turn out.

    A place that the call overwrites counts even if it holds that value already, because another
    call may change it first.
    """
    assert subject.before
    after = subject.after
    before = tree_of(subject.before)
    outcomes = []
    for case in [after] if after.is_on_no_host else cases(after, reads):
        tree = tree_of(case)
        edits = [
            Edit(place=place, value=as_values(value))
            for place in subject.overwrites
            if (value := value_in(tree, place)) is not UNKNOWN
        ]
        outcomes.append([*edits, *differences(applied(edits, before), tree)])
    return outcomes


def differences(old: Tree, new: Tree, place: Steps = ()) -> Iterator[Edit]:
    """The edits that turn one tree into another."""
    if old == new:
        return
    if not (isinstance(old, dict) and isinstance(new, dict)):
        yield Edit(place=place, value=as_values(new))
        return
    for key in old | new:
        yield from differences(old.get(key), new.get(key), (*place, key))


def value_in(tree: Tree, place: Steps) -> Tree:
    """None if there is nothing at the place, and UNKNOWN if the tree does not tell."""
    for step in place:
        if not isinstance(tree, dict):
            return UNKNOWN
        parent, tree = tree, tree.get(step)
    is_unread = tree is None and len(place) <= 2 and not isinstance(parent, Items)
    return UNKNOWN if is_unread else tree  # a variable is never absent, only unread or unavailable


def applied(edits: Iterable[Edit], tree: Tree) -> Tree:
    """A copy of the tree with these edits. One whose parent is not there has no effect."""
    copies: dict[int, Tree] = {}  # by `id()`. Each is copied once, however many edits it gets

    def own(branch: Tree) -> Tree:
        if id(branch) not in copies:
            branch = type(branch)(branch)
            copies[id(branch)] = branch
        return branch

    for edit in edits:
        if "only_with" in edit and value_in(tree, edit["only_with"]) in (None, UNKNOWN):
            continue
        *steps, last = edit["place"]
        if not isinstance(value_in(tree, steps) if steps else tree, dict):
            continue
        parent = tree = own(tree)
        for step in steps:
            parent[step] = own(parent[step])
            parent = parent[step]
        if edit["value"] is None:
            parent.pop(last, None)
        else:
            parent[last] = as_tree(edit["value"])
    return tree


def fingerprint(*trees: Tree) -> bytes:
    return orjson.dumps(trees, option=orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS)
