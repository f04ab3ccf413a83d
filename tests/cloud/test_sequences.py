"""Random sequences of calls go through the product to real Nova, under rules about servers.

SEQUENCE_CALLS and SEQUENCE_SEED choose another run; `-s` prints its counts.
"""

import json
import os
from random import Random

import pytest

from tests.cloud.lookups import account
from tests.cloud.sequences import rules, scene
from tests.cloud.sequences.product import running_product
from tests.cloud.sequences.run import Fault, Run, Tally
from tests.cloud.sequences.world import World
from webhook.calls.catalog import VARIABLES
from webhook.services.nova import attachments, moves, servers
from webhook.variables.effect import Effect

CALLS = int(os.environ.get("SEQUENCE_CALLS", "300"))
SEED = os.environ.get("SEQUENCE_SEED", "1")
RUN_LENGTH = 100  # calls between two resets of the cloud
MAX_EXTRA_CALLS = 300  # to wait for a kind of call that was not yet both accepted and denied

pytestmark = pytest.mark.timeout(1200 + 5 * CALLS)


@pytest.fixture(scope="module")
def service_account(shared_cloud):
    return account(shared_cloud, placement=True)


@pytest.fixture
def policies(cloud, tmp_path):
    path, config = tmp_path / "sequences.json", tmp_path / "config.json"
    path.write_text(json.dumps(rules.policy_document(World(cloud).user_id("member"))))
    config.write_text(json.dumps(rules.PACK_CONFIG))
    return ["builtin", path, config]


@pytest.fixture
def scan_faults(cloud, cli, policies, tmp_path):
    def compare(world):
        inventory = tmp_path / "inventory.json"
        exported = cli("inventory", "--os-cloud", "service", env=cloud.env)
        assert exported.exit_code == 0, exported.output
        inventory.write_text(exported.stdout)
        flags = [flag for source in policies for flag in ("--policies", source)]
        scanned = cli("scan", *flags, "--inventory", inventory, "--format", "json")
        found = {each["id"]: each for each in json.loads(scanned.stdout)["resources"]}
        for id_, server in world.servers.items():
            said = {rules.oracle_id(each["rule"]) for each in found[id_]["violations"]}
            # A boot that failed has no disks, which `scan` reports as unchecked.
            if said != (broken := rules.broken_by(server)) and server["status"] != "ERROR":
                yield Fault("scan", f"{server['name']} breaks {sorted(broken)}: {found[id_]}")

    return compare


def is_complete(tally):
    sent, missing = tally.total("sent"), tally.missing("accepted") + tally.missing("denied")
    return sent >= CALLS + (MAX_EXTRA_CALLS if missing else 0)


def test_no_sequence_of_calls_gets_round_a_rule(cloud, service_account, policies, scan_faults):
    tally, random = Tally(), Random(SEED)
    while not is_complete(tally):
        scene.clear(cloud)
        scene.populate(cloud)
        if random.random() < 0.25:
            cloud.keep_shelved_servers()
        world, earlier_faults = World(cloud), len(tally.faults)
        with running_product(cloud, service_account, policies) as product:
            run = Run(cloud, world, product, random, tally)
            for _ in range(RUN_LENGTH):
                if not is_complete(tally):
                    run.take(run.draw())
        assert World(cloud).servers == world.servers  # no call changed a server unnoticed
        tally.faults += scan_faults(world)
        print(f"{tally.total('sent')} calls, {len(tally.faults)} faults", flush=True)
        for fault in tally.faults[earlier_faults:]:
            print(f"{fault.kind}: {fault.text}", flush=True)
    print(f"Seed {SEED}\n{tally}")

    assert tally.faults == []
    assert (tally.missing("accepted"), tally.missing("denied")) == ([], [])
    assert tally.claims.keys() == VARIABLES["new_server"].children.keys()
    assert tally.total("denials checked") > tally.total("denied") / 10
    assert tally.total("failed") + tally.total("undecided") < tally.total("sent") / 10


def test_the_rules_read_every_field_of_a_server():
    read = set().union(*(rule.fields for rule in rules.RULES.values()))
    assert read - {"usage"} == VARIABLES["server"].children.keys() - {"id"}


@pytest.mark.parametrize(
    ("kind", "effect", "name", "wrong", "caught_as"),
    [
        ("server-tags", servers.Retagged, "tags", Effect.tags, "prediction"),
        ("volume-attach", attachments.WithVolume, "disks", lambda _: [], "prediction"),
        ("live-migrate", moves.Moved, "host", Effect.host, "prediction"),
        ("server-update", servers.Updated, "changes", ("hostname",), "broken"),
        ("server-update", servers.Updated, "hostname", lambda _: "bad", "denial"),
    ],
)
def test_a_wrong_effect_is_caught(
    cloud, service_account, policies, monkeypatch, kind, effect, name, wrong, caught_as
):
    monkeypatch.setattr(effect, name, wrong)
    scene.clear(cloud)
    tally = Tally()
    with running_product(cloud, service_account, policies) as product:
        run = Run(cloud, World(cloud), product, Random(1), tally)
        while caught_as not in {fault.kind for fault in tally.faults}:
            assert tally.total("sent") < 40
            run.take(run.draw([kind]), checked_share=1)
