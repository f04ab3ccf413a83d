"""Read logs from files, folders, gzip or standard input, in bounded blocks of whole lines."""

import codecs
import contextlib
import gzip
import io
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

from webhook.audit.format import POLICY_FOLDER
from webhook.model import UserError
from webhook.model.text import encoding_of

STDIN = Path("-")
BLOCK_BYTES = 1024 * 1024  # a few hundred records, enough to be worth sending to another process
MAX_LINE_BYTES = 8 * 1024 * 1024  # many times the largest record

Track = Callable[[BinaryIO], BinaryIO]  # wraps a file so that reading it moves a progress bar

_LOG_NAME = re.compile(r"\.(jsonl|ndjson|log)([.-]|$)", re.IGNORECASE)
_UNREADABLE = {b"\xfd7zXZ": "xz", b"BZh9": "bzip2", b"\x28\xb5\x2f\xfd": "zstd", b"PK\3\4": "zip"}


class LogPlace(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Damage(NamedTuple):
    """A line that should have been readable and is not."""

    place: LogPlace
    message: str


class Block(NamedTuple):
    place: LogPlace  # of its first line
    data: bytes
    damage: Damage | None = None  # what could not be read after `data`

    def lines(self) -> Iterator[tuple[LogPlace, bytes]]:
        """Each line that is not blank, stripped."""
        file, first = self.place
        for number, line in enumerate(self.data.split(b"\n"), first):
            if stripped := line.removeprefix(codecs.BOM_UTF8).strip():
                yield LogPlace(file, number), stripped


def find_logs(paths: Iterable[Path]) -> list[Path]:
    """The files that the paths name or hold, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if path != STDIN and not path.exists():
            raise UserError(f"{path}: there is no such file or folder.")
        files = sorted(_logs_under(path)) if path != STDIN and path.is_dir() else [path]
        if not files:
            raise UserError(f"{path}: the folder holds no log (*.jsonl, *.ndjson or *.log).")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _logs_under(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name == POLICY_FOLDER:
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _logs_under(path)
        elif _LOG_NAME.search(path.name):
            yield path


def is_rereadable(path: Path) -> bool:
    return path != STDIN and path.is_file()


def total_bytes(files: list[Path]) -> int | None:
    return sum(file.stat().st_size for file in files) if all(map(is_rereadable, files)) else None


def read_blocks(path: Path, track: Track | None = None) -> Iterator[Block]:
    name = "<stdin>" if path == STDIN else str(path)
    with contextlib.nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
        yield from split_blocks(name, track(file) if track else file)


def split_blocks(name: str, file: BinaryIO) -> Iterator[Block]:
    line, held, skipping = 1, bytearray(), False
    try:
        for piece in _with_lf(_pieces(name, io.BufferedReader(cast(io.RawIOBase, file)))):
            if skipping:
                _, newline, piece = piece.partition(b"\n")
                skipping = not newline
            held += piece
            if len(held) >= BLOCK_BYTES and b"\n" in piece:
                end = held.rindex(b"\n") + 1
                yield Block(LogPlace(name, line), bytes(held[:end]))
                line += held.count(b"\n", 0, end)
                del held[:end]
            elif len(held) > MAX_LINE_BYTES + BLOCK_BYTES:
                yield (block := _cut(LogPlace(name, line), held, "The line is too long to read."))
                line, held, skipping = line + block.data.count(b"\n") + 1, bytearray(), True
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        yield _cut(LogPlace(name, line), held, f"The gzip data is damaged from here on: {error}.")
    else:
        if held:
            yield Block(LogPlace(name, line), bytes(held))


def _cut(place: LogPlace, held: bytearray, message: str) -> Block:
    whole = bytes(held[: held.rfind(b"\n") + 1])
    return Block(
        place, whole, Damage(LogPlace(place.file, place.line + whole.count(b"\n")), message)
    )


def _pieces(name: str, file: "io.BufferedReader[Any] | gzip.GzipFile") -> Iterator[bytes]:
    """The content as UTF-8. Reads are small, so that little is lost if gzip data is truncated."""
    if file.peek(2).startswith(b"\x1f\x8b"):
        file = gzip.GzipFile(fileobj=file)
    start = file.peek(8)
    for magic, kind in _UNREADABLE.items():
        if start.startswith(magic):
            raise UserError(f"{name}: this is {kind} data. Unpack it, or pipe it in as `-`.")
    pieces = iter(lambda: file.read1(BLOCK_BYTES // 4), b"")
    # Only a byte order mark counts: a log that was cut short in place starts with zeros.
    if (encoding := encoding_of(start)) in ("utf-16", "utf-32"):
        return (text.encode() for text in codecs.iterdecode(pieces, encoding, "replace"))
    return pieces


def _with_lf(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Convert CRLF and CR to LF, even where a CRLF spans two pieces."""
    after_cr = False
    for piece in pieces:
        text = piece.removeprefix(b"\n") if after_cr else piece
        after_cr = piece.endswith(b"\r")
        yield text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text
