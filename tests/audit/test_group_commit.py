"""Records that wait together share one write and one sync."""

import asyncio
import errno
import os
import shutil
import stat
import threading

import psutil
import pytest

from tests.support.logs import (
    START,
    boot,
    decision,
    files,
    policies,
    policy,
    records,
    report,
    write_log,
)
from webhook.audit.log import DecisionLog, LogError
from webhook.model import Call


class HeldSync:
    """Holds the next sync of a log file until the test lets it end."""

    def __init__(self, monkeypatch):
        self.count, self.fails = 0, False
        self._began, self._may_end = threading.Event(), threading.Event()
        monkeypatch.setattr(os, "fsync", self._fsync)

    def _fsync(self, descriptor):
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            self.count += 1
            self._began.set()
            assert self._may_end.wait(60), "the sync blocked the event loop"
            fails, self.fails = self.fails, False  # Linux reports an error only once
            if fails:
                raise OSError(errno.EIO, "Input/output error")

    async def begun(self):
        assert await asyncio.to_thread(self._began.wait, 60)

    def end(self, *, fails=False):
        self.fails = fails
        self._may_end.set()


async def start(log, count=1):
    commits = [asyncio.create_task(log.commit(decision(), policies())) for _ in range(count)]
    await asyncio.sleep(0)
    return commits


async def test_all_that_arrive_during_a_sync_share_the_next(tmp_path, monkeypatch):
    with DecisionLog(tmp_path) as log:
        log.keep(policies())
        sync = HeldSync(monkeypatch)
        commits = await start(log)
        await sync.begun()
        commits += await start(log, 50)
        await log.commit(decision(Call("GET", "/v2.1/servers", {})), policies())
        assert not any(commit.done() for commit in commits)
        assert log.head == ""
        commits.pop(1).cancel()  # a client that leaves takes no other with it
        sync.end()
        await asyncio.gather(*commits)
        assert sync.count == 2
        assert log.head.endswith(records(tmp_path)[50]["hash"])


@pytest.mark.parametrize("max_bytes", [3000, 1_000_000], ids=["several files", "one file"])
@pytest.mark.parametrize("can_truncate", [True, False])
async def test_a_failed_sync_fails_its_group_and_no_other(
    cli, tmp_path, monkeypatch, max_bytes, can_truncate
):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "append-only")

    if not can_truncate:
        monkeypatch.setattr(os, "ftruncate", refuse)
    with DecisionLog(tmp_path, max_bytes=max_bytes) as log:
        await log.commit(first := decision(), policies())
        sync = HeldSync(monkeypatch)
        commits = await start(log, 6)
        await sync.begun()
        commits.append(asyncio.create_task(log.commit(last := decision(), policies())))
        await asyncio.sleep(0)
        sync.end(fails=True)
        results = await asyncio.gather(*commits, return_exceptions=True)
        assert [type(result) for result in results] == [LogError] * 6 + [type(None)]
    ids = [record["id"] for record in records(tmp_path)]
    assert (ids[0], ids[-1], len(ids)) == (first.id, last.id, 2 if can_truncate else 8)
    write_log(tmp_path, [boot()])
    verified = report(cli, "verify", tmp_path)
    assert (verified["findings"], len(verified["chains"])) == ([], 1)


async def test_syncs_leave_no_file_open(tmp_path):
    with DecisionLog(tmp_path, max_bytes=3000) as log:
        for _ in range(5):
            await asyncio.gather(*await start(log, 3))
        opened = [file.path for file in psutil.Process().open_files()]
    assert [path for path in opened if path.startswith(f"{tmp_path}/decisions")] == [
        str(files(tmp_path)[-1])
    ]


@pytest.mark.parametrize("sync", [True, False])
async def test_records_that_arrive_together_share_one_write(tmp_path, monkeypatch, sync):
    writes, write = [], os.write
    with DecisionLog(tmp_path, sync=sync) as log:
        await log.commit(decision(), policies())
        monkeypatch.setattr(os, "write", lambda fd, data: writes.append(data) or write(fd, data))
        await asyncio.gather(*await start(log, 20))
    assert [data.count(b"\n") for data in writes] == [20]


@pytest.mark.parametrize("can_truncate", [True, False])
@pytest.mark.parametrize("spare_bytes", [-1, 0, 100], ids=["no newline", "exact", "torn"])
async def test_when_the_disk_fills_within_a_group_the_log_holds_those_that_were_answered(
    cli, tmp_path, monkeypatch, can_truncate, spare_bytes
):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "append-only")

    def write_what_fits(descriptor, data):
        if room[0] <= 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        room[0] -= (sent := write(descriptor, data[: room[0]]))
        return sent

    if not can_truncate:
        monkeypatch.setattr(os, "ftruncate", refuse)
    made, write = [decision()._replace(time=START) for _ in range(8)], os.write
    with DecisionLog(tmp_path) as log:
        for each in made[:2]:
            await log.commit(each, policies())
        room = [2 * len(files(tmp_path)[0].read_bytes().splitlines(True)[1]) + spare_bytes]
        with monkeypatch.context() as patch:
            patch.setattr(os, "write", write_what_fits)
            commits = (log.commit(each, policies()) for each in made[2:7])
            results = await asyncio.gather(*commits, return_exceptions=True)
        await log.commit(made[7], policies())
    fitted = 1 if spare_bytes < 0 and can_truncate else 2
    assert [type(each) for each in results] == [type(None)] * fitted + [LogError] * (5 - fitted)
    verified = report(cli, "verify", tmp_path)
    assert (verified["exit"], verified["records"]) == (0, 3 + fitted)


async def test_a_new_file_has_the_policy_sets_of_a_group_that_spans_a_reload(cli, tmp_path):
    sets = [policies(), policies(policy(0))]
    with DecisionLog(tmp_path, max_bytes=1) as log:
        await log.commit(decision(), sets[0])
        commits = [asyncio.create_task(log.commit(decision(), each)) for each in sets]
        await asyncio.sleep(0)
        shutil.rmtree(tmp_path / "policy-sets")
        await asyncio.gather(*commits)
    assert {path.stem for path in tmp_path.glob("policy-sets/*")} == {each.hash for each in sets}
