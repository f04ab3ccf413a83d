import errno
import gzip
import hashlib
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import uuid
from datetime import timedelta
from importlib.resources import files as package_files

import jsonschema
import pytest

from tests.support.logs import (
    HUGE,
    START,
    boot,
    decision,
    files,
    policies,
    policy,
    records,
    report,
    write_log,
)
from webhook.audit.log import DecisionLog, LogError
from webhook.judge import Judge, new_request_id
from webhook.model import Call, Caller

SCHEMA = json.loads((package_files("webhook.audit") / "decision.schema.json").read_text())
EXCEPTION = """
  - id: errs
    mode: warn
    operations: [boot]
    require: int(boot.name) > 0
    message: Never shown.
---
apiVersion: nova-admission/v2
kind: Exception
name: big-lab
rules: [size/vcpus]
projects: [lab]
reason: Research.
expires: 2031-01-01
"""


def test_a_record_holds_what_was_seen_and_said(tmp_path):
    time = START.replace(microsecond=123456)
    (request_id,) = write_log(tmp_path, [boot(HUGE)], start=time)
    (record,) = records(tmp_path)
    assert record["id"] == request_id
    assert record["time"] == "2030-01-01T12:00:00.123456Z"
    assert (record["allowed"], record["status"], record["project_id"]) == (False, 400, "web")
    assert record["call"]["body"]["server"]["flavorRef"] == HUGE
    assert record["caller"]["roles"] == ["member"]
    assert record["facts"]["flavor/7"]["vcpus"] == 32
    (outcome,) = record["outcomes"]
    assert (outcome["rule"], outcome["mode"], outcome["result"]) == ("size/vcpus", "deny", "failed")
    assert (tmp_path / "policy-sets" / f"{record['policy_set']}.json").is_file()


def test_every_kind_of_record_fits_the_published_schema(tmp_path):
    judge = Judge(policies(policy(more=EXCEPTION)), shadow=policies(policy(0)))
    calls = [
        boot(),
        boot(HUGE, project="lab"),
        boot("no-such-flavor"),
        boot()._replace(caller=None, headers={"x-auth-token": "bad"}),
        boot()._replace(body=b"{"),
        Call("DELETE", "/v2.1/os-keypairs/mine", {}),
    ]
    write_log(tmp_path, calls, judge)
    written = records(tmp_path)
    for record in written:
        jsonschema.validate(record, SCHEMA)
        assert list(record) == [key for key in SCHEMA["properties"] if key in record]
        assert record.keys() == set(SCHEMA["required"])
    assert written[0]["shadow"]["differs"] and not written[5]["shadow"]["differs"]
    assert written[1]["exceptions"][0]["name"] == "big-lab"
    assert written[2]["gaps"]["flavor/no-such-flavor"]["kind"] == "missing"
    assert written[3]["gaps"]["caller"]["status"] == 401
    assert written[4]["call"]["fault"]["kind"] == "invalid"
    assert written[5]["caller"] is None


def test_no_secret_is_written(tmp_path):
    call = boot(adminPass="SECRET1", user_data="SECRET2", metadata={"db_password": "SECRET3"})
    headers = {"x-auth-token": "SECRET4", "cookie": "SECRET5"}
    write_log(tmp_path, [call._replace(headers=headers), call._replace(body=b'{"a": "SECRET6')])
    assert len(records(tmp_path)) == 2
    assert b"SECRET" not in files(tmp_path)[0].read_bytes()


def test_the_hash_is_the_one_that_the_docs_describe(tmp_path):
    write_log(tmp_path, [boot(), boot()])
    first, second = records(tmp_path)
    covered = files(tmp_path)[0].read_bytes().split(b"\n")[0].rpartition(b',"hash":')[0]
    assert hashlib.sha256(covered).hexdigest() == first["hash"] == second["prev"]


def test_reads_are_not_logged(tmp_path):
    write_log(tmp_path, [Call("GET", "/v2.1/servers", {})])
    assert records(tmp_path) == []


def test_text_that_json_cannot_hold_does_not_cost_the_record(tmp_path, cli):
    with DecisionLog(tmp_path) as log:
        made = decision()
        odd = made._replace(facts=made.facts._replace(caller=Caller("\udc80", "web")))
        log.write(odd, policies())
    assert records(tmp_path)[0]["caller"]["user_id"] == "\udc80"
    assert report(cli, "verify", tmp_path)["intact"]


def test_one_chain_runs_across_size_days_restarts_and_gzip(tmp_path, cli):
    write_log(tmp_path, [boot()] * 4, max_bytes=3000)
    assert len(files(tmp_path)) == 2
    write_log(tmp_path, [boot()] * 2, step=timedelta(days=1))
    last = files(tmp_path)[-1]
    assert last.match("decisions-2030-01-02-*-w0-000004.jsonl")
    last.with_suffix(".jsonl.gz").write_bytes(gzip.compress(last.read_bytes()))
    last.unlink()
    write_log(tmp_path, [boot()], start=START - timedelta(days=9))  # the clock was set back
    verified = report(cli, "verify", tmp_path)
    assert (verified["exit"], verified["records"], len(verified["chains"])) == (0, 7, 1)


def test_two_servers_given_one_folder_share_no_file(tmp_path, cli):
    with DecisionLog(tmp_path) as one, DecisionLog(tmp_path) as other:
        for log in (one, other, one):
            log.write(decision(), policies())
    assert {len(path.read_bytes().splitlines()) for path in files(tmp_path)} == {2, 1}
    verified = report(cli, "verify", tmp_path)
    assert verified["intact"]
    assert {chain["head"] for chain in verified["chains"]} == {one.head, other.head}


@pytest.mark.parametrize("can_truncate", [True, False])
def test_a_full_disk_is_an_error_that_clears_by_itself(tmp_path, cli, monkeypatch, can_truncate):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "append-only")

    if not can_truncate:
        monkeypatch.setattr(os, "ftruncate", refuse)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    made = decision()
    with DecisionLog(tmp_path) as log:
        log.write(made, policies())
        room = files(tmp_path)[0].stat().st_size + 100
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(LogError, match="File too large"):
                log.write(made, policies())
            assert not log.is_writable()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert log.is_writable()
        log.write(made, policies())
    verified = report(cli, "verify", tmp_path)
    assert (verified["exit"], verified["records"]) == (0, 2)
    assert [finding["kind"] for finding in verified["findings"]] == ["torn"] * (not can_truncate)


@pytest.mark.parametrize("lose", [shutil.rmtree, lambda folder: files(folder)[0].unlink()])
def test_a_deleted_file_or_folder_swallows_no_record(tmp_path, cli, lose):
    folder = tmp_path / "log"
    with DecisionLog(folder) as log:
        log.write(decision(), policies())
        lose(folder)
        log.write(made := decision(), policies())
    assert [record["id"] for record in records(folder)] == [made.id]
    assert report(cli, "replay", folder)["unchanged"] == 1
    assert report(cli, "verify", folder)["findings"][0]["kind"] == "removed"


def test_a_file_that_has_gone_bad_is_replaced_and_leaves_no_litter(tmp_path, cli, monkeypatch):
    def stale(*_):
        raise OSError(errno.ESTALE, "Stale file handle")

    with DecisionLog(tmp_path) as log:
        log.write(decision(), policies())
        with monkeypatch.context() as patch:
            patch.setattr(os, "write", stale)
            for _ in range(3):
                with pytest.raises(LogError, match="Stale"):
                    log.write(decision(), policies())
        log.write(decision(), policies())
    assert [len(path.read_bytes().splitlines()) for path in files(tmp_path)] == [1, 1]
    assert report(cli, "verify", tmp_path)["intact"]


def test_a_policy_set_that_could_not_be_stored_is_tried_again(tmp_path):
    shadow = policies(policy(0))
    with DecisionLog(tmp_path) as log:
        (tmp_path / "policy-sets").touch()
        with pytest.raises(LogError):
            log.keep(shadow)
        (tmp_path / "policy-sets").unlink()
        log.write(decision(), policies(), shadow)
    assert (tmp_path / "policy-sets" / f"{shadow.hash}.json").is_file()


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(LogError, match="file/log: Not a directory"):
        DecisionLog(tmp_path / "file/log")


def test_the_writer_imports_nothing_that_only_reports_need():
    code = "import sys, webhook.audit.log; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "webhook.audit.log" in loaded
    assert not {"jinja2", "webhook.tools.replay"} & set(loaded)


SKIPPED = """
  - id: only-huge
    operations: [boot]
    when: flavor.vcpus > 16
    require: "false"
    message: Too large.
"""


def test_a_rule_that_did_not_apply_is_left_out_and_replay_tells_of_it(cli, tmp_path):
    (request_id,) = write_log(tmp_path, [boot()], Judge(policies(policy(more=SKIPPED))))
    (record,) = records(tmp_path)
    assert record["outcomes"] == [{"rule": "size/vcpus", "mode": "deny", "result": "passed"}]
    explained = cli("replay", tmp_path, "--id", request_id, "--explain")
    assert explained.exit_code == 0
    assert re.search("size/only-huge.*skipped|skipped.*size/only-huge", explained.output)


def test_ids_are_random_uuids_as_openstack_makes_them():
    ids = {new_request_id() for _ in range(200)}
    assert len(ids) == 200
    assert ids == {f"req-{uuid.UUID(each.removeprefix('req-'), version=4)}" for each in ids}
