"""`nova-admission eval`: the server's verdict on one request, offline."""

import json
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import click

from webhook.bodies.redaction import changed_redaction
from webhook.calls.envelope import ServerRequiredError
from webhook.cli import options
from webhook.cli.options import load_inventory
from webhook.judge import Judge
from webhook.model import Call, Decision, LoadError, UserError, Violation
from webhook.policy import explain, load, render_explanations
from webhook.tools.request_text import read_call


@click.command("eval")
@click.argument("file", type=click.Path(allow_dash=True, dir_okay=False, path_type=Path))
@options.policies()
@options.inventory()
@options.token()
@click.option("--server", metavar="ID", help="The server that a bare action payload is for.")
@click.option("--now", type=options.TIME, help="Judge as at this time.  [default: now]")
@click.option("--explain", "explaining", is_flag=True, help="Show what each rule did, and why.")
@click.option("--as-sent", is_flag=True, help="Fill in no defaults, as behind a gateway.")
@options.redaction()
@options.engine()
@options.output_format()
@click.pass_context
def command(
    context: click.Context,
    file: Path,
    policies: Sequence[str],
    inventory: Sequence[Path],
    token: str | None,
    server: str | None,
    now: datetime | None,
    explaining: bool,
    as_sent: bool,
    redact: Sequence[str],
    no_redact: Sequence[str],
    engine: str | None,
    output: str,
) -> None:
    """Judge one request, given as JSON or YAML.

    FILE holds a body as Nova would get it, or an envelope with the method and path. Give - to read
    standard input.
    """
    redaction = changed_redaction(redact, no_redact)
    judge = Judge(load(policies, engine), redaction=redaction)
    call = _read_call(file, server)
    if token is not None:
        call = call._replace(headers={**call.headers, "x-auth-token": token}, caller=None)
    if as_sent:
        call = call._replace(can_patch=False)
    decision = judge.judge(call, load_inventory(inventory, redaction), now)
    reasons = (
        explain(judge.policies, decision.request, decision.facts, decision.time)
        if explaining
        else []
    )
    if output == "json":
        report = decision.verdict.to_json(decision.id)
        if explaining:
            report["explanation"] = [reason.to_json() for reason in reasons]
        options.echo_json(report)
    else:
        if explaining:
            click.echo(render_explanations(reasons) + "\n")
        click.echo("\n".join(map(options.printable, _lines(decision))))
    context.exit(0 if decision.verdict.allowed else 1)


def _read_call(file: Path, server: str | None) -> Call:
    try:
        if str(file) == "-":
            return read_call(sys.stdin.buffer.read(), "-", server)
        return read_call(file.read_bytes(), file, server)
    except LoadError:
        raise
    except UserError as error:
        needs_server = isinstance(error, ServerRequiredError)
        raise UserError(f"{file}: {error}{' (--server ID)' * needs_server}") from None


def _lines(decision: Decision) -> list[str]:
    verdict = decision.verdict
    answer = "allowed" if verdict.allowed else f"denied ({verdict.status})"
    lines = [f"{verdict.operation}: {answer}"]
    for violation in verdict.violations:
        lines += _violation("", violation)
    for warning in verdict.warnings:
        lines += _violation("warning: ", warning)
    for outcome in verdict.outcomes:
        if outcome.mode == "audit" and not outcome.exception:
            lines += [line for found in outcome.violations for line in _violation("audit: ", found)]
        if outcome.error and not outcome.gap:
            lines.append(f"  error: {outcome.rule}: {outcome.error}")
    for default in verdict.defaults:
        label = "error" if default.error else "default" if default.is_applied else default.mode
        if label != "warn" and not default.gap:  # those are told above
            lines.append(f"  {label}: {default.name}: {default.error or ', '.join(default.fields)}")
    for step in verdict.patch:
        lines.append(f"  patch: {step['path']} = {json.dumps(step['value'], ensure_ascii=False)}")
    for use in verdict.exceptions:
        lines.append(f"  exempt: {use.rule}, by {use.name} until {use.expires}: {use.reason}")
    return lines


def _violation(label: str, violation: Violation) -> list[str]:
    details = (("field", violation.field), ("hint", violation.hint))
    lines = [f"  {label}{violation.rule}: {violation.message}"]
    return lines + [f"    {name}: {text}" for name, text in details if text]
