"""One finding, and the level of each code."""

from typing import NamedTuple

from webhook.documents import Document, DocumentPath
from webhook.model import Diagnostic
from webhook.model.diagnostics import Severity

CODES: dict[str, Severity] = {
    "unknown-time-zone": "warning",
    "masked-value": "warning",
    "unknown-value": "warning",
    "unknown-map-key": "warning",
    "step-limit": "warning",
    "costly-rule": "note",
    "expression-in-text": "warning",
    "unchecked-format": "warning",
    "other-dialect": "warning",
    "name-for-id": "warning",
    "needs-extra-spec": "warning",
    "never-fails": "warning",
    "never-passes": "warning",
    "conflicting-defaults": "warning",
    "unknown-code": "warning",
    "can-be-undone": "note",
    "raw-body": "note",
}


class LintFinding(NamedTuple):
    code: str
    document: Document
    path: DocumentPath
    message: str
    hint: str = ""
    offset: int | None = None  # within the string at that path

    def diagnostic(self) -> Diagnostic:
        code, document, path, message, hint, offset = self
        return document.diagnostic(code, path, message, hint, offset=offset, severity=CODES[code])
