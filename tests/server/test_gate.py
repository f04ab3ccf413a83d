"""Calls that arrive together are judged together, and each gets the answer that it would alone."""

import asyncio
import shutil
from types import SimpleNamespace

import pytest
from structlog.testing import capture_logs

from tests.support.policies import boot, sample
from tests.support.serving import json_lines
from webhook import judge
from webhook.audit.log import DecisionLog
from webhook.compute.envelope import from_document
from webhook.policy import load
from webhook.server.gate import MAX_BATCH, Gate
from webhook.server.reload import Watched
from webhook.server.tally import Tally


@pytest.fixture
def gate(tmp_path):
    service = SimpleNamespace(
        judge=lambda: judge.Judge(load(["builtin"])),
        facts=Watched("inventory", list, sample),
        dry_run=False,
        answer_unlogged=False,
    )
    with DecisionLog(tmp_path / "log") as log:
        yield Gate(service, log, Tally())


async def admit(gate, *flavors):
    return await asyncio.gather(*(gate.admit(from_document(boot(flavor))) for flavor in flavors))


def logged(tmp_path):
    return {line["id"] for path in tmp_path.glob("log/*.jsonl") for line in json_lines(path)}


async def test_each_call_of_a_burst_gets_its_own_verdict_and_record(gate, tmp_path):
    rulings = await admit(gate, *["2", "101", "2"] * MAX_BATCH)
    assert [ruling.verdict.status for ruling in rulings] == [200, 400, 200] * MAX_BATCH
    assert logged(tmp_path) == {ruling.id for ruling in rulings}


async def test_a_bug_on_one_call_refuses_that_call_alone(gate, tmp_path, monkeypatch):
    def read(call, redaction, read=judge.read):
        assert call.body["server"]["flavorRef"] != "bug"
        return read(call, redaction)

    monkeypatch.setattr(judge, "read", read)
    with capture_logs() as events:
        rulings = await admit(gate, "2", "bug", "101")
    assert [event["event"] for event in events] == ["internal_error", "refused"]
    assert [ruling.verdict.status for ruling in rulings] == [200, 503, 400]
    assert logged(tmp_path) == {rulings[0].id, rulings[2].id}

    monkeypatch.setattr(gate, "fail", lambda error: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        await admit(gate, "2", "bug")


async def test_a_log_folder_that_is_deleted_between_bursts_is_made_again(gate, tmp_path):
    await admit(gate, "2", "2")
    shutil.rmtree(tmp_path / "log")
    rulings = await admit(gate, "2", "2")
    assert logged(tmp_path) == {ruling.id for ruling in rulings}
