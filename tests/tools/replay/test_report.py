import csv
import gzip
import io
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from tests.support.logs import LARGE, boot, files, policy, policy_folder, report, write_log
from webhook.tools.report.spreadsheet import cell

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("\t=1", "' =1"),
        ("a;=1", "a;'=1"),
        ("a\r\n=1", "a  =1"),
        ("web-1", "web-1"),
    ],
)
def test_a_cell_is_never_a_formula(text, shown):
    assert cell(text) == shown


def test_csv_has_a_row_for_each_request(cli, tmp_path):
    ids = write_log(tmp_path / "log", [boot(name='=HYPERLINK("x"),y'), boot(LARGE)])
    flags = ["--policies", policy_folder(tmp_path, policy(2)), "--format", "csv"]
    first, second = csv.DictReader(io.StringIO(cli("replay", tmp_path / "log", *flags).stdout))
    assert (first["id"], first["name"]) == (ids[0], '\'=HYPERLINK("x"),y')
    assert (second["result"], second["before"], second["after"], second["rules"]) == (
        "newly_denied", "allowed", "denied 400", "size/vcpus",
    )  # fmt: skip


def test_csv_is_utf_8_in_any_locale(tmp_path):
    write_log(tmp_path, [boot(name="naïve")])
    command = [sys.executable, "-m", "webhook", "replay", tmp_path, "--format", "csv"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert ",naïve,".encode() in subprocess.check_output(command, env=environment)


def test_users_text_cannot_steer_the_terminal(cli, tmp_path):
    (request_id,) = write_log(tmp_path / "log", [boot(LARGE, "a\x1b[2J\nb", project="\x9b1m")])
    flags = ["replay", tmp_path / "log", "--policies", policy_folder(tmp_path, policy(2))]
    for more in ([], ["--id", request_id, "--explain"]):
        shown = cli(*flags, *more, color=True).stdout
        assert "\\x9b1m" in shown
        assert all(line.isprintable() for line in shown.split("\n"))


def test_a_terminal_gets_a_progress_bar(tmp_path):
    write_log(tmp_path, [boot()])
    write_log(tmp_path, [boot()])
    packed = files(tmp_path)[0].rename(tmp_path / "old.jsonl.gz")
    packed.write_bytes(gzip.compress(packed.read_bytes()))
    controller, terminal = pty.openpty()
    command = [sys.executable, "-m", "webhook", "replay", tmp_path]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    )
    assert done.stdout.startswith(b"Replayed 2 requests ")
    assert re.search(rb"Replaying.*[^\d.]([\d.]+)/\1 kB", os.read(controller, 65536))
    os.close(controller)
    os.close(terminal)


def test_the_duckdb_query_in_the_docs_agrees_with_replay(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs/decision-log.md").read_text()
    view, *queries = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    replayed = report(cli, "replay", "examples/audit/log")
    with duckdb.connect() as database:
        database.execute(view)
        (by_rule,) = (database.execute(query).fetchall() for query in queries)
    assert {rule: count for rule, _, count in by_rule} == replayed["fired"]


def test_the_docs_advice_on_duckdb_and_torn_lines_works(tmp_path):
    write_log(tmp_path, [boot(), boot()])
    (path,) = files(tmp_path)
    path.write_bytes(path.read_bytes()[:-300])
    write_log(tmp_path, [boot()])
    view = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/decision-log.md").read_text(), re.DOTALL)[
        0
    ]
    view = view.replace("examples/audit/log", str(tmp_path))
    view = view.replace("});", "}, ignore_errors = true) WHERE id IS NOT NULL;")
    with duckdb.connect() as database:
        assert database.execute(f"{view} SELECT count(id) FROM decisions").fetchall() == [(2,)]
