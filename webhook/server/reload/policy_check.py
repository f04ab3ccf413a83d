"""Log the warnings that `nova-admission check` gives about the policy sets in use."""

import asyncio
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

import orjson

from webhook.calls import Redaction
from webhook.facts.inventory import Inventory
from webhook.model import Diagnostic
from webhook.policy import PolicySet
from webhook.server.events import events, report_bug
from webhook.server.reload.watched import Watched
from webhook.tools.check import lint

_CHECK = (sys.executable, "-P", "-m", "webhook", "check", "--format=json")


class PolicyCheck(NamedTuple):
    """How to check one policy set: the live one or the shadow."""

    policies: Watched[PolicySet]
    inventory: Callable[[], Inventory]
    inventory_files: Sequence[Path]
    redaction: Redaction
    arguments: Sequence[str]  # that give `check` the same policy files and settings

    def report_at_start(self) -> None:
        """Check in this process. It blocks and forks, so call it before the port is opened."""
        try:
            now = datetime.now(UTC)
            self._report(lint(self.policies.state.value, self.inventory(), self.redaction, now))
        except Exception as error:  # the set has loaded, so it is served even without advice
            report_bug(error)

    async def report_after_reload(self) -> None:
        """Check in a new process, since the solver can take seconds and requests must go on."""
        policies = self.policies.state.value
        # A large inventory is costly to parse, and only the warnings about Exceptions need it.
        facts = [f"--inventory={path}" for path in self.inventory_files if policies.exceptions]
        try:
            result = orjson.loads(await _output_of([*_CHECK, *self.arguments, *facts]))
        except OSError as error:
            problem = f"`check` could not be started: {error.strerror}."
        except orjson.JSONDecodeError:
            problem = "`check` ended without a result. Run it on these files to see why."
        else:
            if result["policy_set"] == policies.hash:
                self._report(Diagnostic(**found) for found in result["diagnostics"])
                events.info("checked", source=self.policies.name, policy_set=policies.hash)
                return
            problem = "The files changed after the reload, so the set in use was not checked."
        if policies is self.policies.state.value:  # otherwise its successor is checked next
            events.warning("check_failed", source=self.policies.name, error=problem)

    def _report(self, diagnostics: Iterable[Diagnostic]) -> None:
        warnings = sorted({found for found in diagnostics if found.severity == "warning"})
        source = self.policies.name
        for warning in warnings:
            text = str(warning._replace(excerpt=""))
            events.warning("policy_warning", source=source, code=warning.code, warning=text)


class CheckQueue:
    """Runs one check at a time. Several reloads during a check lead to one more check."""

    def __init__(self, checks: Sequence[PolicyCheck]) -> None:
        self._checks = checks
        self._due: dict[str, PolicyCheck] = {}
        self._has_work = asyncio.Event()

    def policies_reloaded(self, policies: Watched[PolicySet]) -> None:
        self._add(check for check in self._checks if check.policies is policies)

    def inventory_reloaded(self) -> None:
        """Only the warnings about Exceptions depend on the inventory."""
        self._add(check for check in self._checks if check.policies.state.value.exceptions)

    async def run(self) -> None:
        while await self._has_work.wait():
            self._has_work.clear()
            while self._due:
                await self._due.pop(next(iter(self._due))).report_after_reload()

    def _add(self, checks: Iterable[PolicyCheck]) -> None:
        self._due |= {check.policies.name: check for check in checks}
        self._has_work.set()


async def _output_of(command: Sequence[str]) -> bytes:
    process = await asyncio.create_subprocess_exec(
        *command, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL
    )
    try:
        return (await process.communicate())[0]
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            process.send_signal(signal.SIGINT)  # unlike a kill, this lets it end its solver
        await process.communicate()
        raise
