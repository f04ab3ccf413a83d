"""Append records to one hash chain, in a folder's files or on a stream."""

import os
from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple

from webhook.audit import chain
from webhook.audit.chain import ChainHead
from webhook.audit.disk import Unsynced, sync_files
from webhook.audit.folder import Folder
from webhook.audit.stream import Stream


class NewRecord(NamedTuple):
    json: bytes  # an object, without its link
    day: date


class SyncPoint(NamedTuple):
    """Once `files` are synced, the chain is on disk up to `head`."""

    files: tuple[Unsynced, ...]
    head: ChainHead
    file_number: int  # of the folder's newest file at the time


class ChainWriter:
    """Writes in sections, and starts a new one each day and at `max_bytes`.

    In a folder each section is a file. With `sync`, the writer also keeps track of the files that
    need a sync. It leaves the syncing to `GroupCommit`, which does it on another thread.
    """

    def __init__(
        self,
        sink: Folder | Stream,
        key: bytes | None,
        max_bytes: int,
        on_new_section: Callable[[], None] = lambda: None,
        *,
        sync: bool,
    ) -> None:
        self._sink, self._max_bytes, self._on_new_section = sink, max_bytes, on_new_section
        self._folder = sink if isinstance(sink, Folder) else None
        self._key, self._key_id = key, chain.key_id(key)
        resumed = self._folder.resume() if self._folder else None
        self._last = self._committed = resumed or ChainHead(os.urandom(8).hex(), 0, "")
        self._day: date | None = None
        self._size = 0
        self._sync = sync and sink.can_sync
        self.unsynced: list[Unsynced] = []  # the oldest first
        self._is_tracked = False  # whether the last of `unsynced` also covers the next record

    @property
    def head(self) -> str:
        """The last record that cannot be taken back, as CHAIN:SEQ:HASH; "" before the first."""
        return str(self._committed) if self._committed.seq else ""

    def append(self, records: Sequence[NewRecord]) -> int:
        """Hand the first records to the OS, and give their number.

        That is fewer than all if a section ends or the disk fills up. If it would be none, this
        raises OSError and leaves the chain unchanged.
        """
        lines, heads, size = list[bytes](), [self._last], 0
        for record in records:
            line, head = chain.seal(record.json, heads[-1], self._key, self._key_id)
            size += len(line)
            if not lines:
                self._make_room(record.day, size)
            elif record.day != self._day or self._size + size > self._max_bytes:
                break
            lines.append(line)
            heads.append(head)
        is_untracked = self._sync and not self._is_tracked
        count = self._write_and_track(lines) if is_untracked else self._sink.write(lines)
        self._size += sum(map(len, lines[:count]))
        self._last = heads[count]
        if not self._sync:
            self.end_sync(self.begin_sync())
        return count

    def begin_sync(self) -> SyncPoint:
        """What to sync for the records so far. Give it to `end_sync` afterwards."""
        self._is_tracked = False
        number = self._folder.file_number if self._folder else 0
        return SyncPoint(tuple(self.unsynced), self._last, number)

    def end_sync(self, point: SyncPoint) -> None:
        del self.unsynced[: len(point.files)]
        for file in point.files:
            os.close(file.descriptor)
        self._committed = point.head
        if self._folder:
            self._folder.checkpoint(point.file_number, self.head)

    def take_back(self) -> SyncPoint:
        """After a failed sync, remove the unsynced records, and begin a sync of that removal.

        Their requests will be refused, so the log should not show their verdicts. Records that
        cannot be removed stay in the chain.
        """
        for file in reversed(self.unsynced):
            if not file.remove():
                break
            self._last = file.after
        if self._folder:
            self._folder.abandon_file()
        return self.begin_sync()

    def close(self) -> None:
        """Sync what is left. Raises OSError if that fails."""
        point = self.begin_sync()
        if point.files:
            sync_files(point.files)
            self.end_sync(point)

    def _write_and_track(self, lines: Sequence[bytes]) -> int:
        file = self._sink.track(self._last)
        try:
            count = self._sink.write(lines)
        except OSError:
            os.close(file.descriptor)
            raise
        self.unsynced.append(file)
        self._is_tracked = True
        return count

    def _make_room(self, day: date, size: int) -> None:
        due = day != self._day or (self._size > 0 and self._size + size > self._max_bytes)
        if self._folder and (due := due or not self._folder.is_open()):
            self._is_tracked = False
            self._folder.rotate(day, self._last.chain)
        if due:
            is_first = self._day is None
            self._day, self._size = day, 0
            if self._folder or not is_first:
                self._on_new_section()
