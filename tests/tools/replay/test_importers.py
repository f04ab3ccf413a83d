"""Traffic from before the webhook. tests/data/audit/traffic/record.py made the samples."""

import csv
import json
import re
from datetime import UTC, datetime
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


def by_line(wrap):
    """Wrap each line, with the time of the last one that had a time."""

    def wrapped(text):
        time, lines = "2026-12-25T14:00:00Z", []
        for line in text.splitlines():
            time = f"{line[:10]}T{line[11:23]}Z" if line.startswith("2026-") else time
            lines.append(wrap(line, time))
        return "\n".join(lines)

    return wrapped


def in_journal(line, time):
    """As `journalctl -o json` shows DevStack's lines, which have colours and no time."""
    line = re.sub(r"^2026-\S+ \S+ \d+ ", "\x1b[00;32m", line)
    microseconds = round(datetime.fromisoformat(time).astimezone(UTC).timestamp() * 1e6)
    return json.dumps({"__REALTIME_TIMESTAMP": str(microseconds), "MESSAGE": list(line.encode())})


def in_pieces(size, wrap):
    """As a container runtime splits a long line. Nova's bodies are padded to make them long."""

    def wrapped(line, time):
        line = line.replace(', body: {"', ", body: {" + " " * 20_000 + '"')
        pieces = [line[at : at + size] for at in range(0, len(line), size)] or [""]
        return "\n".join(wrap(p, time, n == len(pieces) - 1) for n, p in enumerate(pieces))

    return wrapped


def in_docker(piece, time, is_last=True):
    return json.dumps({"log": piece + "\n" * is_last, "stream": "stderr", "time": time})


COLLECTORS = {
    "docker": in_docker,
    "docker, split": in_pieces(16 * 1024, in_docker),
    "journald": lambda line, time: json.dumps({"MESSAGE": line}),
    "journald, in colour": in_journal,
    "filebeat": lambda line, time: json.dumps({"@timestamp": time, "log": {}, "message": line}),
    "kubernetes, split": in_pieces(9000, lambda p, time, end: f"{time} stderr {'PF'[end]} {p}"),
}


def test_lines_in_a_collectors_wrapping_are_read(replay, monkeypatch):
    monkeypatch.setattr(inputs, "BLOCK_BYTES", 16 * 1024)
    names = ("nova-api.log", "nova-api-json.log", "openstack-debug.log")
    lines = "".join(map(sample, names)).splitlines()
    needed = re.compile(r"Action: |POST|PUT|DELETE|RESP: \[|\{.token|^(?!2026|\{)[ }]")
    text = "\n".join(filter(needed.search, lines))

    def seen(text):
        rows = replay(text)
        return sorted((r["id"], r["name"], r["user_id"], r["result"], r["time"]) for r in rows)

    plain = seen(text)
    assert len(plain) == 2 * len(BY_NOVA) + len(BY_CLIENT)
    for name, wrap in COLLECTORS.items():
        assert seen(by_line(wrap)(text)) == plain, name
    envelope = json.dumps({"method": "DELETE", "path": "/v2.1/flavors/1"})
    assert [row["operation"] for row in replay(in_docker(envelope, ""))] == ["flavor-delete"]


DEMO = {"id": "6f70656e737461636b20342065766572", "name": "demo", "domain_id": "default"}
ALICE = {"user_id": "id-of-alice", "user_name": "alice", "project_id": DEMO["id"], "roles": ["ops"]}


@pytest.fixture
def named_boot(cli, tmp_path):
    """Replay one boot from a log in DevStack's format, and give its row."""

    def run(names, rule, projects=(DEMO,), tokens=()):
        lines = [line for line in sample("nova-api.log").splitlines() if '"rooted"' in line]
        text = re.sub(r"(req-\S+) [^\]]*\]", f"\\1 \x1b[00;36m{names}\x1b[00;32m]", lines[0])
        (tmp_path / "n-api.log").write_text(text)
        today = {"projects": list(projects), "tokens": dict(enumerate(tokens))}
        (tmp_path / "today.json").write_text(json.dumps(today))
        folder = policy_folder(tmp_path, POLICY.partition("  - id")[0] + f"  - {{id: r, {rule}}}")
        flags = ["--policies", folder, "--inventory", tmp_path / "today.json"]
        replayed = report(cli, "replay", tmp_path / "n-api.log", *flags)
        (row,) = replayed["changes"] + replayed["requests"]
        assert [(g["user_id"], g["user_name"]) for g in replayed["by_user"]] == [
            (row["user_id"], row["user_name"])
        ]
        return row

    return run


def on_boots(require):
    return f'operations: [boot], require: "{require}"'


@pytest.mark.parametrize("project", ["demo", "Team A - prod", "a b c d e"])
def test_devstacks_names_are_resolved_through_the_inventory(named_boot, project):
    rule = on_boots(f"request.project_id == '{DEMO['id']}' && 'ops' in caller.roles")
    row = named_boot(f"{project} alice", rule, [DEMO | {"name": project}], [ALICE])
    assert [row[key] for key in ("result", "project_id", "user_id")] == [
        "unchanged", DEMO["id"], "id-of-alice",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("rule", "result"),
    [
        (on_boots("caller.user_name == 'bob' && caller.domain_id == 'default'"), "unchanged"),
        (on_boots("caller.project_name != 'demo'"), "newly_denied"),
        (on_boots("caller.user_id != 'id-of-bob'"), "undecidable"),
        (on_boots("new_server.user_id != 'id-of-bob'"), "undecidable"),
        ("resource: server, require: server.user_id != 'id-of-bob'", "undecidable"),
        ("resource: server, require: usage.user.servers < 5", "undecidable"),
    ],
)
def test_a_users_name_is_never_taken_for_an_id(named_boot, rule, result):
    row = named_boot("demo bob", rule, tokens=[ALICE])
    assert [row[key] for key in ("result", "user_id", "user_name")] == [result, "", "bob"]


@pytest.mark.parametrize("projects", [[], [DEMO, DEMO | {"id": "twin", "domain_id": "other"}]])
def test_a_project_name_that_is_unknown_or_shared_is_undecidable(named_boot, projects):
    row = named_boot("demo alice", on_boots("request.project_id != ''"), projects, [ALICE])
    assert (row["result"], row["project_id"]) == ("undecidable", "")
    assert '"demo alice"' in row["note"]


@pytest.mark.parametrize(("projects", "result"), [([DEMO], "unchanged"), ([], "undecidable")])
def test_the_name_of_a_project_that_is_logged_by_id_is_not_guessed(named_boot, projects, result):
    ids = f"{'1' * 32} {DEMO['id']} - - default default"
    assert named_boot(ids, on_boots("caller.project_name == 'demo'"), projects)["result"] == result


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
