"""Sync a chain's records to disk in groups.

A sync takes about as long for a hundred records as for one. So only one runs at a time, on a thread
that leaves the event loop free, and the next one covers every record that was written meanwhile.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from webhook.audit.chain_writer import ChainWriter
from webhook.audit.disk import sync_files


class GroupCommit:
    def __init__(self, chain: ChainWriter) -> None:
        self._chain = chain
        # Not the loop's own pool, where a slow reload or DNS lookup could hold every thread.
        self._thread = ThreadPoolExecutor(1, "log-sync")
        self._waiting: list[asyncio.Future[None]] = []
        self._task: asyncio.Task[None] | None = None

    async def wait(self) -> None:
        """Return once the record that was just appended is on disk, or raise OSError."""
        if not self._chain.unsynced:
            return
        synced = asyncio.get_running_loop().create_future()
        self._waiting.append(synced)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())
        await synced

    async def _run(self) -> None:
        loop, chain = asyncio.get_running_loop(), self._chain
        while self._waiting:
            group, self._waiting = self._waiting, []
            point = chain.begin_sync()
            try:
                await loop.run_in_executor(self._thread, sync_files, point.files)
            except OSError as error:
                # Records that were written during the sync fail with it. They are chained to the
                # failed ones, and Linux reports a lost page only once, so a second sync that
                # succeeded would prove nothing.
                group, self._waiting = group + self._waiting, []
                point = chain.take_back()
                with suppress(OSError):  # so that a power cut does not bring the records back
                    await loop.run_in_executor(self._thread, sync_files, point.files)
                _wake(group, error)
            else:
                _wake(group, None)
            chain.end_sync(point)

    def close(self) -> None:
        """Wait for a sync that is running."""
        self._thread.shutdown()


def _wake(group: list[asyncio.Future[None]], error: OSError | None) -> None:
    for synced in group:
        if synced.cancelled():  # its client has left
            continue
        if error:
            synced.set_exception(error)
        else:
            synced.set_result(None)
