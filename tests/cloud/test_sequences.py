"""Random sequences of calls go through the product to real Nova, Cinder and Neutron.

SEQUENCE_CALLS and SEQUENCE_SEED choose another run; `-s` prints its counts.
"""

import contextlib
import itertools
import json
import os
from random import Random

import pytest

from tests.cloud.lookups import account, act, boot, on_mariadb
from tests.cloud.sequences import laws, rules, scene
from tests.cloud.sequences.drafts import KINDS
from tests.cloud.sequences.fronts import running_fronts
from tests.cloud.sequences.product import running_product
from tests.cloud.sequences.run import Fault, Run, Tally
from tests.cloud.sequences.steps import Step, spelt
from tests.cloud.sequences.world import World
from webhook.calls.catalog import VARIABLES
from webhook.services.nova import attachments, moves, servers
from webhook.variables import placement
from webhook.variables.effect import Effect

CALLS = int(os.environ.get("SEQUENCE_CALLS", "120"))
IS_THOROUGH = CALLS >= 300  # a shorter run does not reach every kind of call, or every field
SEED = os.environ.get("SEQUENCE_SEED", "1")
RUN_LENGTH = 100  # calls between two resets of the cloud
HOSTS_KEPT_FOR = 10  # calls between two changes to which host is disabled
MAX_EXTRA_CALLS = 300  # to wait for a kind of call that was not yet both accepted and denied
# The calls in which Nova's database compares a name, a key or a tag.
COMPARING = ("boot", "server-update", "rebuild", "live-migrate", "server-tags", "server-metadata")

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
        assert scanned.stdout, (scanned.output, scanned.exception)
        found = {each["id"]: each for each in json.loads(scanned.stdout)["resources"]}
        # An inventory cannot tell the root disk of a server that has a bootable volume with no
        # device name. `scan` then reports its rules as unchecked, which must stay rare.
        unchecked_things = 0
        for id_, thing in world.things.items():
            said = {rules.oracle_id(each["rule"]) for each in found[id_]["violations"]}
            # A boot that failed has no disks, which `scan` reports as unchecked too.
            if said != (broken := laws.broken_by(thing)) and thing.get("status") != "ERROR":
                unchecked_things += 1
                judged = broken.difference(map(rules.oracle_id, found[id_]["unchecked"]))
                if said != judged or unchecked_things > 1:
                    yield Fault("scan", f"{thing['name']} breaks {sorted(broken)}: {found[id_]}")

    return compare


@pytest.fixture
def check_sequences(cloud, service_account, policies, scan_faults):
    def check(kinds, calls, fronts_for=lambda *_: contextlib.nullcontext()):
        def is_complete():
            missing = IS_THOROUGH and tally.missing("accepted") + tally.missing("denied")
            return tally.total("sent") >= calls + (MAX_EXTRA_CALLS if missing else 0)

        tally, random = Tally(kinds, boots=calls // 20), Random(f"{SEED} on {cloud.database}")
        layouts = itertools.cycle(scene.LAYOUTS)
        while not is_complete():
            layout = next(layouts)
            scene.clear(cloud, layout)
            scene.populate(cloud, layout)
            if random.random() < 0.25:
                cloud.keep_shelved_servers()
            world = World(cloud)
            with (
                running_product(cloud, service_account, policies) as product,
                fronts_for(cloud, policies) as fronts,
            ):
                run = Run(cloud, world, product, random, tally, fronts)
                for number in range(RUN_LENGTH):
                    if is_complete():
                        break
                    if number % HOSTS_KEPT_FOR == 0:
                        run.disable_a_host_or_none()
                    run.take(run.draw() if tally.total("sent") < calls else run.draw(leaning=0.8))
            assert World(cloud).things == world.things  # no call changed one unnoticed
            for fault in scan_faults(world):
                tally.note(fault)
            print(f"\nSeed {SEED}, with {len(tally.faults)} faults so far\n{tally}", flush=True)
        print(f"Rules judged {tally.own_calls} of Nova's own calls.")

        assert tally.faults == []
        assert min(tally.total("accepted"), tally.total("denied")) > calls / 10
        if IS_THOROUGH:
            assert (tally.missing("accepted"), tally.missing("denied")) == ([], [])
        assert tally.total("denials checked") > tally.total("denied") / 10
        assert tally.total("failed") + tally.total("undecided") < tally.total("sent") / 10
        return tally

    return check


def test_no_sequence_of_calls_gets_round_a_rule(check_sequences):
    tally = check_sequences(KINDS, CALLS, running_fronts)

    assert tally.own_calls > CALLS / 30
    if IS_THOROUGH:
        fields = {(name, field) for name in rules.RULES_OF for field in VARIABLES[name].children}
        assert tally.claims.keys() == fields


@on_mariadb
def test_nor_does_one_on_a_database_that_ignores_case(check_sequences):
    check_sequences(COMPARING, CALLS // 2)


def test_the_rules_read_every_field_of_a_server():
    read = set().union(*(rule.fields for rule in rules.SERVER_RULES.values()))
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
    tally = Tally([kind])
    with running_product(cloud, service_account, policies) as product:
        run = Run(cloud, World(cloud), product, Random(1), tally)
        while caught_as not in {fault.kind for fault in tally.faults}:
            assert tally.total("sent") < 40
            run.take(run.draw(), checked_share=1)


@pytest.fixture
def faults_of(cloud, service_account, policies):
    """Makes one call on a server, and gives the kinds of fault that the run noted."""

    def take(kind, server_id, verb, path, body=None):
        path, random, tally = f"/servers/{server_id}/{path}", Random(1), Tally([kind])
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
