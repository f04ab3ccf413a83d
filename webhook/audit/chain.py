"""The hash chain: append a hash to a record, and check it later.

Each line ends with its link: chain, seq, key_id, prev and hash.
The hash covers every byte before `,"hash"`, including `prev`, the previous record's hash.
So checking it needs no canonical form of JSON.
"""

import hashlib
import hmac
import re
from pathlib import Path
from typing import NamedTuple

from webhook.model import UserError

_HASH_BYTES = len(b',"hash":""}') + 64
_MAX_LINK_BYTES = 256
_HEAD = re.compile(r"\b([0-9a-f]{16}):([1-9][0-9]{0,17}):([0-9a-f]{64})\b")
_LINK = re.compile(
    rb',"chain":"([0-9a-f]{16})","seq":([1-9][0-9]{0,17}),"key_id":"([0-9a-f]{8}|)",'
    rb'"prev":"([0-9a-f]{64}|)","hash":"([0-9a-f]{64})"\}\Z'
)


class Link(NamedTuple):
    """A record's place in its chain."""

    chain: str
    seq: int  # counts from 1
    key_id: str  # "" when the record is not keyed
    prev: str  # "" in the first record
    hash: str


class ChainHead(NamedTuple):
    """A record that a chain is known to have reached."""

    chain: str
    seq: int
    hash: str

    def __str__(self) -> str:
        return f"{self.chain}:{self.seq}:{self.hash}"


def find_heads(text: str) -> list[ChainHead]:
    return [
        ChainHead(chain, int(seq), digest) for chain, seq, digest in _HEAD.findall(text.lower())
    ]


def read_key(path: Path) -> bytes:
    """The key in a file, without the BOM and white space that editors add."""
    key = path.read_bytes().removeprefix(b"\xef\xbb\xbf").strip()
    if not key:
        raise UserError(f"{path}: the key file is empty. Make a key with `openssl rand -hex 32`.")
    return key


def key_id(key: bytes | None) -> str:
    """A fingerprint of the key, by which `verify` tells a wrong key from an edited record."""
    return _digest(b"nova-admission key id", key)[:8] if key else ""


def _digest(data: bytes, key: bytes | None) -> str:
    return hmac.digest(key, data, "sha256").hex() if key else hashlib.sha256(data).hexdigest()


def seal(
    record: bytes, after: ChainHead, key: bytes | None, id_of_key: str
) -> tuple[bytes, ChainHead]:
    """Add the link to a JSON object. Returns the line to write, and the chain's new head."""
    chain, seq = after.chain, after.seq + 1
    link = f',"chain":"{chain}","seq":{seq},"key_id":"{id_of_key}","prev":"{after.hash}"'
    covered = record[:-1] + link.encode()
    digest = _digest(covered, key)
    return b'%b,"hash":"%b"}\n' % (covered, digest.encode()), ChainHead(chain, seq, digest)


def link_of(line: bytes) -> Link | None:
    """The link that ends a stripped line, if it has one."""
    match = _LINK.search(line[-_MAX_LINK_BYTES:])
    if not match:
        return None
    chain, seq, key, prev, digest = (group.decode() for group in match.groups())
    return Link(chain, int(seq), key, prev, digest)


def is_intact(line: bytes, link: Link, key: bytes | None) -> bool:
    return hmac.compare_digest(_digest(line[:-_HASH_BYTES], key), link.hash)
