import gzip
import hashlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.logs import HUGE, boot, edit_lines, files, replace_in, report, write_log
from webhook.audit.inputs import LogPlace
from webhook.audit.verify import Verifier

CALLS = [boot(HUGE, name=f"vm{n}") for n in range(6)]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture
def key_file(tmp_path):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbfthe key\r\n")
    return tmp_path / "key"


def found(verified):
    return [(finding["kind"], finding["line"]) for finding in verified["findings"]]


def allow(lines, index):
    lines[index] = lines[index].replace(b'"allowed":false', b'"allowed":true')


def rechain(lines, start=0, stop=None, **link):
    """What a careful forger would do after an edit."""
    prev = json.loads(lines[start])["prev"]
    for index in range(start, stop or len(lines)):
        record = json.loads(lines[index]) | link | {"prev": prev}
        del record["hash"]
        covered = json.dumps(record, separators=(",", ":"))[:-1]
        prev = hashlib.sha256(covered.encode()).hexdigest()
        lines[index] = f'{covered},"hash":"{prev}"}}\n'.encode()


def respace(lines, index):
    lines[index] = json.dumps(json.loads(lines[index])).encode() + b"\n"


TAMPERING = {
    "edited": (lambda lines: allow(lines, 2), "edited", 3, 2),
    "last edited": (lambda lines: allow(lines, 5), "edited", 6, 5),
    "last respaced": (lambda lines: respace(lines, 5), "edited", 6, 5),
    "rehashed": (lambda lines: (allow(lines, 2), rechain(lines, 2, 3)), "edited", 3, 2),
    "cut short": (lambda lines: lines.insert(2, lines.pop(2)[:300] + b"\n"), "edited", 3, 2),
    "first removed": (lambda lines: lines.pop(0), "removed", 1, None),
    "middle removed": (lambda lines: lines.pop(3), "removed", 4, None),
    "overwritten": (lambda lines: (lines.pop(3), lines.insert(3, b"oops\n")), "removed", 5, None),
    "moved later": (lambda lines: lines.insert(4, lines.pop(1)), "moved", 2, 1),
    "moved earlier": (lambda lines: lines.insert(1, lines.pop(4)), "moved", 2, 4),
    "first moved": (lambda lines: lines.append(lines.pop(0)), "moved", 1, 0),
    "duplicated": (lambda lines: lines.insert(4, lines[1]), "duplicated", 5, 1),
}


@pytest.mark.parametrize("name", TAMPERING)
def test_tampering_is_named_once_at_its_place(cli, log, name):
    change, kind, line, index = TAMPERING[name]
    ids = write_log(log, CALLS)
    edit_lines(files(log)[0], change)
    verified = report(cli, "verify", log)
    assert (verified["exit"], found(verified)) == (1, [(kind, line)])
    assert verified["findings"][0]["id"] == ("" if index is None else ids[index])
    assert cli("verify", log).stdout.startswith(f"{files(log)[0]}:{line}: {kind}")


@pytest.fixture(scope="module")
def sealed_lines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("log")
    write_log(folder, CALLS[:3])
    return files(folder)[0].read_bytes().splitlines()


def assert_is_found(sealed_lines, index, offset, mask):
    lines = [bytearray(line) for line in sealed_lines]
    lines[index][offset] ^= mask
    verifier = Verifier()
    for number, line in enumerate(b"\n".join(lines).split(b"\n"), 1):
        verifier.add(LogPlace("log", number), line.strip())
    findings = verifier.finish()
    assert findings[0].place.line == index + 1
    assert {finding.kind for finding in findings} != {"torn"} or index == 2


@settings(max_examples=400)
@given(st.integers(0, 2), st.integers(-200, 1200), st.integers(1, 255))
def test_any_changed_byte_is_found(sealed_lines, index, offset, mask):
    assert_is_found(sealed_lines, index, offset, mask)


def test_a_byte_that_becomes_a_line_break_is_found(sealed_lines):
    for offset, byte in enumerate(sealed_lines[0][1:], 1):
        assert_is_found(sealed_lines, 0, offset, byte ^ ord("\n"))


def test_a_missing_file_is_found_and_old_ones_may_be_pruned(cli, log):
    write_log(log, CALLS, max_bytes=1)
    first, _, third, fourth, *_ = files(log)
    first.unlink()
    assert "use --pruned" in cli("verify", log).stdout
    assert "(from 2)" in cli("verify", log, "--pruned").stdout
    third.unlink()
    (finding,) = report(cli, "verify", log, "--pruned")["findings"]
    assert (finding["kind"], finding["file"]) == ("removed", str(fourth))
    assert finding["message"].startswith("Record 3 of chain")


def test_files_may_be_renamed_packed_and_given_in_any_order(cli, log, tmp_path):
    write_log(log, CALLS, max_bytes=4000)
    write_log(log, CALLS, worker=1)
    packed = [tmp_path / f"{9 - n}.gz" for n, _ in enumerate(files(log))]
    for source, target in zip(files(log), packed, strict=True):
        target.write_bytes(gzip.compress(source.read_bytes().replace(b"\n", b"\r\n")))
    verified = report(cli, "verify", *sorted(packed))
    assert (verified["exit"], verified["records"], len(verified["chains"])) == (0, 12, 2)


def test_a_torn_last_line_is_reported_as_that_and_the_chain_goes_on(cli, log):
    write_log(log, CALLS)
    path = files(log)[0]
    path.write_bytes(path.read_bytes()[:-500])
    verified = report(cli, "verify", log)
    assert (verified["exit"], verified["records"], found(verified)) == (0, 5, [("torn", 6)])
    write_log(log, CALLS)
    joined = b"".join(path.read_bytes() for path in files(log))
    for verified in (report(cli, "verify", log), report(cli, "verify", "-", input=joined)):
        assert (verified["exit"], verified["records"], found(verified)) == (0, 11, [("torn", 6)])


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        (lambda lines: lines.pop(), "removed"),
        (lambda lines: (allow(lines, 1), rechain(lines)), "edited"),
        (lambda lines: rechain(lines, chain="0" * 16), "removed"),
    ],
)
def test_only_a_kept_head_shows_a_cut_or_rewritten_tail(cli, log, tmp_path, change, kind):
    write_log(log, CALLS)
    (tmp_path / "heads").write_text(cli("verify", log).stdout)
    head = report(cli, "verify", log)["chains"][0]["head"]
    assert cli("verify", log, "--head", head).exit_code == 0
    edit_lines(files(log)[0], change)
    assert cli("verify", log).exit_code == 0
    for flags in (["--head", head], ["--heads-from", tmp_path / "heads"]):
        verified = report(cli, "verify", log, *flags)
        assert (verified["exit"], [f["kind"] for f in verified["findings"]]) == (1, [kind])


def test_a_keyed_log_needs_its_key(cli, log, key_file):
    write_log(log, CALLS, key=b"the key")
    assert cli("verify", log, "--key-file", key_file).exit_code == 0
    missing = report(cli, "verify", log)
    assert (missing["exit"], found(missing)) == (2, [("needs-key", 1)])
    key_file.write_text("another")
    wrong = report(cli, "verify", log, "--key-file", key_file)
    assert (wrong["exit"], found(wrong)) == (1, [("wrong-key", 1)])


@pytest.mark.parametrize(("link", "first"), [({}, ("edited", 3)), ({"key_id": ""}, ("unkeyed", 3))])
def test_a_keyed_log_cannot_be_rechained_without_the_key(cli, log, key_file, link, first):
    write_log(log, CALLS, key=b"the key")
    edit_lines(files(log)[0], lambda lines: (allow(lines, 2), rechain(lines, 2, **link)))
    verified = report(cli, "verify", log, "--key-file", key_file)
    assert (verified["exit"], found(verified)[0]) == (1, first)


def test_a_key_may_be_added_and_changed(cli, log, key_file, tmp_path):
    for key in (None, b"old", b"the key"):
        write_log(log, CALLS, key=key)
    (tmp_path / "old").write_text("old")
    assert cli("verify", log, "--key-file", key_file, "--key-file", tmp_path / "old").exit_code == 0


def test_an_altered_policy_set_is_found(cli, log):
    write_log(log, CALLS)
    (stored,) = (log / "policy-sets").iterdir()
    replace_in(stored, b"<= 8", b"<= 80")
    verified = report(cli, "verify", log)
    assert (verified["exit"], verified["findings"][0]["file"]) == (1, str(stored))


def test_what_cannot_be_checked_is_no_pass(cli, log, tmp_path):
    write_log(log, CALLS)
    (tmp_path / "empty.log").write_text("starting\n")
    (tmp_path / "key").write_text("\n")
    for arguments, words in (
        ([tmp_path / "empty.log"], "holds no decision record"),
        ([tmp_path / "absent"], "no such file"),
        ([log, "--head", "abc"], "CHAIN:SEQ:HASH"),
        ([log, "--key-file", tmp_path / "key"], "key file is empty"),
    ):
        result = cli("verify", *arguments)
        assert result.exit_code == 2
        assert words in result.stderr
