"""`user_data` is worked out from the secret, which no rule, message or record then holds."""

import base64
import gzip
import json

import pytest

from tests.support import logs
from tests.support.policies import policy
from webhook.calls import DEFAULT_REDACTION, NO_REDACTION
from webhook.judge import Judge
from webhook.model.limits import MAX_MIME_HEADER_CHARS, MAX_MIME_LINES, MAX_UNPACKED_BYTES
from webhook.resources.user_data import read_user_data

SCRIPT = b"#!/bin/sh\necho hunter2\n"
BOOT = "operations: [boot]\nrequire: "
SHOW = policy(
    "operations: [boot, rebuild]\nrequire: user_data.size_bytes < 0\n"
    "message: ${user_data.format} ${user_data.size_bytes}"
)


def encoded(data):
    return base64.b64encode(data).decode()


def mime(kind, content, encoding="7bit"):
    head = f"MIME-Version: 1.0\r\nContent-Type: {kind}\r\nContent-Transfer-Encoding: {encoding}"
    return f"{head}\r\n\r\n".encode() + content


def said(call, rules=SHOW):
    verdict = logs.decision(call, Judge(logs.policies(rules))).verdict
    return [violation.message for violation in verdict.violations]


FORMATS = [
    (b"", ""),
    (SCRIPT, "script"),
    (b"#!/bin/sh\n\xff\xfe", "script"),
    (" \n\u2003#Cloud-Config\r\n".encode(), "cloud-config"),
    (b" " * 5000 + SCRIPT, "script"),
    (b"\xef\xbb\xbf#cloud-config\n", "unknown"),
    (b"#cloud-config-archive\n", "cloud-config-archive"),
    (b"#cloud-config-jsonp\n", "cloud-config-jsonp"),
    (b"#include\n", "include"),
    (b"#include-once\n", "include-once"),
    (b"#cloud-boothook\n", "boothook"),
    (b"#part-handler\n", "part-handler"),
    (b"## template: jinja\n#!/bin/sh", "jinja"),
    (b'{"ignition": {}}', "unknown"),
    (gzip.compress(SCRIPT), "script"),
    (gzip.compress(b"#") + gzip.compress(b"!/bin/sh") + b"\0\0", "script"),
    (gzip.compress(SCRIPT)[:-1], "unknown"),
    (gzip.compress(SCRIPT) + b"more", "unknown"),
    (gzip.compress(gzip.compress(SCRIPT)), "unknown"),
    (gzip.compress(SCRIPT.rjust(MAX_UNPACKED_BYTES, b"\n")), "script"),
    (gzip.compress(mime("multipart/mixed; boundary=b", b"--b--")), "multipart"),
    (mime("message/rfc822", SCRIPT), "multipart"),
    (b"Content-Type: multipart/mixed\n\n", "unknown"),
    (mime("text/cloud-config", SCRIPT), "cloud-config"),
    (mime("text/x-shellscript", b"#cloud-config"), "cloud-config"),
    (mime("text/x-shellscript-per-boot", b"ls"), "script"),
    (mime("text/plain", base64.b64encode(b" " * 20_000 + SCRIPT), "base64"), "script"),
    (mime("application/x-gzip", base64.b64encode(gzip.compress(SCRIPT)), "base64"), "script"),
    (mime("application/x-gzip", SCRIPT), "unknown"),
    (mime("text/x-shellscript", b"\xff"), "unknown"),
    (SCRIPT + b"MIME-Version: 1.0\n", "script"),
    (b"#cloud-config: x\nmime-version: 1.0\n\n" + SCRIPT, "script"),
]


@pytest.mark.parametrize(("data", "expected"), FORMATS, ids=range(len(FORMATS)))
def test_the_format_is_cloud_inits(data, expected):
    assert read_user_data(encoded(data)) == {"size_bytes": len(data), "format": expected}


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (gzip.compress(SCRIPT.rjust(MAX_UNPACKED_BYTES + 1)), "unpacks to more than"),
        (b"a:\n" * 99 + b"MIME-Version: 1\r" + b"a:\r" * MAX_MIME_HEADER_CHARS, "MIME headers"),
        (mime("text/plain", b"\n" * (MAX_MIME_LINES + 1), "base64"), "encoded lines"),
    ],
    ids=["gzip", "headers", "lines"],
)
def test_too_much_work_refuses_only_a_rule_on_the_format(data, why):
    call = logs.boot(user_data=encoded(data))
    assert why in said(call, policy(BOOT + "user_data.format != 'script'"))[0]
    assert said(call, policy(BOOT + f"user_data.size_bytes == {len(data)}")) == []


@pytest.mark.parametrize("is_parsed", [True, False])
def test_a_body_reads_the_same_parsed_or_not(is_parsed):
    call = logs.boot(user_data=base64.encodebytes(SCRIPT * 9).decode())
    call = call if is_parsed else call._replace(body=json.dumps(call.body).encode())
    assert said(call) == [f"script {len(SCRIPT) * 9}"]


@pytest.mark.parametrize("sent", ["✱***", "IyE", "IyE=é", 7, True, ["IyE="], {"format": ""}])
def test_what_nova_cannot_decode_is_refused(sent):
    rules = policy(BOOT + "user_data.size_bytes < 99")
    verdict = logs.decision(logs.boot(user_data=sent), Judge(logs.policies(rules))).verdict
    assert verdict.status == 400
    assert "server.user_data must be base64" in verdict.violations[0].message


@pytest.mark.parametrize(
    ("prefix", "fields", "expected"),
    [
        ("v2.1", {"user_data": "IyE="}, "script 2"),
        ("v2.1", {"user_data": None}, "0"),
        ("v2.1", {}, "0"),
        ("v2", {"user_data": "IyE="}, "0"),
    ],
)
def test_a_rebuild_has_what_it_sends(prefix, fields, expected):
    path = f"/{prefix}/servers/dddddddd-0000-4000-8000-000000000001/action"
    call = logs.boot()._replace(path=path, body={"rebuild": {"imageRef": logs.IMAGE, **fields}})
    assert [message.strip() for message in said(call)] == [expected]


@pytest.mark.parametrize("redaction", [DEFAULT_REDACTION, NO_REDACTION], ids=["masked", "shown"])
def test_every_decision_replays(cli, tmp_path, redaction):
    bomb = encoded(gzip.compress(bytes(MAX_UNPACKED_BYTES + 1)))
    sent = [encoded(SCRIPT), "Iy\0E=", " IyE=\n", "true", " ", "✱***", "IyE", 1234, 10**23, bomb]
    judge = Judge(logs.policies(SHOW), redaction=redaction)
    logs.write_log(tmp_path, [logs.boot(user_data=each) for each in sent], judge)
    first = logs.records(tmp_path)[0]
    assert first["facts"] == {"user-data/server": {"size_bytes": len(SCRIPT), "format": "script"}}
    assert (encoded(SCRIPT) in json.dumps(first)) is (redaction is NO_REDACTION)
    replayed = cli("replay", tmp_path)
    assert replayed.exit_code == 0, replayed.output


def test_it_is_not_worked_out_unless_a_rule_reads_it(cli, tmp_path):
    log = tmp_path / "log"
    logs.write_log(log, [logs.boot(user_data=encoded(SCRIPT))])
    assert "user-data/server" not in logs.records(log)[0]["facts"]
    rules = policy(BOOT + "user_data.size_bytes < 9")
    replayed = logs.report(cli, "replay", log, "--policies", logs.policy_folder(tmp_path, rules))
    assert "The record does not hold user-data server." in json.dumps(replayed)
