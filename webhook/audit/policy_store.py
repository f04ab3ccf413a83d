"""The policy sets that judged a log's records, stored by hash so that replay can load them.

A log folder has a file for each set. A log on standard output has a line for each.
"""

import base64
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import orjson

from webhook.audit.disk import make_directory, sync_path
from webhook.audit.format import FORMAT, POLICY_FOLDER, POLICY_SET
from webhook.audit.lines import load_object
from webhook.audit.writer import dumps
from webhook.model import UserError
from webhook.policy import PolicySet, load, restore

_MAX_SNAPSHOT_BYTES = 64 * 1024 * 1024  # unpacked
_SETS_IN_MEMORY = 8  # enough, since a log's records seldom go back to an earlier set


class MissingSet(NamedTuple):
    message: str
    altered: bool = False  # it was found, but its content does not match its hash


def file_name(policy_set: str) -> str:
    """The hash may come from an untrusted log, so characters such as `/` are replaced."""
    return re.sub(r"[^0-9A-Za-z]", "-", policy_set)[:128] + ".json"


def store_file(directory: Path, policies: PolicySet) -> None:
    """Store a set atomically. Several workers may do so at once."""
    path = directory / POLICY_FOLDER / file_name(policies.hash)
    if path.exists():
        return
    make_directory(path.parent)
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o640), "wb") as file:
            file.write(dumps(policies.snapshot(), orjson.OPT_INDENT_2) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        sync_path(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def to_line(policies: PolicySet) -> bytes:
    """A set as a log line. It is compressed, because log collectors split or drop long lines."""
    packed = base64.b64encode(zlib.compress(dumps(policies.snapshot()), 9)).decode()
    fields = {"event": POLICY_SET, "format": FORMAT, "policy_set": policies.hash}
    return dumps(fields | {"snapshot": packed}) + b"\n"


def set_folders(files: Sequence[Path], more: Sequence[Path] = ()) -> tuple[Path, ...]:
    """The folders to search for stored sets: beside each log, and one level up for archives."""
    nearby = (folder for file in files for folder in file.absolute().parents[:2])
    folders = dict.fromkeys([*(folder / POLICY_FOLDER for folder in [*more, *nearby]), *more])
    return tuple(folder for folder in folders if folder.is_dir())


class PolicyStore:
    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self.find = lru_cache(_SETS_IN_MEMORY)(self._find)

    def _find(self, name: str, engine: str | None, packed: str | None) -> PolicySet | MissingSet:
        """`packed` is the set's compressed snapshot, if a line of the log had one."""
        for folder in self._folders:
            if (path := folder / file_name(name)).is_file():
                return _restore(path.read_bytes(), str(path), name, engine)
        if packed is not None:
            return _restore(_unpack(packed), f"The log's copy of {name}", name, engine)
        if (builtin := _builtin(engine)).hash == name:
            return builtin
        return MissingSet(f"Policy set {name} is not kept with the log. Give --policy-sets DIR.")


def altered_sets(folders: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    """Each stored set that does not have the hash in its name, and why."""
    for path in (path for folder in folders for path in sorted(folder.glob("[!.]*.json"))):
        found = _restore(path.read_bytes(), "The policy set", path.name, None)
        if isinstance(found, MissingSet):
            yield path, found.message


def _restore(text: bytes, where: str, name: str, engine: str | None) -> PolicySet | MissingSet:
    """`name` is the hash that the set should have, or the name of its file."""
    snapshot = load_object(text.removeprefix(b"\xef\xbb\xbf").strip())
    try:
        if snapshot is None:
            raise UserError("it is not JSON")
        policies = restore(snapshot, engine)
    except UserError as error:
        return MissingSet(f"{where} cannot be loaded: {error}", altered=True)
    if name not in (policies.hash, file_name(policies.hash)):
        return MissingSet(f"{where} was altered: its content has the hash {policies.hash}.", True)
    return policies


def _unpack(packed: str) -> bytes:
    try:
        return zlib.decompressobj().decompress(base64.b64decode(packed), _MAX_SNAPSHOT_BYTES)
    except (ValueError, zlib.error):
        return b""


@cache
def _builtin(engine: str | None) -> PolicySet:
    return load(["builtin"], engine)
