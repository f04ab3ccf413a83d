"""Packed and layered inventories answer as a plain one does."""

import json

import pytest

from tests.server.lab import MEMBER, SERVER, inventory, save, serve_lab
from tests.support.serving import wait_for
from webhook.calls import DEFAULT_REDACTION
from webhook.calls.catalog import LOOKUPS
from webhook.facts.inventory import SAMPLE, load_inventory
from webhook.facts.inventory.loader_process import LARGE_BYTES, load_for_serving
from webhook.model import Caller, LoadError
from webhook.resources.server_name import SERVER_NAME
from webhook.resources.usage import USAGE

DATA = json.loads(SAMPLE.read_text())
CALLERS = Caller(project_id="p1", roles=("member",)), Caller(roles=("admin",))


def servers(numbers, **changes):
    return [
        DATA["servers"][n % 5]
        | {"id": f"Server-{n}", "name": f"web-{n % 7}", "tenant_id": f"p{n % 3}"}
        | {"OS-EXT-SRV-ATTR:host": f"h{n % 4}", "OS-EXT-AZ:availability_zone": f"z{n % 4}"}
        | {"server_groups": [f"g{n % 2}"]}
        | changes
        for n in numbers
    ]


def answers(source):
    keys = {"", "nothing", "server-1", "Server-2 ", "Server-39", "Server-41", "h1", "p0", "p1"}
    keys |= {"p1/web", "p1/web-3", "p0/other"}
    keys |= {
        each["id"]
        for name, items in DATA.items()
        if isinstance(items, list)
        for each in items
        if "id" in each
    }
    found = {
        (kind, key, caller): source.look(kind, key, caller)
        for kind in LOOKUPS
        for key in keys
        for caller in CALLERS
    }
    for (kind, *_), answer in found.items():
        if kind == SERVER_NAME and isinstance(answer, dict):
            answer["servers"].sort(key=lambda server: server["id"])
    return found


def written(path, data, padding=0):
    path.write_text(json.dumps(data) + " " * padding)
    return path


def test_a_packed_inventory_gives_the_same_answers(tmp_path):
    data = DATA | {"servers": DATA["servers"] + servers(range(100))}
    path = written(tmp_path / "a.json", data, LARGE_BYTES)
    expected = answers(load_inventory([path]))
    assert expected[USAGE, "p1", CALLERS[0]]["servers"] == 33
    assert answers(load_for_serving([path], DEFAULT_REDACTION)) == expected


def test_extending_one_is_the_same_as_adding_a_file(tmp_path):
    base = written(tmp_path / "a.json", DATA | {"servers": servers(range(40))})
    more = {"servers": servers(range(35, 45), tenant_id="p0", name="other")}
    plain = load_inventory([base])
    before = answers(plain)
    both = load_inventory([base, written(tmp_path / "b.json", more)])
    assert answers(plain.extended(more)) == answers(both) != before
    assert answers(plain) == before


def test_a_mistake_in_a_large_file_is_reported_at_its_line(tmp_path):
    path = tmp_path / "a.json"
    path.write_text('{"flavors": [\n{"id": "1", "vcpus": "many"}]}' + " " * LARGE_BYTES)
    with pytest.raises(LoadError, match=r"a\.json:2:.*vcpus"):
        load_for_serving([path], DEFAULT_REDACTION)


def test_serve_reloads_a_large_one(tmp_path):
    with serve_lab(tmp_path) as server:
        save(tmp_path / "inventory.json", inventory(small_vcpus=9) + " " * LARGE_BYTES)
        wait_for(lambda: server.events("reloaded"))
        answer = server.call("POST", f"/v1/resize/{SERVER}", {"resize": {"flavorRef": "1"}}, MEMBER)
    assert "The limit is 4" in answer.fault["message"]
