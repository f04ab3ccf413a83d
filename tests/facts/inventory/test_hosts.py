"""An inventory's hosts: from its list in any printed form, or else from its servers."""

import json

import pytest

from tests.calls.support import SAMPLE
from webhook.facts.inventory import Inventory, load_inventory
from webhook.model import Caller, UserError

ANYONE = Caller("u", "p")
SERVICES = [
    {"id": "1", "binary": "nova-scheduler", "host": "ctl", "zone": "internal", "status": "enabled"},
    {"id": "2", "binary": "nova-compute", "host": "c2", "zone": "edge", "status": "disabled"},
    {"id": "3", "binary": "nova-compute", "host": "c1", "zone": "nova", "status": "enabled"},
]
ROWS = [{"ID" if k == "id" else k.title(): v for k, v in row.items()} for row in SERVICES]
FROM_SDK = [
    {"name": row["binary"], "availability_zone": row["zone"], "state": "down"}
    | {key: row[key] for key in ("id", "binary", "host", "status")}
    for row in SERVICES
]


def host(name, zone, enabled=True):
    return {"name": name, "availability_zone": zone, "enabled": enabled}


HOSTS = [host("c1", "nova"), host("c2", "edge", enabled=False)]


def hosts_of(folder, *files):
    paths = [folder / f"{number}.json" for number in range(len(files))]
    for path, data in zip(paths, files, strict=True):
        path.write_text(json.dumps(data))
    inventory = load_inventory(paths)
    assert inventory.warnings == ()
    return inventory.look("hosts", "all", ANYONE)


@pytest.mark.parametrize(
    "data",
    [
        *({"hosts": rows} for rows in (SERVICES, ROWS, FROM_SDK, {"services": SERVICES})),
        *(SERVICES, ROWS, FROM_SDK, {"services": SERVICES}),
        {"hosts": [{"name": "c1", "zone": "nova"}, SERVICES[1]]},
    ],
)
def test_every_form_gives_the_compute_hosts(tmp_path, data):
    assert hosts_of(tmp_path, data) == {"hosts": HOSTS}


@pytest.mark.parametrize(
    ("data", "zones"),
    [
        ({"aggregates": []}, []),
        ({"aggregates": [{"id": 1, "name": "ssd", "availability_zone": None}]}, []),
        ({"aggregates": [{"name": "a", "metadata": {"availability_zone": "edge"}}]}, ["edge"]),
        ([{"id": 1, "name": "a", "availability_zone": "edge", "hosts": []}], ["edge"]),
        ([{"ID": 1, "Name": "a", "Availability Zone": "edge"}], ["edge"]),
        ([{"ID": 1, "UUID": "u", "Name": "a", "Availability Zone": "edge"}], ["edge"]),
    ],
)
def test_aggregates_name_zones(tmp_path, data, zones):
    assert hosts_of(tmp_path, ROWS, data) == {"hosts": HOSTS, "aggregate_zones": zones}


def test_a_later_file_replaces_a_host():
    changed = SAMPLE.extended({"hosts": [host("compute-3", "az2") | {"status": "disabled"}]})
    assert changed.look("hosts", "all", ANYONE)["hosts"] == [
        host("compute-1", "az1"),
        host("compute-2", "az1"),
        host("compute-3", "az2", enabled=False),
    ]


def test_without_a_list_the_hosts_are_those_of_the_servers():
    servers = [
        {"id": "a", "host": "c1", "availability_zone": "east"},
        {"id": "b", "availability_zone": "east"},
        {"id": "c", "availability_zone": "west"},
        {"id": "d", "availability_zone": "north", "status": "SHELVED_OFFLOADED"},
    ]
    inventory = Inventory().extended({"servers": servers, "aggregates": []})
    assert inventory.look("hosts", "all", ANYONE) == {
        "hosts": [host("", "west"), host("c1", "east")]
    }


def test_a_listed_host_has_a_zone_even_with_no_server():
    inventory = Inventory().extended({"hosts": SERVICES})
    zones = [inventory.look("host", name, ANYONE) for name in ("c2", "C2", "ctl")]
    assert zones == [{"availability_zone": "edge"}, {"availability_zone": "edge"}, None]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["c1"], r"hosts\[0\] must be a map"),
        ([{"host": "c1"}], r"hosts\[0\].zone is required"),
        ([{"host": "c1", "zone": "a", "status": "down"}], "status must be enabled or disabled"),
        ([{"host": "c1", "zone": zone} for zone in "ab"], r"hosts\[1\].host is listed twice"),
    ],
)
def test_a_mistake_is_named(rows, message):
    with pytest.raises(UserError, match=message):
        Inventory().extended({"hosts": rows})
