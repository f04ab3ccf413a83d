"""Defaults: what they fill in, what refuses them, and how the log and the tools show them."""

import json
from datetime import UTC, datetime
from importlib.resources import files
from textwrap import dedent, indent

import jsonschema
import pytest

from tests.support.logs import policy_folder, records, report, write_log
from tests.support.policies import IMAGE, Outage, boot, document, sample
from webhook import nova_filter
from webhook.bodies.patch import patched_bytes
from webhook.judge import Judge
from webhook.model import Call, Caller, LoadError
from webhook.policy import load_texts
from webhook.reservations.attempt import Attempt
from webhook.reservations.hindsight import Doubts
from webhook.tools.diff.diff import compare

SCHEMA = json.loads(files("webhook.audit").joinpath("decision.schema.json").read_text())
ADA = Caller("u1", "p1", roles=("member",), user_name="ada")
NET = "0e7a0000-0000-4000-8000-000000000001"
OWNER = 'metadata: {owner: "${caller.user_name}"}'
ZONE, NETWORKS, ROOT = "availability_zone: az1", f"networks: [{NET}]", "root_volume: {size_gb: 20}"
V2 = "block_device_mapping_v2"
LOCAL = {"uuid": IMAGE, "boot_index": 0, "source_type": "image", "destination_type": "local"}
VOLUME = LOCAL | {"destination_type": "volume", "volume_size": 20, "delete_on_termination": True}
BLANK = {"source_type": "blank", "destination_type": "volume", "volume_size": 1}
NEEDS_OWNER = "rules: [{id: owned, resource: server, require: \"'owner' in server.metadata\"}]"


def text(*defaults, head=""):
    items = (f"  - id: d{n}\n{indent(dedent(d), '    ')}\n" for n, d in enumerate(defaults, 1))
    return document("Policy", f"name: team\n{head}") + "defaults:\n" + "".join(items)


def load(*defaults, head="", more="", engine=None):
    return load_texts({"p.yaml": text(*defaults, head=head) + more}, engine)


def call(body, version=67, root="/v2.1", can_patch=True):
    headers = {"openstack-api-version": f"compute 2.{version}"}
    return Call("POST", f"{root}/servers", headers, body, ADA, can_patch=can_patch)


def judge(policies, body=None, source=None, **how):
    return Judge(policies).judge(call(body or boot(), **how), source or sample())


@pytest.mark.parametrize(
    ("default", "sent", "how", "changed"),
    [
        (OWNER, {}, {}, {"metadata": {"owner": "ada"}}),
        (OWNER, {"metadata": {"a": "b"}}, {}, {"metadata": {"a": "b", "owner": "ada"}}),
        (OWNER, {"metadata": {"owner": ""}}, {}, {}),
        (OWNER, {}, {"can_patch": False}, {}),
        (
            'metadata: {n: "${flavor.vcpus} of ${boot.count}"}',
            {},
            {},
            {"metadata": {"n": "1 of 1"}},
        ),
        (ZONE, {}, {"root": "/v2"}, {"availability_zone": "az1"}),
        (ZONE, {"availability_zone": ""}, {}, {"availability_zone": "az1"}),
        (ZONE, {"availability_zone": ":host"}, {}, {}),
        (ZONE, {"host": "h"}, {"version": 74}, {}),
        (ZONE, {"host": "h"}, {"root": "/v2"}, {"availability_zone": "az1"}),
        ("availability_zone: ${''}", {}, {}, {}),
        (NETWORKS, {"networks": "auto"}, {}, {"networks": [{"uuid": NET}]}),
        (f"networks: [{{uuid: {NET}}}]", {"networks": []}, {}, {"networks": [{"uuid": NET}]}),
        (f"networks: ${{['{NET}']}}", {}, {}, {"networks": [{"uuid": NET}]}),
        (NETWORKS, {"networks": "auto"}, {"version": 36}, {}),
        (NETWORKS, {"networks": "none"}, {}, {}),
        (ROOT, {}, {"root": "/v2"}, {V2: [VOLUME]}),
        (ROOT, {V2: [LOCAL, BLANK]}, {}, {V2: [VOLUME, BLANK]}),
        (ROOT, {V2: [BLANK]}, {}, {V2: [BLANK, VOLUME]}),
        (ROOT, {"block_device_mapping": []}, {}, {V2: [VOLUME]}),
        (ROOT, {"block_device_mapping": [{"device_name": "vdb", "no_device": True}]}, {}, {}),
        (ROOT, {V2: [LOCAL | {"disk_bus": "scsi"}]}, {}, {}),
        (ROOT, {V2: [VOLUME | {"boot_index": "0", "volume_size": 5}]}, {}, {}),
        (f"{ROOT}\nvolume_type: fast", {}, {}, {V2: [VOLUME | {"volume_type": "fast"}]}),
        ("root_volume: {size_gb: 20, volume_type: fast}", {}, {"version": 66}, {V2: [VOLUME]}),
        ("volume_type: fast", {}, {}, {}),
        ("volume_type: fast", {V2: [VOLUME]}, {"root": "/v2"}, {}),
        (
            "volume_type: fast",
            {V2: [VOLUME | {"volume_type": "bulk"}, BLANK | {"volume_type": None}]},
            {},
            {V2: [VOLUME | {"volume_type": "bulk"}, BLANK | {"volume_type": "fast"}]},
        ),
    ],
)
def test_only_what_is_absent_is_filled_in(default, sent, how, changed):
    decision = judge(load(default), boot(**sent), **how)
    assert decision.verdict.allowed
    assert decision.request.body == boot(**sent | changed)
    assert decision.request.call.body == boot(**sent)
    assert list(decision.verdict.filled) == (["team/d1"] if changed else [])


def test_an_image_that_brings_its_own_root_gets_no_root_volume():
    root = {"boot_index": 0, "source_type": "snapshot", "destination_type": "volume"}
    mapping = json.dumps([root | {"snapshot_id": "s"}])
    image = {"id": NET, "name": "snap", "bdm_v2": "True", "block_device_mapping": mapping}
    verdict = judge(load(ROOT), boot(imageRef=NET), sample().extended({"images": [image]})).verdict
    assert (verdict.allowed, verdict.patch) == (True, ())


@pytest.mark.parametrize("engine", ["native", "portable"])
def test_defaults_read_the_call_as_sent_and_rules_read_the_result(engine):
    second = f"when: \"'owner' in boot.metadata\"\n{ZONE}"
    policies = load(OWNER, second, head=NEEDS_OWNER, engine=engine)
    verdict = judge(policies).verdict
    assert (verdict.allowed, verdict.filled) == (True, {"team/d1": ["metadata.owner"]})
    assert not judge(policies, can_patch=False).verdict.allowed


@pytest.mark.parametrize(
    ("defaults", "sent", "said"),
    [
        ([ZONE, "availability_zone: az2"], {}, "team/d2 gives availability_zone another value"),
        (["availability_zone: ${boot.metadata.zone}"], {}, "could not be worked out"),
        (["metadata: {a: '${boot.metadata.password}'}"], {"password": "hunter2"}, "masked"),
        (
            ["metadata: {a: 'x${boot.metadata.password + \"y\"}'}"],
            {"password": "hunter2"},
            "masked",
        ),
        (["metadata: {a: '${boot.metadata.b}@h/'}"], {"b": "https://u:hunter2"}, "like a secret"),
        (["metadata: {a: '${boot.metadata.b}!'}"], {"b": "x" * 255}, "at most 255"),
        (["networks: ${boot.metadata.b}"], {"b": "public"}, "UUIDs"),
        (["root_volume: {size_gb: '${boot.count - 1}'}"], {}, "a whole number from 1"),
    ],
)
def test_a_default_that_cannot_be_worked_out_refuses_the_call(defaults, sent, said):
    verdict = judge(load(*defaults), boot(metadata=sent)).verdict
    assert (verdict.status, verdict.patch) == (400, ())
    assert said in verdict.violations[0].message
    assert "hunter2" not in repr(verdict)


def test_an_outage_is_a_503_even_if_the_call_as_sent_breaks_a_rule():
    policies = load(f"when: flavor.vcpus > 0\n{OWNER}", head=NEEDS_OWNER)
    assert judge(policies, source=Outage("flavor")).verdict.status == 503


@pytest.mark.parametrize(
    ("default", "said"),
    [
        ("availability_zone: ${flavor.vcpus}", "must be text, but this is of type int"),
        ("root_volume: {size_gb: '${flavor.name}'}", "must be a whole number"),
        ("root_volume: {size_gb: twenty}", "must be a whole number"),
        ("root_volume: {size_gb: 0}", "from 1"),
        ("metadata: {a: '${boot.networks}'}", "must be text"),
        ("metadata: {a/b: c}", "Nova takes letters"),
        ("metadata: {password: hunter2}", "looks like a secret"),
        ("metadata: {a: '${caller.user_nam}'}", "user_name"),
        ("metadata: {a: '${server.name}'}", "does not apply to boot"),
        ("networks: [public]", "UUIDs"),
        ("availabilty_zone: az1", "availability_zone"),
    ],
)
def test_a_mistake_is_reported_at_its_line(default, said):
    with pytest.raises(LoadError) as raised:
        load(default)
    (found,) = raised.value.diagnostics
    assert said in f"{found.message} {found.hint}"
    assert text(default).splitlines()[found.line - 1].strip() == default


@pytest.mark.parametrize(
    ("mode", "warnings", "uses"), [("warn", 1, 1), ("audit", 0, 1), ("off", 0, 0)]
)
@pytest.mark.parametrize("config", ["mode: '{}'", "rules: {{d1: {{mode: '{}'}}}}"])
def test_only_an_enforced_default_changes_the_call(config, mode, warnings, uses):
    more = document("Config", "policy: team\n" + config.format(mode))
    verdict = judge(load(ZONE, more=more)).verdict
    assert (verdict.patch, len(verdict.warnings), len(verdict.defaults)) == ((), warnings, uses)


@pytest.mark.parametrize(("user", "is_exempt"), [("u1", True), ("u2", False)])
def test_an_exception_lifts_a_default(user, is_exempt):
    body = f"name: e\nrules: [team/d1]\nusers: [{user}]\nreason: r\nexpires: 2999-01-01"
    verdict = judge(load(ZONE, more=document("Exception", body))).verdict
    assert (bool(verdict.exceptions), bool(verdict.patch)) == (is_exempt, not is_exempt)


def test_a_shadow_set_judges_with_its_own_defaults_and_changes_nothing():
    judging = Judge(load(ZONE), shadow=load(OWNER, head=NEEDS_OWNER))
    decision = judging.judge(call(boot()), sample())
    assert decision.request.body == boot(availability_zone="az1")
    assert (decision.shadow.allowed, list(decision.shadow.filled)) == (True, ["team/d1"])


@pytest.mark.parametrize("apply", [patched_bytes, nova_filter._patched])
def test_all_else_in_the_body_reaches_nova_as_it_was(apply):
    odd = {"adminPass": "hunter2", "description": "\ud800 \0 é 😀 \\u", "n": 10**30, "f": 1e400}
    sent = json.dumps(boot(**odd, metadata={}, **{V2: [BLANK]})).encode()
    patch = judge(load(OWNER, ROOT, "volume_type: fast"), sent).verdict.patch
    typed = [each | {"volume_type": "fast"} for each in (BLANK, VOLUME)]
    expected = boot(**odd, metadata={"owner": "ada"}, **{V2: typed})
    assert json.loads(apply(sent, patch).decode()) == expected


def test_a_record_holds_the_call_as_sent_and_replays(tmp_path, cli):
    written = text(OWNER, ROOT, "availability_zone: ${boot.metadata.zone}", head=NEEDS_OWNER)
    sent = boot(metadata={"zone": "az1"})
    calls = [call(sent), call(boot()), call(sent, can_patch=False)]
    write_log(tmp_path / "log", calls, Judge(load_texts({"p.yaml": written})))
    first, *others = records(tmp_path / "log")
    assert (first["call"]["body"], len(first["patch"])) == (sent, 3)
    assert [each["allowed"] for each in (first, *others)] == [True, False, False]
    assert cli("replay", tmp_path / "log").exit_code == 0
    assert (
        '"/server/metadata/owner"'
        in cli("replay", tmp_path / "log", "--explain", "--id", first["id"]).output
    )
    other = policy_folder(tmp_path, written.replace("20", "30"))
    assert report(cli, "replay", tmp_path / "log", "--policies", other)["other_defaults"] == 1


def test_replay_counts_the_defaults_that_were_not_filled_in(tmp_path, cli):
    lift = "name: e\nrules: [team/d1]\nusers: [u1]\nreason: r\nexpires: 2999-01-01"
    more = document("Exception", lift)
    judging = Judge(load(ZONE, f"mode: audit\n{OWNER}", more=more), shadow=load(ROOT))
    write_log(tmp_path / "log", [call(boot())], judging)
    jsonschema.validate(records(tmp_path / "log")[0], SCHEMA)
    summary = report(cli, "replay", tmp_path / "log")
    assert (summary["exceptions_used"], summary["shadow"]["other_defaults"]) == ({"e": 1}, 1)
    assert {each["rule"] for each in summary["by_rule"]} == {"team/d1", "team/d2"}
    shown = cli("replay", tmp_path / "log", "--policies", policy_folder(tmp_path, text(ZONE)))
    assert 'Now filled in: /server/availability_zone = "az1"' in shown.output


async def test_a_second_lookup_for_a_reservation_keeps_the_defaults():
    class AtHand(Outage):
        async def fetch(self):
            return False

    class Desk:
        async def reserve(self, judged):
            seen.append(judged.decision.request.body)
            return Attempt(judged.decision, None if judged.hindsight else Doubts((), ()))

    seen, judging = [], Judge(load(OWNER, head=NEEDS_OWNER))
    decision = await judging.judge_and_reserve(call(boot()), lambda _: AtHand(), Desk())
    assert seen == [boot(metadata={"owner": "ada"})] * 2
    assert (decision.verdict.allowed, len(decision.verdict.patch)) == (True, 1)


def test_eval_shows_the_patch_and_check_finds_a_conflict(tmp_path, cli):
    (tmp_path / "boot.json").write_text(json.dumps(boot()))
    (tmp_path / "p.yaml").write_text(text(ZONE))
    command = "eval", tmp_path / "boot.json", "--policies", tmp_path / "p.yaml"
    assert 'patch: /server/availability_zone = "az1"' in cli(*command).output
    assert "patch" not in cli(*command, "--as-sent").output
    (tmp_path / "p.yaml").write_text(text(ZONE, "availability_zone: az2"))
    assert "team/d1 gives availability_zone another" in cli("check", tmp_path / "p.yaml").output


@pytest.mark.parametrize(
    ("flags", "name", "result"),
    [
        ([], "vm", "denied"),
        (["--defaults"], "vm", "allowed"),
        (["--defaults"], "{get_attr: [word, value]}", "not-checked"),
    ],
)
def test_preflight_can_judge_with_defaults(tmp_path, cli, flags, name, result):
    (tmp_path / "p.yaml").write_text(text("metadata: {owner: '${boot.name}'}", head=NEEDS_OWNER))
    (tmp_path / "stack.yaml").write_text(f"""
heat_template_version: 2018-08-31
resources:
  word: {{type: OS::Heat::RandomString}}
  vm:
    type: OS::Nova::Server
    properties: {{name: {name}, flavor: "2", image: {IMAGE}}}
""")
    arguments = tmp_path / "stack.yaml", "--policies", tmp_path / "p.yaml", "--format", "json"
    assert json.loads(cli("preflight", *arguments, *flags).stdout)["result"] == result


@pytest.mark.parametrize(("new", "result"), [(ZONE, "same"), ("availability_zone: az2", "unknown")])
def test_diff_proves_nothing_of_a_changed_default(new, result):
    assert compare(load(ZONE), load(new), datetime.now(UTC), 30).result == result
