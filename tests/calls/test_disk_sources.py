"""What a disk is made from, and its volume type, when a mapping can be read in several ways."""

import json

import pytest

from tests.calls.support import (
    OUTAGE,
    SAMPLE,
    boot,
    call,
    facts,
    image,
    mapping,
    server,
    snapshot,
    volume,
)
from webhook.judge import Judge
from webhook.model import Gap
from webhook.policy import load_texts

STANDARD, LUKS = (f"ffffffff-0000-4000-8000-00000000000{number}" for number in (1, 2))
NAMED = {"image": image(1), "volume": volume(3), "snapshot": snapshot(2), "blank": None}
UNRECORDED = Gap("unrecorded", 503, "")
OTHER = {"image_id": image(3), "volume_id": volume(1), "snapshot_id": snapshot(1)}


def root(source, **fields):
    return mapping(source, uuid=NAMED[source], index=0, volume_size=200) | fields


def first_disk(sent, *fields, source=SAMPLE):
    found = facts(sent, source, token="demo-member")
    disk = found.values["boot"]["disks"][0]
    return tuple(
        disk[name] if name in disk else found.gaps[f"boot.disks.{name}"] for name in fields
    )


def carrying(*entries, **properties):
    properties = {"bdm_v2": "True", "block_device_mapping": json.dumps(entries)} | properties
    return SAMPLE.extended({"images": [{"id": "i", **properties}]})


@pytest.mark.parametrize("in_image", [False, True])
@pytest.mark.parametrize("key", OTHER)
@pytest.mark.parametrize("declared", NAMED)
def test_only_a_volume_id_overrides_the_source_type(declared, key, in_image):
    entry = root(declared) | {key: OTHER[key]}
    sent, source = boot(entry, flavorRef="2"), SAMPLE
    if in_image:
        if own := entry.pop("uuid", None):
            entry[f"{declared}_id"] = own
        sent, source = boot(flavorRef="2", imageRef="i"), carrying(entry)
    made_from, size, its_image = first_disk(sent, "source", "size_gb", "image", source=source)
    if key == "volume_id" or declared == "volume":
        assert (made_from, size, its_image["id"]) == ("volume", 20, image(2))
    else:
        assert (made_from, size) == (declared, 200)
        assert its_image["id"] not in OTHER.values()


def test_a_legacy_mapping_with_a_snapshot_and_a_volume_uses_the_volume():
    entry = {"device_name": "vda", "snapshot_id": snapshot(2), "volume_id": volume(1)}
    sent = boot(flavorRef="2", block_device_mapping=[entry])
    assert first_disk(sent, "source", "size_gb") == ("volume", 20)


@pytest.mark.parametrize("declared", NAMED)
def test_a_local_root_is_made_from_the_image_ref(declared):
    sent = boot(root(declared, destination_type="local"), flavorRef="2", imageRef=image(3))
    made_from, its_image = first_disk(sent, "source", "image")
    assert (made_from, its_image["id"]) == ("image", image(3))


@pytest.mark.parametrize("syntax", ["True", ""])
@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        *(([{key: 1}], f"sets {key}") for key in ("id", "deleted", "deleted_at", "attachment_id")),
        ([{"uuid": "ab"}, {"uuid": "AB"}], "repeats a uuid"),
    ],
)
def test_an_image_may_not_set_novas_database_keys(entries, cause, syntax):
    source = carrying(*entries, bdm_v2=syntax)
    gap = facts(boot(flavorRef="2", imageRef="i"), source, token="demo-member").gaps["boot.disks"]
    assert (gap.status, gap.message) == (
        400,
        f"Image i has a block_device_mapping property that {cause}.",
    )


def test_empty_database_keys_are_harmless():
    entry = mapping("volume", index=0, volume_id=volume(1), deleted=False, deleted_at=None)
    sent = boot(flavorRef="2", imageRef="i")
    assert first_disk(sent, "source", source=carrying(entry)) == ("volume",)


@pytest.mark.parametrize(
    ("entry", "name"),
    [
        (root("image"), "standard"),
        (root("image", volume_type="luks"), "luks"),
        (root("image", volume_type=LUKS), "luks"),
        (root("image", volume_type=image(9)), image(9)),  # no such type, so Nova refuses
        (root("image", volume_type="luks", volume_id=volume(1)), "standard"),
        (root("image", uuid="i"), "luks"),
        (root("image", uuid="i", volume_type="standard"), "standard"),
        (root("image", uuid="i", destination_type="local"), ""),
        (root("blank", image_id="i"), "standard"),
        (root("volume"), "standard"),
        (root("snapshot"), "luks"),
        (root("snapshot", volume_type=STANDARD), "standard"),
    ],
)
def test_the_volume_type_is_a_name(entry, name):
    source = carrying(cinder_img_volume_type=LUKS)
    sent = boot(entry, flavorRef="2")
    assert first_disk(sent, "volume_type", source=source) == (name,)


@pytest.mark.parametrize(("asked", "id_"), [("", STANDARD), (LUKS, LUKS), ("luks", LUKS)])
def test_the_volume_types_id(asked, id_):
    sent = boot(root("blank", volume_type=asked), flavorRef="2")
    assert first_disk(sent, "volume_type_id") == (id_,)


class Answering:
    """The sample cloud, with one answer for every lookup of some kinds."""

    identify = SAMPLE.identify

    def __init__(self, answer, *kinds):
        self.answer, self.kinds = answer, kinds

    def look(self, kind, key, caller):
        return self.answer if kind in self.kinds else SAMPLE.look(kind, key, caller)


@pytest.mark.parametrize(("asked", "seen"), [("luks", "luks"), (LUKS, OUTAGE)])
def test_only_a_type_given_by_id_needs_cinder(asked, seen):
    sent, source = (
        boot(root("blank", volume_type=asked), flavorRef="2"),
        Answering(OUTAGE, "volume-type"),
    )
    assert first_disk(sent, "volume_type", "volume_type_id", source=source) == (seen, OUTAGE)


@pytest.mark.parametrize(
    ("entry", "source"),
    [
        (root("image"), Answering(UNRECORDED, "default-volume-type")),
        (root("blank", volume_type=LUKS), Answering(UNRECORDED, "volume-type")),
        (root("snapshot"), Answering(UNRECORDED, "snapshot", "volume")),
        (root("volume"), Answering({"id": "v", "image": {"present": False, "id": ""}}, "volume")),
    ],
)
def test_a_type_that_a_record_lacks_is_not_guessed(entry, source):
    sent = boot(entry, flavorRef="2", imageRef=image(1))
    gaps = first_disk(sent, "volume_type", "volume_type_id", source=source)
    assert [gap.kind for gap in gaps] == ["unrecorded"] * 2


@pytest.mark.parametrize(("answer", "seen"), [(None, ""), (OUTAGE, OUTAGE)])
def test_only_a_cinder_with_no_default_makes_an_untyped_volume(answer, seen):
    sent, source = boot(root("blank"), flavorRef="2"), Answering(answer, "default-volume-type")
    assert first_disk(sent, "volume_type", "volume_type_id", source=source) == (seen, seen)


def test_an_images_type_in_another_spelling_is_refused():
    sent = boot(root("image", uuid="i"), flavorRef="2")
    (gap,) = first_disk(sent, "volume_type", source=carrying(cinder_img_volume_type="LUKS"))
    assert (gap.status, gap.message.partition(",")[0]) == (400, "There is no volume type LUKS")


@pytest.mark.parametrize(
    ("fields", "deleted"),
    [
        ({}, False),
        ({"delete_on_termination": "False"}, False),
        ({"delete_on_termination": "ON"}, True),
        ({"delete_on_termination": True}, True),
        ({"delete_on_termination": False, "destination_type": "local"}, True),
    ],
)
def test_delete_on_termination(fields, deleted):
    sent = boot(root("image", **fields), flavorRef="2")
    assert first_disk(sent, "delete_on_termination") == (deleted,)


@pytest.mark.parametrize(
    ("test", "asked"),
    [
        ("disk.destination == 'volume'", ""),
        ("disk.source != 'blank' && disk.role != 'swap' && !disk.delete_on_termination", ""),
        ("disk.size_gb > 0", "volume snapshot"),
        ("disk.volume_type != 'gold'", "volume snapshot volume-type"),
    ],
)
@pytest.mark.parametrize(
    "rule",
    ['each: {disk: boot.disks}, require: "%s"', 'require: "boot.disks.all(disk, %s)"'],
)
def test_a_rule_causes_only_the_cinder_lookups_that_it_needs(rule, test, asked):
    text = "apiVersion: nova-admission/v2\nkind: Policy\nname: p\n"
    text += f"rules: [{{id: r, operations: [boot], message: No., {rule % test}}}]"
    data = (mapping(source, uuid=NAMED[source]) for source in ("volume", "snapshot"))
    sent = boot(root("image", volume_type=LUKS), *data, flavorRef="2")
    decision = Judge(load_texts({"p.yaml": text})).judge(sent, SAMPLE)
    assert decision.verdict.allowed
    kinds = {name.partition("/")[0] for name in decision.facts.answers}
    assert kinds - {"flavor", "image"} == set(asked.split())


@pytest.mark.parametrize("source", NAMED)
def test_only_a_volume_that_exists_has_an_id(source):
    expected = volume(3) if source == "volume" else ""
    assert first_disk(boot(root(source), flavorRef="2"), "id") == (expected,)


@pytest.mark.parametrize(("number", "ids"), [(2, [volume(3)]), (4, ["", "", ""])])
def test_a_servers_disks_have_the_ids_of_their_volumes(number, ids):
    sent = call("POST", f"/v2.1/servers/{server(number)}/action", {"os-start": None})
    found = facts(sent, SAMPLE, {"server.disks.id"}, "demo-member")
    assert [disk["id"] for disk in found.values["server"]["disks"]] == ids
