"""Real processes in trouble: none wrongly allows, and none answers what it has not logged."""

import json
import os
import resource
import signal
import subprocess
import sys
from contextlib import ExitStack
from http.client import HTTPConnection

import pytest

from tests.server.lab import (
    MEMBER,
    REQUEST_ID,
    boot,
    boots,
    head,
    policy,
    save,
    serve_lab,
    traffic,
)
from tests.support.serving import PATIENCE, Answer, wait_for

LARGE = json.dumps(boot("8")).encode()


def refuses_connections(server):
    try:
        server.connect().close()
    except ConnectionError:
        return True
    return False


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_answers_what_is_in_flight(tmp_path, workers):
    whole = head(len(LARGE)) + LARGE
    flags = ["--workers", workers, "--client-timeout", 3600, "--drain-timeout", 3600]
    with serve_lab(tmp_path, *flags) as server, ExitStack() as stack:
        assert server.call("GET", "/readyz").status == 200
        assert not boots(server, "8")  # the moment it is ready
        stack.enter_context(server.connect())  # a silent one holds nothing up
        links = {cut: stack.enter_context(server.connect()) for cut in (20, len(whole) - 5)}
        for cut, link in links.items():
            link.sendall(whole[:cut])
        wait_for(lambda: server.metric("in_flight") == 1)
        server.process.terminate()
        wait_for(lambda: refuses_connections(server))
        for cut, link in links.items():
            link.sendall(whole[cut:])
            answer = Answer.read(link)
            assert "4 vCPUs" in answer.fault["message"]
            assert answer.headers["Connection"] == "close"
            assert server.decisions()[-1]["id"] == answer.headers[REQUEST_ID]
        assert server.process.wait(PATIENCE) == 0
        assert server.events("log_head")
        assert server.events()[-1]["event"] == "stopped"


def test_a_stop_does_not_wait_for_ever(tmp_path):
    flags = ["--drain-timeout", 0.2, "--client-timeout", 3600]
    with serve_lab(tmp_path, *flags) as server, server.connect() as link:
        link.sendall(head(100))
        wait_for(lambda: server.metric("in_flight") == 1)
        assert server.stop() == 0
        assert link.recv(100) == b""
        assert server.events("drain_timed_out")[0]["in_flight"] == 1


@pytest.mark.slow
def test_3000_requests_and_a_clean_stop_leave_3000_records_that_verify(tmp_path, cli):
    (tmp_path / "key").write_text("0123456789abcdef" * 4)
    log = ["--log", tmp_path / "log", "--log-key-file", tmp_path / "key"]
    with serve_lab(tmp_path, *log, "--log-max-bytes", 1_000_000) as server:
        link = HTTPConnection("127.0.0.1", server.port)
        answered = []
        for _ in range(3000):
            link.request("POST", "/v1/boot", LARGE, MEMBER)
            with link.getresponse() as response:
                answered.append(response.headers[REQUEST_ID])
                response.read()
        assert server.stop() == 0
        link.close()
        assert [record["id"] for record in server.decisions()] == answered
        assert server.stdout() == ""
    assert len(list((tmp_path / "log").glob("*.jsonl"))) > 1
    assert cli("verify", tmp_path / "log", "--key-file", tmp_path / "key").exit_code == 0


def test_workers_share_the_port_the_metrics_and_reloads_and_outlive_a_kill(tmp_path):
    def pids():
        return {event["worker"]: event["pid"] for event in server.events("worker_started")}

    def boots_in_each_worker(flavor):
        """Only a worker that is not paused can take the connection."""
        results = []
        for pid in pids().values():
            os.kill(pid, signal.SIGSTOP)
            results.append(boots(server, flavor))
            os.kill(pid, signal.SIGCONT)
        return results

    flags = ["--workers", 2, "--log", tmp_path / "log", "--reload-interval", 0]
    with serve_lab(tmp_path, *flags) as server:
        assert boots_in_each_worker("8") == [False, False]
        assert len(list((tmp_path / "log").glob("*.jsonl"))) == 2
        assert server.metric("decisions_total") == 2

        save(tmp_path / "policies/lab.yaml", policy(0))
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: server.metric("reloads_total", source="policies") == 2)
        assert boots_in_each_worker("1") == [False, False]

        (tmp_path / "policies/lab.yaml").write_text("- 7")
        first = pids()
        with traffic(server) as seen:
            wait_for(lambda: len(seen.verdicts) > 50)
            for pid in first.values():
                os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not set(pids().values()) & set(first.values()))
        assert not any(verdict["allowed"] for verdict in seen.verdicts)
        assert {v["id"] for v in seen.verdicts} <= {r["id"] for r in server.decisions()}
        assert boots_in_each_worker("1") == [False, False]  # by the last good set, not the first
        assert server.metric("decisions_total") >= len(seen.verdicts) + 6
        assert server.metric("worker_restarts_total") == 2
        assert [event["exit"] for event in server.events("worker_died")] == [-9, -9]

        server.process.kill()
        wait_for(lambda: refuses_connections(server), "the orphans to stop")


@pytest.mark.parametrize(
    ("flags", "statuses"),
    [([], [503, 503]), (["--on-log-failure", "answer"], [200, 400]), (["--dry-run"], [200, 200])],
)
def test_a_full_log_disk(tmp_path, flags, statuses):
    def allow_files_of(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with serve_lab(tmp_path, "--log", tmp_path / "log", *flags) as server:
        assert boots(server, "1")
        (log,) = (tmp_path / "log").glob("*.jsonl")
        allow_files_of(log.stat().st_size + 100)  # room for a part of a record
        answers = [server.call("POST", "/v1/boot", boot(flavor), MEMBER) for flavor in "18"]
        assert [answer.status for answer in answers] == statuses
        assert all(("Retry-After" in a.headers) == (a.status == 503) for a in answers)
        assert server.call("GET", "/v1/forward/v2.1/servers").status == 200
        assert server.metric("log_failures_total") == 2
        assert server.call("GET", "/readyz").status == statuses[0]
        assert server.metric("log_failing") == 1
        allow_files_of(resource.RLIM_INFINITY)
        assert server.call("GET", "/readyz").status == 200  # with no decision in between
        assert server.metric("log_failing") == 0
        assert boots(server, "1")
        assert len(server.decisions()) == 2


def test_a_stalled_stdout_refuses_until_it_is_read_again(tmp_path):
    with serve_lab(tmp_path, stdout=subprocess.PIPE) as server, server.process.stdout as pipe:
        allowed = []
        while (answer := server.call("POST", "/v1/boot", boot("1"), MEMBER)).status == 200:
            allowed.append(answer.json["id"])
            assert len(allowed) < 5000
        assert (answer.fault["code"], answer.headers["Retry-After"]) == (503, "1")
        assert server.call("GET", "/healthz").status == 200
        assert server.call("GET", "/readyz").status == 503
        written = os.read(pipe.fileno(), 1 << 24).decode()
        assert server.call("GET", "/readyz").status == 200
        assert allowed
        assert all(request_id in written for request_id in allowed)
        assert boots(server, "1")
        pipe.close()
        assert not boots(server, "1")
        assert server.stop() == 0


def test_a_stalled_stderr_stalls_nothing():
    script = (
        "from webhook.server.events import *; send_events_to_stderr()\n"
        "for _ in range(100): events.info('line', text='a' * 9000)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as process:
        assert process.wait(PATIENCE) == 0
        assert json.loads(process.stderr.readline())["text"] == "a" * 9000


@pytest.mark.parametrize("count", [100, 1000], ids=["within the backlog", "beyond it"])
def test_a_stalled_stderr_gets_whole_lines_later_and_a_count_of_any_lost(count):
    script = (
        "from webhook.server.events import *; send_events_to_stderr()\n"
        f"for number in range({count}): events.info('line', number=number, text='a' * 9000)\n"
        "print(flush=True)\nwhile True: flush_events()"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process, ExitStack() as stack:
        stack.callback(process.kill)
        process.stdout.readline()
        seen = dropped = 0
        while seen + dropped < count:
            line = json.loads(process.stderr.readline())
            if line["event"] == "lines_dropped":
                dropped = line["count"]
            else:
                assert line["number"] == seen
                seen += 1
    assert (seen + dropped, dropped > 0) == (count, count == 1000)


def test_a_dead_workers_gauges_go_and_its_counters_stay(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        f"import os\nif_told = {str(tmp_path / 'no-restart')!r}\n"
        "os.register_at_fork(after_in_child=lambda: os.path.exists(if_told) and os._exit(1))\n"
    )
    with serve_lab(tmp_path, "--workers", 2, env={"PYTHONPATH": str(tmp_path)}) as server:
        save(tmp_path / "policies/lab.yaml", "- 7")
        wait_for(lambda: server.metric("reload_failing") == 2)
        (tmp_path / "no-restart").touch()
        os.kill(server.events("worker_started")[1]["pid"], signal.SIGKILL)
        wait_for(lambda: server.events("worker_died"))
        assert server.metric("reload_failing") == 1
        assert server.metric("reloads_total", result="failed") == 2
        save(tmp_path / "policies/lab.yaml", policy(8))
        wait_for(lambda: boots(server, "8"))
        assert server.call("GET", "/readyz").json["reloading"] is False


@pytest.mark.parametrize(("flags", "status"), [([], 503), (["--dry-run"], 200)])
def test_a_bug_is_a_logged_refusal(tmp_path, flags, status):
    (tmp_path / "sitecustomize.py").write_text(
        "import webhook.judge\nwebhook.judge.read = lambda call, redaction: int(call.token)\n"
    )
    with serve_lab(tmp_path, *flags, env={"PYTHONPATH": str(tmp_path)}) as server:
        answer = server.call("POST", "/v1/boot", boot("1"), MEMBER)
        assert answer.status == status
        assert b"failed on this request" in answer.body
        (event,) = server.events("internal_error")
        assert event["error"] == "ValueError"
        assert event["stack"][-1].endswith("sitecustomize.py:2")
        assert answer.headers[REQUEST_ID] in server.stderr()
        assert "member-token" not in server.stderr()
