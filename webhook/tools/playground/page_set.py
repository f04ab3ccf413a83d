"""The policy files on the page as one set, with all that `check` says of them."""

from collections.abc import Mapping
from datetime import datetime
from functools import cache

from webhook.calls import DEFAULT_REDACTION
from webhook.facts.inventory import Inventory
from webhook.model import Diagnostic, LoadError
from webhook.policy import PACK, PolicySet, load_texts
from webhook.policy.files import in_pack
from webhook.tools.check import find_dead_rules, lint
from webhook.tools.test import check_tests


class PageSet:
    """`policies` is None if the files do not load."""

    def __init__(self, files: Mapping[str, str], inventory: Inventory, engine: str | None) -> None:
        self.files, self._inventory = files, inventory
        self.policies: PolicySet | None = None
        self._errors: tuple[Diagnostic, ...] = ()
        self._dead: Mapping[str, str] | None = None
        self._findings: dict[frozenset[tuple[str, str]], set[Diagnostic]] = {}  # by `_dead`
        # The page cannot remove a file, so emptying one does.
        written = {name: text for name, text in files.items() if text.strip()}
        try:
            self.policies = load_texts(written or files, engine)
        except LoadError as error:
            self._errors = error.diagnostics

    @property
    def is_unsolved(self) -> bool:
        return self.policies is not None and self._dead is None

    def diagnostics(self, now: datetime) -> set[Diagnostic]:
        """Rules that can never fail, or never pass, are among them once `solve` has run."""
        if self.policies is None:
            return set(self._errors)
        dead = self._dead or {}
        if (key := frozenset(dead.items())) not in self._findings:
            found = lint(self.policies, self._inventory, DEFAULT_REDACTION, now, dead)
            self._findings[key] = {*check_tests(self.policies), *found}
        return self._findings[key]

    def solve(self, now: datetime) -> bool:
        """Look for dead rules, which can take seconds, and say whether there are any."""
        if self.policies and self._dead is None:
            found = find_dead_rules(self.policies, now, self._is_shipped)
            self._dead = {rule: code for rule, code in found.items() if code}
        return bool(self._dead)

    def _is_shipped(self, file: str) -> bool:
        return self.files[file] in _shipped_texts() if file in self.files else in_pack(file)


@cache
def _shipped_texts() -> frozenset[str]:
    return frozenset(path.read_text(encoding="utf-8") for path in PACK.rglob("*.yaml"))
