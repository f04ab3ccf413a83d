"""Write a chain's records, and sync them to disk, in groups.

A write or a sync takes about as long for a hundred records as for one. So a group holds every
record that arrived in one turn of the event loop, or while the group before it was being synced.
The sync runs on a thread, which leaves the event loop free.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from webhook.audit.chain_writer import ChainWriter, NewRecord
from webhook.audit.disk import sync_files


class GroupCommit:
    def __init__(self, chain: ChainWriter) -> None:
        self._chain = chain
        # Not the loop's own pool, where a slow reload or DNS lookup could hold every thread.
        self._thread = ThreadPoolExecutor(1, "log-sync")
        self.unwritten: list[NewRecord] = []
        self._waiting: list[asyncio.Future[None]] = []  # one for each of those
        self._task: asyncio.Task[None] | None = None

    def add(self, record: NewRecord) -> asyncio.Future[None]:
        """The future is done once the record is on disk, or has the error that prevented it."""
        loop = asyncio.get_running_loop()
        self.unwritten.append(record)
        self._waiting.append(committed := loop.create_future())
        if self._task is None or self._task.done():
            self._task = loop.create_task(self._run())
        return committed

    async def _run(self) -> None:
        while self.unwritten:
            group = self._write()
            try:
                if self._chain.unsynced:
                    await self._sync()
            except OSError as error:
                _wake(group, error)
            else:
                _wake(group, None)

    def _write(self) -> list[asyncio.Future[None]]:
        """Write the records, and give the futures of those that were written. The others fail."""
        records, group = self.unwritten, self._waiting
        self.unwritten, self._waiting = [], []
        written = 0
        try:
            while written < len(records):
                written += self._chain.append(records[written:])
        except Exception as error:  # whatever it is, no request may be left waiting
            _wake(group[written:], error)
        return group[:written]

    async def _sync(self) -> None:
        loop, chain = asyncio.get_running_loop(), self._chain
        point = chain.begin_sync()
        try:
            await loop.run_in_executor(self._thread, sync_files, point.files)
        except OSError:
            # Linux reports a lost page only once, so a second sync that succeeded would prove
            # nothing. The records are removed instead.
            point = chain.take_back()
            with suppress(OSError):  # so that a power cut does not bring them back
                await loop.run_in_executor(self._thread, sync_files, point.files)
            chain.end_sync(point)
            raise
        chain.end_sync(point)

    def close(self) -> None:
        """Wait for a sync that is running."""
        self._thread.shutdown()


def _wake(group: list[asyncio.Future[None]], error: Exception | None) -> None:
    for committed in group:
        if committed.cancelled():  # its client has left
            continue
        if error:
            committed.set_exception(error)
        else:
            committed.set_result(None)
