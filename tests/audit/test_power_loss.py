"""A real server on a disk that loses power or fails: no answered decision is lost."""

import concurrent.futures
import http.client
import os
import signal

import pytest

from tests.facts.cloud.stand_in import running_stand_in
from tests.server.lab import MEMBER, REQUEST_ID, boot, boots, envelope, serve_lab
from tests.support.disk import Disk
from tests.support.logs import files, records, report
from tests.support.serving import json_lines, wait_for

CALLS = [
    ("/v1/boot", boot("1")),
    ("/v1/boot", boot("8")),
    ("/v1/forward/v2.1/servers", boot("1")),
    ("/v1/review", envelope(boot("8"))),
]
HEADERS = {**MEMBER, "Content-Type": "application/json"}


@pytest.fixture
def disk(tmp_path):
    return Disk(tmp_path)


def cut_power(server):
    os.killpg(server.process.pid, signal.SIGKILL)
    server.process.wait()


def answered_until_a_power_cut(server):
    answered = []

    def keep_calling(path, body):
        try:
            while True:
                answered.append(server.call("POST", path, body, HEADERS).headers[REQUEST_ID])
        except (OSError, http.client.HTTPException):
            return

    with concurrent.futures.ThreadPoolExecutor(len(CALLS)) as pool:
        callers = [pool.submit(keep_calling, *call) for call in CALLS]
        try:
            wait_for(lambda: len(answered) > 60)
        finally:
            cut_power(server)
        for caller in callers:
            caller.result()
    return set(answered)


@pytest.mark.parametrize("workers", [1, 2])
def test_every_answered_decision_survives_and_replays(cli, tmp_path, disk, workers):
    flags = ["--log", disk.root / "new/log", "--log-max-bytes", 10_000, "--workers", workers]
    with serve_lab(tmp_path, *flags, program=disk.program) as server:
        answered = answered_until_a_power_cut(server)
    log = disk.after_power_cut(tmp_path / "after") / "new/log"
    assert len(files(log)) > 2
    assert answered <= {record["id"] for record in records(log)}
    assert report(cli, "verify", log)["findings"] == []
    assert report(cli, "replay", log)["unchanged"] == len(records(log))

    with serve_lab(tmp_path, "--log", log) as server:
        assert boots(server, "1")
    assert report(cli, "verify", log)["findings"] == []


def test_so_does_one_on_a_standard_output_that_is_a_file(cli, tmp_path, disk):
    with (
        (disk.root / "out").open("wb") as stdout,
        serve_lab(tmp_path, "--workers", 2, program=disk.program, stdout=stdout) as server,
    ):
        answered = answered_until_a_power_cut(server)
    log = tmp_path / "after"
    log.write_bytes(disk.durable_bytes(disk.root / "out"))
    assert answered <= {line.get("id") for line in json_lines(log)}
    assert report(cli, "verify", log)["findings"] == []


def test_with_sync_off_no_answer_waits_for_the_disk(tmp_path, disk):
    flags = ["--log", disk.root, "--log-sync", "off"]
    with serve_lab(tmp_path, *flags, program=disk.program) as server:
        answered = answered_until_a_power_cut(server)
    assert answered <= {record["id"] for record in records(disk.root)}
    assert records(disk.after_power_cut(tmp_path / "after")) == []


def test_the_proxy_answers_once_the_decision_and_novas_response_are_on_disk(tmp_path, disk):
    with running_stand_in() as nova:
        flags = ["--log", disk.root, "--upstream", nova.url]
        with serve_lab(tmp_path, *flags, program=disk.program) as server:
            answer = server.call("POST", "/v2.1/servers", boot("1"), HEADERS)
            cut_power(server)
    log = disk.after_power_cut(tmp_path / "after")
    (decision,), (response,) = records(log), records(log / "responses")
    assert decision["id"] == response["id"] == answer.headers["X-Admission-ID"]


def test_the_proxy_sends_nova_nothing_that_could_not_be_synced(tmp_path, disk):
    with running_stand_in() as nova:
        flags = ["--log", disk.root, "--upstream", nova.url]
        with serve_lab(tmp_path, *flags, program=disk.program) as server:
            server.call("POST", "/v2.1/servers", boot("1"), HEADERS)
            disk.broken.touch()
            assert server.call("POST", "/v2.1/servers", boot("1"), HEADERS).status == 503
        assert nova.count("POST /") == 1


def test_a_reported_response_is_on_disk_or_refused(tmp_path, disk):
    with serve_lab(tmp_path, "--log", disk.root, program=disk.program) as server:
        assert server.call("POST", "/v1/response", {"id": "req-1", "status": 202}).status == 204
        disk.broken.touch()
        assert server.call("POST", "/v1/response", {"id": "req-2", "status": 202}).status == 503
        cut_power(server)
    log = disk.after_power_cut(tmp_path / "after")
    assert [response["id"] for response in records(log / "responses")] == ["req-1"]


@pytest.mark.parametrize(
    ("flags", "statuses"),
    [([], [503, 503]), (["--on-log-failure", "answer"], [200, 400]), (["--dry-run"], [200, 200])],
)
def test_a_failed_sync_is_handled_as_a_failed_write(cli, tmp_path, disk, flags, statuses):
    with serve_lab(tmp_path, "--log", disk.root, *flags, program=disk.program) as server:
        assert boots(server, "1")
        disk.broken.touch()
        answers = [server.call("POST", "/v1/boot", boot(flavor), MEMBER) for flavor in "18"]
        assert [answer.status for answer in answers] == statuses
        assert server.call("GET", "/v1/forward/v2.1/servers").status == 200
        assert server.call("GET", "/readyz").status == statuses[0]
        assert server.metric("log_failures_total") == 2
        assert "Input/output error" in server.events("log_failed")[0]["error"]
        disk.broken.unlink()
        assert server.call("GET", "/readyz").status == 200
        assert boots(server, "1")
    verified = report(cli, "verify", disk.root)
    assert (verified["findings"], verified["records"]) == ([], 2)
