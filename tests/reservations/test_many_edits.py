"""Calls with many edits: the results are the plain ones, and the work follows their number."""

import copy
import random
from itertools import product

from webhook.policy.pending.edits import applied
from webhook.reservations import changes
from webhook.reservations.reservation import ChangeClaim


def claim(*edits, thing="server/s"):
    return ChangeClaim(scope="p", thing=thing, outcomes=[list(edits)], known=[])


def test_a_branch_is_copied_once_however_many_edits_it_gets():
    class Counted(dict):
        made = 0

        def __init__(self, *items):
            super().__init__(*items)
            Counted.made += 1

    tree = {"server": {"metadata": Counted({"old": "1", "kept": "1"}), "name": "a"}}
    original, Counted.made = copy.deepcopy(tree), 0
    edits = [{"place": ("server", "metadata", f"k{n}"), "value": "v"} for n in range(100)]
    edits += [
        {"place": ("server", "metadata", "old"), "value": None},
        {"place": ("server", "name", "within"), "value": "x"},
        {"place": ("server", "absent", "within"), "value": "x"},
    ]
    metadata = {"kept": "1"} | {f"k{n}": "v" for n in range(100)}
    assert applied(edits, tree) == {"server": {"metadata": metadata, "name": "a"}}
    assert (tree, Counted.made) == (original, 1)


def test_look_alikes_are_the_claims_with_edits_that_meet():
    rng = random.Random(1)

    def drawn():
        place = rng.choices(["a", "b", 0], k=rng.randint(1, 4))
        return claim({"place": place, "value": rng.randrange(2)}, thing=rng.choice("xy"))

    def are_alike(one, other):
        ((first,),), ((second,),) = one.outcomes, other.outcomes
        steps = zip(first["place"], second["place"], strict=False)
        meet = one.thing == other.thing and all(a == b != 0 for a, b in steps)
        return meet and (len(first["place"]) != len(second["place"]) or first == second)

    own, others = [drawn() for _ in range(60)], [drawn() for _ in range(60)]
    expected = [(id(a), id(b)) for a, b in product(own, others) if are_alike(a, b)]
    assert expected
    assert sorted((id(a), id(b)) for a, b in changes.look_alikes(own, others)) == sorted(expected)


def test_edits_to_different_keys_are_not_compared_in_pairs():
    class Edit(dict):
        reads = 0

        def __getitem__(self, key):
            Edit.reads += 1
            return super().__getitem__(key)

    one, other = (
        claim(*(Edit(place=("server", "metadata", f"{name}{n}"), value="v") for n in range(200)))
        for name in "ab"
    )
    assert not list(changes.look_alikes([one], [other]))
    assert Edit.reads <= 2 * 400
