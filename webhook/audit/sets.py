"""Find the policy set that judged a record."""

import base64
import zlib
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from webhook.audit import kept
from webhook.audit.lines import load_object
from webhook.model import UserError
from webhook.policy import PolicySet, load, restore

_MAX_SNAPSHOT_BYTES = 64 * 1024 * 1024  # unpacked
_SETS_IN_MEMORY = 8  # a log uses its sets one after another


class NoSet(NamedTuple):
    message: str
    altered: bool = False  # it is there, but it is not the set that its name promises


def set_folders(files: Sequence[Path], more: Sequence[Path] = ()) -> tuple[Path, ...]:
    """Where kept sets may be: beside each log, or one level up from an archive folder."""
    nearby = (folder for file in files for folder in file.absolute().parents[:2])
    folders = dict.fromkeys([*(folder / kept.FOLDER for folder in [*more, *nearby]), *more])
    return tuple(folder for folder in folders if folder.is_dir())


class KeptSets:
    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self.find = lru_cache(_SETS_IN_MEMORY)(self._find)

    def _find(self, name: str, engine: str | None, packed: str | None) -> PolicySet | NoSet:
        """`packed` is the set as a stream carried it, if one did."""
        for folder in self._folders:
            if (path := folder / kept.file_name(name)).is_file():
                return _restore(path.read_bytes(), str(path), name, engine)
        if packed is not None:
            return _restore(_unpack(packed), f"The log's copy of {name}", name, engine)
        if (builtin := _builtin(engine)).hash == name:
            return builtin
        return NoSet(f"Policy set {name} is not kept with the log. Give --policy-sets DIR.")


def altered_sets(folders: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    """Each kept set that does not have the hash in its name, and why."""
    for path in (path for folder in folders for path in sorted(folder.glob("[!.]*.json"))):
        found = _restore(path.read_bytes(), "The policy set", path.name, None)
        if isinstance(found, NoSet):
            yield path, found.message


def _restore(text: bytes, where: str, name: str, engine: str | None) -> PolicySet | NoSet:
    """`name` is the hash that the set should have, or the name of its file."""
    snapshot = load_object(text.removeprefix(b"\xef\xbb\xbf").strip())
    try:
        if snapshot is None:
            raise UserError("it is not JSON")
        policies = restore(snapshot, engine)
    except UserError as error:
        return NoSet(f"{where} cannot be loaded: {error}", altered=True)
    if name not in (policies.hash, kept.file_name(policies.hash)):
        return NoSet(f"{where} was altered: its content has the hash {policies.hash}.", True)
    return policies


def _unpack(packed: str) -> bytes:
    try:
        return zlib.decompressobj().decompress(base64.b64decode(packed), _MAX_SNAPSHOT_BYTES)
    except (ValueError, zlib.error):
        return b""


@cache
def _builtin(engine: str | None) -> PolicySet:
    return load(["builtin"], engine)
