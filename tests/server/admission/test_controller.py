"""Each of the calls that arrive together gets the answer that it would get alone."""

import asyncio
import shutil
from types import SimpleNamespace

import pytest
from structlog.testing import capture_logs

from tests.support.policies import boot, sample
from tests.support.serving import json_lines
from webhook import judge
from webhook.audit.log import DecisionLog
from webhook.calls.envelope import from_document
from webhook.policy import load
from webhook.server.admission.controller import AdmissionController
from webhook.server.admission.facts import InventoryFacts
from webhook.server.admission.recorder import DecisionRecorder
from webhook.server.admission.reserver import Reserver
from webhook.server.metrics.shared import SharedMetrics
from webhook.server.reload.watched import Watched


@pytest.fixture
def controller(tmp_path):
    service = SimpleNamespace(
        judge=lambda: judge.Judge(load(["builtin"])),
        facts=InventoryFacts(Watched("inventory", list, sample)),
        dry_run=Watched("dry_run", list, bool),
        answer_unlogged=False,
        open_desk=None,
    )
    with DecisionLog(tmp_path / "log") as log:
        metrics = SharedMetrics()
        recorder = DecisionRecorder(service, log, metrics, Reserver(service, metrics))
        yield AdmissionController(service, recorder, metrics)


async def admit(controller, *flavors):
    return await asyncio.gather(
        *(controller.admit(from_document(boot(flavor))) for flavor in flavors)
    )


def logged(tmp_path):
    return {line["id"] for path in tmp_path.glob("log/*.jsonl") for line in json_lines(path)}


async def test_each_call_of_a_burst_gets_its_own_verdict_and_record(controller, tmp_path):
    responses = await admit(controller, *["2", "101", "2"] * 32)
    assert [response.verdict.status for response in responses] == [200, 400, 200] * 32
    assert logged(tmp_path) == {response.id for response in responses}


async def test_a_bug_on_one_call_refuses_that_call_alone(controller, tmp_path, monkeypatch):
    def read(call, redaction, read=judge.read):
        assert call.body["server"]["flavorRef"] != "bug"
        return read(call, redaction)

    monkeypatch.setattr(judge, "read", read)
    with capture_logs() as events:
        responses = await admit(controller, "2", "bug", "101")
    assert [event["event"] for event in events] == ["internal_error", "refused"]
    assert [response.verdict.status for response in responses] == [200, 503, 400]
    assert logged(tmp_path) == {responses[0].id, responses[2].id}

    monkeypatch.setattr(controller, "fail", lambda error: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        await admit(controller, "2", "bug")


async def test_a_log_folder_that_is_deleted_between_bursts_is_made_again(controller, tmp_path):
    await admit(controller, "2", "2")
    shutil.rmtree(tmp_path / "log")
    responses = await admit(controller, "2", "2")
    assert logged(tmp_path) == {response.id for response in responses}


async def test_a_dry_run_that_begins_after_the_record_does_not_change_the_answer(
    controller, tmp_path
):
    admitting = asyncio.create_task(controller.admit(from_document(boot("101"))))
    while not logged(tmp_path):  # noqa: ASYNC110  (it must look at every turn of the loop)
        await asyncio.sleep(0)
    controller.dry_run = True
    assert not (await admitting).verdict.allowed
