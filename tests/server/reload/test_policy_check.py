"""`serve` logs the warnings that `check` gives, at the start and after each reload."""

import json
import signal

import psutil
import pytest

from tests.server.lab import boots, inventory, policy, save, serve_lab
from tests.support.logs import report
from tests.support.serving import serve, wait_for
from webhook.model import Diagnostic

DOUBTFUL = """\
  - {id: typo, operations: [boot], require: "boot.disks.all(d, d.source != 'snapshots')"}
  - {id: dead, operations: [boot], require: flavor.vcpus > 4 || flavor.vcpus < 8}
  - {id: hidden, operations: [boot], require: "get(boot.metadata, 'colour', '') != 'red'"}
  - id: silenced
    operations: [boot]
    require: flavor.vcpus > 1 || flavor.vcpus < 3
    silence: {never-fails: It is a placeholder.}
"""
EXCEPTION = """\
apiVersion: nova-admission/v2
kind: Exception
name: big
rules: [lab/small]
projects: [physics]
reason: A test.
expires: {year}-01-01
"""


def logged(server, source="policies"):
    warnings = (event for event in server.events("policy_warning") if event["source"] == source)
    return [(event["code"], event["warning"]) for event in warnings]


@pytest.mark.parametrize("workers", [1, 2])
def test_each_warning_of_check_is_logged_once_at_the_start_and_at_a_reload(tmp_path, cli, workers):
    def given_by_check():
        found = report(cli, "check", folder, *settings)["diagnostics"]
        warnings = (Diagnostic(**each) for each in found if each["severity"] == "warning")
        return [(each.code, str(each._replace(excerpt=""))) for each in warnings]

    folder, settings = tmp_path / "policies", ["--redact", "colour"]
    folder.mkdir()
    save(folder / "lab.yaml", policy() + DOUBTFUL)
    save(folder / "old.yaml", EXCEPTION.format(year=2001))
    first = given_by_check()
    assert {code for code, _ in first} > {"unknown-value", "never-fails", "masked-value"}
    with serve_lab(tmp_path, *settings, "--workers", workers) as server:
        assert logged(server) == first
        save(folder / "lab.yaml", policy() + DOUBTFUL.replace("snapshots", "volumes"))
        wait_for(lambda: server.events("checked"))
        assert server.stop() == 0
        assert logged(server) == first + given_by_check() != first * 2


def test_the_shadow_set_and_the_shipped_pack_are_checked_too(tmp_path):
    save(tmp_path / "lab.yaml", policy() + DOUBTFUL)
    with serve("--shadow", tmp_path) as server:
        first = logged(server, "shadow")
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: len(server.events("checked")) == 2)
        assert [code for code, _ in first] == ["unknown-value", "never-fails"]
        assert (logged(server, "shadow"), logged(server)) == (first * 2, [])


def test_a_new_inventory_can_show_that_an_exception_names_a_project(tmp_path):
    (tmp_path / "policies").mkdir()
    save(tmp_path / "policies/lab.yaml", f"{policy()}---\n{EXCEPTION.format(year=2999)}")
    with serve_lab(tmp_path) as server:
        assert logged(server) == []
        named = json.loads(inventory()) | {"projects": [{"id": "lab", "name": "physics"}]}
        save(tmp_path / "inventory.json", json.dumps(named))
        assert wait_for(lambda: logged(server))[0][0] == "name-for-id"


def test_a_stuck_check_holds_up_no_answer_no_reload_and_no_stop(tmp_path):
    def checker():
        (process,) = wait_for(psutil.Process(server.process.pid).children)
        return process if "check" in process.cmdline() else None

    (tmp_path / "sitecustomize.py").write_text(
        "import sys, time\nwhile 'check' in sys.orig_argv: time.sleep(1)\n"
    )
    with serve_lab(tmp_path, env={"PYTHONPATH": str(tmp_path)}) as server:
        save(tmp_path / "policies/lab.yaml", policy(8))
        wait_for(checker).kill()
        assert "without a result" in wait_for(lambda: server.events("check_failed"))[0]["error"]
        save(tmp_path / "policies/lab.yaml", policy(9))
        stuck = wait_for(checker)
        save(tmp_path / "policies/lab.yaml", policy(0))
        wait_for(lambda: not boots(server, "1"))
        assert server.stop() == 0
        assert not stuck.is_running()
