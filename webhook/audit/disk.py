"""Make what was written survive a loss of power.

A write only hands data to the operating system, which stores it some seconds later. `fsync` waits
until the disk has it. A new file's name belongs to its directory, which needs a sync of its own.
"""

import errno
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from webhook.audit.chain import ChainHead


class Unsynced(NamedTuple):
    """The end of one file, where records were written that may not be on disk yet."""

    descriptor: int  # a duplicate, so that the writer may close its own and start another file
    after: ChainHead  # the record before the first of them
    offset: int | None = None  # where they begin; None if other processes write to the file too
    new_in: Path | None = None  # the directory, if the file is new

    def remove(self) -> bool:
        """Cut the records off the file, and say whether that was possible."""
        if self.offset is None:
            return False
        try:
            os.ftruncate(self.descriptor, self.offset)
        except OSError:
            return False
        return True


def sync_files(files: Iterable[Unsynced]) -> None:
    for file in files:
        os.fsync(file.descriptor)
        if file.new_in:
            sync_path(file.new_in)


def sync_path(path: Path) -> None:
    """Sync a file, or the names that a directory holds."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # some network file systems have no sync for a directory
            raise
    finally:
        os.close(descriptor)


def make_directory(path: Path) -> None:
    """Create a directory and any missing parents, and sync their names."""
    missing = [each for each in (path, *path.parents) if not each.exists()]
    path.mkdir(parents=True, exist_ok=True)
    for each in missing:
        sync_path(each.parent)
