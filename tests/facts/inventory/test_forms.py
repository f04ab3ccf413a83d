"""Files as the client, the SDK and the APIs print them. tests/data/inventory has the samples."""

import json
from pathlib import Path

import pytest

from tests.facts.inventory.printed import ADMIN, NEED_THEIR_KEY, SEARCHED, check_form, under_its_key
from webhook.facts.inventory import Inventory, load_inventory
from webhook.facts.inventory.sections import LISTS
from webhook.model import Caller, LoadError, UserError

RECORDED = Path(__file__).parents[2] / "data/inventory"
FORMS = sorted(RECORDED.glob("*/*"))
IMAGE_ID = "aaaaaaaa-0000-4000-8000-000000000001"
STRANGER = Caller("u", "elsewhere")


def name_of(path):
    return f"{path.parent.name}/{path.name}"


def read(kind, data):
    (fact,) = Inventory().extended(data).all(kind)
    return fact


@pytest.fixture(scope="module")
def from_apis():
    return load_inventory(sorted(RECORDED.glob("*/api-list.json")))


@pytest.mark.parametrize("path", FORMS, ids=name_of)
def test_a_form_says_what_the_api_says_or_warns(from_apis, path, tmp_path):
    check_form(path, lambda kind, key: from_apis.look(kind, key, ADMIN), tmp_path)


@pytest.mark.parametrize("path", FORMS, ids=name_of)
def test_a_form_can_be_pasted_under_its_key(tmp_path, path):
    kind = LISTS[path.parent.name].kind
    facts = list(load_inventory([under_its_key(path, tmp_path)]).all(kind))
    assert facts
    if name_of(path).startswith(tuple(f"{form}." for form in NEED_THEIR_KEY)):
        with pytest.raises(LoadError, match="cannot tell what kind"):
            load_inventory([path])
    else:
        assert facts == list(load_inventory([path]).all(kind))


@pytest.mark.parametrize("path", sorted(RECORDED.glob("*/sdk*.json")), ids=name_of)
def test_ansible_prints_the_sdks_objects_without_their_location(path, tmp_path):
    things = json.loads(path.read_text(), object_hook=without_location)
    key = {"snapshots": "volume_snapshots"}.get(path.parent.name, path.parent.name)
    result = tmp_path / "result.json"
    result.write_text(json.dumps({"changed": False, "failed": False, key: things}))
    from_ansible, from_sdk = load_inventory([result]), load_inventory([path])
    kind = LISTS[path.parent.name].kind
    assert list(from_ansible.all(kind)) == list(from_sdk.all(kind))
    assert len(from_ansible.warnings) == len(from_sdk.warnings)


def without_location(data):
    return {key: value for key, value in data.items() if key != "location"}


@pytest.mark.parametrize("image", [{}, {"id": None, "name": None, "tags": []}])
def test_ansibles_server_with_no_image_is_volume_backed(image):
    server = {"id": "s", "status": "ACTIVE", "vm_state": "active", "image": image}
    assert read("server", {"servers": [server | {"attached_volumes": ["v"]}]})["volume_backed"]


def test_every_kind_is_recorded():
    assert {path.parent.name for path in FORMS} == LISTS.keys() - SEARCHED


def test_flavor_show_gives_the_access_list():
    inventory = load_inventory([RECORDED / "flavors/client-show.json"])
    (flavor,) = inventory.all("flavor")
    member = Caller("u", "6f70656e737461636b20342065766572")
    assert [inventory.look("flavor", "40", who) for who in (member, STRANGER)] == [flavor, None]


def test_a_server_as_an_old_client_shows_it():
    shown = {
        "id": "s",
        "flavor": "m1 (large) (7)",
        "image": f"base (new) ({IMAGE_ID})",
        "properties": "not pairs",
        "volumes_attached": "id='v1'\ndelete_on_termination='False', id='v2'",
    }
    fact = read("server", shown)
    assert (fact["flavor"], fact["image_id"]) == ({"id": "7"}, IMAGE_ID)
    assert fact["volume_ids"] == ["v1", "v2"]
    assert "metadata" not in fact
    plain = read("server", shown | {"properties": "a='1, 2', b='it's', none=''"})
    assert plain["metadata"] == {"a": "1, 2", "b": "it's", "none": ""}


@pytest.mark.parametrize(
    "flavor",
    [
        "small (small)",
        "small (7)",
        "7",
        {"id": "7", "original_name": None, "vcpus": 0, "ram": 0, "is_disabled": None},
    ],
)
def test_a_server_names_its_flavor_in_several_ways(flavor):
    listed = {"id": "7", "name": "small", "vcpus": 1, "ram": 1}
    data = {"flavors": [listed], "servers": [{"id": "s", "flavor": flavor}]}
    assert read("server", data)["flavor"]["id"] == "7"


def test_the_sdks_names_for_image_properties_are_changed_back():
    shown = {"id": "i", "disk_format": "raw", "is_hidden": False, "is_protected": False}
    shown |= {"needs_secure_boot": "required", "hw_cpu_cores": 2, "properties": {"stores": "a"}}
    assert read("image", shown)["properties"] == {"hw_cpu_cores": "2", "os_secure_boot": "required"}


def test_an_image_as_nova_shows_it():
    shown = {"id": "i", "minDisk": 20, "OS-EXT-IMG-SIZE:size": 1, "metadata": {"os_type": "linux"}}
    fact = read("image", {"image": shown})
    assert (fact["min_disk_gb"], fact["properties"]) == (20, {"os_type": "linux"})
    assert "virtual_size_bytes" not in fact


def test_what_a_handwritten_entry_leaves_out_is_empty():
    flavor = read("flavor", {"flavors": [{"id": "f", "vcpus": 1, "ram": 1}]})
    assert (flavor["swap_mb"], flavor["extra_specs"], flavor["local_disks"]) == (0, {}, True)
    image = read("image", {"images": [{"id": "i", "location": "dc1", "properties": {"size": "L"}}]})
    assert (image["min_disk_gb"], image["properties"]) == (0, {"location": "dc1", "size": "L"})
    server = read("server", {"servers": [{"id": "s", "location": "dc1", "image": "my (own)"}]})
    assert (server["metadata"], server["image_id"]) == ({}, "my (own)")


def test_chosen_columns_leave_the_rest_unknown():
    assert read("flavor", [{"ID": "1", "VCPUs": 2}]) == {"id": "1", "vcpus": 2, "disabled": False}
    inventory = Inventory().extended([{"ID": "1", "VCPUs": 2}])
    assert inventory.look("flavor-name", "m1", ADMIN).kind == "unavailable"


@pytest.mark.parametrize(
    "shown",
    [
        {"id": "s", "status": "UNKNOWN", "tenant_id": "p", "links": []},
        {"id": "s", "name": None, "status": "UNKNOWN", "project_id": "p", "vm_state": None},
        {"ID": "s", "Name": "", "Status": "UNKNOWN", "Image": "", "Project ID": "p"},
    ],
)
def test_a_server_in_a_cell_that_is_down(shown):
    assert read("server", {"servers": [shown]}) == {"id": "s", "project_id": "p"}


@pytest.mark.parametrize(
    ("page", "warns"),
    [
        ({"servers": [], "servers_links": [{"rel": "next", "href": "u"}]}, True),
        ({"volume_types": [], "volume_type_links": [{"rel": "next", "href": "u"}]}, True),
        ({"images": {"images": [], "next": "/v2/images?marker=i", "first": "u"}}, True),
        ({"images": [], "first": "/v2/images", "schema": "/v2/schemas/images"}, False),
        ({"volumes": [], "volumes_links": [], "count": 0}, False),
        ([], False),
    ],
)
def test_a_further_page_is_a_warning(tmp_path, page, warns):
    (path := tmp_path / "page.json").write_text(json.dumps(page))
    messages = [warning.message for warning in load_inventory([path]).warnings]
    assert messages == ["this is one page of a longer list, and the rest is missing"] * warns


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([{"ID": "n", "Name": "key", "Colour": ""}], r"what kind of thing entry \[0\] is"),
        ({"id": "x", "name": "x"}, "what kind of thing this object is"),
        ({"snapshots": [{"ID": "v", "Attached to": []}]}, "Put it under volumes"),
        ([{"ID": "f", "RAM": "2G"}], r"entry \[0\].ram must be a whole number"),
        ({"image_members": [{"member_id": "p"}]}, "needs image_id and member_id"),
    ],
)
def test_the_message_names_the_cause(data, message):
    with pytest.raises(UserError, match=message):
        Inventory().extended(data)


@pytest.mark.parametrize("text", ["+----+------+\n| ID | Name |\n", '"ID","Name"\n"1","a"\n'])
def test_a_table_is_told_to_be_one(tmp_path, text):
    (path := tmp_path / "flavors.json").write_text(text)
    with pytest.raises(LoadError, match="-f json"):
        load_inventory([path])


@pytest.mark.parametrize(
    "members",
    [
        {"image_members": {"i": ["guest"]}},
        {"image_members": {"i": [{"member_id": "guest", "status": "pending"}]}},
        {"members": [{"image_id": "i", "member_id": "guest"}], "schema": "/v2/schemas/members"},
        {"image_members": {"members": [{"image_id": "i", "member_id": "guest"}], "schema": ""}},
        [{"Image ID": "i", "Member ID": "guest", "Status": "accepted"}],
    ],
)
@pytest.mark.parametrize(
    ("visibility", "seen_by"),
    [
        ("private", ["owner"]),
        ("shared", ["owner", "guest"]),
        ("community", ["owner", "guest", "other"]),
    ],
)
def test_who_sees_an_image(members, visibility, seen_by):
    image = {"id": "i", "owner": "owner", "visibility": visibility}
    inventory = Inventory().extended({"images": [image]}).extended(members)
    projects = ("owner", "guest", "other")
    assert [each for each in projects if inventory.look("image", "i", Caller("u", each))] == seen_by


def test_novas_access_list_can_be_given_as_it_is():
    inventory = Inventory().extended({"flavors": [{"id": "f", "is_public": False}]})
    inventory = inventory.extended({"flavor_access": [{"flavor_id": "f", "tenant_id": "p"}]})
    assert inventory.look("flavor", "f", Caller("u", "p"))
    assert inventory.look("flavor", "f", STRANGER) is None


def test_a_volume_type_is_found_by_its_exact_id_or_name():
    inventory = Inventory().extended({"volume_types": [{"id": "ab", "name": "fast"}]})
    found = [inventory.look("volume-type", key, STRANGER) for key in ("ab", "fast", "AB")]
    assert found == [{"id": "ab", "name": "fast"}] * 2 + [None]


def test_the_clients_yaml_keeps_text_that_looks_like_a_number(tmp_path):
    metadata = {"cost-centre": "089", "rack": "1e3", "hash": "12e999"}
    (path := tmp_path / "server.yaml").write_text(
        "id: s\naddresses: {}\nproperties:\n"
        + "".join(f"  {key}: {value}\n" for key, value in metadata.items())
    )
    assert load_inventory([path]).look("server", "s", ADMIN)["metadata"] == metadata
    path.write_text(path.read_text() * 2)  # two outputs, with no --- between them
    with pytest.raises(LoadError, match="duplicate key"):
        load_inventory([path])


@pytest.mark.parametrize("command", [["eval", "-"], ["scan"]])
def test_commands_print_the_warnings(cli, tmp_path, command):
    (path := tmp_path / "cloud.yaml").write_text("flavors:\n- {id: f, name: f, links: []}\n")
    result = cli(*command, "--inventory", path, input='{"server": {"flavorRef": "f"}}')
    assert f"{path}:2:3: warning: 1 flavor lacks vcpus, ram_mb, " in result.stderr
