"""Logs as they are really kept, and as they are really damaged."""

import gzip
import io
import json
import lzma

import pytest

from tests.support.logs import HUGE, boot, edit_lines, files, replace_in, report, write_log
from webhook.audit import inputs

OTHER_LINES = [
    b"Dec 25 systemd[1]: Started.",
    b'{"event": "serving", "port": 8080}',
    b'{"method": "GET", "path": "/healthz", "status": 200}',
    b"[1, 2]",
    "caf\xe9".encode("latin-1"),
]


def each_line(change):
    return lambda data: b"".join(change(line) + b"\n" for line in data.splitlines())


SAVED_AS = {
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "blank lines": lambda data: data.replace(b"\n", b"\n\n  \n"),
    "no last newline": lambda data: data.rstrip(),
    "gzip": gzip.compress,
    "gzip members": lambda data: b"".join(map(gzip.compress, data.splitlines(keepends=True))),
    "mixed": each_line(lambda line: b"\n".join([*OTHER_LINES, line])),
    "kubernetes": each_line(lambda line: b"2030-01-01T12:00:00Z stdout F " + line),
    "docker": each_line(lambda line: json.dumps({"log": line.decode() + "\n"}).encode()),
    "journald": each_line(lambda line: json.dumps({"MESSAGE": line.decode()}).encode()),
}


@pytest.fixture
def path(tmp_path):
    write_log(tmp_path, [boot(name="naïve"), boot(HUGE), boot()])
    return files(tmp_path)[0]


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_log_reads_the_same_however_it_was_saved(cli, path, name):
    path.write_bytes(SAVED_AS[name](path.read_bytes()))
    from_stdin = ["-", "--policy-sets", path.parent]
    for source in ([path], [path.parent, path], from_stdin):
        replayed = report(cli, "replay", *source, input=path.read_bytes())
        assert (replayed["exit"], replayed["unchanged"], replayed["denied"]) == (0, 3, 1)
    verified = report(cli, "verify", path)
    assert (verified["exit"], verified["records"]) == (0, 3)


def test_lines_keep_their_numbers_wherever_a_read_ends(monkeypatch):
    for size in range(4, 40, 4):
        monkeypatch.setattr(inputs, "BLOCK_BYTES", size)
        blocks = inputs.split_blocks("log", io.BytesIO(b"a\r\nbb\r\n\r\nccc\rd"))
        lines = [(place.line, line) for block in blocks for place, line in block.lines()]
        assert lines == [(1, b"a"), (2, b"bb"), (4, b"ccc"), (5, b"d")]


def changed(**fields):
    return lambda line: json.dumps(json.loads(line) | fields).encode()


DAMAGE = {
    "cut short": lambda line: line[:200],
    "barely begun": lambda line: line[:1],
    "start lost": lambda line: line[200:],
    "zeros": lambda line: b"\0" * 100,
    "not UTF-8": lambda line: line.replace(b"deployer", b"\xff"),
    "field lost": lambda line: line.replace(b'"gaps"', b'"gasp"'),
    "event lost": changed(event="x"),
    "format": changed(format="1"),
    "time": changed(time="2030-01-01T12:00:00"),
    "verdict": changed(allowed="no"),
    "violations": changed(violations=[{"rule": 1, "message": "", "hint": "", "field": ""}]),
    "outcomes": changed(outcomes=[1]),
    "facts": changed(facts={"flavor/7": []}),
    "too long": lambda line: line + b" " * 30_000 + b"x",
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_line_is_located_and_fails_the_run(cli, path, monkeypatch, name):
    monkeypatch.setattr(inputs, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(inputs, "MAX_LINE_BYTES", 5000)
    edit_lines(path, lambda lines: lines.insert(1, DAMAGE[name](lines.pop(1).rstrip()) + b"\n"))
    replayed = report(cli, "replay", path)
    assert (replayed["exit"], replayed["unchanged"], replayed["damaged"]) == (1, 2, 1)
    assert (replayed["damage"][0]["file"], replayed["damage"][0]["line"]) == (str(path), 2)


@pytest.mark.parametrize("output", ["text", "csv", "html"])
def test_no_format_or_filter_hides_damage(cli, path, output):
    path.write_bytes(path.read_bytes()[:-50])
    result = cli("replay", path, "--format", output, "--verdict", "denied")
    assert result.exit_code == 1
    assert "cut short" in result.stdout
    assert f"{path}:3" in result.output


def test_gzip_that_breaks_off_gives_what_it_holds(cli, path):
    path.write_bytes(gzip.compress(path.read_bytes())[:-20])
    replayed = report(cli, "replay", path)
    assert (replayed["exit"], replayed["unchanged"], replayed["damage"][0]["line"]) == (1, 2, 3)
    assert report(cli, "verify", path)["findings"][0]["kind"] == "damaged"


def test_a_body_that_imitates_a_record_is_only_a_body(cli, tmp_path, path):
    imitation = json.loads(path.read_bytes().splitlines()[0])
    quoted = "REQ: curl -g -i -X POST http://nova/v2.1/servers -d '{}'"
    write_log(tmp_path / "other", [boot(name=quoted, extra=imitation)])
    replayed = report(cli, "replay", tmp_path / "other")
    assert (replayed["exit"], replayed["records"], replayed["imported"]) == (0, 1, 0)


@pytest.mark.parametrize("command", ["replay", "verify"])
def test_what_cannot_be_read_says_why(cli, path, tmp_path, command):
    (tmp_path / "none").mkdir()
    (tmp_path / "empty").touch()
    (tmp_path / "packed").write_bytes(lzma.compress(path.read_bytes()))
    replace_in(path, b'"format":2', b'"format":3')
    for source, words in (
        (path, "format 3, and this version reads up to 2"),
        (tmp_path / "none", "the folder holds no log"),
        (tmp_path / "empty", "The log holds no"),
        (tmp_path / "packed", "this is xz data"),
    ):
        result = cli(command, source)
        assert result.exit_code == 2
        assert words in result.stderr
