"""What an inventory answers about servers, their groups and their projects."""

import json

import pytest

from tests.calls.support import SAMPLE, image, server
from webhook.facts.inventory import Inventory, load_inventory
from webhook.model import Caller, LoadError, UserError

DEMO = SAMPLE.tokens["demo-member"]
STRANGER = Caller("u", "elsewhere")
ATTACHED = "os-extended-volumes:volumes_attached"
ATTRIBUTES = {"hostname", "user_id", "host", "pinned_zone", "power_state"}
EMPTY = {"tags": [], "locked": False, "key_name": "", "server_group_ids": []}


def with_servers(*servers, **lists):
    return SAMPLE.extended({"servers": [{"tenant_id": "p", **each} for each in servers], **lists})


def fact(shown):
    return Inventory().extended({"servers": [{"id": "s", **shown}]}).look("server", "s", STRANGER)


@pytest.fixture
def load(tmp_path):
    def write_and_load(data):
        (path := tmp_path / "cloud.json").write_text(json.dumps(data))
        return load_inventory([path])

    return write_and_load


def test_a_handwritten_server_has_no_tags_but_an_unknown_host():
    plain = fact({ATTACHED: [{"id": "v"}]})
    assert plain.items() >= (EMPTY | {"deleted_volume_ids": []}).items()
    assert ATTRIBUTES.isdisjoint(plain)
    given = fact(
        {"host": "c1", "hostname": "h", "tags": ["b", "a"], "pinned_availability_zone": None}
    )
    assert (
        given.items()
        >= {"host": "c1", "hostname": "h", "tags": ["a", "b"], "pinned_zone": ""}.items()
    )


def test_an_old_microversions_output_leaves_them_unknown(load):
    shown = {"id": "s", "hostId": "", "addresses": {}, "key_name": None, ATTACHED: [{"id": "v"}]}
    inventory = load({"servers": [shown]})
    known = inventory.look("server", "s", STRANGER)
    assert known.keys() & {*ATTRIBUTES, *EMPTY, "deleted_volume_ids"} == {"key_name"}
    assert "locked, tags, server_group_ids" in inventory.warnings[0].message


@pytest.mark.parametrize(
    ("shown", "host"), [({}, None), ({"instance_name": "i"}, ""), ({"compute_host": "c"}, "c")]
)
def test_the_sdks_null_is_no_host_only_for_one_who_may_see_hosts(shown, host):
    printed = {"vm_state": "active", "status": "ACTIVE", "compute_host": None, "host": None}
    known = fact(printed | {"tags": [], "is_locked": None, "hostname": None} | shown)
    assert known.get("host") == host
    assert known.keys().isdisjoint({"tags", "locked", "hostname"})


def test_a_value_that_an_earlier_release_ignored_is_only_a_warning(load):
    servers = [{"id": "s", "tags": {"a": 1}, "networks": ["net"]}]
    data = {"comment": "lab", "images": [{"id": "i", "created_at": "May"}], "servers": servers}
    inventory = load(data)
    assert [warning.message for warning in inventory.warnings] == [
        "unknown key 'comment'",
        "images[0].created_at must be a time such as 2031-01-31T18:00:00Z, so it is not read",
        "servers[0].tags must be a list of strings, so it is not read",
        "servers[0].networks is not where Nova shows them (use addresses), so it is not read",
    ]
    assert "tags" not in inventory.look("server", "s", STRANGER)
    assert "created_at" not in inventory.look("image", "i", STRANGER)


@pytest.mark.parametrize("key", ["security-groups", "Networks", "servergroups", "flavours"])
def test_a_misspelt_list_is_an_error(load, key):
    with pytest.raises(LoadError, match="unknown key"):
        load({key: []})


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"comment": ""}, "unknown key 'comment'"),
        ({"networks": [{"id": "n", "shared": "maybe"}]}, r"networks\[0\].shared must be true or"),
        ({"projects": [{"id": "p", "tags": "a"}]}, "tags must be a list of strings"),
        ({"ports": [{"id": "p", "security_groups": [{}]}]}, "must be a list of strings"),
        ({"security_groups": [{"ID": "g"}]}, "needs the column Name"),
        ({"servers": [{"id": "s", "resized_from": {"zone": "a"}}]}, "resized_from.zone is none of"),
    ],
)
def test_the_message_names_the_cause(data, message):
    with pytest.raises(UserError, match=message):
        Inventory().extended(data)


@pytest.mark.parametrize(
    ("kind", "hidden", "key"),
    [("server-attributes", "server", server(1)), ("any-image", "image", image(6))],
)
def test_the_service_account_sees_what_the_caller_does_not(kind, hidden, key):
    assert SAMPLE.look(hidden, key, STRANGER) is None
    assert SAMPLE.look(kind, key, STRANGER) == SAMPLE.look(hidden, key, DEMO)
    assert SAMPLE.look(kind, "unlisted", STRANGER) is None


def test_either_side_can_say_that_a_server_is_in_a_group():
    group = {"id": "g", "policies": ["affinity"], "project_id": "p", "members": ["a", "e"]}
    printed = {"id": "e", "hostId": ""}
    inventory = with_servers(
        {"id": "a"}, {"id": "b", "server_groups": ["g"]}, printed, server_groups=[group]
    )
    owner = Caller("u", "p")
    assert [inventory.look("server", key, owner)["server_group_ids"] for key in "abe"] == [
        ["g"]
    ] * 3
    assert inventory.look("group-members", "g", owner) == {"server_ids": ["a", "b", "e"]}
    assert inventory.look("group-members", "g", STRANGER) is None
    assert inventory.look("server-group", "g", STRANGER)["policy"] == "affinity"
    brief = inventory.extended([{"ID": "g", "Name": "g", "Policy": "affinity"}])
    assert brief.look("group-members", "g", owner).status == 503
    assert "server_group_ids" not in brief.look("server", "e", owner)


def test_usage_adds_up_each_servers_own_flavor():
    inventory = with_servers(
        {"id": "a", "flavor": {"id": "9"}},
        {"id": "b", "flavor": {"original_name": "m1.tiny"}},
        {"id": "c", "flavor": {"original_name": "m1.tiny", "vcpus": 3, "ram": 1, "disk": 0}},
        {"id": "d", "flavor": {"id": "9"}, "status": "SOFT_DELETED"},
        {"uuid": "e", "flavor_uuid": "metal"},
    )
    assert inventory.look("usage", "p", STRANGER) == {
        "servers": 3,
        "flavors": {"g1.large": 1, "m1.tiny": 2},
        "resources": {"DISK_GB": 101, "MEMORY_MB": 33281, "VCPU": 12, "VGPU": 1},
    }
    assert inventory.look("usage", "new", STRANGER) == {
        "servers": 0,
        "flavors": {},
        "resources": {},
    }
    unknown = inventory.extended(
        {"servers": [{"id": "f", "tenant_id": "p", "flavor": {"id": "x"}}]}
    )
    assert unknown.look("usage", "p", STRANGER) == {"servers": 4}


def test_a_name_finds_its_numbered_servers_too():
    names = ["a/b", "a/b-2", "a/b-2-1", "a/b-", "a/b-x", "A/B", "a/b-\u0662", "a/b-2\n"]
    inventory = with_servers(*({"id": n + 1, "name": name} for n, name in enumerate(names)))

    def found(key):
        return [each["name"] for each in inventory.look("server-name", key, STRANGER)["servers"]]

    assert (found("p/a/b"), found("p/a/b-2")) == (["a/b", "a/b-2"], ["a/b-2", "a/b-2-1"])
    assert found("p/a.b") == found("other/a/b") == []


@pytest.mark.parametrize(("kind", "suffix"), [("usage", ""), ("server-name", "/web")])
def test_a_partial_listing_is_never_a_smaller_total(kind, suffix):
    down = with_servers({"id": "s", "status": "UNKNOWN", "links": []})
    assert down.look(kind, f"p{suffix}", DEMO).status == 503
    assert "servers" in down.look(kind, f"other{suffix}", DEMO)
    rows = SAMPLE.extended([{"ID": "s", "Name": "web", "Networks": {}}])
    assert "every server's project" in rows.look(kind, f"p{suffix}", DEMO).message


def test_a_host_is_in_the_zone_of_its_servers():
    hosts = [SAMPLE.look("host", name, STRANGER) for name in ("compute-3", "other", "")]
    assert hosts == [{"availability_zone": "az2"}, None, None]


def test_where_a_revert_takes_a_server():
    now = {"host": "c9", "availability_zone": "az9", "flavor": {"id": "3"}}
    before = {"flavor": {"id": "2"}, "host": "compute-3"}
    inventory = with_servers(
        {"id": "a", "status": "VERIFY_RESIZE", "resized_from": before, **now},
        {"id": "c", "status": "ACTIVE", **now},
    )
    small, medium = (SAMPLE.look("flavor", key, DEMO) for key in "23")
    assert [inventory.look("resize-origin", key, STRANGER) for key in "acd"] == [
        {"host": "compute-3", "availability_zone": "az2", "flavor": small},
        {"host": "c9", "availability_zone": "az9", "flavor": medium},
        None,
    ]


@pytest.mark.parametrize(
    ("before", "flavor", "possible"),
    [
        (None, None, ["a", "b", ""]),
        ({"host": "c1"}, None, ["a", "b", ""]),
        ({"possible_flavors": ["b"]}, "b", ["b", ""]),
        ({"possible_flavors": []}, None, [""]),
    ],
)
def test_an_old_flavor_that_is_not_given_may_be_any(before, flavor, possible):
    resized = {"id": "s", "status": "VERIFY_RESIZE", "resized_from": before}
    inventory = Inventory().extended({"flavors": [{"id": "a"}, {"id": "b"}], "servers": [resized]})
    origin = inventory.look("resize-origin", "s", STRANGER)
    assert origin.get("flavor", {}).get("id") == flavor
    assert [each["id"] for each in origin["possible_flavors"]] == possible


@pytest.mark.parametrize(("cpus", "vcpus"), [({"VCPU": 3}, [3]), ({"PCPU": 3}, [3, 2])])
def test_placement_tells_the_size_of_a_deleted_flavor(cpus, vcpus):
    held = {"MEMORY_MB": 512, **cpus}
    before = {"possible_flavors": [], "allocation": held}
    inventory = with_servers({"id": "s", "status": "VERIFY_RESIZE", "resized_from": before})
    assert inventory.look("resize-origin", "s", STRANGER)["possible_flavors"] == [
        {"id": "", "resources": held, "ram_mb": 512, "vcpus": count} for count in vcpus
    ]


def test_a_misspelt_visibility_is_not_read(load):
    inventory = load({"images": [{"id": "i", "visibility": "privat"}]})
    assert "visibility is none of public, community" in inventory.warnings[0].message
    assert "visibility" not in inventory.look("image", "i", STRANGER)


def test_a_projects_extra_keys_are_redacted_properties():
    shown = {"id": "p", "tags": ["b", "a"], "description": "Lab", "password": "abc", "tier": 1}
    project = (
        Inventory().extended({"projects": [shown | {"enabled": True}]}).look("project", "p", DEMO)
    )
    assert project["tags"] == ["a", "b"]
    assert project["properties"] == {"description": "Lab", "password": "✱**", "tier": "1"}


def test_a_flavors_name_gives_its_id():
    assert SAMPLE.look("flavor-name", "lab.analysis", DEMO) == {"id": "202", "name": "lab.analysis"}
