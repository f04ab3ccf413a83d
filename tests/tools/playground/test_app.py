"""The playground's server, without a browser."""

import json
import socket

import pytest

from webhook.facts.inventory import load_inventory
from webhook.model import Caller
from webhook.tools.playground import make_app
from webhook.tools.playground.start import EXAMPLES, starting_point
from webhook.tools.playground.trial import Trials

BOOT = '{"server": {"name": "web", "flavorRef": "3"}}'


@pytest.fixture
async def client(aiohttp_client, folder):
    app = make_app(str(folder), load_inventory([]), "sesame")
    return await aiohttp_client(app, headers={"X-Playground-Key": "sesame"})


@pytest.fixture
def ask(client, folder):
    async def ask(**changes):
        files = {"lab.yaml": (folder / "lab.yaml").read_text()}
        question = {"files": files, "request": BOOT, "facts": "", "caller": {}} | changes
        response = await client.post("/try", json=question)
        assert response.status == 200, await response.text()
        return await response.json()

    return ask


async def test_it_starts_from_the_folders_files_and_tests(client, folder):
    start = await (await client.get("/start")).json()
    assert start["files"] == [["lab.yaml", (folder / "lab.yaml").read_text()]]
    [own] = [example for example in start["examples"] if example["group"].startswith("tests/")]
    assert (own["name"], json.loads(own["request"])["server"]["name"]) == ("a big one", "whale")
    assert start["callers"][own["caller"]]["label"] == "ada in lab (member)"
    assert "demo-admin" not in json.dumps(start)  # a token


@pytest.mark.parametrize("key", ["", "sesam", "sesame!", "sésame"])
async def test_without_the_key_it_shows_neither_policies_nor_facts(client, key):
    question = {"files": {}, "request": BOOT, "facts": "", "caller": {}}
    for method, path in (("GET", "/start"), ("POST", "/try"), ("POST", "/solve")):
        headers = {"X-Playground-Key": key}
        response = await client.request(method, path, json=question, headers=headers)
        assert (response.status, "key" in await response.text()) == (403, True)


async def test_a_file_that_is_no_text_is_named(client, folder):
    (folder / "odd.yaml").write_bytes(b"name: \xff\xff")
    response = await client.get("/start")
    assert response.status == 400
    assert "odd.yaml:1:7" in await response.text()


def test_a_schema_file_outside_the_folder_comes_along(folder):
    (folder.parent / "boot.schema.json").write_text('{"required": ["nothing"]}')
    with (folder / "lab.yaml").open("a") as file:
        file.write("  - {id: shape, operations: [boot], schema: ../boot.schema.json}\n")
    inventory = load_inventory([])
    files = dict(starting_point(str(folder), inventory)["files"])
    answer = Trials(inventory, None).answer(files, BOOT, "", Caller(roles=("admin",)))
    assert [violation["rule"] for violation in answer["verdict"]["violations"]] == ["lab/shape"]


def test_the_shipped_examples_do_what_their_names_say(cli):
    done = cli("test", "builtin", EXAMPLES)
    assert done.exit_code == 0, done.output


async def test_the_caller_and_the_facts_count(ask):
    assert (await ask())["verdict"]["violations"][0]["message"] == "web is too big."
    assert (await ask(caller={"roles": ["Admin"]}))["verdict"]["allowed"]
    shrunk = "flavors: [{id: '3', name: m1.medium, vcpus: 1, ram: 1, disk: 1}]"
    assert (await ask(facts=shrunk))["verdict"]["allowed"]
    assert not (await ask())["verdict"]["allowed"]


async def test_an_envelope_keeps_its_own_token(ask):
    envelope = {"method": "POST", "path": "/v2.1/servers", "body": json.loads(BOOT)}
    envelope["headers"] = {"X-Auth-Token": "demo-admin"}
    answer = await ask(request=json.dumps(envelope))
    assert answer["verdict"]["allowed"]
    assert "demo-admin" not in json.dumps(answer)


async def test_problems_in_every_pane_come_at_once(ask):
    answer = await ask(files={"a.yaml": "- 7"}, request='{\n"server": [', facts="flavors: 1")
    assert [(p["pane"], p["file"], p["line"]) for p in answer["problems"]] == [
        ("policy", "a.yaml", 1),
        ("request", "request", 2),
        ("facts", "facts", 1),
    ]
    assert "verdict" not in answer


async def test_a_mistake_in_the_facts_is_at_its_line(ask):
    answer = await ask(facts="flavors:\n  - id: x\n    vcpus: 1\n    ram: much\n---\nimagse: []")
    assert [(p["line"], p["severity"]) for p in answer["problems"]] == [(4, "error"), (6, "error")]
    assert "verdict" not in answer


@pytest.mark.parametrize(
    ("section", "written", "meant"),
    [
        ("servers", "tennant_id: p", "tenant_id"),
        ("servers", "stauts: ERROR", "status"),
        ("servers", "metdata: {a: b}", "metadata"),
        ("volumes", "volume_typ: fast", "volume_type"),
        ("networks", "shard: true", "shared"),
        ("servers", "updated: yesterday", None),
        ("images", "hostt: a property", None),
    ],
)
async def test_a_misspelt_key_in_the_facts_is_a_warning(ask, section, written, meant):
    answer = await ask(facts=f"{section}:\n  - id: x\n    size: 1\n    {written}")
    found = [(p["line"], p["severity"], p["hint"]) for p in answer["problems"]]
    assert found == ([(4, "warning", f"Did you mean {meant}?")] if meant else [])
    assert "verdict" in answer


async def test_it_lists_what_check_does(ask, client, cli, folder):
    text = (folder / "lab.yaml").read_text().replace("silence:", "#")
    files = {"lab.yaml": text + "  - {id: dead, operations: [boot], require: flavor.vcpus >= 0}\n"}
    (folder / "lab.yaml").write_text(files["lab.yaml"])
    assert (await ask(files=files))["is_unsolved"]
    assert await (await client.post("/solve")).json() == {"found": True}
    listed = {(p["line"], p["code"], p["severity"]) for p in (await ask(files=files))["problems"]}
    checked = json.loads(cli("check", folder, "--format=json").stdout)["diagnostics"]
    assert listed == {(p["line"], p["code"], p["severity"]) for p in checked}
    assert {severity for *_, severity in listed} == {"warning", "note"}


def test_the_pack_has_no_problem():
    inventory = load_inventory([])
    trials = Trials(inventory, None)
    files = dict(starting_point("builtin", inventory)["files"])
    assert trials.answer(files, BOOT, "", Caller())["problems"] == []
    assert not trials.solve()


async def test_a_bare_body_acts_on_the_server_of_that_name_or_id(ask):
    servers = {"a": ("web", "p"), "b": ("web", "q"), "c": ("web", "q"), "d": ("a", "q")}
    listed = [{"id": k, "name": name, "tenant_id": of} for k, (name, of) in servers.items()]
    rename = '{"server": {"name": "db"}}'

    async def on(server, request=rename, project="p"):
        facts, caller = json.dumps({"servers": listed}), {"project_id": project}
        return await ask(request=request, server=server, facts=facts, caller=caller)

    for server in ("web", "a"):
        answer = await on(server)
        assert answer["verdict"]["operation"] == "server-update"
        assert '/v2.1/servers/a"' in answer["test"]
    assert "b or c" in (await on("web", project="q"))["problems"][0]["hint"]
    assert (await on("web", BOOT, project="q"))["verdict"]["operation"] == "boot"
    assert (await on(""))["verdict"]["operation"] == "boot"


async def test_the_normal_form_stays_while_a_policy_is_broken(ask):
    answer = await ask(files={"a.yaml": "- 7"})
    assert '"vcpus": 2' in answer["normal_form"]


@pytest.mark.parametrize(
    "text", ["", "7", "[]", "{}", "a: 1\n---\nb: 2", '{"resize": {}}', "[" * 5000, '"\ud800"', "\0"]
)
async def test_text_that_is_no_request_is_a_problem(ask, text):
    assert {problem["pane"] for problem in (await ask(request=text))["problems"]} == {"request"}


@pytest.mark.parametrize(
    "request_text",
    [
        BOOT,
        '{"server": {"name": "no\\n\\"1e3\\": ☃", "flavorRef": "1", "adminPass": "hunter2"}}',
        '{"server": {"name": "web", "flavorRef": "absent"}}',
        '{"server": 7}',
        "method: GET\npath: /v2.1/servers",
        BOOT.replace("}}", ",}}"),
        "method: POST\npath: /v2.1/servers\nheaders: {X-Auth-Token: bad}\nbody: " + BOOT,
    ],
)
async def test_the_copied_test_passes(ask, cli, folder, request_text):
    test = (await ask(request=request_text))["test"]
    assert "hunter2" not in test
    (folder / "tests" / "lab.yaml").write_text(test)
    done = cli("test", folder)
    assert done.exit_code == 0, done.output


async def test_a_policy_cannot_make_it_read_a_file(ask, folder):
    (secret := folder.parent / "secret.schema.json").write_text('{"const": "hunter2"}')
    text = (
        folder / "lab.yaml"
    ).read_text() + f"  - {{id: s, operations: [boot], schema: {secret}}}"
    answer = await ask(files={str(folder / "lab.yaml"): text})
    assert "did not load" in answer["problems"][0]["message"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1234", "Origin": "http://localhost:1234"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1234", "Origin": "http://localhost:4321"}, 403),
    ],
)
async def test_only_its_own_page_is_answered(client, headers, status):
    for path in ("/", "/start"):
        assert (await client.get(path, headers=headers)).status == status


@pytest.mark.parametrize(
    ("kind", "body", "status"),
    [
        ("text/plain", "{}", 415),
        ("application/json", "{", 400),
        ("application/json; charset=odd", "{}", 400),
        ("application/json", '{"files": {"a": 1}, "request": "", "facts": "", "caller": {}}', 400),
        ("application/json", '{"files": {}, "request": "", "facts": "", "caller": 1}', 400),
    ],
)
async def test_a_malformed_question(client, kind, body, status):
    assert (await client.post("/try", data=body, headers={"Content-Type": kind})).status == status


def test_the_command_says_why_it_cannot_start(cli, folder):
    done = cli("playground", folder / "absent")
    assert (done.exit_code, "no such folder" in done.stderr) == (2, True)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("playground", folder, "--port", taken.getsockname()[1])
    assert (done.exit_code, "Try --port 0" in done.stderr) == (2, True)
