"""Find decision records in a line that a crash has truncated or a log collector has wrapped."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

import orjson

from webhook.audit.chain import link_of
from webhook.audit.format import DECISION, FORMAT, POLICY_SET, RESPONSE
from webhook.audit.inputs import LogPlace
from webhook.model import Json, UserError

RECORD_START = b'{"event":"decision","format":'

_START = re.compile(rb'\{"event":"(?:decision|response|policy_set)","format":')
_BETWEEN_RECORDS = re.compile(rb'(?<="\})(?=' + _START.pattern + rb")")
_END = re.compile(rb'(?:"prev":"|,"hash":").{60,150}\}\Z', re.DOTALL)
_BINARY = re.compile(rb"[\x00-\x06\x0e-\x1a]")
_SURROGATE = re.compile(rb"\\ud[89a-f]")
_WRAPPERS = ("log", "MESSAGE")  # where Docker's and journald's JSON hold a line
_MAX_STARTS = 16  # tried in one line; a request's body may imitate any number of them


class LinePart(NamedTuple):
    """A line, or a piece of one.

    decision, response    a record of the decision log
    policy_set            a policy set that a log on standard output holds
    json                  a JSON object from another program
    torn                  the beginning of a JSON object
    broken                a corrupted record, or binary data
    text                  anything else
    """

    kind: Literal["decision", "response", "policy_set", "json", "torn", "broken", "text"]
    raw: bytes
    data: Json = None


def parts(line: bytes) -> Iterator[LinePart]:
    """Classify a stripped line. It has several parts only if a newline was lost between them."""
    if (data := load_object(line)) is not None:
        yield from _parsed(line, data)
        return
    for piece in _BETWEEN_RECORDS.split(line):
        yield from _salvaged(piece)


def load_object(text: bytes) -> dict[str, Json] | None:
    if not text.startswith(b"{"):
        return None
    try:
        data: dict[str, Json] = orjson.loads(text)
    except orjson.JSONDecodeError:
        try:
            data = json.loads(text) if _SURROGATE.search(text) else None  # type: ignore[assignment]
        except (ValueError, RecursionError):
            return None
    return data


def check_format(data: dict[str, Json], place: LogPlace) -> None:
    version = data.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise UserError(
            f"{place}: the record has format {version}, and this version reads up to {FORMAT}. "
            "Upgrade nova-admission."
        )


def _parsed(raw: bytes, data: dict[str, Json]) -> Iterator[LinePart]:
    event = data.get("event")
    if event == DECISION and ("format" in data or "call" in data):
        yield LinePart("decision", raw, data)
    elif event == RESPONSE and "format" in data:
        yield LinePart("response", raw, data)
    elif event == POLICY_SET and "snapshot" in data:
        yield LinePart("policy_set", raw, data)
    elif "outcomes" in data and "policy_set" in data:
        yield LinePart("broken", raw)
    elif inner := _wrapped(data):
        yield from parts(inner)
    else:
        yield LinePart("json", raw, data)


def _wrapped(data: dict[str, Json]) -> bytes:
    for key in _WRAPPERS:
        if isinstance(text := data.get(key), str):
            inner = text.encode(errors="replace").strip()
            if _START.search(inner):
                return inner
    return b""


def _salvaged(piece: bytes) -> Iterator[LinePart]:
    """Look for a whole record after a collector's prefix, or after a truncated record."""
    for start in islice(_START.finditer(piece), _MAX_STARTS):
        before, rest = piece[: start.start()], piece[start.start() :]
        if (data := load_object(rest)) is not None:
            if before and (part := _unparsed(before)).kind != "text":
                yield part
            yield from _parsed(rest, data)
            return
    data = load_object(piece)
    yield from [_unparsed(piece)] if data is None else _parsed(piece, data)


def _unparsed(raw: bytes) -> LinePart:
    text = raw.rstrip(b"\0")  # after a power cut, a file may end in zeros
    ours = _START.search(text)
    if _BINARY.search(text) or link_of(text) or (ours and _END.search(text[-200:])):
        return LinePart("broken", raw)
    if ours or text.startswith(b'{"') or text in (b"{", b""):
        return LinePart("torn", raw)
    return LinePart("text", raw)
