"""Generated boots go to both the webhook and real Nova, and Nova's servers are the judge.

DIFFERENTIAL_BOOTS and DIFFERENTIAL_SEED choose another run; `-s` prints its counts.
"""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest

from tests.cloud.boots import NO_LOCAL_DISKS, Boot, generate
from tests.cloud.rig.admission import serving
from tests.cloud.rig.cloud import running_cloud

BOOTS = int(os.environ.get("DIFFERENTIAL_BOOTS", "2000"))
SEED = os.environ.get("DIFFERENTIAL_SEED", "1")
BATCH = 25  # boots between two resets of Nova

# Its warnings show what rules see of each boot.
PROBE = """
apiVersion: nova-admission/v1
kind: Policy
name: probe
mode: warn
rules:
  - id: reading
    operations: [boot]
    require: flavor.id == ''
    message: >-
      flavor=${flavor.id} volume_backed=${boot.volume_backed}
      local_disk=${boot.disks.exists(disk, disk.destination == 'local')}
"""


class Outcome(NamedTuple):
    """A boot that Nova accepted, with our verdict and the server that Nova made."""

    boot: Boot
    verdict: dict
    server: dict

    @property
    def volume_backed(self):
        return self.server["volume_backed"] and self.server["driver_root_volume"]

    @property
    def has_local_disk(self):
        return not self.volume_backed or "local" in self.destinations

    @property
    def wholly_on_volumes(self):
        """A mapping may have no destination. That is neither this nor surely a local disk."""
        return self.volume_backed and self.destinations == {"volume"}

    @property
    def destinations(self):
        return {
            disk["destination_type"]
            for disk in self.server["disks"]
            if disk["destination_type"] or not disk.get("no_device")
        }

    @property
    def active(self):
        return self.server["vm_state"] == "active"

    @property
    def marked(self):
        return self.server["flavor_id"] in NO_LOCAL_DISKS

    @property
    def rules(self):
        return {violation["rule"] for violation in self.verdict["violations"]}


def batches(boots):
    """Groups in which no two boots want the same volume."""
    waiting = list(boots)
    while waiting:
        batch, taken, later = [], set(), []
        for boot in waiting:
            if len(batch) < BATCH and not boot.volumes & taken:
                batch.append(boot)
                taken |= boot.volumes
            else:
                later.append(boot)
        yield batch
        waiting = later


def review(webhook, cloud, boot):
    headers = {"X-Auth-Token": cloud.token(boot.who), **boot.headers}
    envelope = {"method": boot.method, "path": boot.target, "headers": headers, "body": boot.body}
    answer = webhook.call("POST", "/v1/review", envelope)
    assert answer.status == 200, boot
    assert answer.json["status"] < 500, (boot, answer.json)
    return answer.json


def submit(cloud, boot):
    """The id of the server that Nova is building, or None if it refused."""
    call = {"version": None, "headers": boot.headers, "body": boot.body.encode()}
    answer = cloud.call(boot.who, boot.method, boot.target, **call)
    return answer.json["server"]["id"] if answer.status == 202 else None


def run(cloud, boots, probe):
    found = []
    with serving(cloud, "--policies", "builtin", "--policies", probe) as webhook:
        for batch in batches(boots):
            cloud.reset()
            verdicts = [review(webhook, cloud, boot) for boot in batch]
            ids = [submit(cloud, boot) for boot in batch]  # the denied ones too
            servers = cloud.truth()
            sent = zip(batch, verdicts, ids, strict=True)
            found += [Outcome(boot, verdict, servers[id_]) for boot, verdict, id_ in sent if id_]
    return found


@pytest.fixture(scope="module")
def outcomes(shared_cloud, tmp_path_factory):
    """Nova's builds take nearly all the time and use one core, so two clouds share them."""
    probe = tmp_path_factory.mktemp("probe") / "probe.yaml"
    probe.write_text(PROBE)
    boots = generate(BOOTS, SEED)
    with running_cloud(tmp_path_factory.mktemp("cloud")) as second, ThreadPoolExecutor() as pool:
        halves = pool.map(run, [shared_cloud, second], [boots[::2], boots[1::2]], [probe] * 2)
        return [outcome for half in halves for outcome in half]


def assert_none(wrong):
    shown = [f"{one.boot}\n  we: {one.verdict}\n  Nova: {one.server}" for one in wrong[:5]]
    assert not wrong, f"{len(wrong)} boots, such as:\n" + "\n".join(shown)


def test_enough_boots_fall_on_each_side_of_the_line(outcomes):
    kinds = Counter((one.marked, one.has_local_disk) for one in outcomes if one.active)
    print(f"\n{BOOTS} boots, {len(outcomes)} accepted by Nova, {kinds.total()} ACTIVE")
    for (marked, local), count in sorted(kinds.items()):
        print(f"  flavor without local disks: {marked}, has a local disk: {local}: {count}")
    assert min(kinds[True, True], kinds[True, False]) >= BOOTS * 0.12
    assert min(kinds[False, True], kinds[False, False]) >= BOOTS * 0.04


def test_no_allowed_server_on_a_flavor_without_local_disks_gets_one(outcomes):
    allowed = [one for one in outcomes if one.marked and one.verdict["allowed"]]
    assert len(allowed) >= BOOTS * 0.1
    assert_none([one for one in allowed if one.has_local_disk])


def test_no_server_wholly_on_volumes_is_denied_for_a_local_disk(outcomes):
    # Nova builds on a volume that is too small for its image; real Cinder would then fail.
    other_reasons = {"local-disks/image-fits-volume"}
    assert_none([one for one in outcomes if one.wholly_on_volumes and one.rules - other_reasons])


def test_what_nova_accepts_on_an_ordinary_flavor_is_allowed(outcomes):
    assert_none([one for one in outcomes if not one.marked and not one.verdict["allowed"]])


def test_rules_see_the_flavor_and_the_disks_that_nova_stores(outcomes):
    def agrees(one):
        known = f"flavor={one.server['flavor_id']} volume_backed={one.volume_backed}".lower()
        local = {"true": not one.wholly_on_volumes, "false": not one.has_local_disk}
        right = [f"{known} local_disk={value}" for value, possible in local.items() if possible]
        return any(warning["message"] in right for warning in one.verdict["warnings"])

    # A build that fails may lose mappings on the way, its root's included.
    assert_none([one for one in outcomes if one.active and not agrees(one)])
