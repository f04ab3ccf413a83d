"""Key pairs are found as Nova's database may find them, in a cloud and in an inventory."""

import asyncio
import json

import pytest

from tests.facts.cloud.asking import ask
from tests.facts.cloud.stand_in import reply
from tests.facts.cloud.test_faults import is_outage
from webhook.facts.cloud import read_cloud
from webhook.facts.inventory import Inventory, load_inventory
from webhook.model import Caller, LoadError

NAMES = ("old", "Twin", "twin")
SPELLINGS = {"old": "old", "OLD": "old", "óld": "old", "twin": "twin", "Twin": "Twin", "new": None}


def name_of(answer):
    return answer and answer["name"]


def found(inventory, key):
    return name_of(inventory.look("key-pair", key, Caller()))


@pytest.fixture
def load(tmp_path):
    def load(data):
        (tmp_path / "keys.json").write_text(json.dumps(data))
        return load_inventory([tmp_path / "keys.json"])

    return load


async def test_a_cloud_and_its_inventory_give_the_stored_name(cloud, stand_in, load):
    stand_in.things["os-keypairs"] = [{"keypair": {"name": n, "public_key": "k"}} for n in NAMES]
    data, notes = await asyncio.to_thread(read_cloud, stand_in.account)
    assert notes == []
    assert data["keypairs"] == [{"user_id": "user-of-demo", "name": n} for n in sorted(NAMES)]
    inventory = load(data)
    for sent, stored in SPELLINGS.items():
        key = f"user-of-demo/{sent}"
        assert name_of(await ask(cloud, "member", "key-pair", key)) == stored
        assert found(inventory, key) == stored
    assert found(inventory, "someone-else/old") is None


async def test_the_service_account_lists_them_if_the_caller_may_not(cloud, stand_in):
    stand_in.on("/os-keypairs$", reply(403))
    assert await ask(cloud, "member", "key-pair", "user-of-demo/OLD") == {"name": "old"}
    assert stand_in.count("os-keypairs.user_id=user-of-demo") == 1


async def test_a_user_that_a_trusted_sender_names_is_not_taken_for_the_tokens(cloud, stand_in):
    stand_in.on("user_id=ann", reply(json={"keypairs": [{"keypair": {"name": "Old"}}]}))
    assert await ask(cloud, "member", "key-pair", "ann/OLD") == {"name": "Old"}


@pytest.mark.parametrize("fault", [reply(500), reply(json={}), reply(json={"keypairs": [{}]})])
async def test_a_fault_is_never_taken_for_an_empty_list(cloud, stand_in, fault):
    stand_in.on("/os-keypairs", fault)
    assert is_outage(await ask(cloud, "member", "key-pair", "user-of-demo/OLD"))
    data, notes = await asyncio.to_thread(read_cloud, stand_in.account)
    assert "keypairs" not in data
    assert [note.partition(":")[0] for note in notes] == ["The key pairs are left out"]


def test_without_keystones_list_the_users_of_servers_are_exported(stand_in):
    stand_in.on("/users", reply(403))
    stand_in.things["servers"][0]["user_id"] = "ann"
    data, (note,) = read_cloud(stand_in.account)
    assert data["keypairs"] == [{"user_id": "ann", "name": "old"}]
    assert "users who have no server" in note


@pytest.mark.parametrize(
    "printed",
    [
        {"keypairs": [{"name": "old"}]},
        {"keypairs": [{"keypair": {"name": "old", "fingerprint": "0a", "type": "ssh"}}]},
        {"keypair": {"id": 1, "name": "old", "fingerprint": "0a", "user_id": "ann"}},
        [{"Name": "old", "Fingerprint": "0a", "Type": "ssh"}],
        {"id": "old", "name": "old", "fingerprint": "0a", "user_id": "ann", "type": "ssh"},
    ],
)
def test_each_form_is_read(load, printed):
    assert found(load(printed), "ann/OLD") == "old"


def test_an_inventory_with_no_list_knows_none():
    assert found(Inventory(), "ann/old") is None


def test_a_row_needs_a_name(load):
    with pytest.raises(LoadError, match=r"keypairs\[0\]\.name is required"):
        load({"keypairs": [{"user_id": "ann"}]})
