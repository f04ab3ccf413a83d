"""`nova-admission diff`: what an edit changes, for every possible request."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from webhook import documents
from webhook.bodies.redaction import changed_redaction
from webhook.cli import options
from webhook.model import Json, UserError
from webhook.model.text import cut
from webhook.policy import load
from webhook.policy.files import existing
from webhook.services.registry import DEFAULT_SERVICE, SERVICES
from webhook.tools.diff import INSTALL_HINT, has_solver
from webhook.tools.test import as_test

if TYPE_CHECKING:
    from webhook.tools.diff.diff import ChangedCalls

_MEANINGS = {
    "same": "no call is newly allowed or newly denied",
    "tighter": "some calls are newly denied, and none is newly allowed",
    "looser": "some calls are newly allowed, and none is newly denied",
    "both": "some calls are newly allowed, and some are newly denied",
    "unknown": "for some calls there is neither a proof nor an example",
}
_FAILING = {
    "looser": ("looser", "both", "unknown"),
    "tighter": ("tighter", "both", "unknown"),
    "any": ("looser", "tighter", "both", "unknown"),
}
_ASSUMED = (
    "This covers calls from now on that Nova would accept, whose facts can all be found out, "
    "and that stay within the limits on work."
)


@click.command("diff")
@click.argument("old")
@click.argument("new")
@options.policies(default=[], help="A folder or file, or `builtin`, that both sets have too.")
@click.option(
    "--fail-on",
    type=click.Choice(list(_FAILING), case_sensitive=False),
    help="Exit 1 on such a change. `unknown` counts as each of them.",
)
@click.option(
    "--save-tests",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write each example to this file, as a Test that passes under NEW.",
)
@click.option("--now", type=options.TIME, help="Consider calls from this time on.  [default: now]")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0),
    default=30,
    show_default=True,
    metavar="SECONDS",
    help="What is still open by then is undecided.",
)
@options.redaction()
@options.engine()
@options.output_format()
@click.pass_context
def command(
    context: click.Context,
    old: str,
    new: str,
    policies: Sequence[str],
    fail_on: str | None,
    save_tests: Path | None,
    now: datetime | None,
    timeout: float,
    redact: Sequence[str],
    no_redact: Sequence[str],
    engine: str | None,
    output: str,
) -> None:
    """Show which calls an edit newly allows or newly denies.

    OLD and NEW are the policy folders or files before and after the edit.
    """
    if not has_solver():
        raise UserError(f"diff needs a solver. {INSTALL_HINT}")
    from webhook.tools.diff.diff import compare

    before, after = (load(existing([*policies, source]), engine) for source in (old, new))
    start = now or datetime.now(UTC).replace(microsecond=0)
    difference = compare(before, after, start, timeout, changed_redaction(redact, no_redact))
    shown = [(change, change.example) for change in difference.changes if change.example]
    needs_tests = save_tests or output == "json"
    tests = [as_test(_title(change), example) for change, example in shown if needs_tests]
    if save_tests and tests:
        save_tests.write_text("---\n".join(tests))
    if output == "json":
        options.echo_json(
            {
                "result": difference.result,
                "old": before.hash,
                "new": after.hash,
                "assumes": _ASSUMED,
                "examples": [
                    _about(change) | {"test": documents.parse(test, "")[0][0].data}
                    for (change, _), test in zip(shown, tests, strict=True)
                ],
                "undecided": [_about(each) for each in difference.changes if not each.example],
            }
        )
    else:
        lines = [line for change in difference.changes for line in _lines(change)]
        lines += [f"{difference.result}: {_MEANINGS[difference.result]}."]
        lines += [_ASSUMED] if difference.result in ("same", "tighter", "looser") else []
        click.echo("\n".join(map(options.printable, lines)))
    context.exit(1 if difference.result in _FAILING.get(fail_on or "", ()) else 0)


def _about(change: "ChangedCalls") -> dict[str, Json]:
    return {
        "change": change.direction,
        "service": change.service,
        "rule": change.rule,
        "operations": change.operations,
    }


def _title(change: "ChangedCalls") -> str:
    words = "newly denied by" if change.direction == "newly_denied" else "no longer denied by"
    return f"{change.operations[0]} is {words} {change.rule}"


def _lines(change: "ChangedCalls") -> Iterator[str]:
    words = change.direction.replace("_", " ")
    service = SERVICES[change.service]
    calls = ", ".join(change.operations)
    calls += "" if service is DEFAULT_SERVICE else f" in {service.title}"
    yield f"{words if change.example else f'undecided, may be {words}'}: {calls} ({change.rule})"
    if change.example and change.why:
        call = change.example.request.call
        yield f"  {call.method} {call.path} {json.dumps(call.body) if call.body else ''}".rstrip()
        for text, value in change.why.values.items():
            if not text.startswith(("params", "shared", "request.body")):
                yield f"    {text} = {cut(json.dumps(value, ensure_ascii=False), 200)}"
        said = change.why.violations[0].message
        yield from (f"  {'now' if change.direction == 'newly_denied' else 'was'}: {said}", "")
