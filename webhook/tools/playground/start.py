"""What the page starts with: the files to edit, examples, and callers."""

import io
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ruamel.yaml import YAML

from webhook import documents
from webhook.calls.envelope import caller_from_json, from_document, to_envelope
from webhook.documents import Document
from webhook.facts.inventory import Inventory
from webhook.model import Caller, Gap, Json, UserError
from webhook.model.limits import MAX_POLICY_FILE_BYTES
from webhook.policy import PACK, policy_files
from webhook.resources.server import SERVER
from webhook.tools.test.case import Case, cases_of

EXAMPLES = Path(__file__).with_name("examples.yaml")
MAX_SUGGESTED_SERVERS = 200

_FIRST_OF_THE_PACK = "local-disks.yaml"  # the first example breaks one of its rules
_SET_BY_A_TEST_ALONE = ("params", "time", "outage", "recorded")
_DRAFT = """\
apiVersion: nova-admission/v2
kind: Policy
name: draft
params:
  max_vcpus: 4
rules:
  - id: small-servers
    resource: server
    require: server.flavor.vcpus <= params.max_vcpus
    message: >-
      Flavor ${server.flavor.name} has ${server.flavor.vcpus} vCPUs; the limit is
      ${params.max_vcpus}.
    hint: Choose a smaller flavor.
"""


def starting_point(source: str, inventory: Inventory) -> Json:
    """Invalid policies are loaded too, for the page to show. A binary file raises UserError."""
    files, tests = _read(source)
    own, shipped = _cases(tests), _cases(documents.load(EXAMPLES)[0])
    callers = dict.fromkeys([*_default_caller(inventory), *inventory.tokens.values()])
    examples = []
    for case in [*shipped, *own] if inventory.is_sample else [*own, *shipped]:
        with suppress(UserError):  # `nova-admission check` says what is wrong with a Test
            examples.append(_example(case, inventory, callers))
    facts = "the sample inventory" if inventory.is_sample else "your inventory"
    return {
        "about": f"{'The shipped pack' if source == 'builtin' else source}, with {facts}",
        "source": source if source == "builtin" else str(Path(source).resolve()),
        "files": list(files.items()),
        "first_file": _FIRST_OF_THE_PACK if _FIRST_OF_THE_PACK in files else min(files, default=""),
        "draft": _DRAFT,
        "examples": examples,
        "servers": [
            [server["id"], server.get("name", "")]
            for server in islice(inventory.all(SERVER), MAX_SUGGESTED_SERVERS)
        ],
        "callers": [{"label": _label(caller), "caller": caller._asdict()} for caller in callers],
    }


def _read(source: str) -> tuple[dict[str, str], list[Document]]:
    """The text of each file but those that hold only Tests, and the Tests."""
    root = PACK if source == "builtin" else Path(source)
    root.stat()
    folder = root if root.is_dir() else root.parent
    files, tests = {}, []
    paths = policy_files([source])
    for path in paths:
        name = Path(os.path.relpath(path, folder)).as_posix()
        text = documents.read_text(path, MAX_POLICY_FILE_BYTES)
        found, faults = documents.parse(text, name)
        own = [d for d in found if isinstance(d.data, dict) and d.data.get("kind") == "Test"]
        tests += own
        if faults or not own or len(own) < len(found):
            files[name] = text
        for schema in _schema_files(found, path):  # one may lie outside the folder
            if schema.is_file() and schema.resolve() not in map(Path.resolve, paths):
                paths.append(schema)
    return files, tests


def _schema_files(found: Iterable[Document], path: Path) -> Iterator[Path]:
    for document in found:
        match document.data:
            case {"rules": list(rules)}:
                names = (rule.get("schema") for rule in rules if isinstance(rule, dict))
                yield from (path.parent / name for name in names if isinstance(name, str))


def _cases(tests: Iterable[Document]) -> list[Case]:
    cases = []
    for document in tests:
        with suppress(UserError):
            cases += cases_of(document)
    return [case for case in cases if not any(map(case.get, _SET_BY_A_TEST_ALONE))]


def _example(case: Case, inventory: Inventory, callers: dict[Caller, None]) -> Json:
    request = case.get("request")
    call = from_document(request, server=case.get("server"))
    if case.get("server"):
        request = to_envelope(call)
    caller: Caller | Gap
    if case.get("caller") is not None and case.place_of("token") != (*case.place, "token"):
        caller = caller_from_json(case.get("caller"))
    elif not isinstance(caller := inventory.identify(case.get("token")), Caller):
        caller = next(iter(callers), Caller())
    callers.setdefault(caller)
    group = str(case.document.data.get("name", "Tests"))
    return {
        "group": group if case.document.file == str(EXAMPLES) else f"{case.document.file}: {group}",
        "name": str(case.get("name", group)),
        "request": json.dumps(request, indent=2, ensure_ascii=False) + "\n",
        "facts": "---\n".join(_as_yaml(facts) for _, facts in case.layers("facts")),
        "caller": list(callers).index(caller),
    }


def _default_caller(inventory: Inventory) -> list[Caller]:
    caller = inventory.identify(None)
    return [caller] if isinstance(caller, Caller) else []


def _label(caller: Caller) -> str:
    """A name for the caller. The token is left out, as it may be a real one."""
    project = caller.project_name or caller.project_id or "no project"
    return f"{caller.user_id or 'a user'} in {project} ({', '.join(caller.roles) or 'no role'})"


def _as_yaml(data: Json) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 1 << 30  # the page wraps lines
    yaml.dump(json.loads(json.dumps(data)), text)  # a copy has no aliases
    return text.getvalue()
