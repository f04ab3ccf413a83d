"""Generated boots go to both the webhook and real Nova. What Nova and Cinder then hold is right.

DIFFERENTIAL_BOOTS and DIFFERENTIAL_SEED choose another run; `-s` prints its counts.
"""

import json
import math
import os
from collections import Counter
from typing import NamedTuple

import pytest

from tests.cloud.boots import KEY_PAIR, NO_LOCAL_DISKS, ZEROS, Boot, generate, sharing_a_device_name
from tests.cloud.rig import seed
from tests.cloud.rig.admission import serving

BOOTS = int(os.environ.get("DIFFERENTIAL_BOOTS", "200"))
SEED = os.environ.get("DIFFERENTIAL_SEED", "1")
BATCH = 25  # boots between two resets of the cloud

pytestmark = pytest.mark.timeout(1500 + 2 * BOOTS)

SEEDED_VOLUMES = {volume["id"] for volume in seed.VOLUMES}
IMAGE_BYTES = {one["id"]: max(one["size"] or 0, one["virtual_size"] or 0) for one in seed.IMAGES}
IMAGE_DATA = bytes(1024)  # of each generated image

# Its warnings show what rules see of each boot.
PROBE = """
apiVersion: nova-admission/v2
kind: Policy
name: probe
mode: warn
rules:
  - id: server
    operations: [boot]
    require: flavor.id == ''
    message: ${flavor.id},${boot.volume_backed},${image.id}
  - id: disks
    operations: [boot]
    each: {disk: boot.disks}
    require: disk.role == 'root' && disk.role == 'data'
    field: ${disk.field}
    message: >-
      ${disk.role}, ${disk.source}, ${disk.destination}, ${disk.size_gb}, ${disk.volume_type},
      ${disk.image.id}, ${disk.delete_on_termination}
"""


class Disk(NamedTuple):
    role: str
    source: str
    destination: str
    size_gb: int
    volume_type: str = ""
    image: str = ""
    delete_on_termination: bool = True

    @classmethod
    def from_warning(cls, message):
        role, source, destination, size, volume_type, image, deleted = message.split(", ")
        return cls(role, source, destination, int(size), volume_type, image, deleted == "true")


def brings_root(image, volume_id, snapshot_id):
    """Whether one of an image's mappings can be the root, and names this volume or snapshot."""
    ids = {volume_id, snapshot_id} - {None}
    return any(
        ids & {one.get("volume_id"), one.get("snapshot_id")}
        for one in json.loads(image.get("block_device_mapping", "[]"))
        if "bdm_v2" not in image or one.get("boot_index") in ZEROS
    )


def is_attached(mapping):
    return mapping["destination_type"] == "volume" and not mapping.get("no_device")


def forgotten_volumes(cloud, servers):
    """By server id, a mapping for each volume that Cinder has attached but Nova has no row for."""
    volumes, found = cloud.volumes(), {id_: [] for id_ in servers}
    listed = cloud.call_service("admin", "block-storage", "GET", "/v3/volumes/detail?all_tenants=1")
    for one in (each for volume in listed.json["volumes"] for each in volume["attachments"]):
        id_, rows = one["volume_id"], servers[one["server_id"]]["disks"]
        if id_ not in {row["volume_id"] for row in rows if is_attached(row)}:
            mapping = {"destination_type": "volume", "boot_index": None}
            found[one["server_id"]].append(mapping | {"volume_id": id_, "volume": volumes[id_]})
    return found


def held_volumes(server, deleted_with_server, own_image):
    for mapping in [*server["disks"], *server["forgotten"]]:
        if is_attached(mapping):
            id_, volume = mapping["volume_id"], mapping["volume"]
            made_from = [kind for kind in ("snapshot", "image") if volume[f"{kind}_id"]]
            role = "root" if mapping["boot_index"] == 0 else "data"
            source = "volume" if id_ in SEEDED_VOLUMES else [*made_from, "blank"][0]
            image = volume["image_id"] or ""
            # If Cinder knows no image for a root that an image brings, that image stands in.
            if role == "root" and source != "blank" and not image and own_image:
                is_brought = brings_root(own_image, id_, volume["snapshot_id"])
                image = own_image["id"] if is_brought else ""
            yield Disk(
                role,
                source,
                "volume",
                volume["size"],
                volume["volume_type"],
                image,
                mapping in server["disks"] and deleted_with_server[id_],
            )


def held_local_disks(server):
    """The test cloud's hypervisor makes no disks, so this adds what the libvirt driver would."""
    if not server["driver_root_volume"]:
        mapped = (
            one["image_id"]
            for one in server["disks"]
            if (one["boot_index"], one["source_type"], one.get("no_device")) == (0, "image", None)
        )
        image = server["image_ref"] or next(mapped, None) or ""
        image_gb = math.ceil(IMAGE_BYTES.get(image, len(IMAGE_DATA) if image else 0) / seed.GIB)
        source = "image" if image else "blank"
        yield Disk("root", source, "local", server["root_gb"] or image_gb, image=image)

    space = {"ephemeral": server["ephemeral_gb"], "swap": server["swap"]}
    sizes = []
    for mapping in server["disks"]:
        destination, size = mapping["destination_type"], mapping["volume_size"] or 0
        if (mapping["source_type"], destination) == ("blank", "local"):
            role = "swap" if mapping["guest_format"] == "swap" else "ephemeral"
            if space[role] or mapping["boot_index"] != 0:  # else it only stands for the root
                sizes.append((role, (0 if mapping.get("no_device") else size) or space[role]))
        # No driver uses such a mapping. We count it as local, so that a rule errs towards denial.
        elif mapping["boot_index"] != 0 and (
            destination == "local" or not (destination or mapping.get("no_device"))
        ):
            sizes.append(("data", size))
    sizes += [(role, size) for role, size in space.items() if size and role not in dict(sizes)]
    for role, size in sizes:
        yield Disk(role, "blank", "local", math.ceil(size / 1024) if role == "swap" else size)


class Outcome(NamedTuple):
    """A boot that Nova accepted, with our verdict and the server that Nova made."""

    boot: Boot
    verdict: dict
    server: dict
    deleted_with_server: dict  # by volume id

    def said(self, rule):
        return [one["message"] for one in self.verdict["warnings"] if one["rule"] == rule]

    @property
    def disks_said(self):
        return sorted(map(Disk.from_warning, self.said("probe/disks")))

    @property
    def disks_held(self):
        volumes = held_volumes(self.server, self.deleted_with_server, self.boot.image)
        return sorted([*volumes, *held_local_disks(self.server)])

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
    """Groups in which no two boots want the same volume. One with a network goes alone."""
    yield from ([boot] for boot in boots if boot.is_networked)
    waiting = [boot for boot in boots if not boot.is_networked]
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


def prepare(cloud, boot):
    """Make the image and the key pair that a boot names."""
    if boot.image:
        fields = boot.image | {"name": boot.name, "disk_format": "raw", "container_format": "bare"}
        made = cloud.call_service("member", "image", "POST", "/v2/images", json=fields)
        target, headers = made.json["file"], {"Content-Type": "application/octet-stream"}
        sent = cloud.call_service(
            "member", "image", "PUT", target, headers=headers, body=IMAGE_DATA
        )
        assert sent.status == 204, sent.body
    if KEY_PAIR in boot.body:
        cloud.call(boot.who, "POST", "/v2.1/os-keypairs", json={"keypair": {"name": KEY_PAIR}})


def submit(cloud, boot):
    """Whether Nova accepted it."""
    call = {"version": None, "headers": boot.headers, "body": boot.body.encode()}
    return cloud.call(boot.who, boot.method, boot.target, **call).status == 202


def run(cloud, webhook, batch):
    cloud.reset(networks=batch[0].is_networked)
    for boot in batch:
        prepare(cloud, boot)
    verdicts = [review(webhook, cloud, boot) for boot in batch]
    accepted = [submit(cloud, boot) for boot in batch]  # the denied ones too
    truth = cloud.truth()
    for id_, mappings in forgotten_volumes(cloud, truth).items():
        truth[id_]["forgotten"] = mappings
    servers = {server["name"]: (id_, server) for id_, server in truth.items()}
    shown = cloud.call("member", "GET", "/v2.1/servers/detail").json["servers"]
    attached = {one["id"]: one["os-extended-volumes:volumes_attached"] for one in shown}
    for boot, verdict, is_accepted in zip(batch, verdicts, accepted, strict=True):
        made = servers.get(boot.name) or servers.get(f"{boot.name}-1")  # with a max_count
        made = None if made and made[1]["vm_state"] == "building" else made
        # Nova's conductor crashes, and builds no server, if an image's mapping has a row id.
        assert made or not is_accepted or boot.image_sets_database_keys, boot
        if is_accepted and made:
            id_, server = made
            deleted = {one["id"]: one["delete_on_termination"] for one in attached[id_]}
            yield Outcome(boot, verdict, server, deleted)


@pytest.fixture(scope="module")
def outcomes(shared_cloud, tmp_path_factory):
    probe = tmp_path_factory.mktemp("probe") / "probe.yaml"
    probe.write_text(PROBE)
    with serving(shared_cloud, "--policies", "builtin", "--policies", probe) as webhook:
        groups = batches([*generate(BOOTS, SEED), *sharing_a_device_name()])
        return [outcome for batch in groups for outcome in run(shared_cloud, webhook, batch)]


@pytest.fixture(scope="module")
def built(outcomes):
    """Those that can be compared. A build that fails may lose mappings on the way."""
    return [one for one in outcomes if one.active and not one.boot.image_sets_database_keys]


def assert_none(wrong):
    shown = [f"{one.boot}\n  we: {one.verdict}\n  Nova: {one.server}" for one in wrong[:5]]
    assert not wrong, f"{len(wrong)} boots, such as:\n" + "\n".join(shown)


def test_enough_boots_of_each_kind_are_built(outcomes, built):
    print(f"\n{BOOTS} boots generated. With the fixed ones, Nova accepted {len(outcomes)}.")
    print(f"{len(built)} are compared:")
    sides = Counter((one.marked, one.has_local_disk) for one in built)
    assert min(sides[True, True], sides[True, False]) >= BOOTS * 0.1
    assert min(sides[False, True], sides[False, False]) >= BOOTS * 0.03
    kinds = Counter(disk[:3] for one in built for disk in one.disks_held)
    print(*(f"  {' '.join(kind)}: {count}" for kind, count in sorted(kinds.items())), sep="\n")
    for role in ("root", "data"):
        for source in ("image", "volume", "snapshot", "blank"):
            assert kinds[role, source, "volume"] >= BOOTS * 0.01, (role, source)


def test_no_allowed_server_on_a_flavor_without_local_disks_gets_one(outcomes):
    allowed = [one for one in outcomes if one.marked and one.verdict["allowed"]]
    assert len(allowed) >= BOOTS * 0.1
    assert_none([one for one in allowed if one.has_local_disk])


def test_no_server_wholly_on_volumes_is_denied_for_a_local_disk(built):
    assert_none([one for one in built if one.wholly_on_volumes and one.rules])


def test_what_nova_builds_on_an_ordinary_flavor_is_allowed(built):
    assert_none([one for one in built if not one.marked and not one.verdict["allowed"]])


def test_rules_see_the_flavor_and_the_root_that_nova_holds(built):
    def held(one):
        [root] = (disk for disk in one.disks_held if disk.role == "root")
        return f"{one.server['flavor_id']},{str(one.volume_backed).lower()},{root.image}"

    assert_none([one for one in built if one.said("probe/server") != [held(one)]])


def test_rules_see_the_disks_that_nova_and_cinder_hold(built):
    different = [one for one in built if one.disks_said != one.disks_held]
    assert_none(different)


def test_boots_whose_mappings_share_a_device_name_are_among_those_compared(built):
    names = {one.boot.name for one in built}
    assert {"26-boot-44", "26-boot-650", "blank-then-root", "root-then-old"} <= names
