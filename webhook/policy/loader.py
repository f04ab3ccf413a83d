"""Load policy files into a PolicySet, or report every error in them."""

import posixpath
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from webhook import documents
from webhook.cel import open_engine
from webhook.documents import Document
from webhook.documents.yaml import INVALID_YAML
from webhook.model import Diagnostic, Json, LoadError, UserError, did_you_mean
from webhook.model.limits import MAX_POLICY_FILE_BYTES
from webhook.policy import v1
from webhook.policy.exemptions import Liftable, compile_exemption
from webhook.policy.files import BUILTIN, PACK, find_files, is_schema_file
from webhook.policy.format import KINDS
from webhook.policy.policies import compile_policy
from webhook.policy.policy_set import SNAPSHOT_FORMAT, PolicySet
from webhook.policy.revision import read_revision
from webhook.policy.shared import compile_shared, fill_in
from webhook.policy.spec import Spec, kind_of

Parsed: TypeAlias = tuple[list[Document], list[Diagnostic]]


def load(
    sources: Sequence[str | Path], engine: str | None = None, *, shipped_tests: bool = False
) -> PolicySet:
    """Load folders and files; "builtin" is the shipped pack. Raises LoadError.

    The pack's own Tests assume its default params, so they are loaded only with `shipped_tests`,
    and only when the pack is the sole source.
    """
    files, diagnostics = find_files(sources)
    if BUILTIN in map(str, sources) and not (shipped_tests and len(sources) == 1):
        files = [path for path in files if not path.is_relative_to(PACK / "tests")]
    parsed = {str(path): documents.load(path) for path in files if not is_schema_file(path.name)}
    loading = _Load(diagnostics, _read_beside, read_revision(sources))
    return loading.run(parsed, engine, str(sources[0]) if sources else ".")


def load_texts(files: Mapping[str, str], engine: str | None = None) -> PolicySet:
    """Load files that are held in memory, by name. Raises LoadError."""

    def parse(name: str) -> Parsed:
        if name not in files:
            return [], [Diagnostic(name, 1, 1, "there is no such file", code="unreadable-file")]
        if len(files[name]) > MAX_POLICY_FILE_BYTES:
            message = f"the file is larger than {MAX_POLICY_FILE_BYTES:,} bytes"
            return [], [Diagnostic(name, 1, 1, message, code="too-large")]
        return documents.parse(files[name], name)

    def read_beside(policy_file: str, name: str) -> Parsed:
        if policy_file not in files:  # a shipped policy that a Config brought in
            return _read_beside(policy_file, name)
        return parse(posixpath.normpath(posixpath.join(posixpath.dirname(policy_file), name)))

    parsed = {name: parse(name) for name in files if not is_schema_file(name)}
    return _Load([], read_beside).run(parsed, engine, next(iter(files), "policy.yaml"))


def restore(snapshot: Json, engine: str | None = None) -> PolicySet:
    """The set that `PolicySet.snapshot` described. It reads no file."""
    if not isinstance(snapshot, dict) or not isinstance(snapshot.get("documents"), list):
        raise UserError("This is not a stored policy set.")
    if snapshot.get("format") != SNAPSHOT_FORMAT:
        raise UserError(
            f"The stored policy set has format {snapshot.get('format')!r}, and this release reads "
            f"format {SNAPSHOT_FORMAT}: upgrade nova-admission."
        )
    name = "stored policy set"
    parsed: Parsed = [Document(name, data) for data in snapshot["documents"]], []
    return _Load([], None).run({name: parsed}, engine, name)


def _read_beside(policy_file: str, name: str) -> Parsed:
    return documents.load(Path(policy_file).parent / name)


def _lost_a_document(parsed: Parsed) -> bool:
    found, diagnostics = parsed
    return any(not found or diagnostic.code == INVALID_YAML for diagnostic in diagnostics)


class _Load:
    def __init__(
        self,
        diagnostics: list[Diagnostic],
        read_beside: Callable[[str, str], Parsed] | None,
        revision: str = "",
    ) -> None:
        self.diagnostics, self.read_beside, self.revision = diagnostics, read_beside, revision
        self.schema_files: list[Path] = []

    def run(self, files: Mapping[str, Parsed], engine_name: str | None, source: str) -> PolicySet:
        engine = open_engine(engine_name)
        found = self._by_kind(files)
        # A name that is not found may be defined in a broken file, so it is not reported then.
        is_whole = not any(map(_lost_a_document, files.values()))
        shared = compile_shared(self._by_name("Shared", found["Shared"]), engine)
        for document in (*found["Policy"], *found["Config"], *found["Exception"]):
            fill_in(document, shared, self.diagnostics)
        specs = self._by_name("Policy", found["Policy"])
        configs: dict[str, list[Spec]] = {}
        for document in found["Config"]:
            config = Spec(document, "Config", self.diagnostics)
            if name := config.get("policy"):
                configs.setdefault(name, []).append(config)
        self._bring_in(specs, configs, is_whole)
        policies = [
            compile_policy(
                spec, configs.get(spec.get("name"), ()), engine, self._read_schema, shared
            )
            for spec in specs
        ]
        rules: list[Liftable] = [each for p in policies for each in p.rules]
        rules += [each for p in policies for each in p.defaults]
        exceptions = [
            compile_exemption(spec, rules, engine, shared, all_rules_known=is_whole)
            for spec in self._by_name("Exception", found["Exception"])
        ]
        if not policies and not self.diagnostics:
            hint = "Add a `kind: Policy`, or a `kind: Config` that names a shipped policy."
            self.diagnostics.append(
                Diagnostic(source, 1, 1, "there is no policy here", hint, code="no-policy")
            )
        if self.diagnostics:
            raise LoadError(self.diagnostics)
        return PolicySet(
            engine.name,
            policies,
            exceptions,
            [replace(test, data=v1.as_v2(test.data)) for test in found["Test"]],
            self.schema_files,
            shared,
            self.revision,
        )

    def _by_kind(self, files: Mapping[str, Parsed]) -> dict[str, list[Document]]:
        found: dict[str, list[Document]] = {kind: [] for kind in KINDS}
        for name, (parsed, diagnostics) in files.items():
            self.diagnostics.extend(diagnostics)
            if not parsed and not diagnostics:
                hint = "Write one, or remove the file. A name that starts with a dot is ignored."
                self.diagnostics.append(
                    Diagnostic(
                        name, 1, 1, "there is no policy in this file", hint, code="no-policy"
                    )
                )
            for document in parsed:
                if kind := kind_of(document, self.diagnostics):
                    found[kind].append(document)
        return found

    def _by_name(self, kind: str, found: Iterable[Document]) -> list[Spec]:
        specs = [Spec(document, kind, self.diagnostics) for document in found]
        first: dict[str, Spec] = {}
        for spec in specs:
            if (name := spec.get("name")) and first.setdefault(name, spec) is not spec:
                hint = f"It is also at {first[name].place('name')}: rename or remove one."
                spec.report(
                    "duplicate-name", ("name",), f"duplicate {kind.lower()} name {name!r}", hint
                )
        return specs

    def _bring_in(self, specs: list[Spec], configs: dict[str, list[Spec]], is_whole: bool) -> None:
        """Add the shipped policies that Configs name. Each is the pack's file NAME.yaml."""
        defined = {spec.get("name", default="?") for spec in specs}
        shipped = {path.stem: path for path in PACK.glob("*.yaml")} if self.read_beside else {}
        for name in configs.keys() - defined:
            if name in shipped:
                found = self._by_kind({str(shipped[name]): documents.load(shipped[name])})
                specs += self._by_name("Policy", found["Policy"])
            elif is_whole:
                hint = did_you_mean(name, {*defined, *shipped})
                for config in configs[name]:
                    config.report("unknown-policy", ("policy",), f"there is no policy {name}", hint)

    def _read_schema(self, policy_file: str, name: str) -> Parsed:
        self.schema_files.append(Path(policy_file).parent / name)
        return self.read_beside(policy_file, name) if self.read_beside else ([], [])
