"""`nova-admission replay`: decide again on what a log holds."""

import functools
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from webhook.audit import inputs
from webhook.audit.policy_store import set_folders
from webhook.calls.catalog import OPERATIONS
from webhook.cli import options
from webhook.cli.log_input import logs_argument, policy_sets_option, progress_bar
from webhook.cli.options import load_inventory
from webhook.facts.inventory import Inventory
from webhook.model import Caller, Json, UserError
from webhook.policy import PolicySet, load, render_explanations
from webhook.tools.replay import explanation, run
from webhook.tools.replay.batches import read_batches
from webhook.tools.replay.filters import ReplayFilters, with_ids
from webhook.tools.replay.joins import Responses, names_in
from webhook.tools.replay.replayer import Replayer, Settings
from webhook.tools.replay.report.output import Output
from webhook.tools.replay.report.summary import changed
from webhook.tools.replay.results import ReplayResult
from webhook.tools.report.origin import Origin
from webhook.tools.test import as_test

_filter = functools.partial(click.option, multiple=True)


@click.command()
@logs_argument
@options.policies(default=[], help="Try these policies, and not the set that judged each record.")
@click.option("--fail-on-change", is_flag=True, help="Exit 1 if an answer would change, or might.")
@click.option("--since", type=options.PAST_TIME, help="Only from this time on, or from 7d ago.")
@click.option("--until", type=options.PAST_TIME, help="Only before this time.")
@_filter("--project", "projects", metavar="ID", help="Only this project, by id or name.")
@_filter("--user", "users", metavar="ID", help="Only this user, by id or name.")
@_filter("--server", "servers", metavar="ID", help="Only this server's boot, and calls on it.")
@_filter(
    "--operation",
    "operations",
    type=click.Choice(OPERATIONS, case_sensitive=False),
    metavar="NAME",
    help="Only this operation, such as boot, server-delete or other.",
)
@_filter("--rule", "rules", metavar="NAME", help="Count only this rule or policy, in any mode.")
@click.option(
    "--verdict",
    type=click.Choice(["allowed", "denied", "allow", "deny"], case_sensitive=False),
    metavar="allowed|denied",
    help="Only what was allowed, or denied.",
)
@_filter("--id", "ids", metavar="ID", help="Only the request with this id.")
@click.option("--explain", is_flag=True, help="With --id: explain that decision in full.")
@click.option("--as-test", "to_test", is_flag=True, help="With --id: print it as a Test.")
@policy_sets_option
@options.inventory()
@click.option("--token", metavar="T", help="For imported calls with no caller: this token's.")
@options.engine()
@click.option("--jobs", "-j", type=click.IntRange(1, 256), help="Processes.  [default: one a core]")
@click.option(
    "--examples",
    type=click.IntRange(0),
    help="Requests to show of each kind.  [default: text 3, json 100, html 100000]",
)
@options.output_format("csv", "html")
def command(
    logs: tuple[Path, ...],
    policies: tuple[str, ...],
    fail_on_change: bool,
    verdict: str | None,
    explain: bool,
    to_test: bool,
    policy_sets: tuple[Path, ...],
    inventory: tuple[Path, ...],
    token: str | None,
    engine: str | None,
    jobs: int | None,
    examples: int | None,
    output: str,
    projects: tuple[str, ...],
    users: tuple[str, ...],
    servers: tuple[str, ...],
    **chosen: Any,
) -> None:
    """Reproduce a log's decisions, or see what other policies would change.

    A LOG is a file, which may be gzipped, or a folder, or - for standard input. Besides decision
    logs, it may hold envelopes, nova-api debug logs or `openstack --debug` output. Those hold no
    facts, so they are judged with the facts of --inventory.
    """
    files = inputs.find_logs(logs)
    if servers and not all(map(inputs.is_rereadable, files)):
        raise click.UsageError("--server reads the log twice, so give files, not a pipe.")
    candidate = load(policies, engine) if policies else None
    facts = load_inventory(inventory)
    project_names, user_names = names = names_in(facts)
    responses = click.get_current_context().with_resource(closing(Responses(files)))
    server_ids = with_ids(servers, {})
    filters = ReplayFilters(
        **chosen,
        projects=with_ids(projects, project_names),
        users=with_ids(users, user_names),
        servers=server_ids,
        creations=responses.about(server_ids),
        allowed=verdict.startswith("allow") if verdict else None,
    )
    settings = Settings(
        candidate and candidate.snapshot(),
        engine,
        set_folders(files, policy_sets),
        facts,
        _caller(facts, token),
        filters,
    )
    if explain or to_test:
        if len(filters.ids) != 1 or (explain and to_test) or output in ("csv", "html"):
            raise click.UsageError(
                "Give one of --explain and --as-test, with one --id, as text or JSON."
            )
        sys.exit(_one(files, settings, candidate, responses, output, to_test, fail_on_change))

    given = _given(filters, projects, users, servers)
    sources = ["standard input" if log == inputs.STDIN else str(log) for log in logs]
    origin = Origin(sources, settings.now, given)
    # An auditor who asks about someone or something wants the requests, not just their number.
    is_listing = not candidate and bool(given.keys() - {"since", "until", "operation"})
    report = Output(output, examples, origin, responses, *names, is_listing=is_listing)
    with progress_bar("Replaying", inputs.total_bytes(files)) as track:
        stats = run.replay(
            read_batches(files, track, need_sets=candidate is None),
            settings,
            report,
            candidate=candidate,
            jobs=jobs or run.default_jobs(),
        )
    summary, printed = report.finish(stats, candidate.hash if candidate else None)
    click.echo(printed, nl=bool(printed))
    if summary["imported"] and facts.is_sample:
        click.echo("Imported calls met the sample inventory. Give --inventory FILE.", err=True)
    sys.exit(_exit_code(summary, fail_on_change, say_why=output != "text"))


def _given(
    filters: ReplayFilters, projects: Sequence[str], users: Sequence[str], servers: Sequence[str]
) -> dict[str, Sequence[str]]:
    """The filters by their flags, for the report to name. A time such as `7d` is spelt out."""
    times = {"since": filters.since, "until": filters.until}
    given: dict[str, Sequence[str]] = {
        **{flag: [time.isoformat().replace("+00:00", "Z")] for flag, time in times.items() if time},
        "project": projects,
        "user": users,
        "server": servers,
        "operation": filters.operations,
        "rule": filters.rules,
        "verdict": [] if filters.allowed is None else ["allowed" if filters.allowed else "denied"],
        "id": filters.ids,
    }
    return {flag: values for flag, values in given.items() if values}


def _caller(inventory: Inventory, token: str | None) -> Caller | None:
    if token is not None and token not in inventory.tokens:
        raise UserError("The inventory has no such token as --token gives.")
    return None if token is None else inventory.tokens[token]


def _exit_code(summary: Json, fail_on_change: bool, *, say_why: bool) -> int:
    lost = summary["lost_policy_sets"]
    if say_why:  # the output has probably gone to a file
        notes = [why["message"] for why in lost]
        if summary["damaged"]:
            first = summary["damage"][0]
            notes.append(
                f"Damaged lines: {summary['damaged']}, from {first['file']}:{first['line']}."
            )
        for note in notes:
            click.echo(options.printable(note), err=True)
    if summary["different"] or summary["damaged"] or any(why["altered"] for why in lost):
        return 1
    if lost:
        return 2
    if not summary["records"]:
        filtered = summary["filtered_out"]
        raise UserError(
            "No request passes the filters." if filtered else "The log holds no request to replay."
        )
    return 1 if fail_on_change and changed(summary) else 0


def _one(
    files: list[Path],
    settings: Settings,
    candidate: PolicySet | None,
    responses: Responses,
    output: str,
    to_test: bool,
    fail_on_change: bool,
) -> int:
    batches = read_batches(files, need_sets=candidate is None)
    replayed, entry = explanation.find(
        batches, Replayer(settings, candidate), settings.filters.ids[0]
    )
    if to_test:
        if replayed.after is None:
            raise UserError(options.printable(f"{replayed.id} is undecidable. {replayed.note}"))
        test = as_test(replayed.id, replayed.decision)
        if output == "json":
            options.echo_json({"test": test})
        else:
            click.echo(test, nl=False)
    else:
        details = explanation.to_json(replayed, entry)
        responses.join(details)
        if output == "json":
            options.echo_json(details)
        else:
            click.echo("\n".join(map(options.printable, explanation.lines(details))) + "\n")
            click.echo(render_explanations(explanation.explanations(replayed)))
    is_change = fail_on_change and replayed.result is not ReplayResult.UNCHANGED
    return int(is_change or replayed.result is ReplayResult.DIFFERENT)
