"""The log on standard output: a pipe or socket that workers share and whose reader may stall."""

import concurrent.futures
import json
import os
import pty
import socket
import subprocess
import sys

import pytest

from tests.support.logs import boot, decision, policies, report
from webhook.audit import log as log_module
from webhook.audit import stream
from webhook.audit.log import DecisionLog, LogError

LONG = boot(description="x" * 9000)  # over PIPE_BUF


def socket_pair():
    return [end.detach() for end in socket.socketpair()]


def read_all(descriptor):
    with os.fdopen(descriptor, "rb") as file:
        return file.read()


def stream_log(monkeypatch, descriptor):
    monkeypatch.setattr(log_module, "STDOUT", descriptor)
    return DecisionLog(None)


@pytest.mark.parametrize("ends", [os.pipe, socket_pair])
@pytest.mark.parametrize("has_proc", [True, False])
def test_a_stalled_reader_is_an_error_and_no_answered_record_is_lost(
    monkeypatch, cli, ends, has_proc
):
    monkeypatch.setattr(stream, "STALL_SECONDS", 0.01)
    if not has_proc:
        monkeypatch.setattr(stream, "_reopen", lambda _: None)
    reader, writer = ends()
    answered = []
    with concurrent.futures.ThreadPoolExecutor() as pool, stream_log(monkeypatch, writer) as log:
        with pytest.raises(LogError, match="standard output: its reader is not keeping up"):
            while True:
                log.write(made := decision(LONG), policies())
                answered.append(made.id)
        assert os.get_blocking(writer)
        os.close(writer)
        content = pool.submit(read_all, reader)
        while True:
            try:
                log.write(made := decision(LONG), policies())
            except LogError:
                continue
            answered.append(made.id)
            break
    verified = report(cli, "verify", "-", input=content.result())
    assert (verified["exit"], verified["records"]) == (0, len(answered))
    assert report(cli, "replay", "-", input=content.result())["unchanged"] == len(answered)


def test_a_terminal_is_left_blocking(monkeypatch):
    controller, terminal = pty.openpty()
    with stream_log(monkeypatch, terminal) as log:
        log.keep(policies())
        assert os.get_blocking(terminal)
        assert os.read(controller, 100).startswith(b'{"event":"policy_set"')
    os.close(controller)
    os.close(terminal)


def test_a_closed_pipe_is_an_error(monkeypatch):
    reader, writer = os.pipe()
    with stream_log(monkeypatch, writer) as log, pytest.raises(LogError, match="Broken pipe"):
        os.close(reader)
        log.write(decision(), policies())
    os.close(writer)


WORKERS = """
import os
from webhook.audit import stream
stream.STALL_SECONDS = 60
name = b"a" if os.fork() else b"b" if os.fork() else b"c"
stream = stream.Stream(1)
for _ in range(40):
    stream.write([name * 100_000 + b"\\n"])
"""


def test_long_lines_of_several_workers_do_not_interleave():
    lines = subprocess.check_output([sys.executable, "-c", WORKERS]).splitlines()
    assert len(lines) == 120
    assert set(lines) == {name * 100_000 for name in (b"a", b"b", b"c")}


def test_a_stream_repeats_its_policy_set_and_any_copy_will_do(monkeypatch, tmp_path, cli):
    monkeypatch.setattr(log_module, "_STREAM_SECTION_BYTES", 4000)
    path = tmp_path / "stdout.log"
    with path.open("wb") as file, stream_log(monkeypatch, file.fileno()) as log:
        log.keep(policies())
        for _ in range(4):
            log.write(decision(), policies())
    lines = path.read_bytes().splitlines(keepends=True)
    events = [json.loads(line)["event"] for line in lines]
    assert events[:2] == ["policy_set", "decision"]
    assert events.count("policy_set") == 2
    path.write_bytes(b"".join(lines[1:]))
    replayed = report(cli, "replay", path)
    assert (replayed["exit"], replayed["unchanged"]) == (0, 4)
