"""Write one worker's log lines to files in a folder, and continue its chain after a restart."""

import contextlib
import errno
import fcntl
import gzip
import itertools
import os
import re
import tempfile
import zlib
from collections.abc import Sequence
from datetime import date
from operator import attrgetter, itemgetter
from pathlib import Path

from webhook.audit.chain import ChainHead, find_heads, link_of
from webhook.audit.disk import Unsynced, make_directory, sync_path

_TAIL_BYTES = 16 * 1024 * 1024  # holds several of the largest records
_PROBE_BYTES = 64 * 1024  # room for some records, so that a nearly full disk counts as full
_CHECKPOINT_BYTES = 128  # always the same size, so that rewriting it needs no new disk space
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT)
# The origin, HOST-CHAIN, keeps the files of several servers apart; 0.1.0 wrote none. Any ending is
# accepted, because logrotate adds a number, a date or `.gz`.
_FILE_NAME = re.compile(
    r"[a-z]+-[\d-]{10}(?:-(?P<host>.*)-(?P<chain>[0-9a-f]{8}))?-w(?P<slot>\d+)-(?P<number>\d+)[.-].*"
)


class Folder:
    """One worker's files. A lock on a slot number keeps other workers and servers off them.

    The lock file also holds a checkpoint: the number of the newest file, and the chain's head.
    """

    can_sync = True

    def __init__(self, directory: Path, prefix: str, host: str, slot: int) -> None:
        self._directory, self._prefix = directory, prefix
        self._host = re.sub(r"[^0-9A-Za-z_-]", "_", host.partition(".")[0])[:63]
        self._slot = slot
        self.file_number = 0
        self._lock = self._file = -1
        self._path = ""
        self._inode = 0
        self._claim()

    def _claim(self) -> None:
        make_directory(self._directory)
        for slot in itertools.count(self._slot):
            path = self._directory / f".w{slot}.lock"
            if self._lock >= 0 and _inode(str(path)) == os.fstat(self._lock).st_ino:
                return
            lock = os.open(path, os.O_RDWR | os.O_CREAT, 0o640)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                os.close(lock)
                if not isinstance(error, BlockingIOError):
                    raise
            else:
                self.close()
                self._slot, self._lock = slot, lock
                return

    def _files(self, chain: str) -> list[tuple[int, Path]]:
        """This slot's files with their numbers, the newest first.

        Other servers' files may have been copied in, so they must be of this chain or, if that is
        not known, of this host.
        """
        part, mine = ("chain", chain[:8]) if chain else ("host", self._host)
        named = (
            (_FILE_NAME.fullmatch(p.name), p) for p in self._directory.glob(f"{self._prefix}-*")
        )
        found = (
            (int(name["number"]), path)
            for name, path in named
            if name and int(name["slot"]) == self._slot and name[part] in (None, mine)
        )
        return sorted(found, reverse=True)

    def resume(self) -> ChainHead | None:
        """The last record that was written in this slot, from which the chain continues.

        The files are trusted first: a crash can leave the checkpoint behind them or ahead of
        them. The checkpoint is for when the newest file was moved away or cannot be read.
        """
        self.file_number, checkpoint = self._read_checkpoint()
        mine = self._files(checkpoint.chain if checkpoint else "")
        for number, files in itertools.groupby(mine, itemgetter(0)):
            if number < self.file_number:
                break
            if heads := [head for _, path in files if (head := _last_record(path))]:
                return max(heads, key=attrgetter("seq"))  # `copytruncate` splits a file in parts
        return checkpoint

    def _read_checkpoint(self) -> tuple[int, ChainHead | None]:
        text = os.pread(self._lock, _CHECKPOINT_BYTES, 0).decode("ascii", "replace")
        number, heads = text.partition(" ")[0], find_heads(text)
        return (int(number), heads[0]) if heads and number.isdigit() else (0, None)

    def checkpoint(self, file_number: int, head: str) -> None:
        """Note the chain's head. A failure is ignored, since the records are already written."""
        text = f"{file_number} {head}".ljust(_CHECKPOINT_BYTES)
        with contextlib.suppress(OSError):
            os.pwrite(self._lock, text.encode(), 0)

    def track(self, after: ChainHead) -> Unsynced:
        """The end of the open file, where the record that follows `after` is about to go."""
        size = os.fstat(self._file).st_size
        return Unsynced(os.dup(self._file), after, size, None if size else self._directory)

    def probe(self, *, sync: bool) -> None:
        """Raise OSError unless the folder takes a new file with some records in it."""
        make_directory(self._directory)
        with tempfile.TemporaryFile(dir=self._directory, prefix=".") as file:
            file.write(bytes(_PROBE_BYTES))
            file.flush()
            if sync:
                os.fsync(file.fileno())

    def is_open(self) -> bool:
        """Whether the file is open and still has its name. Writes to a deleted one are lost."""
        return self._file >= 0 and _inode(self._path) == self._inode

    def rotate(self, day: date, chain: str) -> None:
        """Start a new file. An old one is never reopened, so a torn line stays its last."""
        self._close_file()
        self._claim()
        numbers = [self.file_number, *(number for number, _ in self._files(chain))]
        self.file_number = number = max(numbers) + 1
        name = f"{self._prefix}-{day}-{self._host}-{chain[:8]}-w{self._slot}-{number:06}.jsonl"
        self._path = str(self._directory / name)
        self._file = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o640)
        self._inode = os.fstat(self._file).st_ino

    def write(self, lines: Sequence[bytes]) -> int:
        """Hand lines to the OS, and give the number that it took whole. If none, raise OSError."""
        data, sent = b"".join(lines), 0
        try:
            while sent < len(data):  # after a short write, the next one raises the reason
                sent += os.write(self._file, data[sent:])
        except OSError as error:
            whole = data.count(b"\n", 0, sent)
            torn = sent - sum(map(len, lines[:whole]))
            if torn and not self._truncate(torn):
                self._close_file()
                if torn == len(lines[whole]) - 1:  # only the newline is missing, so it counts
                    whole += 1
            elif error.errno not in _NO_SPACE:  # such as a stale NFS handle: try a new file next
                self.abandon_file()
            if not whole:
                raise
            return whole
        return len(lines)

    def _truncate(self, count: int) -> bool:
        """Remove the last `count` bytes. An append-only file does not allow it."""
        try:
            os.ftruncate(self._file, os.fstat(self._file).st_size - count)
        except OSError:
            return False
        return True

    def abandon_file(self) -> None:
        """Close the file, and delete it if it is empty, so that retries leave no litter."""
        with contextlib.suppress(OSError):
            if self.is_open() and not os.fstat(self._file).st_size:
                Path(self._path).unlink()
        self._close_file()

    def _close_file(self) -> None:
        file, self._file = self._file, -1
        if file >= 0:
            os.close(file)

    def close(self) -> None:
        self._close_file()
        lock, self._lock = self._lock, -1
        if lock >= 0:
            os.close(lock)


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino  # noqa: PTH116 - runs for each record, and Path is slower
    except FileNotFoundError:
        return None


def _last_record(path: Path) -> ChainHead | None:
    if not path.is_file():
        return None
    sync_path(path)  # a worker that was killed may have left records that no sync covered
    last = None
    packed = path.suffix == ".gz"
    with (
        gzip.open(path) if packed else path.open("rb") as file,
        contextlib.suppress(EOFError, gzip.BadGzipFile, zlib.error),  # `verify` reports these
    ):
        if not packed:
            file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        for line in file:
            last = link_of(line.rstrip()) or last
    return last and ChainHead(last.chain, last.seq, last.hash)
