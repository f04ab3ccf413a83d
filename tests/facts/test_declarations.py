"""What must hold of all kinds of resource together, since no list of them is kept."""

import pickle

from webhook.calls.catalog import LOOKUPS
from webhook.calls.declarations import declared
from webhook.facts.inventory import load_inventory
from webhook.facts.inventory.sections import SECTIONS
from webhook.model import Caller, Gap
from webhook.resources.base.live import InventoryOnly, Live


def test_each_lookup_has_its_own_name_and_one_answer_in_a_cloud():
    assert len(set(LOOKUPS)) == len(LOOKUPS)
    not_live = [kind for each in declared(InventoryOnly) for kind in each.kinds]
    assert sorted([each.kind for each in declared(Live)] + not_live) == sorted(LOOKUPS)


def test_an_inventory_has_a_list_and_an_answer_for_each_lookup():
    sample = load_inventory([])
    for kind in LOOKUPS:
        assert kind.collection in SECTIONS
        assert isinstance(sample.look(kind, "none", Caller()), dict | Gap | None)


def test_a_kind_survives_the_way_to_another_process():
    copies = pickle.loads(pickle.dumps(LOOKUPS))
    assert [(each, each.noun, each.asks_if_taken) for each in copies] == [
        (each, each.noun, each.asks_if_taken) for each in LOOKUPS
    ]
