"""The real client and the real Nova, with `serve --upstream` in front of both Nova and Cinder."""

import contextlib
import json
import shlex
from pathlib import Path

import pytest

from tests.cloud.rig.admission import serving
from tests.cloud.rig.seed import seed_id
from tests.cloud.volumes import CINDER, IMAGE_BACKED, ROOT, VOLUME_BACKED, real_volumes
from tests.support.policies import document, policy

RECIPE = Path(__file__).parents[2] / "examples/cookbook/volumes.yaml"
SMALL, TYPED = seed_id("a", 1), seed_id("a", 17)  # the second image names the type fast
ALLOWED = document("Config", "policy: volumes\nparams: {allowed_types: [fast, luks, __DEFAULT__]}")
# Between them, these read each field that Nova's own calls to Cinder could get wrong.
OF_VOLUMES = policy(
    """
    resource: volume
    require: volume.encrypted || volume.size_gb <= 10 || volume.volume_type == 'fast'
    message: A plain volume of ${volume.size_gb} GiB is too large.
    """,
    "resource: volume\nrequire: volume.availability_zone == 'nova' && volume.metadata.size() == 0",
    "resource: volume\nwhen: volume.image.present\nrequire: volume.name == ''",
    """
    resource: volume
    when: volume.snapshot_id == ''
    require: volume.image.min_disk_gb < 5
    message: The image ${volume.image.name} is not for volumes.
    """,
)


@pytest.fixture(scope="module")
def proxies(shared_cloud, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    (folder / "team.yaml").write_text(ALLOWED + OF_VOLUMES)
    flags = ["--policies", RECIPE, "--policies", folder / "team.yaml", "--lookup-timeout", 120]
    upstreams = {"nova": shared_cloud.nova_url, "cinder": shared_cloud.backend_urls[CINDER]}
    with contextlib.ExitStack() as stack:
        yield {
            name: stack.enter_context(
                serving(
                    shared_cloud,
                    *(*flags, "--upstream", url, "--upstream-service", name),
                    env={"TMPDIR": str(folder)},  # so they share their reservations
                )
            )
            for name, url in upstreams.items()
        }


@pytest.fixture
def guarded(cloud, proxies):
    cloud.put_in_front(CINDER, proxies["cinder"].url)
    return cloud


def test_the_client_can_neither_extend_nor_retype_past_a_servers_rule(guarded, proxies):
    def run(command):
        done = guarded.openstack("member", *shlex.split(command), via=proxies["nova"].url)
        return done.returncode, done.stderr

    assert run("volume create --size 400 --type fast store") == (0, "")
    assert run(f"server add volume {IMAGE_BACKED} store") == (0, "")
    guarded.settle()
    before = real_volumes(guarded)

    status, said = run("--os-volume-api-version 3.42 volume set --size 900 store")
    assert status == 1
    assert "image-backed would have 900 GiB of volumes; the limit is 500 GiB." in said
    status, said = run("volume set --type bulk store")
    assert status == 1
    assert "A data volume of image-backed would have the type bulk, which is not allowed." in said
    status, said = run("volume create --size 11 plain")
    assert status == 1
    assert "A plain volume of 11 GiB is too large." in said
    assert real_volumes(guarded) == before

    assert run("--os-volume-api-version 3.42 volume set --size 500 store") == (0, "")
    assert 500 in [each["size_gb"] for each in real_volumes(guarded).values()]


def mapping(source, size, uuid=None, **more):
    given = {"source_type": source, "destination_type": "volume", "volume_size": size}
    return given | ({"uuid": uuid} if uuid else {}) | {"delete_on_termination": True, **more}


def boot(cloud, proxies, *mappings):
    root, *others = mappings
    server = {"name": "new", "flavorRef": "10", "networks": "none"}
    server["block_device_mapping_v2"] = [root | {"boot_index": 0}, *others]
    body = {"server": server}
    return cloud.call("member", "POST", "/v2.1/servers", via=proxies["nova"].url, json=body)


def judged_by_cinders_proxy(proxies, since):
    decisions = proxies["cinder"].decisions()[since:]
    return [(each["operation"], each["allowed"]) for each in decisions]


def test_novas_own_calls_never_fail_what_we_allowed(guarded, proxies):
    guarded.send_no_service_token()  # so nothing tells its calls from the user's
    since = len(proxies["cinder"].decisions())
    reply = boot(
        guarded,
        proxies,
        mapping("image", 20, TYPED),
        mapping("blank", 30, volume_type="luks"),
        mapping("snapshot", 5, seed_id("c", 2)),
    )
    assert reply.status == 202, reply.body
    server_id = reply.json["server"]["id"]
    disks = guarded.truth()[server_id]["disks"]
    made = [(each["volume"]["size"], each["volume"]["status"]) for each in disks]
    assert sorted(made) == [(5, "in-use"), (20, "in-use"), (30, "in-use")]

    rebuild = {"rebuild": {"imageRef": TYPED}}
    path, via = f"/v2.1/servers/{VOLUME_BACKED}", proxies["nova"].url
    reply = guarded.call("member", "POST", f"{path}/action", via=via, json=rebuild, version="2.93")
    assert reply.status == 202, reply.body
    guarded.settle()
    assert real_volumes(guarded)[ROOT]["image.id"] == TYPED
    assert guarded.call("member", "GET", path).json["server"]["status"] == "ACTIVE"

    judged = judged_by_cinders_proxy(proxies, since)
    assert all(allowed for _, allowed in judged)
    names = [name for name, _ in judged]
    assert (names.count("volume-create"), names.count("volume-reimage")) == (3, 1)


def test_what_cinder_would_refuse_nova_is_refused_at_once(guarded, proxies):
    before = real_volumes(guarded)
    reply = boot(guarded, proxies, mapping("image", 10, SMALL), mapping("blank", 11))
    assert (reply.status, "A plain volume of 11 GiB" in reply.body.decode()) == (400, True)

    rebuild = {"rebuild": {"imageRef": seed_id("a", 2)}}
    path, via = f"/v2.1/servers/{VOLUME_BACKED}/action", proxies["nova"].url
    reply = guarded.call("member", "POST", path, via=via, json=rebuild, version="2.93")
    assert (reply.status, "is not for volumes" in reply.body.decode()) == (400, True)
    assert real_volumes(guarded) == before


def test_a_denial_has_the_shape_of_cinders_own(guarded):
    def fault(size):
        body, headers = {"volume": {"size": size}}, {"OpenStack-API-Version": "volume 3.60"}
        reply = guarded.call_service(
            "member", CINDER, "POST", "/v3/volumes", json=body, headers=headers
        )
        ((name, inside),) = json.loads(reply.body).items()
        is_ours = "violations" in inside
        return is_ours, (reply.status, name, inside["code"], reply.headers["OpenStack-API-Version"])

    (first, ours), (second, cinders) = fault(11), fault(0)
    assert (first, second) == (True, False)
    assert ours == cinders
