"""Random sequences of calls go through the product to real Nova, under rules about servers.

SEQUENCE_CALLS and SEQUENCE_SEED choose another run; `-s` prints its counts.
"""

import itertools
import json
import os
from random import Random

import pytest

from tests.cloud.lookups import account, act, boot, on_mariadb
from tests.cloud.sequences import laws, rules, scene
from tests.cloud.sequences.product import running_product
from tests.cloud.sequences.run import Fault, Run, Tally
from tests.cloud.sequences.steps import Step, spelt
from tests.cloud.sequences.world import World
from webhook.calls.catalog import VARIABLES
from webhook.services.nova import attachments, moves, servers
from webhook.variables import placement
from webhook.variables.effect import Effect

CALLS = int(os.environ.get("SEQUENCE_CALLS", "300"))
SEED = os.environ.get("SEQUENCE_SEED", "1")
RUN_LENGTH = 100  # calls between two resets of the cloud
HOSTS_KEPT_FOR = 10  # calls between two changes to which host is disabled
MAX_EXTRA_CALLS = 300  # to wait for a kind of call that was not yet both accepted and denied

pytestmark = pytest.mark.timeout(1200 + 5 * CALLS)


@pytest.fixture(scope="module")
def service_account(shared_cloud):
    return account(shared_cloud, placement=True)


@pytest.fixture
def policies(cloud, tmp_path):
    path = tmp_path / "sequences.yaml"
    documents = rules.documents(World(cloud).user_id("member"))
    path.write_text("\n---\n".join(map(json.dumps, documents)))
    return ["builtin", path]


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
            if said != (broken := laws.broken_by(server)) and server["status"] != "ERROR":
                yield Fault("scan", f"{server['name']} breaks {sorted(broken)}: {found[id_]}")

    return compare


def is_complete(tally):
    sent, missing = tally.total("sent"), tally.missing("accepted") + tally.missing("denied")
    return sent >= CALLS + (MAX_EXTRA_CALLS if missing else 0)


def test_no_sequence_of_calls_gets_round_a_rule(cloud, service_account, policies, scan_faults):
    check_sequences(cloud, service_account, policies, scan_faults)


@on_mariadb
def test_nor_does_one_on_a_database_that_ignores_case(
    cloud, service_account, policies, scan_faults
):
    check_sequences(cloud, service_account, policies, scan_faults)


def check_sequences(cloud, service_account, policies, scan_faults):
    tally, random = Tally(), Random(f"{SEED} on {cloud.database}")
    layouts = itertools.cycle(scene.LAYOUTS)
    while not is_complete(tally):
        layout = next(layouts)
        scene.clear(cloud, layout)
        scene.populate(cloud, layout)
        if random.random() < 0.25:
            cloud.keep_shelved_servers()
        world = World(cloud)
        with running_product(cloud, service_account, policies) as product:
            run = Run(cloud, world, product, random, tally)
            for number in range(RUN_LENGTH):
                if is_complete(tally):
                    break
                if number % HOSTS_KEPT_FOR == 0:
                    run.disable_a_host_or_none()
                run.take(run.draw())
        assert World(cloud).servers == world.servers  # no call changed a server unnoticed
        for fault in scan_faults(world):
            tally.note(fault)
        print(f"{tally.total('sent')} calls, {len(tally.faults)} faults", flush=True)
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
        ("live-migrate", moves.Moved, "places", lambda *_, **__: (), "prediction"),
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


@pytest.fixture
def faults_of(cloud, service_account, policies):
    """Makes one call on a server, and gives the kinds of fault that the run noted."""

    def take(kind, server_id, verb, path, body=None):
        path, random, tally = f"/servers/{server_id}/{path}", Random(1), Tally()
        step = Step(kind, "admin", server_id, verb, path, 96, *spelt(random, 96, verb, path), body)
        with running_product(cloud, service_account, policies) as product:
            Run(cloud, World(cloud), product, random, tally).take(step)
        return {fault.kind for fault in tally.faults}

    return take


@on_mariadb
def test_a_product_that_compares_keys_exactly_is_caught(cloud, faults_of, monkeypatch):
    monkeypatch.setattr(servers, "may_be_same", str.__eq__)
    id_ = boot(cloud, name="db", tags=["backup"])

    assert faults_of("server-tags", id_, "DELETE", "tags/BACKUP") == {"prediction", "broken"}


def test_a_product_that_leaves_out_a_host_is_caught(cloud, faults_of, monkeypatch):
    cloud.reset(zones=True)
    id_ = boot(cloud, metadata={"no-west": "yes"})
    act(cloud, id_, {"shelve": None})
    monkeypatch.setattr(placement, "_scheduled", lambda *_: [placement.Place("compute1", "east")])

    assert "choice" in faults_of("unshelve", id_, "POST", "action", {"unshelve": None})
