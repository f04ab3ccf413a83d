"""Split a log into batches that can each be replayed alone, in any process.

Whatever depends on earlier lines is resolved here: imported calls that span several lines, and the
policy sets that a log on standard output holds.
"""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from webhook.audit.format import POLICY_FOLDER
from webhook.audit.inputs import Block, Damage, LogPlace, Track, is_rereadable, read_blocks
from webhook.audit.lines import RECORD_START, check_format, parts
from webhook.audit.reader import Record, read_record
from webhook.tools.replay.importers.client import ClientLog
from webhook.tools.replay.importers.collectors import BYTES_MARK, Collector
from webhook.tools.replay.importers.envelopes import envelope_in, read_envelope
from webhook.tools.replay.importers.imported import Imported
from webhook.tools.replay.importers.nova_api import NovaApiLog

LogEntry: TypeAlias = Record | Imported | Damage | None  # None is a line of another program
Importer: TypeAlias = NovaApiLog | ClientLog

_SET_MARKS = (b'"snapshot":"', b'\\"snapshot\\":', b'"snapshot": "')
_UNREADABLE = {
    "torn": "The line is not one whole JSON object. It may have been torn, or cut short.",
    "broken": "The line is not a readable record.",
}


class Batch(NamedTuple):
    block: Block
    imported: tuple[Imported | Damage, ...]  # read from lines that are now blank in `block`
    sets: Mapping[str, str]  # packed snapshots from the stream, by hash

    def entries(self) -> Iterator[LogEntry]:
        yield from self.imported
        for place, line in self.block.lines():
            for kind, _, data in parts(line):
                if kind == "decision":
                    yield read_record(data, place)
                elif kind in _UNREADABLE:
                    yield Damage(place, _UNREADABLE[kind])
                elif kind == "json" and (envelope := envelope_in(data)):
                    yield read_envelope(envelope, place)
                elif kind not in ("policy_set", "response"):
                    yield None
        if self.block.damage:
            yield self.block.damage


def read_batches(
    files: list[Path], track: Track | None = None, *, need_sets: bool = True
) -> Iterator[Batch]:
    sets: dict[str, str] = {}
    if need_sets:  # in rotated stdout, a set's line may come after the records that use it
        for file in files:
            if is_rereadable(file) and not (file.parent / POLICY_FOLDER).is_dir():
                for block in read_blocks(file):
                    _collect_sets(block, sets)
    blocks = (read_blocks(file, track) for file in files)
    return to_batches(blocks, sets if need_sets else None)


def to_batches(files: Iterable[Iterable[Block]], sets: dict[str, str] | None) -> Iterator[Batch]:
    for blocks in files:
        importers, collector = (NovaApiLog(), ClientLog()), Collector()
        for block in blocks:
            if sets is not None:
                _collect_sets(block, sets)
            if active := _interested(block, importers, collector):
                block = _without_imported(block, active, collector)
            imported = tuple(found for importer in importers for found in importer.take())
            used = {
                name: text for name, text in (sets or {}).items() if name.encode() in block.data
            }
            yield Batch(block, imported, used)
        if rest := tuple(found for importer in importers for found in importer.take(last=True)):
            yield Batch(Block(LogPlace("", 0), b""), rest, {})


def _interested(
    block: Block, importers: Sequence[Importer], collector: Collector
) -> list[Importer]:
    """The importers that may find something in a block. In a decision log, that is none."""
    data = block.data
    if data.startswith(RECORD_START) and data.count(b"\n" + RECORD_START) == data.count(
        b"\n", 0, -1
    ):
        return []
    if collector.is_waiting or BYTES_MARK.search(data):
        return list(importers)
    return [each for each in importers if each.is_waiting or any(m in data for m in each.MARKS)]


def _without_imported(block: Block, importers: list[Importer], collector: Collector) -> Block:
    """Blank out each line that an importer takes, so that the others keep their numbers."""
    lines = block.data.split(b"\n")
    for place, _ in block.lines():
        index = place.line - block.place.line
        inner = collector.unwrap(lines[index].removeprefix(BOM_UTF8))  # its last space may matter
        # The body in one of our own records may look like another log's line.
        if inner is None or RECORD_START in inner.text[:200]:
            continue
        if any(importer.feed(place, *inner) for importer in importers):
            lines[index] = b""
    return block._replace(data=b"\n".join(lines))


def _collect_sets(block: Block, sets: dict[str, str]) -> None:
    if not any(mark in block.data for mark in _SET_MARKS):
        return
    for place, line in block.lines():
        for kind, _, data in parts(line) if any(mark in line for mark in _SET_MARKS) else ():
            if kind == "policy_set":
                check_format(data, place)
                name = str(data.get("policy_set")).encode(errors="replace").decode()
                sets.setdefault(name, str(data["snapshot"]))
