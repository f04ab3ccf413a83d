"""Append records to one hash chain, in a folder's files or on a stream."""

import os
from collections.abc import Callable
from datetime import date

from webhook.audit import chain
from webhook.audit.folder import Folder
from webhook.audit.stream import Stream
from webhook.audit.writer import dumps
from webhook.model import Json


class ChainWriter:
    """Its output is in sections, each a file or a stretch of the stream, by day and by size."""

    def __init__(
        self,
        sink: Folder | Stream,
        key: bytes | None,
        max_bytes: int,
        on_new_section: Callable[[], None] = lambda: None,
    ) -> None:
        self._sink, self._max_bytes, self._on_new_section = sink, max_bytes, on_new_section
        self._folder = sink if isinstance(sink, Folder) else None
        self._key, self._key_id = key, chain.key_id(key)
        head = self._folder and self._folder.resume()
        self._chain = head.chain if head else os.urandom(8).hex()
        self._seq = self._checkpoint_seq = head.seq if head else 0
        self._prev = head.hash if head else ""
        self._day: date | None = None
        self._size = 0
        self._in_group = self._file_seen = False

    @property
    def head(self) -> str:
        """The last record as CHAIN:SEQ:HASH, which `verify --head` takes; "" before the first."""
        return f"{self._chain}:{self._seq}:{self._prev}" if self._seq else ""

    def begin_group(self) -> None:
        """Until `end_group`, records share one check that the file exists, and one checkpoint."""
        self._in_group = True

    def end_group(self) -> None:
        self._in_group = self._file_seen = False
        self._checkpoint()

    def append(self, record: dict[str, Json], day: date) -> None:
        """Return once the record is with the OS. An OSError leaves the chain unchanged."""
        record.update(chain=self._chain, seq=self._seq + 1, key_id=self._key_id, prev=self._prev)
        line, digest = chain.seal(dumps(record), self._key)
        self._make_room(day, len(line))
        self._sink.write(line)
        self._size += len(line)
        self._seq += 1
        self._prev = digest
        self._file_seen = self._in_group
        if not self._in_group:
            self._checkpoint()

    def _checkpoint(self) -> None:
        if self._seq != self._checkpoint_seq and self._folder:
            self._folder.checkpoint(self.head)
            self._checkpoint_seq = self._seq

    def _make_room(self, day: date, size: int) -> None:
        due = day != self._day or (self._size > 0 and self._size + size > self._max_bytes)
        if self._folder:
            seen, self._file_seen = self._file_seen, False  # set again once this record is written
            if due := due or not (seen or self._folder.is_open()):
                self._folder.rotate(day, self._chain)
        if due:
            is_first = self._day is None
            self._day, self._size = day, 0
            if self._folder or not is_first:
                self._on_new_section()
