"""The writer of the decision log."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Self

import structlog

from webhook.audit import chain, policy_store
from webhook.audit.folder import Folder
from webhook.audit.stream import Stream
from webhook.audit.writer import dumps, to_record
from webhook.model import READ, Decision, Json, UserError
from webhook.policy import PolicySet

DEFAULT_MAX_BYTES = 128 * 1024 * 1024  # of one file
STDOUT = 1

# Container runtimes rotate stdout at about 10 MB, so a stream repeats its policy set this often.
_STREAM_SECTION_BYTES = 4 * 1024 * 1024


class LogError(UserError):
    """A record or a policy set could not be written. A later call may succeed."""


class _Renderer(structlog.BoundLoggerBase):
    """A structlog pipeline that returns its line, so that the hash can be added before writing."""

    def render(self, record: dict[str, Json]) -> bytes:
        (line,), _ = self._process_event("info", None, record)
        assert isinstance(line, bytes)
        return line


_RENDERER = _Renderer(None, [lambda _logger, _method, record: dumps(record)], {})


class DecisionLog:
    """One worker's chain of records, in files under `directory` or, with None, on stdout.

    Create it in the process that will write, and call `write` from one thread only. `keep` may be
    called from any thread.
    """

    def __init__(
        self,
        directory: Path | None,
        *,
        worker: int = 0,
        key: bytes | None = None,
        max_bytes: int = DEFAULT_MAX_BYTES,
    ) -> None:
        self._directory = directory
        self._key, self._key_id = key, chain.key_id(key)
        self._max_bytes = max_bytes if directory else _STREAM_SECTION_BYTES
        try:
            self._sink = Folder(directory, worker) if directory else Stream(STDOUT)
            head = self._sink.resume() if isinstance(self._sink, Folder) else None
        except OSError as error:
            raise self._error(error) from error
        self._chain = head.chain if head else os.urandom(8).hex()
        self._seq = self._checkpoint_seq = head.seq if head else 0
        self._prev = head.hash if head else ""
        self._day: date | None = None
        self._size = 0
        self._together = self._file_seen = False
        self._stored: set[str] = set()  # hashes of the policy sets that are in the policy store
        self._unstored: dict[str, PolicySet] = {}  # sets that `keep` failed on, to try again
        self._failed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._sink.close()

    @property
    def head(self) -> str:
        """The last record as CHAIN:SEQ:HASH, which `verify --head` takes; "" before the first."""
        return f"{self._chain}:{self._seq}:{self._prev}" if self._seq else ""

    def keep(self, policies: PolicySet) -> None:
        """Store a policy set under its hash, for replay. After a failure, `write` tries again."""
        try:
            if self._directory:
                policy_store.store_file(self._directory, policies.hash, policies.snapshot())
            elif policies.hash not in self._stored:
                self._sink.write(policy_store.to_line(policies.hash, policies.snapshot()))
        except OSError as error:
            self._unstored[policies.hash] = policies
            raise self._error(error) from error
        self._stored.add(policies.hash)
        self._unstored.pop(policies.hash, None)

    def is_writable(self) -> bool:
        """False from a failed write until the log takes data again. It writes no record."""
        if self._failed:
            try:
                self._sink.probe()
            except OSError:
                return False
            self._failed = False
        return True

    @contextmanager
    def together(self) -> Iterator[None]:
        """Write several records with one check that the file exists, and one checkpoint."""
        self._together = True
        try:
            yield
        finally:
            self._together = self._file_seen = False
            self._checkpoint()

    def write(self, decision: Decision, policies: PolicySet, *, dry_run: bool = False) -> None:
        """Return once the record is with the OS. A LogError leaves the chain unchanged."""
        if decision.request.operation == READ:
            return
        record = to_record(decision, policies.engine, dry_run=dry_run)
        record.update(chain=self._chain, seq=self._seq + 1, key_id=self._key_id, prev=self._prev)
        line, digest = chain.seal(_RENDERER.render(record), self._key)
        try:
            self._make_room(decision.time.date(), len(line))
            if policies.hash not in self._stored:
                self.keep(policies)
            self._sink.write(line)
        except OSError as error:
            raise self._error(error) from error
        self._size += len(line)
        self._seq += 1
        self._prev = digest
        self._file_seen = self._together
        if self._unstored:
            with suppress(LogError):  # this record does not need them
                self._keep_unstored()
        self._failed = False
        if not self._together:
            self._checkpoint()

    def _checkpoint(self) -> None:
        if self._seq != self._checkpoint_seq and isinstance(self._sink, Folder):
            self._sink.checkpoint(self.head)
            self._checkpoint_seq = self._seq

    def _keep_unstored(self) -> None:
        for policies in list(self._unstored.values()):
            self.keep(policies)

    def _make_room(self, day: date, size: int) -> None:
        """Start a new file, or a new section of the stream, on a new day or at the size limit."""
        due = day != self._day or (self._size > 0 and self._size + size > self._max_bytes)
        if isinstance(self._sink, Folder):
            seen, self._file_seen = self._file_seen, False  # set again once this record is written
            if due := due or not (seen or self._sink.is_open()):
                self._sink.rotate(day)
        if due:
            if self._size or self._directory:
                self._stored.clear()  # stored sets may be deleted along with older records
            self._day, self._size = day, 0

    def _error(self, error: OSError) -> LogError:
        self._failed = True
        place = error.filename or self._directory or "standard output"
        return LogError(f"The decision log cannot be written: {place}: {error.strerror or error}.")
