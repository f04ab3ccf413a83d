"""Follow every hash chain in a log, and say where one breaks."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from webhook.audit.chain import ChainHead, Link, is_intact, key_id, link_of
from webhook.audit.format import FORMAT
from webhook.audit.inputs import LogPlace, Track, is_rereadable, read_blocks
from webhook.audit.lines import RECORD_START, LinePart, check_format, parts

MAX_FINDINGS = 1000  # one is enough to fail, and a shuffled log has one for each record

FindingKind = Literal[
    "edited", "removed", "moved", "duplicated", "damaged", "unkeyed", "wrong-key", "needs-key",
    "torn", "missing-set",
]  # fmt: skip

_ID = re.compile(rb'"id": ?"([\w-]{1,64})"')
_SET = re.compile(rb'(?:\{|"dry_run":(?:true|false),)"policy_set":"(\w{1,64})"')
_CURRENT_START = b"%b%d," % (RECORD_START, FORMAT)


@dataclass
class ChainFinding:
    kind: FindingKind
    place: LogPlace
    message: str
    id: str = ""  # of the record that it is about, where that is known


class _Seen(NamedTuple):
    place: LogPlace
    link: Link
    raw: bytes

    @property
    def id(self) -> str:
        return _id(self.raw)


@dataclass
class _MissingRun:
    """A run of missing records. It is reported as removed, or as moved if they appear later."""

    seqs: range
    next_id: str
    finding: ChainFinding
    arrived: int = 0


@dataclass
class Chain:
    first: int  # the lowest seq that was seen
    last: _Seen | None = None
    records: int = 0
    holes: list[_MissingRun] = field(default_factory=list)
    unkeyed: _Seen | None = None  # the first of the unkeyed records that end the chain
    suspects_from: int = 0  # damaged lines from this index on came after its last record

    @property
    def head(self) -> ChainHead:
        assert self.last
        return ChainHead(self.last.link.chain, self.last.link.seq, self.last.link.hash)


class Verifier:
    """Give it every line in order, then call `finish`."""

    def __init__(
        self, keys: Sequence[bytes] = (), heads: Iterable[ChainHead] = (), *, pruned: bool = False
    ) -> None:
        self._keys = {key_id(key): key for key in keys}
        self._heads: dict[tuple[str, int], set[str]] = defaultdict(set)
        for head in heads:
            self._heads[head.chain, head.seq].add(head.hash)
        self._pruned = pruned
        self._unknown_keys: set[str] = set()
        self._suspects: list[
            ChainFinding
        ] = []  # damaged lines; each may be a record that is missing
        self._files: dict[str, int] = {}
        self.chains: dict[str, Chain] = {}
        self.findings: list[ChainFinding] = []
        self.records = self.responses = self.other_lines = 0
        self._used_sets: dict[bytes, _Seen] = {}  # each with the first record that names it
        self._sets_in_log: set[str] = set()

    def read(self, files: Sequence[Path], track: Track | None = None) -> None:
        for file in _in_order(files):
            for block in read_blocks(file, track):
                for place, line in block.lines():
                    self.add(place, line)
                if block.damage:
                    self._report("damaged", *block.damage)

    def add(self, place: LogPlace, line: bytes) -> None:
        self._files.setdefault(place.file, len(self._files))
        link = link_of(line) if line.startswith(_CURRENT_START) else None
        if link and is_intact(line, link, self._keys.get(link.key_id)):
            self._follow_decision(_Seen(place, link, line))
        else:
            for part in parts(line):
                self._add_part(place, part)

    def _add_part(self, place: LogPlace, part: LinePart) -> None:
        if part.kind in ("json", "text", "policy_set"):
            self.other_lines += 1
            if part.kind == "policy_set":
                self._sets_in_log.add(str(part.data.get("policy_set")))
        elif part.kind == "torn":
            self._suspect("torn", place, part.raw, "The line was torn, as by a crash in mid-write.")
        elif part.kind == "broken":
            self._suspect("edited", place, part.raw, "The line is no longer a readable record.")
        else:
            check_format(part.data, place)
            link = link_of(part.raw)
            if link and link.key_id and link.key_id not in self._keys:
                self._lacks_key(place, link, part.raw)
            elif not link or not is_intact(part.raw, link, self._keys.get(link.key_id)):
                self.records += part.kind == "decision"
                self._suspect("edited", place, part.raw, "The record does not match its hash.")
                return
            if part.kind == "decision":
                self._follow_decision(_Seen(place, link, part.raw))
            else:
                self.responses += 1
                self._follow(_Seen(place, link, part.raw))

    def _lacks_key(self, place: LogPlace, link: Link, raw: bytes) -> None:
        if link.key_id in self._unknown_keys or len(self.findings) >= MAX_FINDINGS:
            return
        self._unknown_keys.add(link.key_id)
        signed = f"The records from here on have key {link.key_id}"
        if self._keys:
            given = ", ".join(self._keys)
            message = f"{signed}, not {given}. The key is wrong, or they were rewritten."
            self._report("wrong-key", place, message, _id(raw))
        else:
            self._report("needs-key", place, f"{signed}. Give it with --key-file.", _id(raw))

    def _follow_decision(self, seen: _Seen) -> None:
        self.records += 1
        # Text in a request's body may look like these fields. The real ones come after the body.
        tail = seen.raw[seen.raw.rfind(b',"shadow":') :]
        names = _SET.findall(tail)
        # Release 0.1.0, whose records have no `host`, did not always store the shadow set.
        for name in names if b',"host":' in tail else names[-1:]:
            self._used_sets.setdefault(name, seen)
        self._follow(seen)

    def check_sets(self, is_stored: Callable[[str], bool]) -> None:
        """After the last line: report each policy set that records name and the log lacks."""
        for found, first in self._used_sets.items():
            if (name := found.decode()) not in self._sets_in_log and not is_stored(name):
                message = (
                    f"Its policy set, {name}, is not kept with the log. "
                    "If it is elsewhere, give --policy-sets DIR."
                )
                self._report("missing-set", first.place, message, first.id)

    def _follow(self, seen: _Seen) -> None:
        link = seen.link
        chain = self.chains.get(link.chain)
        if chain is None:
            chain = self.chains[link.chain] = Chain(link.seq)
        chain.records += 1
        if self._heads:
            self._check_heads(seen)
        last = chain.last
        expected = last.link.seq + 1 if last else 1
        if link.seq < expected:
            self._out_of_place(chain, seen)
            return
        if link.seq > expected and (last or not self._pruned):
            self._hole(chain, range(expected, link.seq), seen)
        elif last and link.prev != last.link.hash:
            message = "The record was rewritten with a new hash: the next one holds its old hash."
            self._report("edited", last.place, message, last.id)
        chain.last, chain.suspects_from = seen, len(self._suspects)
        chain.unkeyed = None if link.key_id else chain.unkeyed or seen

    def _check_heads(self, seen: _Seen) -> None:
        link = seen.link
        for seq, digest in ((link.seq - 1, link.prev), (link.seq, link.hash)):
            if self._heads.pop((link.chain, seq), {digest}) != {digest}:
                message = (
                    f"Record {seq} of chain {link.chain} does not match the head that was kept: "
                    "the chain was rewritten at or before it."
                )
                self._report("edited", seen.place, message, seen.id)

    def _hole(self, chain: Chain, seqs: range, after: _Seen) -> None:
        suspects = self._suspects[chain.suspects_from :][-len(seqs) :]
        for suspect in suspects:
            if suspect.kind == "torn":  # a later record links to it, so it was once whole
                suspect.kind, suspect.message = "edited", "The record was cut short."
        if len(suspects) == len(seqs):
            return
        seqs = seqs[len(suspects) :]
        message = f"{_span(seqs)} of chain {after.link.chain} should come before this one"
        message += f" ({after.id})." if after.id else "."
        if not chain.last:
            message += " If old files were deleted on purpose, use --pruned."
        if finding := self._report("removed", after.place, message):
            chain.holes.append(_MissingRun(seqs, after.id, finding))

    def _out_of_place(self, chain: Chain, seen: _Seen) -> None:
        seq = seen.link.seq
        hole = next((h for h in chain.holes if seq in h.seqs and h.arrived < len(h.seqs)), None)
        if hole is None:
            kind: FindingKind = "moved" if seq < chain.first else "duplicated"
            message = f"Record {seq} of chain {seen.link.chain} comes after {chain.head.seq}."
            self._report(kind, seen.place, message, seen.id)
            return
        chain.first = min(chain.first, seq)
        hole.arrived += 1
        if hole.arrived == len(hole.seqs):
            hole.finding.kind = "moved"
            hole.finding.id = seen.id if len(hole.seqs) == 1 else hole.next_id
            hole.finding.message = (
                f"Record {hole.seqs.stop} ({hole.next_id}) comes before record {seq} "
                f"({seen.id}), which is at {seen.place}."
            )

    def finish(self) -> list[ChainFinding]:
        """Every finding, in the order of the log."""
        for chain in self.chains.values():
            if self._keys and chain.unkeyed:
                message = "The records from here on have no key, so anyone could have made them."
                self._report("unkeyed", chain.unkeyed.place, message, chain.unkeyed.id)
        for name, seq in dict(sorted(self._heads)).items():  # the highest seq of each chain
            self._check_reached(name, seq)
        self.findings.sort(key=lambda f: (self._files.get(f.place.file, -1), f.place.line))
        return self.findings

    def _check_reached(self, name: str, seq: int) -> None:
        chain = self.chains.get(name)
        if chain is None or chain.last is None:
            message = f"Chain {name} is not in the log, but a kept head says it reached {seq}."
            self._report("removed", LogPlace("--head", 0), message)
        elif seq > chain.head.seq:
            span = _span(range(chain.head.seq + 1, seq + 1))
            message = f"{span} of chain {name} should follow this one, says a kept head."
            self._report("removed", chain.last.place, message)

    def _suspect(self, kind: FindingKind, place: LogPlace, raw: bytes, message: str) -> None:
        if finding := self._report(kind, place, message, _id(raw)):
            self._suspects.append(finding)

    def _report(
        self, kind: FindingKind, place: LogPlace, message: str, id: str = ""
    ) -> ChainFinding | None:
        # Torn lines are harmless, so half of the limit is reserved for serious findings.
        if len(self.findings) >= (MAX_FINDINGS // 2 if kind == "torn" else MAX_FINDINGS):
            return None
        self.findings.append(ChainFinding(kind, place, message, id))
        return self.findings[-1]


def _id(raw: bytes) -> str:
    match = _ID.search(raw, 0, 200)
    return match[1].decode() if match else ""


def _span(seqs: range) -> str:
    return f"Record {seqs[0]}" if len(seqs) == 1 else f"Records {seqs[0]} to {seqs[-1]}"


def _in_order(files: Sequence[Path]) -> Iterator[Path]:
    """Sort files by their first record, since files get renamed and clocks get set back.

    Files of different chains are ordered by time, and files of the same chain by seq.
    """
    firsts = {file: first for file in files if is_rereadable(file) and (first := _first(file))}
    by_chain: dict[str, list[Path]] = defaultdict(list)
    for file in sorted(firsts, key=lambda file: firsts[file][1].seq):
        by_chain[firsts[file][1].chain].append(file)
    for _, link in sorted(firsts.values()):
        yield by_chain[link.chain].pop(0)
    yield from (file for file in files if file not in firsts)


def _first(file: Path) -> tuple[str, Link] | None:
    for block in read_blocks(file):
        for _, line in block.lines():
            for part in parts(line):
                if part.kind in ("decision", "response") and (link := link_of(part.raw)):
                    return str(part.data.get("time")), link
    return None
