"""The revision that a policy folder carries, such as the commit that it was copied from."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from webhook.documents import read_text
from webhook.model import UserError
from webhook.model.text import printable
from webhook.policy.files import BUILTIN

MAX_REVISION_CHARS = 128


def revision_files(sources: Sequence[str | Path]) -> list[Path]:
    return [Path(source, "REVISION") for source in sources if str(source) != BUILTIN]


def read_revision(sources: Sequence[str | Path]) -> str:
    """The first line of each folder's REVISION. It is only a label, so it never stops a load."""
    lines = []
    for path in revision_files(sources):
        with suppress(UserError, OSError):
            lines += read_text(path).strip().splitlines()[:1]
    return printable(" + ".join(dict.fromkeys(map(str.strip, lines))))[:MAX_REVISION_CHARS]
