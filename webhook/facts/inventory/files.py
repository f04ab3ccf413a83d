"""Inventory files, in JSON or YAML."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from webhook import documents
from webhook.bodies.values import ParseError, loads
from webhook.calls import DEFAULT_REDACTION, Redaction
from webhook.documents import DocumentPath
from webhook.facts.inventory.contents import Contents
from webhook.facts.inventory.reader import InventoryProblem, InventoryReader, is_bare
from webhook.facts.inventory.store import UNKNOWN_DEFAULT_TOKEN, Inventory
from webhook.model import Diagnostic, Json, LoadError

SAMPLE = Path(__file__).parent.parent / "sample.json"
# A service's folder may add things of its own to the sample.
_MORE_SAMPLES = sorted(Path(__file__).parents[2].glob("services/*/sample.json"))

_MAX_FAULTS = 50  # of one file: a mistake in an export repeats for every server
_MAX_RESCANNED_CHARS = 2**20  # a larger file was written by a program
_CLIENT_TABLE = re.compile(r'\s*(\+---|"ID",)')
_PUNCTUATION = re.compile(r"[\s,:\ufeff]*")


class _Document(NamedTuple):
    file: str
    data: Json
    position: Callable[[DocumentPath], tuple[int, int]]

    def fault(self, problem: InventoryProblem) -> Diagnostic:
        """It has no excerpt, because the line may hold a token."""
        return Diagnostic(self.file, *self.position(problem.path), problem.message, problem.hint)


def load_inventory(paths: Sequence[Path], redaction: Redaction = DEFAULT_REDACTION) -> Inventory:
    """Load files, each laid over those before it; with none, the sample. Raises LoadError."""
    contents, unknown_default = Contents(), None
    faults: list[Diagnostic] = []
    read: list[tuple[_Document, InventoryReader]] = []
    for path in paths or [SAMPLE, *_MORE_SAMPLES]:
        try:
            for document in _documents(Path(path)):
                reader = InventoryReader(redaction)
                faults += map(document.fault, islice(reader.errors(document.data), _MAX_FAULTS))
                read.append((document._replace(data=None), reader))
                contents = contents.merged(reader.contents)
                if reader.contents.default_token:
                    unknown_default = (
                        document,
                        InventoryProblem(("default_token",), UNKNOWN_DEFAULT_TOKEN),
                    )
        except LoadError as error:
            faults += error.diagnostics
    if unknown_default and not faults and contents.default_token not in contents.tokens:
        faults.append(_Document.fault(*unknown_default))
    if faults:
        raise LoadError(faults)
    warnings = [
        document.fault(problem)._replace(severity="warning")
        for document, reader in read
        for problem in reader.warnings(contents)[:_MAX_FAULTS]
    ]
    return Inventory(contents, redaction, is_sample=not paths, warnings=warnings)


def _documents(path: Path) -> Iterator[_Document]:
    text = documents.read_text(path)
    try:
        data = loads(text.encode())
    except ParseError as error:
        if _CLIENT_TABLE.match(text):
            message = "this is a table or CSV from `openstack`, not JSON or YAML"
            hint = "Run it again with -f json."
            raise LoadError([Diagnostic(str(path), 1, 1, message, hint)]) from None
        if path.suffix.lower() == ".json" and text.strip():
            raise LoadError([Diagnostic(str(path), *error.place, f"the file {error}")]) from None
    else:
        if isinstance(data, dict) and len(text) <= _MAX_RESCANNED_CHARS:
            _refuse_repeated_lists(text, str(path))
        yield _Document(str(path), data, lambda steps: _json_position(text, steps))
        return

    parsed, faults = documents.parse(text, str(path))
    is_printed = parsed and all(is_bare(document.data) for document in parsed)
    if is_printed and all(fault.code == "invalid-value" for fault in faults):
        # The client writes YAML 1.1, in which text such as 089 or 1e3 needs no quotes.
        parsed, faults = documents.parse(text, str(path), yaml_1_1=True)
    if not parsed and not faults:  # often a file that is being rewritten
        faults = [Diagnostic(str(path), 1, 1, "the inventory is empty", "Write {} if you mean it.")]
    if faults:
        raise LoadError(fault._replace(excerpt="") for fault in faults)
    for document in parsed:
        yield _Document(str(path), document.data, document.position)


def _refuse_repeated_lists(text: str, file: str) -> None:
    """JSON keeps the last of two lists of one name, and would lose the first without a word."""
    seen = set()
    for key, at in _children(text, _next_token(text, 0)):
        if key in seen:
            fault = Diagnostic(file, *_place(text, at), f"duplicate key {key!r}", "Join the two.")
            raise LoadError([fault])
        seen.add(key)


def _json_position(text: str, path: DocumentPath) -> tuple[int, int]:
    """Where a path leads in valid JSON. The YAML parser would take minutes on a large file."""
    at = _next_token(text, 0)
    for step in path:
        at = next((start for key, start in _children(text, at) if key == step), at)
    return _place(text, at)


def _place(text: str, at: int) -> tuple[int, int]:
    return text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)


def _children(text: str, at: int) -> Iterator[tuple[str | int, int]]:
    """The key or index of each value in the container at `at`, and where the value starts."""
    decode, opener, index = json.JSONDecoder().raw_decode, text[at], 0
    at += 1
    while opener in "[{" and text[at := _next_token(text, at)] not in "]}":
        key = index
        if opener == "{":
            key, at = decode(text, at)
            at = _next_token(text, at)
        yield key, at
        at, index = decode(text, at)[1], index + 1


def _next_token(text: str, at: int) -> int:
    skipped = _PUNCTUATION.match(text, at)
    return skipped.end() if skipped else at
