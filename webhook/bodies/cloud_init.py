"""Which format cloud-init takes some user data to be in.

cloud-init first unpacks the data if it is gzip. If the first 4096 bytes then hold `MIME-Version:`,
it reads a MIME message, and goes by the message's type. Otherwise it goes by how the text begins.
"""

import gzip
import io
import re
import zlib
from email.message import Message
from email.parser import HeaderParser
from typing import Literal, TypeAlias

from webhook.model.limits import MAX_MIME_HEADER_CHARS, MAX_MIME_LINES, MAX_UNPACKED_BYTES

Format: TypeAlias = Literal[
    "",
    "cloud-config",
    "script",
    "multipart",
    "jinja",
    "boothook",
    "include",
    "include-once",
    "part-handler",
    "cloud-config-archive",
    "cloud-config-jsonp",
    "unknown",
]

_MIME_SEARCH_BYTES = 4096
_LINE_END = re.compile(r"\r\n?|\n|\Z")
_TIMED_SCRIPTS: dict[str, Format] = {
    f"text/x-shellscript-per-{each}": "script" for each in ("boot", "instance", "once")
}
# A start comes before any shorter one that it begins with.
BY_START: dict[str, Format] = {
    "#!": "script",
    "#cloud-config-archive": "cloud-config-archive",
    "#cloud-config-jsonp": "cloud-config-jsonp",
    "#cloud-config": "cloud-config",
    "#cloud-boothook": "boothook",
    "#include-once": "include-once",
    "#include": "include",
    "#part-handler": "part-handler",
    "## template: jinja": "jinja",
    **_TIMED_SCRIPTS,
}
_BY_TYPE: dict[str, Format] = {
    "text/x-shellscript": "script",
    "text/cloud-config-archive": "cloud-config-archive",
    "text/cloud-config-jsonp": "cloud-config-jsonp",
    "text/cloud-config": "cloud-config",
    "text/cloud-boothook": "boothook",
    "text/x-include-once-url": "include-once",
    "text/x-include-url": "include",
    "text/part-handler": "part-handler",
    "text/jinja2": "jinja",
    **_TIMED_SCRIPTS,
}
# Under these types, the start of the text counts for more than the type does.
_LOOSE_TYPES = ("text/plain", "text/x-not-multipart", "text/x-shellscript")
_GZIP_TYPE = re.compile(r"application/((x-)?gzip(-compressed)?|gzipped|x-compress(ed)?|x-gunzip)")


class TooLargeError(ValueError):
    """Telling the format would take too long. The text completes "The user data ..."."""


def format_of(data: bytes) -> Format:
    if not data:
        return ""
    data = _unpacked(data)
    if b"mime-version:" not in data[:_MIME_SEARCH_BYTES].lower():
        return _by_start(data) or "unknown"
    try:
        message = _message(data.decode())
    except UnicodeDecodeError:  # cloud-init fails on this, and runs nothing
        return "unknown"
    if message.get_content_maintype() in ("multipart", "message"):  # each holds other messages
        return "multipart"
    declared = message.get_content_type()
    if _GZIP_TYPE.fullmatch(declared):
        unpacked = _unpacked(content := _content(message))
        return (unpacked is not content and _by_start(unpacked)) or "unknown"
    found = _by_start(_content(message)) if declared in _LOOSE_TYPES else ""
    return found or _BY_TYPE.get(declared, "unknown")


def _content(message: Message) -> bytes:
    lines = max(map(str(message.get_payload()).count, "\r\n"))
    if lines > MAX_MIME_LINES and "content-transfer-encoding" in message:
        raise TooLargeError(f"is a MIME message of more than {MAX_MIME_LINES} encoded lines")
    content = message.get_payload(decode=True)
    assert isinstance(content, bytes)
    return content


def _by_start(data: bytes) -> Format:
    text = data.decode(errors="replace").lstrip()[: max(map(len, BY_START))].lower()
    return next((name for start, name in BY_START.items() if text.startswith(start)), "")


def _unpacked(data: bytes) -> bytes:
    """Data that is not gzip from end to end stays as it is."""
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            unpacked = file.read(MAX_UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        return data
    if len(unpacked) > MAX_UNPACKED_BYTES:
        raise TooLargeError(f"unpacks to more than {MAX_UNPACKED_BYTES} bytes")
    return unpacked


def _message(text: str) -> Message:
    """The parser is slow on many lines, so it is given only those that may be headers."""
    line_end = _LINE_END.search(text, MAX_MIME_HEADER_CHARS)
    assert line_end
    message, rest = HeaderParser().parsestr(text[: line_end.end()]), text[line_end.end() :]
    if rest and not message.get_payload():
        raise TooLargeError(f"has more than {MAX_MIME_HEADER_CHARS} characters of MIME headers")
    message.set_payload(f"{message.get_payload()}{rest}")
    return message
