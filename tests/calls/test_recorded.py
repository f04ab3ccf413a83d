"""Calls that a real Nova answered, read and judged by the shipped pack.

observed.jsonl holds chosen calls and those of real clients. generated.jsonl holds random boots
that mix odd mappings, paths and versions. tests/data/nova/README.md describes both.
"""

import base64
import json
import re
from urllib.parse import unquote

import pytest

from tests.calls.invariants import check
from tests.calls.support import DATA, NOVA, of_the_call
from webhook.calls.envelope import from_envelope
from webhook.judge import Judge
from webhook.model import READ
from webhook.policy import load, load_texts

RECORDS = [
    json.loads(line)
    for name in ("observed.jsonl", "generated.jsonl")
    for line in (DATA / name).read_text().splitlines()
]
# Without a version in the path, Nova may answer 200 with a version document and do nothing.
ACCEPTED = [
    record
    for record in RECORDS
    if record["nova"]["status"] < 300
    and (record["nova"]["status"], record["path"]) != (200, "/servers")
]
BOOTS = [record for record in ACCEPTED if "disks" in record]
MARKED_FLAVORS = ("50", "51")

# Each rule fails when what it reads is true, so a verdict shows what its engine saw.
PROBE = """
apiVersion: nova-admission/v2
kind: Policy
name: probe
rules:
  - {id: volume-backed, operations: [boot], require: '!boot.volume_backed', message: "yes"}
  - id: local-disk
    operations: [boot]
    require: boot.disks.all(disk, disk.destination != 'local')
    message: "yes"
  - {id: flavor, operations: [boot], require: "flavor.id == ''", message: "${flavor.id}"}
"""


def call_of(record):
    if "raw_body_base64" in record:
        raw = base64.b64decode(record["raw_body_base64"])
    elif "raw_body" in record:
        raw = record["raw_body"].encode()
    else:
        raw = json.dumps(record["body"]).encode() if "body" in record else b""
    return from_envelope(record)._replace(body=raw.ljust(record.get("pad_to", 0)))


def reading_of(record):
    call = call_of(record)
    return check(call, NOVA, NOVA.identify(call.token))


def is_volume_backed(record):
    return record["volume_backed"] and record["driver_root_volume"]


def local_disk_answers(record):
    """A disk with no destination may be counted either way."""
    destinations = {disk["destination_type"] for disk in record["disks"]}
    if not is_volume_backed(record) or "local" in destinations:
        return {True}
    is_unsure = any(not (d["destination_type"] or d.get("no_device")) for d in record["disks"])
    return {False, is_unsure}


def operation_of(record):
    """What the call did, told from its effects and its body, not by the reader."""
    body = record.get("body") or {}
    if "disks" in record:
        return "boot"
    if "deleted_flavor" in record:
        return "flavor-delete"
    if re.search("os-extra_specs|flavors/.+", record["path"]):
        return "flavor-update"
    if "flavor" in record:
        return "flavor-create"
    if "server_after" in record:
        (action,) = body
        return action if action in ("resize", "rebuild", "rescue", "unshelve") else "other"
    return READ if record["method"] == "GET" else "other"


def test_every_record_is_there():
    assert (len(RECORDS), len(ACCEPTED), len(BOOTS)) == (820, 503, 408)


def test_the_operation_microversion_and_flavor_are_novas():
    for record in ACCEPTED:
        request, facts = reading_of(record)
        assert (request.fault, request.operation) == (None, operation_of(record)), record["id"]
        if version := record["nova"].get("version"):
            assert f"2.{request.microversion}" == version, record["id"]
        if request.operation == "boot":
            # The recorded cloud's volume types were not listed.
            types = {"boot.disks.volume_type", "boot.disks.volume_type_id", "boot.disks.encrypted"}
            assert of_the_call(facts.gaps) <= types, record["id"]
            assert facts.values["boot"]["count"] == record["count"], record["id"]
        elif request.operation == "resize":
            assert facts.values["flavor"]["id"] == record["server_after"]["flavor_id"], record["id"]
        elif request.operation == "flavor-delete":
            assert facts.values["flavor"]["id"] == record["deleted_flavor"], record["id"]


def test_a_created_or_updated_flavor_is_the_one_that_nova_stored():
    names = {
        "name": "name",
        "ram_mb": "ram",
        "vcpus": "vcpus",
        "disk_gb": "disk",
        "swap_mb": "swap",
        "ephemeral_gb": "OS-FLV-EXT-DATA:ephemeral",
        "is_public": "os-flavor-access:is_public",
        "rxtx_factor": "rxtx_factor",
        "extra_specs": "extra_specs",
    }
    # This one changes the flavor that the record before it made, which no inventory holds.
    records = [r for r in ACCEPTED if "flavor" in r and r["id"] != "osc-flavor-create-full-2"]
    assert len(records) == 49
    for record in records:
        ours, stored = reading_of(record)[1].values["flavor"], record["flavor"]
        assert [ours[name] for name in names] == [stored[n] for n in names.values()], record["id"]
        is_generated = ours["id"] == "" and len(stored["id"]) == 36
        assert is_generated or ours["id"] == stored["id"], record["id"]


def test_rules_see_the_flavor_and_disks_that_nova_gave(engine):
    judge = Judge(load_texts({"probe.yaml": PROBE}, engine))
    for record in BOOTS:
        said = {v.rule: v.message for v in judge.judge(call_of(record), NOVA).verdict.violations}
        assert said["probe/flavor"] == record["flavor_id"], record["id"]
        assert ("probe/volume-backed" in said) == is_volume_backed(record), record["id"]
        assert ("probe/local-disk" in said) in local_disk_answers(record), record["id"]


@pytest.fixture
def pack(engine):
    return load(["builtin"], engine)


def test_the_pack_denies_only_where_local_disks_is_involved(pack):
    without = pack.only([policy.name for policy in pack.policies if policy.name != "local-disks"])
    denied = 0
    for record in ACCEPTED:
        verdict = Judge(pack).judge(call_of(record), NOVA).verdict
        flavor_id = record.get("server_after", record).get("flavor_id")
        if (
            "disks" in record
            and flavor_id in MARKED_FLAVORS
            and False not in local_disk_answers(record)
        ):
            assert not verdict.allowed, record["id"]
        if not verdict.allowed:
            denied += 1
            mentioned = unquote(json.dumps(record)).lower()
            assert flavor_id in MARKED_FLAVORS or "local_disks" in mentioned
            assert verdict.status < 500, record["id"]
            assert Judge(without).judge(call_of(record), NOVA).verdict.allowed, record["id"]
    assert denied > 10


def test_what_nova_refused_gets_no_server_error(pack):
    for record in RECORDS:
        if record["nova"]["status"] >= 300:
            assert Judge(pack).judge(call_of(record), NOVA).verdict.status < 500, record["id"]
            reading_of(record)
