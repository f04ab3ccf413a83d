"""`nova-admission check`: load policies as the server would, and report every mistake."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import click

from webhook.bodies.redaction import changed_redaction
from webhook.cli import options
from webhook.model import Diagnostic, Json, LoadError
from webhook.policy import load
from webhook.policy.files import BUILTIN, existing
from webhook.policy.rules import Rule
from webhook.services.registry import DEFAULT_SERVICE, SERVICES
from webhook.tools.check import lint
from webhook.tools.diff import INSTALL_HINT, has_solver
from webhook.tools.test import check_test_shapes, check_tests


@click.command("check")
@click.argument("folders", nargs=-1, metavar="DIR...")
@options.policies(default=[], help="The same as DIR.")
@options.inventory()
@options.redaction()
@options.engine()
@click.option("--strict", is_flag=True, help="Fail on warnings too, such as an expired exception.")
@click.option(
    "--guards",
    is_flag=True,
    help="Print the services and calls that each rule guards, and what else changes its fields.",
)
@options.output_format("github")
@click.pass_context
def command(
    context: click.Context,
    folders: Sequence[str],
    policies: Sequence[str],
    inventory: Sequence[Path],
    redact: Sequence[str],
    no_redact: Sequence[str],
    engine: str | None,
    strict: bool,
    guards: bool,
    output: str,
) -> None:
    """Report errors, warnings and notes in policy folders or files, loaded together as one set."""
    sources = existing([*policies, *folders] or [BUILTIN])
    redaction, now = changed_redaction(redact, no_redact), datetime.now(UTC)
    facts = options.load_inventory(inventory, redaction)
    try:
        loaded = load(sources, engine, shipped_tests=True)
        found = sorted({*check_tests(loaded), *lint(loaded, facts, redaction, now)})
    except LoadError as error:
        loaded, found = None, sorted({*error.diagnostics, *check_test_shapes(sources)})
    levels = Counter(diagnostic.severity for diagnostic in found)
    passed = not (levels["error"] or (strict and levels["warning"]))
    if loaded and not has_solver():
        click.echo(
            f"Rules that never fail, or never pass, were not looked for. {INSTALL_HINT}", err=True
        )
    shown = [rule for rule in loaded.rules if rule.mode != "off"] if loaded and guards else []

    if output == "json":
        report: dict[str, Json] = {"ok": passed, "policy_set": loaded.hash if loaded else None}
        report |= {"guards": [_guards(rule) for rule in shown]} if guards else {}
        options.echo_json({**report, "diagnostics": [item._asdict() for item in found]})
    else:
        for rule in shown:
            click.echo("\n".join(map(options.printable, _guard_lines(rule))))
        for diagnostic in found:
            click.echo(_annotation(diagnostic) if output == "github" else diagnostic)
        summary = ", ".join(_count(levels[level], level) for level in ("error", "warning"))
        summary += f", {_count(levels['note'], 'note')}" if levels["note"] else ""
        if loaded:
            size = f"{_count(len(loaded.policies), 'policy')}, {_count(len(loaded.rules), 'rule')}"
            summary = f"{size}: {summary} (set {loaded.hash})"
        click.echo(summary)
    context.exit(0 if passed else 1)


def _guards(rule: Rule) -> Json:
    return {
        "rule": rule.name,
        "resource": rule.resource,
        "operations": list(rule.operations),
        "services": _calls_by_service(rule),
        "changed_elsewhere": rule.changed_elsewhere,
    }


def _calls_by_service(rule: Rule) -> dict[str, list[str]]:
    return {
        name: [target.operation for target in rule.targets if target.service == name]
        for name in rule.judged_services
    }


def _guard_lines(rule: Rule) -> Iterator[str]:
    yield f"{rule.name}, on every {rule.resource}" if rule.resource else rule.name
    calls = _calls_by_service(rule)
    for name, operations in calls.items():
        where = "" if name == DEFAULT_SERVICE.name else f" in {SERVICES[name].title}"
        yield f"  guards{where}: {', '.join(operations)}"
    yield f"  needs the webhook in front of: {', '.join(SERVICES[name].title for name in calls)}"
    for path, service in rule.changed_elsewhere.items():
        yield f"  {path} can also be changed by {service}"


def _count(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{number} {noun if number == 1 else plural}"


def _annotation(diagnostic: Diagnostic) -> str:
    """A GitHub Actions workflow command."""

    def escaped(text: str, special: str) -> str:
        return "".join(f"%{ord(c):02X}" if c in special else c for c in text)

    file = escaped(diagnostic.file, "%\r\n:,")
    text = escaped(f"{diagnostic.message}\n{diagnostic.hint}".strip(), "%\r\n")
    place = f"file={file},line={diagnostic.line},col={diagnostic.column}"
    level = "notice" if diagnostic.severity == "note" else diagnostic.severity
    return f"::{level} {place}::{text}"
