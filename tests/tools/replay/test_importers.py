"""Traffic from before the webhook. tests/data/audit/traffic/record.py made the samples."""

import csv
import json
import re
from pathlib import Path

import pytest

from tests.support.logs import HUGE, boot, policy, policy_folder, report
from webhook.audit import inputs

DATA = Path(__file__).parents[2] / "data"
TRAFFIC = DATA / "audit/traffic"
POLICY = """
apiVersion: nova-admission/v2
kind: Policy
name: old
rules:
  - id: has-disks
    operations: [boot, resize]
    require: "flavor.local_disks || (operation == 'boot' && boot.volume_backed)"
    message: No disks.
  - id: admin-only
    operations: [flavor-create, flavor-update, flavor-delete]
    require: "'admin' in caller.roles"
    message: Admins only.
  - id: name-is-free
    operations: [flavor-create]
    require: "!flavor.name_taken"
    message: Taken.
"""
BY_CLIENT = [
    ("boot", "plain", "unchanged"),
    ("boot", 'it\'s "naïve"', "newly_denied"),
    ("boot", "rooted", "unchanged"),
    ("resize", "", "newly_denied"),
    ("flavor-create", "typo", "unchanged"),
    ("flavor-update", "", "unchanged"),
]
BY_NOVA = [
    ("boot", "plain", "undecidable"),  # Nova's masking of its password broke the body
    *BY_CLIENT[1:],
    ("boot", "by-curl", "newly_denied"),
    ("flavor-create", "mine", "unchanged"),  # Nova refused it too
    ("flavor-delete", "", "unchanged"),
]


@pytest.fixture
def replay(cli, tmp_path):
    def run(text, *flags, inventory=DATA / "nova/inventory.json"):
        (tmp_path / "old.log").write_text(text, encoding="utf-8")
        flags += ("--policies", policy_folder(tmp_path, POLICY), "--inventory", inventory)
        result = cli("replay", tmp_path / "old.log", "--format", "csv", *flags)
        assert "hunter2" not in result.output
        return list(csv.DictReader(result.stdout.splitlines()))

    return run


def sample(name):
    return (TRAFFIC / name).read_text(encoding="utf-8")


def brief(rows):
    return [(row["operation"], row["name"], row["result"]) for row in rows]


@pytest.mark.parametrize("block_bytes", [400, inputs.BLOCK_BYTES])
def test_nova_and_its_client_log_the_same_calls(replay, monkeypatch, block_bytes):
    monkeypatch.setattr(inputs, "BLOCK_BYTES", block_bytes)
    client, text, as_json = (
        replay(sample(name))
        for name in ("openstack-debug.log", "nova-api.log", "nova-api-json.log")
    )
    assert brief(client) == BY_CLIENT
    assert brief(text) == brief(as_json) == BY_NOVA
    for rows in zip(client, text, as_json, strict=False):
        assert len({(r["id"], r["user_id"], r["project_id"], r["time"][:16]) for r in rows}) == 1
    assert text[7]["note"] == "Nova refused it with 403."
    assert text[1]["note"].endswith("assumed: member, reader.")
    assert as_json[1]["note"] == ""


NOVA_STYLES = {
    "journald": lambda text: re.sub(r"(?m)^(?=\d{4})", "Dec 25 14:02:15 host nova-api[9]: ", text),
    "colour": lambda text: text.replace(" DEBUG ", " \x1b[00;32mDEBUG ").replace("] ", "] \x1b[0m"),
    "no global id": lambda text: text.replace("[None req-", "[req-"),
    "global id": lambda text: text.replace("[None req-", "[req-global req-"),
    "no suffix": lambda text: re.sub(r" _process_stack .*", "", text),
    "eventlet": lambda text: re.sub(
        r'api.openstack.requestlog (.*)" (status: .*) microversion: \S+',
        r'osapi_compute.wsgi.server \1 HTTP/1.1" \2',
        text,
    ),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
}


@pytest.mark.parametrize("style", NOVA_STYLES)
def test_other_styles_of_novas_log(replay, style):
    text = sample("nova-api.log")
    assert NOVA_STYLES[style](text) != text
    rows = replay(NOVA_STYLES[style](text))
    assert brief(rows) == BY_NOVA
    assert [row["id"] for row in rows] == [row["id"] for row in replay(text)]


def test_a_verdict_that_hangs_on_an_unlogged_microversion_is_undecidable(cli, tmp_path):
    rule = "  - {id: modern, operations: [boot], require: request.microversion >= 2}"
    policies = policy_folder(tmp_path, POLICY.partition("  - id")[0] + rule)

    def boots(text):
        (tmp_path / "old.log").write_text(text, encoding="utf-8")
        flags = ["--policies", policies, "--inventory", DATA / "nova/inventory.json"]
        shown = cli("replay", tmp_path / "old.log", "--format", "csv", *flags).stdout
        return {row["name"]: row for row in csv.DictReader(shown.splitlines())}

    assert boots(sample("nova-api.log"))["rooted"]["result"] == "unchanged"
    unlogged = boots(NOVA_STYLES["eventlet"](sample("nova-api.log")))["rooted"]
    assert (unlogged["result"], "microversion" in unlogged["note"]) == ("undecidable", True)


def test_calls_that_overlap_are_joined_by_their_id(replay):
    lines = sample("nova-api.log").splitlines(keepends=True)
    ends_last = sorted(lines, key=lambda line: "requestlog" in line)
    assert brief(replay("".join(ends_last))) == BY_NOVA


def test_half_a_call_is_judged_only_if_it_can_be(replay):
    lines = sample("nova-api.log").splitlines(keepends=True)
    bodies = replay("".join(line for line in lines if "Action:" in line and 'body: {"' in line))
    assert brief(bodies)[1:3] == BY_CLIENT[1:3]
    assert (bodies[3]["result"], "its path" in bodies[3]["note"]) == ("undecidable", True)
    ends = replay("".join(line for line in lines if "requestlog" in line))
    assert (ends[0]["result"], "debug = true" in ends[0]["note"]) == ("undecidable", True)


@pytest.mark.parametrize("name", ["nova-api.log", "openstack-debug.log"])
def test_a_body_that_is_cut_short_is_damage(replay, name):
    rows = replay(re.sub(r'"name": "rooted".*', "", sample(name)))
    assert [row["result"] for row in rows].count("damaged") == 1


def test_what_nova_accepted_is_not_denied_for_what_the_inventory_has_lost_or_gained(
    replay, tmp_path
):
    today = {"flavors": [{"id": "1", "name": "typo", "vcpus": 1, "ram": 1, "disk": 1}]}
    (tmp_path / "today.json").write_text(json.dumps(today))
    rows = replay(sample("openstack-debug.log"), inventory=tmp_path / "today.json")
    assert [row["result"] for row in rows] == ["undecidable"] * 4 + ["unchanged"] * 2


def test_a_clients_calls_to_other_services_are_not_novas(replay):
    others = "".join(
        f"REQ: curl -g -i -X POST https://cloud{path} -d '{{}}'\n"
        for path in (":9696/v2.0/ports", "/v2/lbaas/flavors", ":8776/v3/p/volumes", "/v2/images")
    )
    assert brief(replay(others + sample("openstack-debug.log"))) == BY_CLIENT


def test_envelopes_and_whose_they_are(cli, tmp_path):
    call = {"method": "POST", "path": "/v2.1/servers", "body": boot(HUGE).body}
    envelopes = [
        call | {"id": "a", "time": "2030-01-01T00:00:00Z"},
        call | {"caller": {"user_id": "given"}},
        call | {"headers": {"X-User-Id": "from-header"}},
        call | {"headers": {"X-Auth-Token": "demo-admin"}},
        call | {"headers": {"X-Auth-Token": "long-expired"}},
        call | {"method": "GET"},
        call | {"path": None},
    ]
    (tmp_path / "old.jsonl").write_text("\n".join(map(json.dumps, envelopes)))
    flags = ["replay", tmp_path / "old.jsonl", "--policies", policy_folder(tmp_path, policy())]
    replayed = report(cli, *flags)
    users = [change["user_id"] for change in replayed["changes"]]
    assert users == ["demo", "given", "from-header", "admin", ""]
    assert (replayed["newly_denied"], replayed["undecidable"]) == (4, 1)
    assert (replayed["exit"], replayed["damage"][0]["line"]) == (1, 7)
    assert "long-expired" not in json.dumps(replayed)
    assert report(cli, *flags, "--token", "demo-admin")["newly_denied"] == 5
    assert report(cli, *flags, "--since", "2029-01-01")["records"] == 1
    assert "flavor.vcpus = 32" in cli(*flags, "--id", "a", "--explain").stdout
