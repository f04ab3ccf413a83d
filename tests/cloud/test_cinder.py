"""What rules see of a call to Cinder is what the real Cinder then does, however it is spelt."""

import json

import pytest

from tests.cloud.lookups import act, connect, nova
from tests.cloud.rig import accounts, seed
from tests.cloud.rig.seed import seed_id
from tests.cloud.volumes import (
    BOOTABLE,
    DATA,
    IMAGE_BACKED,
    OF_A_VOLUME,
    ROOT,
    VOLUME_BACKED,
    Write,
    action,
    create,
    outcomes_of,
    real_volumes,
    subjects_of,
)
from tests.facts.cloud.asking import ask
from tests.support.policies import policy
from webhook.calls import catalog
from webhook.judge import Judge
from webhook.model.variables import overlaps
from webhook.policy import load_texts

PROJECT = accounts.PROJECT
FAST, BULK = seed.VOLUME_TYPES
SMALL = seed_id("a", 1)
IMAGE_FIELDS = {each for each in OF_A_VOLUME if each.startswith("image.")}


@pytest.fixture
async def live(cloud):
    async with connect(cloud) as connected:
        yield connected


async def check(cloud, live, write, before, unknown=frozenset()):
    """Send a write that Cinder accepts, and compare. Returns the volumes after it."""
    request, subjects = await subjects_of(live, write.call(cloud), "volume", OF_A_VOLUME)
    assert request.fault is None, write
    write.do(cloud)
    after = real_volumes(cloud)
    operation = catalog.BY_NAME["cinder", request.operation]
    is_judged = operation.variables.creates_in(request) or any(
        overlaps("volume", each) for each in operation.changes_in(request)
    )
    changed = {key: fields for key, fields in after.items() if fields != before.get(key)}
    assert len(changed) == (len(subjects) if is_judged else 0), write
    for key, real in changed.items():
        known = {name: real[name] for name in real.keys() - unknown}
        if key in before:
            declared = operation.changes_in(request)
            for name in (name for name in real if real[name] != before[key][name]):
                assert any(overlaps(f"volume.{name}", each) for each in declared), (write, name)
        else:
            known["id"] = ""
        assert known in [each for subject in subjects for each in outcomes_of(subject)], write
    return after


async def check_all(cloud, live, writes):
    volumes = real_volumes(cloud)
    for write in writes:
        volumes = await check(cloud, live, write, volumes)


def extend(size, path=f"/v3/volumes/{DATA}/action", method="POST", **more):
    return Write(method, path, {"os-extend": {"new_size": size}}, **more)


def raw(text):
    return extend(0)._replace(body=text.encode())


async def test_each_spelling_of_an_extend(cloud, live):
    vendor = ("Content-Type", "application/vnd.openstack.volume+json")
    await check_all(
        cloud,
        live,
        [
            extend(6),
            extend("7", f"/v3/{PROJECT}/volumes/{DATA}/action"),
            extend("008", f"/v3/{PROJECT}/volumes/{DATA}/action.json", version="latest"),
            extend("9\n", f"/v3//volumes/{DATA}%2Factio%6E"),
            extend(10, f"/v3/volumes/{DATA}/action?_method=post", "PUT"),
            extend(11, f"/v3/volumes/{DATA}/action?_method=POST", "GET"),
            extend(12, headers=(vendor,)),
            extend(13, f"/v3/volumes/{DATA}/action?_method=PUT&_method=POST", "DELETE"),
            raw('{"os-extend": {"new_size": 99}, "os-extend": {"new_size": 14}}'),
            raw('{"os-\\u0065xtend": {"new_size": 99, "new_size": 15}}'),
        ],
    )


def test_cinder_refuses_the_spellings_that_we_take_for_no_change(cloud):
    """We refuse some of these and let others pass as `other`, so Cinder must act on none."""
    before = real_volumes(cloud)
    writes = [
        raw('{"os-extend": {"new_size": 9}, "os-reserve": null}'),
        raw('[{"os-extend": {"new_size": 9}}]'),
        raw('{"OS-EXTEND": {"new_size": 9}}'),
        raw('{"os-extend ": {"new_size": 9}}'),
        raw("")._replace(body=json.dumps(extend(9).body).encode("utf-16")),
        *(extend(size) for size in (9.5, 9.0, " 9 ", [9], "9 GB", None, True)),
        *(
            extend(9, path)
            for path in (
                f"/v3/volumes/{DATA}/action/",
                f"/v3/volumes/{DATA}/action.xml",
                f"/v3/volumes/{DATA}/action.json.json",
                f"/v3/volumes/{DATA}/Action",
                f"/v3/Volumes/{DATA}/action",
                f"/v3/volumes/{DATA}/action;a",
                f"/v3/{PROJECT}/{PROJECT}/volumes/{DATA}/action",
                f"/v3/volumes/{DATA}/x/action",
            )
        ),
        extend(9, f"/volumes/{DATA}/action", headers=(("Accept", "application/json;version=3"),)),
        extend(9, method="PUT"),
        create(size=10, imageRef=""),
        extend(9, method="PATCH"),
    ]
    assert [write for write in writes if write.send(cloud).status < 400] == []
    assert real_volumes(cloud) == before


async def test_what_does_not_exist_gets_cinders_own_status(cloud, live):
    none = seed_id("b", 99)
    rule = "size([volume.encrypted, volume.size_gb > 0, volume.image.present]) > 0"
    judge = Judge(load_texts({"team.yaml": policy(f"resource: volume\nrequire: {rule}")}))
    writes = [
        *(create(**{key: none}) for key in ("snapshot_id", "source_volid")),
        *(create(size=1, volume_type=name) for name in (none, "none")),
        *(create(size=1, volume_type="luks", imageRef=name) for name in (none, "none")),
        create(volume_type="luks", backup_id=none),
        action(none, "os-extend", {"new_size": 9}),
        action(DATA, "os-retype", {"new_type": "none"}),
        action(DATA, "os-reimage", {"image_id": none}, version="3.68"),
        Write("POST", "/v3/groups/action", {"create-from-src": {"source_group_id": none}}, "3.14"),
        Write("PUT", "/v3/volumes/", {"volume": {"name": "a"}}),
    ]
    ours = []
    for call in (write.call(cloud) for write in writes):
        ours.append((await judge.judge_live(call, live.view(call))).verdict.status)
    assert ours == [write.send(cloud).status for write in writes]


async def test_a_volumes_type_name_and_metadata(cloud, live):
    path = f"/v3/volumes/{DATA}"
    await check_all(
        cloud,
        live,
        [
            action(DATA, "os-retype", {"new_type": "fast"}),
            action(DATA, "os-retype", {"new_type": BULK["id"], "migration_policy": "on-demand"}),
            Write("PUT", path, {"volume": {"name": " a ", "display_name": "b"}}),
            Write("PUT", f"{path}.json", {"volume": {"display_name": "c", "metadata": {"a": "1"}}}),
            Write("PUT", path, {"volume": {"display_name": "d", "name": None}}),
            Write("PUT", path, {"volume": {"description": "changes no field"}}),
            Write("POST", f"{path}/metadata", {"metadata": {"A": "2", "a.json": "3", "b c": ""}}),
            Write("PUT", f"{path}/metadata/a", {"meta": {"a": "4"}}),
            Write("DELETE", f"{path}/metadata/a.json"),  # which is the key `a`
            Write("DELETE", f"{path}/metadata/a.json.json"),
            Write("DELETE", f"{path}/metadata/b%20c"),
            Write("PUT", f"{path}/metadata", {"metadata": {"z": "5"}}),
            Write("PUT", path, {"volume": {"metadata": {}}}),
            Write("PUT", f"/v3/types/{BULK['id']}", {"volume_type": {"name": "b"}}, who="admin"),
        ],
    )


async def test_a_volumes_image(cloud, live):
    def put(volume_id, **metadata):
        return action(volume_id, "os-set_image_metadata", {"metadata": metadata})

    def unset(volume_id, key):
        return action(volume_id, "os-unset_image_metadata", {"key": key})

    await check_all(
        cloud,
        live,
        [
            put(BOOTABLE, os_type="windows", image_name="other", min_disk="7"),
            unset(BOOTABLE, "image_id"),
            unset(BOOTABLE, "os_type"),
            action(BOOTABLE, "os-reimage", {"image_id": seed_id("a", 17)}, version="3.68"),
            put(DATA, checksum="0"),
            unset(DATA, "checksum"),  # it then has no image again
        ],
    )


async def test_the_volumes_that_a_create_makes(cloud, live):
    typed_image, fast_volume = seed_id("a", 17), seed_id("b", 7)
    default = {"default_type": {"volume_type": "bulk"}}
    await check_all(
        cloud,
        live,
        [
            create(size="3", name=" a ", display_name="b", metadata={"k": "v"}),
            create(size=1, volume_type="luks", availability_zone="nova", metadata=None),
            create(size=1, volume_type=FAST["id"], imageRef=None, backup_id=""),
            create(size=10, imageRef=typed_image),
            create(size=10, imageRef=typed_image, volume_type="bulk"),
            create(size=10, imageRef=typed_image, image_id=SMALL),
            create(size=10, imageRef=typed_image, image_id=None),
            create(size=10, imageRef="small"),
            create(size=10, imageRef=f"http://glance/v2/images/{SMALL}"),
            create(source_volid=fast_volume),
            create(source_volid=fast_volume, size=11, volume_type="fast"),
            create(snapshot_id=seed_id("c", 2), size=None),
            action(fast_volume, "os-set_bootable", {"bootable": False}),
            create(source_volid=fast_volume),  # which now gets no image
            action(DATA, "os-retype", {"new_type": "fast"}),
            create(snapshot_id=seed_id("c", 2)),
            Write("PUT", f"/v3/default-types/{PROJECT}", default, "3.62", "admin"),
            create(size=1, volume_type=""),
        ],
    )


async def test_a_snapshot_hides_its_image_and_novas_image_stands_for_a_snapshot(cloud, live):
    volumes = real_volumes(cloud)
    volumes = await check(cloud, live, create(snapshot_id=seed_id("c", 4)), volumes, IMAGE_FIELDS)
    reply = nova(
        cloud, "member", "POST", f"/servers/{VOLUME_BACKED}/action", {"createImage": {"name": "i"}}
    )
    volumes = real_volumes(cloud)
    for version in ("3.46", "latest"):
        write = create(version, imageRef=reply["image_id"])
        volumes = await check(cloud, live, write, volumes, IMAGE_FIELDS)
    first_counts = ("OpenStack-API-Version", "compute 2.1, volume 3.45, volume 3.46")
    write = create(size=10, imageRef=reply["image_id"])._replace(headers=(first_counts,))
    _, (subject,) = await subjects_of(live, write.call(cloud), "volume", ["snapshot_id"])
    made = write.do(cloud)["volume"]
    assert (subject.after.values["volume"]["snapshot_id"], made["snapshot_id"]) == ("", None)


async def test_the_copy_of_a_group_makes_a_volume_for_each_member(cloud, live):
    def post(path, body, who="member"):
        return Write("POST", f"/v3/{path}", body, "3.14", who)

    kind = post("group_types", {"group_type": {"name": "g"}}, "admin").do(cloud)["group_type"]
    fields = {"group_type": kind["id"], "volume_types": [FAST["id"], BULK["id"]]}
    group = post("groups", {"group": fields}).do(cloud)["group"]["id"]
    members = [create(size=2, volume_type="fast", group_id=group)]
    members.append(create("3.13", size=3, volume_type="bulk", group_id=group))
    await check_all(cloud, live, members)
    made = post("group_snapshots", {"group_snapshot": {"group_id": group}}).do(cloud)
    snapshot = made["group_snapshot"]["id"]
    await check_all(
        cloud,
        live,
        [
            post("groups/action", {"create-from-src": {"source_group_id": group}}),
            post("groups/action", {"create-from-src": {"group_snapshot_id": snapshot}}),
        ],
    )


async def test_a_transfer_and_a_managed_volume(cloud, live):
    offer = Write("POST", "/v3/os-volume-transfer", {"transfer": {"volume_id": DATA}})
    transfer = offer.do(cloud)["transfer"]
    path = f"/v3/os-volume-transfer/{transfer['id']}/accept"
    accept = Write("POST", path, {"accept": {"auth_key": transfer["auth_key"]}}, who="other")
    _, (subject,) = await subjects_of(live, accept.call(cloud), "volume", ["name"])
    assert subject.is_hidden  # we cannot tell that the caller has the key
    volumes = await check(cloud, live, accept, real_volumes(cloud))
    fields = {"host": "storage1@empty#fake", "ref": {"source-name": "lun"}, "name": " m "}
    manage = Write("POST", "/v3/os-volume-manage", {"volume": fields}, who="admin")
    await check(cloud, live, manage, volumes, {"size_gb"})


async def test_what_is_said_to_change_no_field(cloud, live):
    attachment = {"volume_uuid": DATA, "instance_uuid": IMAGE_BACKED}
    await check_all(
        cloud,
        live,
        [
            action(BOOTABLE, "revert", {"snapshot_id": seed_id("c", 1)}, version="3.40"),
            action(BOOTABLE, "os-attach", {"instance_uuid": IMAGE_BACKED, "mountpoint": "/dev/x"}),
            action(BOOTABLE, "os-reset_status", {"attach_status": "detached"}, who="admin"),
            Write("POST", "/v3/attachments", {"attachment": attachment}, "3.27"),
        ],
    )
    spec = {"encryption": {"provider": "luks", "control_location": "front-end"}}
    in_use = Write("POST", f"/v3/types/{FAST['id']}/encryption", spec, who="admin")
    assert b"Volume type in use" in in_use.send(cloud).body


async def test_a_backup_is_looked_up_as_the_caller(cloud, live):
    """The test cloud has no backup service, so Cinder notes the backup and cannot restore it."""
    made = Write("POST", "/v3/backups", {"backup": {"volume_id": DATA}}).do(cloud)["backup"]["id"]
    answers = [await ask(live, cloud.token(who), "backup", made) for who in ("member", "other")]
    assert answers == [{"id": made, "size_gb": 5, "has_key": False}, None]


async def servers_judged(cloud, live, write):
    """By id, the sizes of each server's volumes after a call."""
    paths = ["disks.size_gb", "disks.id"]
    _, subjects = await subjects_of(live, write.call(cloud), "server", paths)
    return {
        each.id: [disk["size_gb"] for disk in each.after.values["server"]["disks"] if disk["id"]]
        for each in subjects
    }


def attach(cloud, server, volume_id, who="member"):
    body = {"volumeAttachment": {"volumeId": volume_id}}
    nova(cloud, who, "POST", f"/servers/{server}/os-volume_attachments", body)


async def test_a_shared_volume_is_judged_on_each_server_that_nova_lists(cloud, live):
    specs = {"volume_type": {"name": "multi", "extra_specs": {"multiattach": "<is> True"}}}
    Write("POST", "/v3/types", specs, who="admin").do(cloud)
    shared = create(size=2, volume_type="multi").do(cloud)["volume"]["id"]
    root = {"source_type": "image", "destination_type": "volume", "uuid": SMALL, "boot_index": 0}
    server = {"name": "theirs", "flavorRef": "10", "networks": "none"}
    server["block_device_mapping_v2"] = [root | {"volume_size": 7}]
    theirs = nova(cloud, "other", "POST", "/servers", {"server": server})["server"]["id"]
    attach(cloud, VOLUME_BACKED, shared)
    attach(cloud, theirs, shared, "admin")
    made_up = {"attachment": {"volume_uuid": shared, "instance_uuid": IMAGE_BACKED}}
    Write("POST", "/v3/attachments", made_up, "3.27").do(cloud)

    judged = await servers_judged(cloud, live, action(shared, "os-extend", {"new_size": 9}))
    assert judged == {VOLUME_BACKED: [10, 9], theirs: [7, 9]}


async def test_a_shelved_server_is_found_though_its_attachment_is_deleted(cloud, live):
    attach(cloud, IMAGE_BACKED, DATA)
    act(cloud, IMAGE_BACKED, {"shelve": None})
    assert await servers_judged(cloud, live, extend(9)) == {IMAGE_BACKED: [9]}
    listing = Write("GET", f"/v3/attachments?volume_id={DATA}", version="3.27").do(cloud)
    (attachment,) = listing["attachments"]
    Write("DELETE", f"/v3/attachments/{attachment['id']}", version="3.27").do(cloud)

    assert await servers_judged(cloud, live, extend(9)) == {IMAGE_BACKED: [9]}
    delete = Write("DELETE", f"/v3/volumes/{DATA}")
    assert await servers_judged(cloud, live, delete) == {IMAGE_BACKED: []}
    extend(9).do(cloud)  # as Cinder lets a member do
    assert await servers_judged(cloud, live, action(ROOT, "os-extend", {"new_size": 11})) == {
        VOLUME_BACKED: [11]
    }
