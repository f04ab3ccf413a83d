"""The cache gives what `gather` gives, whatever came before."""

import copy

import pytest

from tests.compute.examples import CLOUD, booting, network, port
from tests.compute.support import OUTAGE, SAMPLE, boot, call, image, metal
from webhook.compute import catalog, gather, read
from webhook.compute.fact_cache import FactCache
from webhook.model import Caller
from webhook.model.facts import OF_SUBJECT
from webhook.model.repeat_cache import MAX_ENTRIES

MEMBER = SAMPLE.identify("demo-member")
DISKS = frozenset({"flavor.local_disks", "boot.disks"})
INCIDENTAL = {
    "name": "other",
    "description": "Another.",
    "metadata": {"team": "blue"},
    "networks": [{"uuid": network(1)}, {"port": port(1)}],
    "user_data": "ZXhhbXBsZQ==",
    "adminPass": "example",
}


def on_metal(**fields):
    server = {"name": "vm", "flavor_uuid": metal(1), "image_uuid": image(1), **fields}
    return call("POST", "/v1/servers", {"server": server})


def cached(cache, sent, source=SAMPLE, needs=DISKS, caller=MEMBER):
    """The third result, which the cache has if it ever will. Each is checked against `gather`."""
    request = read(sent)
    assert request.fault is None
    expected = gather(request, caller, needs, source)
    for _ in range(3):
        found = cache.gather(request, caller, needs, source)
        assert found == expected, (needs, sent)
    return found


def ordinary(**fields):
    return boot(**{"flavorRef": "2", "imageRef": image(1), **fields})


def test_no_variable_comes_from_a_key_that_is_left_out_for_it():
    operation = catalog.BY_NAME["nova", "boot"]
    assert INCIDENTAL.keys() == set(operation.variables.incidental)
    calls = [booting(), *(booting(**{key: value}) for key, value in INCIDENTAL.items())]
    calls += [booting(max_count=2), booting(prefix="/v2", **INCIDENTAL)]
    calls += [on_metal(), on_metal(name="other", metadata={"a": "b"}, networks=[{"net_id": "n"}])]
    of_subject = (OF_SUBJECT + path for path in catalog.SUBJECT_VARIABLES)
    cache = FactCache()
    for path in sorted({*catalog.variables_of(operation), *of_subject}):
        for sent in calls:
            cached(cache, sent, CLOUD, frozenset({path}))


def test_boots_that_differ_only_in_what_is_not_read_share_their_facts():
    cache = FactCache()
    first = cached(cache, ordinary())
    assert cached(cache, ordinary(**INCIDENTAL)) is first
    assert cached(cache, ordinary(flavorRef="3")) is not first


def test_each_call_keeps_its_own_body():
    cache, needs = FactCache(), DISKS | {"request.body"}
    first, second = (cached(cache, ordinary(name=name), needs=needs) for name in "ab")
    assert first.values["boot"] is second.values["boot"]
    assert second.values["request"]["body"]["server"]["name"] == "b"


def test_callers_do_not_share_facts():
    cache, needs = FactCache(), DISKS | {"caller.roles"}
    cached(cache, ordinary(), needs=needs)
    found = cached(cache, ordinary(), needs=needs, caller=Caller(roles=("reader",)))
    assert found.values["caller"] == {"roles": ["reader"]}


class Edited:
    """The sample, with a flavor of its own."""

    def __init__(self):
        self.flavor = copy.deepcopy(SAMPLE.look("flavor", "2", MEMBER))

    def look(self, kind, key, caller):
        return self.flavor if kind == "flavor" else SAMPLE.look(kind, key, caller)


@pytest.mark.parametrize("answer", [None, OUTAGE, SAMPLE.look("flavor", "101", MEMBER)])
def test_a_new_answer_counts_at_once(answer):
    cache, source = FactCache(), Edited()
    before, flavor = cached(cache, ordinary(), source), source.flavor
    source.flavor = answer
    assert cached(cache, ordinary(), source).values != before.values
    source.flavor = flavor
    assert cached(cache, ordinary(), source) == before


def test_an_answer_that_is_edited_in_place_counts_at_once():
    cache, source = FactCache(), Edited()
    cached(cache, ordinary(), source)
    source.flavor["local_disks"] = False
    assert cached(cache, ordinary(), source).values["flavor"] == {"local_disks": False}


def test_the_cache_is_bounded_in_the_size_and_the_number_of_its_entries():
    cache, needs = FactCache(), frozenset({"flavor.id"})
    large = ordinary(key_name="k" * 5000)
    assert cached(cache, large, needs=needs) is not cached(cache, large, needs=needs)
    first = cached(cache, ordinary(), needs=needs)
    for number in range(MAX_ENTRIES):
        cached(cache, ordinary(key_name=str(number)), needs=needs)
    assert cached(cache, ordinary(), needs=needs) is not first
