import json
import pickle

import pytest

from tests.calls.support import NOVA, SAMPLE, image, server, snapshot, volume
from webhook.facts.inventory import Inventory, load_inventory
from webhook.model import Caller, LoadError, UserError

MEMBER, ADMIN = SAMPLE.tokens["demo-member"], SAMPLE.tokens["demo-admin"]
STRANGER = Caller("u", "elsewhere", roles=("member",))
SIZES = {"vcpus": 1, "ram": 512, "disk": 0}


@pytest.fixture
def load(tmp_path):
    def write_and_load(*texts, suffix=".yaml", encoding="utf-8"):
        paths = [tmp_path / f"{number}{suffix}" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text.encode(encoding))
        return load_inventory(paths)

    return write_and_load


def faults(load, *texts, **options):
    with pytest.raises(LoadError) as caught:
        load(*texts, **options)
    return [(d.line, d.column, d.message, d.hint) for d in caught.value.diagnostics]


def test_the_sample_has_a_default_caller_and_a_file_need_not():
    assert (SAMPLE.is_sample, SAMPLE.identify(None)) == (True, MEMBER)
    assert "admin" in SAMPLE.identify("demo-admin").roles
    assert SAMPLE.identify("wrong").status == 401
    assert (NOVA.is_sample, NOVA.identify(None).status) == (False, 401)
    assert NOVA.identify("ADMIN").roles == ("admin",)


@pytest.mark.parametrize(
    ("kind", "key"),
    [
        ("flavor", "201"),
        ("image", image(6)),
        ("volume", volume(1)),
        ("snapshot", snapshot(1)),
        ("server", server(1)),
    ],
)
def test_a_projects_own_things_are_seen_by_it_and_by_admins(kind, key):
    assert SAMPLE.look(kind, key, MEMBER)["id"] == key
    assert SAMPLE.look(kind, key, STRANGER) is None
    assert SAMPLE.look(kind, key, STRANGER._replace(roles=("admin",)))["id"] == key


def test_a_private_flavor_is_hidden_only_by_an_access_list():
    unlisted = Inventory().extended({"flavors": [{"id": "f", "is_public": False}]})
    assert unlisted.look("flavor", "f", STRANGER)
    assert unlisted.extended({"flavor_access": {"f": []}}).look("flavor", "f", STRANGER) is None
    mogan = Inventory().extended({"flavors": [{"uuid": "f", "is_public": False, "projects": []}]})
    assert mogan.look("mogan-flavor", "f", STRANGER) is None


def test_an_id_matches_as_it_would_on_mysql_but_an_exact_one_wins():
    assert NOVA.look("image", image(1).upper(), ADMIN)["id"] == image(1)
    assert NOVA.look("flavor", "mixed-ID ", ADMIN)["id"] == "Mixed-Id"
    both = NOVA.extended({"flavors": [{"id": "mixed-id"}]})
    assert [both.look("flavor", key, ADMIN)["id"] for key in ("Mixed-Id", "mixed-id")] == [
        "Mixed-Id",
        "mixed-id",
    ]


def test_a_servers_volumes_are_known_in_another_process_too():
    copy = pickle.loads(pickle.dumps(SAMPLE))
    found = [copy.look("server", server(number), ADMIN)["volume_ids"] for number in (1, 2)]
    assert found == [[], [volume(3)]]


def test_names():
    assert [each["id"] for each in SAMPLE.named("flavor", "lab.analysis", ADMIN)] == ["202"]
    assert SAMPLE.named("flavor", "lab.analysis", MEMBER) == []
    assert len(list(SAMPLE.all("mogan-flavor"))) == 3


@pytest.mark.parametrize(
    ("listed", "copy", "local_disks"),
    [
        ({"local_disks": False}, {"extra_specs": {}}, False),
        ({"local_disks": False, "ram": 1}, {"extra_specs": {}}, True),  # the name was reused
        ({"extra_specs": {"admission:local_disks": False}}, {"extra_specs": {}}, True),  # too late
        ({"extra_specs": {"admission:local_disks": False}}, {}, False),
    ],
)
def test_a_servers_copy_of_its_flavor(listed, copy, local_disks):
    inventory = Inventory().extended(
        {
            "flavors": [{"id": "f", "name": "n", **SIZES, **listed}],
            "servers": [{"id": "s", "flavor": {"original_name": "n", **SIZES, **copy}}],
        }
    )
    assert inventory.look("server", "s", ADMIN)["flavor"]["local_disks"] is local_disks


def server_with(copy):
    listed = {"id": "f", "name": "n", **SIZES, "swap": 64, "local_disks": False}
    return Inventory().extended({"flavors": [listed], "servers": [{"id": "s", "flavor": copy}]})


@pytest.mark.parametrize(
    "copy",
    [
        {"original_name": "n"},
        {"original_name": "n", "disk": 0},
        {"original_name": "n", **SIZES, "extra_specs": {}},
        {"id": "f", **SIZES},
        {"id": "f", "vcpus": 1, "extra_specs": {}},
    ],
)
def test_what_a_copy_leaves_out_comes_from_the_listed_flavor(copy):
    inventory = server_with(copy)
    assert inventory.look("server", "s", ADMIN)["flavor"] == inventory.look("flavor", "f", ADMIN)
    assert inventory.look("flavor-use", "f", ADMIN) == {"in_use": True}


def test_a_copy_of_no_listed_flavor_has_only_what_it_states():
    assert "flavor" not in server_with({"original_name": "gone"}).look("server", "s", ADMIN)
    other = server_with({"original_name": "n", "disk": 20}).look("server", "s", ADMIN)["flavor"]
    assert (other["disk_gb"], other["local_disks"]) == (20, True)


def test_later_files_are_laid_over_earlier_ones(load):
    inventory = load(
        "flavors: [{id: 1, ram: 1}, {id: 2, ram: 2}]\ndefault_token: t",
        '{"flavors": [{"id": "1", "ram": 9}], "tokens": {"t": {"user_id": "u"}}}',
    )
    assert [flavor["ram_mb"] for flavor in inventory.all("flavor")] == [9, 2]
    assert inventory.identify(None) == Caller("u")


def test_extending_leaves_the_original_alone():
    assert SAMPLE.extended({"flavors": [{"id": "2", "ram": 1}]}).look("flavor", "2", ADMIN)
    assert SAMPLE.look("flavor", "2", ADMIN)["ram_mb"] == 2048
    with pytest.raises(UserError, match="Did you mean flavors"):
        SAMPLE.extended({"flavours": []})


@pytest.mark.parametrize("suffix", [".json", ".yaml"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_loads_however_it_was_saved(load, suffix, encoding):
    text = '\r\n{\r\n\t"images": [{"id": "i", "name": "é"}]\r\n}\r\n\r\n'
    assert load(text, suffix=suffix, encoding=encoding).look("image", "i", ADMIN)["name"] == "é"


def test_every_fault_is_told_at_its_line(load):
    text = """\
flavors:
  - {id: a, ram: 2G}
  - {id: b, local_disk: false}
  - {id: b, ram_mb: 1}
  - {id: c, name: c, links: []}
server: []
"""
    assert faults(load, text) == [
        (2, 18, "flavors[0].ram must be a whole number, 0 or more", ""),
        (3, 25, "a flavor has no 'local_disk'", "Did you mean local_disks?"),
        (4, 5, "flavors[2] repeats the id 'b'", "Keep one of the two."),
        (4, 21, "a flavor has no 'ram_mb'", "Did you mean ram?"),
        (6, 9, "unknown key 'server'", "Did you mean servers?"),
    ]


def test_a_fault_in_json_is_told_at_its_line(load):
    servers = [{"id": "a", "name": '"], {'}, {"id": "b", "flavor": {"vcpus": "x"}}, {}]
    found = faults(load, json.dumps({"images": [], "servers": servers}, indent=1), suffix=".json")
    assert [fault[:3] for fault in found] == [
        (11, 14, "servers[1].flavor.vcpus must be a whole number, 0 or more"),
        (14, 3, "servers[2].id is required"),
    ]


@pytest.mark.parametrize(
    ("text", "suffix", "line", "message"),
    [
        ('{\n"flavors": [,]}', ".json", 2, "not valid JSON"),
        ('{"flavors": [],\n"flavors": []}', ".json", 2, "duplicate key 'flavors'"),
        ("flavors: [", ".yaml", 1, "not valid YAML"),
        ("", ".json", 1, "is empty"),
        ("1", ".json", 1, "must be a map"),
        ("flavors: {}", ".yaml", 1, "must be a list"),
        ("flavor_access: {a: b}", ".yaml", 1, "entry 1 of flavor_access is wrong"),
        ("\ndefault_token: t", ".yaml", 2, "not one of the tokens"),
        ("apiVersion: nova-admission/v3\nnew: 1", ".yaml", 1, "only inventories of apiVersion"),
    ],
)
def test_a_file_that_does_not_load(load, text, suffix, line, message):
    (fault,) = faults(load, text, suffix=suffix)
    assert fault[0] == line
    assert message in fault[2]


@pytest.mark.parametrize("text", ["tokens: {hunter2: {role: a}}", "tokens: {hunter2: ["])
def test_a_fault_shows_no_token(load, text):
    with pytest.raises(LoadError) as caught:
        load(text)
    assert "hunter2" not in str(caught.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(LoadError, match="No such file"):
        load_inventory([tmp_path / "gone.json"])
