"""Logs that a real server wrote."""

import concurrent.futures
import http.client
import os
import signal

import pytest

from tests.support.logs import HUGE, SMALL, boot, policy, policy_folder, report
from tests.support.serving import serve, wait_for


@pytest.mark.parametrize("to_folder", [True, False])
def test_kill_9_under_load_loses_no_answered_decision(cli, tmp_path, to_folder):
    log = tmp_path / "log"
    (tmp_path / "key").write_text("the key\n")
    flags = ["--workers", 2, "--log-key-file", tmp_path / "key"]
    flags += ["--policies", policy_folder(tmp_path, policy()), *(["--log", log] * to_folder)]
    answered = []

    def keep_calling(server, flavor):
        try:
            while True:
                answer = server.call("POST", "/v1/boot", boot(flavor).body)
                answered.append(answer.headers["X-OpenStack-Request-ID"])
        except (OSError, http.client.HTTPException):
            return

    with concurrent.futures.ThreadPoolExecutor() as pool, serve(*flags) as server:
        callers = [pool.submit(keep_calling, server, flavor) for flavor in (SMALL, HUGE) * 2]
        wait_for(lambda: len(answered) > 100)
        os.killpg(server.process.pid, signal.SIGKILL)
        for caller in callers:
            caller.result()
        if not to_folder:
            log.write_text(server.stdout())

    assert cli("verify", log, "--key-file", tmp_path / "key").exit_code == 0
    replayed = report(cli, "replay", log)
    assert replayed["unchanged"] == replayed["records"] > replayed["denied"] > 0
    rows = cli("replay", log, "--format", "csv").stdout.splitlines()
    assert set(answered) <= {row.split(",")[2] for row in rows}
