"""Read templates and environment files, as YAML 1.1 like Heat."""

from pathlib import Path
from typing import NamedTuple

from webhook import documents
from webhook.documents import Document
from webhook.documents.yaml import NEEDS_QUOTES
from webhook.model import Diagnostic, Json, LoadError, did_you_mean

_VERSIONS = {
    **{date: date for date in ("2013-05-23", "2014-10-16", "2015-04-30", "2015-10-15")},
    "2016-04-08": "2016-04-08",
    "newton": "2016-10-14",
    "ocata": "2017-02-24",
    "pike": "2017-09-01",
    "queens": "2018-03-02",
    "rocky": "2018-08-31",
    "wallaby": "2021-04-16",
}
_VERSIONS |= {date: date for date in _VERSIONS.values()}

_MAP = {"type": ["object", "null"]}
_PARAMETER = {"type": "object", "required": ["type"], "properties": {"type": {"type": "string"}}}
_RESOURCE = {
    "type": "object",
    "required": ["type"],
    "additionalProperties": False,
    "properties": {
        "type": {"type": "string"},
        "properties": _MAP,
        "depends_on": {"type": ["string", "array", "null"], "items": {"type": "string"}},
        **dict.fromkeys(("metadata", "update_policy", "deletion_policy"), True),
        **dict.fromkeys(("description", "external_id", "condition"), True),
    },
}
_TEMPLATE = {
    "additionalProperties": False,
    "properties": {
        **dict.fromkeys(("heat_template_version", "description", "parameter_groups"), True),
        "parameters": _MAP | {"additionalProperties": _PARAMETER},
        "resources": _MAP | {"additionalProperties": _RESOURCE},
        "outputs": _MAP,
        "conditions": _MAP,
    },
}
_ENVIRONMENT = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        **dict.fromkeys(("parameters", "parameter_defaults", "resource_registry"), _MAP),
        **dict.fromkeys(("encrypted_param_names", "event_sinks"), True),
        "parameter_merge_strategies": _MAP,
    },
}


class Template(NamedTuple):
    document: Document
    version: str  # as a date

    def section(self, name: str) -> dict[str, Json]:
        return self.document.data.get(name) or {}


def load_template(path: Path) -> Template:
    document = _load(path)
    if not isinstance(document.data, dict) or "heat_template_version" not in document.data:
        hint = "Preflight reads HOT, not CloudFormation. Pass an environment file with -e."
        _stop(
            [
                document.diagnostic(
                    "unknown-version",
                    (),
                    "this is no HOT template: it has no heat_template_version",
                    hint,
                )
            ]
        )
    version = str(document.data["heat_template_version"])
    diagnostics = document.check(_TEMPLATE)
    if version not in _VERSIONS:
        message = f"unknown heat_template_version {version[:40]!r}"
        hint = did_you_mean(version, _VERSIONS)
        diagnostics.append(
            document.diagnostic("unknown-version", ("heat_template_version",), message, hint)
        )
    _stop(diagnostics)
    return Template(document, _VERSIONS[version])


def load_environment(path: Path) -> Document:
    document = _load(path)
    _stop(document.check(_ENVIRONMENT))
    return document


def _load(path: Path) -> Document:
    found, diagnostics = documents.load(path, yaml_1_1=True)
    if len(found) > 1:
        diagnostics.append(
            found[1].diagnostic(
                "invalid-heat-file", (), "Heat reads one document a file", "Split the file."
            )
        )
    _stop(diagnostics)
    return found[0] if found else Document(str(path), {})


def _stop(diagnostics: list[Diagnostic]) -> None:
    """Raise the diagnostics without the text of their lines, which may hold a password."""
    if diagnostics:
        raise LoadError(
            found._replace(
                excerpt="", hint="Quote the value." if found.code == NEEDS_QUOTES else found.hint
            )
            for found in diagnostics
        )
