import json

import pytest

from tests.calls.support import (
    NOVA,
    OUTAGE,
    SAMPLE,
    Failing,
    boot,
    facts,
    image,
    mapping,
    snapshot,
    volume,
)

ROOT = mapping("volume", uuid=volume(1), index=0)


def disks(sent, *fields, source=NOVA):
    found = facts(sent, source).values["boot"]["disks"]
    return [tuple(disk[field] for field in fields or ("role", "destination")) for disk in found]


def with_image(**properties):
    return NOVA.extended({"images": [{"id": "i", **properties}]})


def test_a_flavor_brings_its_own_disks():
    fields = ("role", "source", "origin", "size_gb", "field")
    assert disks(boot(flavorRef="30", imageRef=image(1)), *fields) == [
        ("root", "image", "request", 20, "server.imageRef"),
        ("ephemeral", "blank", "flavor", 10, "server.flavorRef"),
        ("swap", "blank", "flavor", 1, "server.flavorRef"),
    ]


def test_a_mapping_takes_the_place_of_the_flavors_disk_of_its_kind():
    swap = mapping("blank", "local", guest_format="swap", volume_size=1)
    assert disks(boot(ROOT, swap, flavorRef="30"), "role", "origin", "size_gb") == [
        ("root", "request", 10),
        ("swap", "request", 1),
        ("ephemeral", "flavor", 10),
    ]


def test_a_local_root_on_a_zero_disk_takes_the_size_of_its_image():
    assert disks(boot(flavorRef="20", imageRef=image(5)), "size_gb") == [(30,)]


def test_volumes_have_the_size_that_they_will_have():
    sent = boot(
        ROOT | {"volume_size": 99},
        mapping("snapshot", uuid=snapshot(2)),
        mapping("snapshot", uuid=snapshot(2), volume_size="007"),
    )
    assert disks(sent, "size_gb") == [(10,), (5,), (7,)]


@pytest.mark.parametrize("image_ref", [{}, {"imageRef": ""}, {"imageRef": image(2)}])
def test_a_root_volume_with_or_without_an_image_ref(image_ref):
    values = facts(boot(ROOT, **image_ref)).values
    assert values["boot"]["volume_backed"]
    assert values["image"]["id"] == image(1)  # the volume's, whatever imageRef says


@pytest.mark.parametrize(
    ("index", "is_root"), [(0, True), ("0", True), ("-1", False), (None, False)]
)
def test_boot_index(index, is_root):
    sent = boot(ROOT | {"boot_index": index}, imageRef=image(1))
    assert facts(sent).values["boot"]["volume_backed"] is is_root


def test_a_data_volume_is_no_root_volume():
    sent = boot(mapping("blank", volume_size=5), imageRef=image(1))
    assert disks(sent) == [("root", "local"), ("data", "volume")]


@pytest.mark.parametrize("name", ["vdb", "/dev/vdb", "VDB"])
def test_a_later_mapping_of_the_same_name_takes_the_root_volume_away(name):
    root, data = ROOT | {"device_name": "vdb"}, mapping("blank", volume_size=1, device_name=name)
    assert disks(boot(root, data, imageRef=image(1))) == [
        ("root", "local"),
        *[("data", "volume")] * 2,
    ]
    assert facts(boot(data, root, imageRef=image(1))).values["boot"]["volume_backed"]


@pytest.mark.parametrize(("flavor", "fallback"), [("20", []), ("32", [("ephemeral", "local")])])
def test_an_overwritten_local_disk_falls_back_to_the_flavors(flavor, fallback):
    local, data = (mapping("blank", to, device_name="vdb") for to in ("local", "volume"))
    found = disks(boot(ROOT, local, data, flavorRef=flavor))
    assert found == [("root", "volume"), ("data", "volume"), *fallback]


@pytest.mark.parametrize(("flavor", "volume_backed"), [("20", True), ("31", False)])
def test_swap_takes_a_root_volume_of_that_format_away(flavor, volume_backed):
    root = mapping("blank", index=0, volume_size=1, guest_format="swap")
    assert facts(boot(root, flavorRef=flavor)).values["boot"]["volume_backed"] is volume_backed


def test_an_overwritten_volume_is_attached_but_never_deleted():
    data = mapping("blank", volume_size=9, device_name="/dev/vdb", delete_on_termination=True)
    sent = boot(ROOT, data, {"no_device": True, "device_name": "vdb"})
    assert disks(sent, "role", "size_gb", "delete_on_termination")[1:] == [("data", 9, False)]


def test_of_two_volumes_with_one_name_the_one_made_last_becomes_the_root():
    data = mapping("blank", volume_size=9, device_name="vda")
    found = disks(boot(data, ROOT | {"device_name": "vda"}), "role", "source")
    assert found == [("root", "blank"), ("data", ROOT["source_type"])]


def test_an_overwritten_mapping_with_no_destination_makes_no_disk():
    nowhere = {"source_type": "blank", "volume_size": 4, "device_name": "vda"}
    assert disks(boot(nowhere, ROOT | {"device_name": "vda"})) == [("root", "volume")]


@pytest.mark.parametrize(("flavor", "role"), [("20", "data"), ("31", "swap")])
def test_swap_takes_a_data_volume_of_that_format_away(flavor, role):
    data = mapping("blank", volume_size=1, guest_format="swap")
    assert disks(boot(ROOT, data, flavorRef=flavor), "role") == [("root",), (role,)]


def test_a_blank_local_mapping_with_index_0_is_made_beside_the_root():
    sent = boot(
        mapping("blank", "local", index=0, volume_size=5), flavorRef="30", imageRef=image(1)
    )
    assert disks(sent, "role", "size_gb") == [("root", 20), ("ephemeral", 5), ("swap", 1)]


@pytest.mark.parametrize(
    ("fields", "size"),
    [
        ({"volume_id": volume(2), "volume_size": 1}, 5),
        ({"snapshot_id": snapshot(2)}, 5),
        ({"snapshot_id": snapshot(2), "volume_size": 1}, 1),
        ({"no_device": True, "volume_size": 1}, 10),
    ],
)
def test_the_size_of_an_ephemeral_disk(fields, size):
    sent = boot(ROOT, mapping("blank", "local", **fields), flavorRef="32")
    assert disks(sent, "role", "size_gb")[1:] == [("ephemeral", size)]


def test_no_device_keeps_nova_from_reading_the_image_of_a_root_indexed_by_a_string():
    root = mapping("image", index="0", no_device=True, image_id=image(7))
    assert disks(boot(root)) == [("root", "local")]


def test_an_image_brings_a_root_volume():
    found = facts(boot(imageRef=image(7))).values
    assert found["boot"]["has_mapping"]
    assert disks(boot(imageRef=image(7)), "role", "source", "origin") == [
        ("root", "snapshot", "image")
    ]
    assert found["image"]["name"] == "small"


def test_an_images_scratch_disks_need_the_flavors_space():
    assert disks(boot(flavorRef="31", imageRef=image(9)), "role", "origin") == [
        ("root", "request"),
        ("swap", "image"),
    ]


def test_an_images_mappings_name_its_root_device():
    source = with_image(mappings=json.dumps([{"virtual": "root", "device": "sda"}]))
    sent = boot(imageRef="i", block_device_mapping=[{"device_name": "sda", "volume_id": volume(1)}])
    assert disks(sent, source=source) == [("root", "volume")]


@pytest.mark.parametrize("index", [0.5, False, " 0 "])
def test_an_images_root_displaces_the_requested_one_however_it_is_indexed(index):
    entry = {"source_type": "image", "destination_type": "local", "boot_index": index}
    source = with_image(bdm_v2="False", block_device_mapping=json.dumps([entry]))
    sent = boot(mapping("image", uuid="i", index=0, volume_size=1))
    assert disks(sent, source=source) == [("root", "local")]


@pytest.mark.parametrize("text", ["[", "7", "[7]", "[" * 5000, json.dumps([{}] * 129)], ids=len)
def test_an_image_whose_mapping_cannot_be_read_is_a_gap(text):
    found = facts(boot(imageRef="i"), with_image(block_device_mapping=text))
    assert found.gaps["boot.disks"][:2] == ("invalid", 400)
    assert found.gaps["boot.volume_backed"].message.startswith("Image i has")


@pytest.mark.parametrize(("path", "kept"), [("/v2.1/servers", "gold"), ("/v2/servers", "standard")])
def test_v2_drops_the_volume_type(path, kept):
    root = mapping("image", uuid=image(1), index=0, volume_size=1, volume_type="gold")
    source = NOVA.extended({"default_volume_type": "standard"})
    assert disks(boot(root, path=path), "volume_type", source=source) == [(kept,)]


def test_the_owner_of_a_volumes_image_is_looked_up_only_when_it_is_read():
    sent = boot(ROOT, flavorRef="2")
    assert list(facts(sent, SAMPLE, {"image.name"}).answers) == [f"volume/{volume(1)}"]
    assert facts(sent, SAMPLE, {"image.visibility"}).values["image"]["visibility"] == "public"


def test_a_failed_lookup_leaves_out_only_what_depends_on_it():
    sent = boot(mapping("volume", uuid=volume(2)), mapping("image", "local", image(1), 0))
    found = facts(sent, Failing("volume"))
    unknown = ("size_gb", "image", "volume_type", "volume_type_id", "encrypted")
    assert found.gaps == {f"boot.disks.{name}": OUTAGE for name in unknown}
    assert ["image" in disk for disk in found.values["boot"]["disks"]] == [False, True]

    found = facts(boot(ROOT), Failing("flavor"))
    assert found.gaps == {"flavor": OUTAGE, "boot.disks": OUTAGE}
    assert found.values["boot"]["volume_backed"]


def test_every_question_is_put_in_the_first_round():
    sent = boot(ROOT, mapping("snapshot", uuid=snapshot(2)), imageRef=image(2))
    found = facts(sent, Failing("flavor", "image", "volume", "snapshot"))
    assert set(found.answers) == {
        "flavor/10",
        f"image/{image(2)}",
        f"volume/{volume(1)}",
        f"snapshot/{snapshot(2)}",
    }
