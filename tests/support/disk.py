"""A disk whose power a test can cut, and whose syncs it can make fail.

No test can do either to a real disk. So `serve` runs with a wrapper around `os.fsync` that notes
what each call made durable. After a cut, only that is left: a file's bytes up to its last sync,
and only if a sync of its directory had seen its name.
"""

import errno
import json
import os
import stat
import sys
import time
from pathlib import Path

from tests.support.serving import json_lines


class Disk:
    def __init__(self, folder):
        self.root = folder / "disk"
        self.root.mkdir()
        self.broken = folder / "broken"  # syncs fail while this file exists
        self._journal = folder / "syncs"
        self._journal.touch()
        self.program = (sys.executable, "-m", __name__, folder)  # for `serve`

    def _durable(self, path):
        """A file's size, or a directory's names, as the last sync of it found them."""
        syncs = [sync for sync in json_lines(self._journal) if sync["inode"] == path.stat().st_ino]
        return max(syncs, key=lambda sync: sync["began"])["content"] if syncs else None

    def durable_bytes(self, path):
        return path.read_bytes()[: self._durable(path) or 0]

    def after_power_cut(self, destination, source=None):
        """Copy what had reached the disk."""
        source = source or self.root
        if source.is_file():
            destination.write_bytes(self.durable_bytes(source))
        else:
            destination.mkdir()
            for name in set(self._durable(source) or ()) & {path.name for path in source.iterdir()}:
                self.after_power_cut(destination / name, source / name)
        return destination


def _watch_syncs(folder):
    real_fsync = os.fsync

    def fsync(descriptor):
        began, status = time.monotonic(), os.fstat(descriptor)
        content = os.listdir(descriptor) if stat.S_ISDIR(status.st_mode) else status.st_size  # noqa: PTH208
        if (folder / "broken").exists():
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        time.sleep(0.005)  # a slow disk, so that an answer which does not wait comes first
        real_fsync(descriptor)
        with (folder / "syncs").open("a") as journal:
            journal.write(
                json.dumps({"began": began, "inode": status.st_ino, "content": content}) + "\n"
            )

    os.fsync = fsync


if __name__ == "__main__":
    from webhook.cli.main import main

    _watch_syncs(Path(sys.argv[1]))
    main(sys.argv[2:])
