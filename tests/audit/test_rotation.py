"""The chain continues, whatever the real logrotate does to the newest file."""

import lzma
import os
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.logs import boot, decision, edit_lines, files, policies, report, write_log
from webhook.audit.log import DecisionLog

EXAMPLE = Path(__file__).parents[2] / "examples/audit/logrotate.conf"
SETTINGS = [
    "nocreate",
    "create",
    "compress",
    "compress,delaycompress,create",
    "dateext,compress",
    "extension .jsonl",
    "olddir old,createolddir",
    "olddir ../archive,createolddir,compress,create",
    "copytruncate",
]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def logrotate(log, config, *flags):
    path = log.with_name("logrotate.conf")
    path.write_text(config)
    path.chmod(0o644)
    log.chmod(0o755)  # logrotate refuses what a group may write to
    environment = {"PATH": f"{os.environ['PATH']}:/usr/sbin"}
    subprocess.run(
        ["logrotate", "-s", log.with_name("state"), *flags, path], check=True, env=environment
    )


def rotate_newest(log, settings):
    lines = "\n".join(["rotate 9", *settings.split(",")])
    logrotate(log, f"{files(log)[-1]} {{\n{lines}\n}}\n", "--force")


def verified(cli, *logs):
    result = report(cli, "verify", *logs)
    return result["findings"], result["records"], len(result["chains"])


@pytest.mark.programs
@pytest.mark.parametrize("settings", SETTINGS)
def test_rotation_then_a_restart(cli, log, settings):
    write_log(log, [boot()])
    write_log(log, [boot()] * 2)
    rotate_newest(log, settings)
    write_log(log, [boot()])
    assert files(log)[-1].name.endswith("-000003.jsonl")
    assert verified(cli, log, *log.parent.glob("archive")) == ([], 4, 1)


@pytest.mark.programs
@pytest.mark.parametrize("settings", SETTINGS)
def test_rotation_under_a_running_writer(cli, log, settings):
    with DecisionLog(log) as writer:
        writer.write(decision(), policies())
        rotate_newest(log, settings)
        writer.write(decision(), policies())
    write_log(log, [boot()])
    assert verified(cli, log, *log.parent.glob("archive")) == ([], 3, 1)


@pytest.mark.programs
@pytest.mark.parametrize("checkpoint", [b"", b"\xff" * 200])
def test_a_renamed_file_is_found_without_a_checkpoint(cli, log, checkpoint):
    write_log(log, [boot()])
    write_log(log, [boot()])
    rotate_newest(log, "compress,create")
    (log / ".w0.lock").write_bytes(checkpoint)
    write_log(log, [boot()])
    assert verified(cli, log) == ([], 3, 1)


def test_a_file_in_a_format_that_the_writer_cannot_read(cli, log):
    with DecisionLog(log) as writer:
        writer.write(decision(), policies())
    (newest,) = files(log)
    packed = newest.rename(f"{newest}.xz")
    packed.write_bytes(lzma.compress(packed.read_bytes()))
    write_log(log, [boot()])
    newest.write_bytes(lzma.decompress(packed.read_bytes()))
    packed.unlink()
    assert verified(cli, log) == ([], 2, 1)


def test_records_lost_to_a_power_cut_do_not_break_the_chain(cli, log):
    write_log(log, [boot()] * 3)
    edit_lines(files(log)[0], list.pop)
    write_log(log, [boot()])
    assert verified(cli, log) == ([], 3, 1)


def test_deleting_the_newest_file_shows_after_a_restart(cli, log):
    write_log(log, [boot()])
    write_log(log, [boot()])
    files(log)[-1].unlink()
    write_log(log, [boot()])
    assert [finding["kind"] for finding in verified(cli, log)[0]] == ["removed"]


@pytest.mark.programs
def test_the_example_compresses_old_files_and_leaves_the_newest(cli, log):
    write_log(log, [boot()])
    write_log(log, [boot()])
    old, newest = files(log)
    os.utime(old, (time.time() - 3 * 86400,) * 2)
    last_runs = "".join(f'"{path}" 2020-1-1-0:0:0\n' for path in (old, newest))
    log.with_name("state").write_text(f"logrotate state -- version 2\n{last_runs}")
    logrotate(log, EXAMPLE.read_text().replace("/var/log/nova-admission", str(log)))
    assert sorted(log.glob("decisions-*")) == [Path(f"{old}.1.gz"), newest]
    assert verified(cli, log) == ([], 2, 1)
