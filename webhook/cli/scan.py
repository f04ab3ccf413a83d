"""`nova-admission scan`: judge the flavors and servers that already exist."""

import sys
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import click

from webhook.cli import options
from webhook.cli.options import load_inventory
from webhook.facts.inventory import Inventory
from webhook.model import UserError
from webhook.policy import load
from webhook.replay.report.spreadsheet import Sheet
from webhook.replay.report.summary import plural
from webhook.scan.scanner import Scanned, Scanner

RESULTS = ("denied", "undecidable", "warned", "allowed")
COLUMNS = ("result", "kind", "id", "name", "project_id", "rules", "messages", "unchecked")


def _roles(_context: click.Context, _option: click.Parameter, value: str) -> tuple[str, ...]:
    return tuple(role.strip().lower() for role in value.split(",") if role.strip())


@click.command()
@options.policies()
@options.inventory()
@click.option("--os-cloud", metavar="NAME", help="Read this cloud of clouds.yaml, or `envvars`.")
@click.option("--os-region-name", metavar="NAME", help="The cloud's region.")
@click.option("--os-interface", metavar="NAME", help="The catalog's endpoints to use.")
@click.option(
    "--flavor-roles",
    default="admin,member,reader",
    show_default=True,
    metavar="ROLES",
    callback=_roles,
    help="Judge flavors as if a caller with these roles made them.",
)
@click.option(
    "--server-roles",
    default="member,reader",
    show_default=True,
    metavar="ROLES",
    callback=_roles,
    help="Likewise for servers.",
)
@options.engine()
@options.output_format("csv")
def command(
    policies: tuple[str, ...],
    inventory: tuple[Path, ...],
    os_cloud: str | None,
    os_region_name: str | None,
    os_interface: str | None,
    flavor_roles: tuple[str, ...],
    server_roles: tuple[str, ...],
    engine: str | None,
    output: str,
) -> None:
    """Say which existing flavors and servers today's rules would deny. It changes nothing."""
    if os_cloud and inventory:
        raise click.UsageError("Give --inventory or --os-cloud, not both.")
    loaded = load(policies, engine)
    facts = _read(os_cloud, os_region_name, os_interface) if os_cloud else load_inventory(inventory)
    if facts.is_sample:
        click.echo("Scanning the sample inventory. Give --inventory or --os-cloud.", err=True)
    scanner = Scanner(loaded, facts, datetime.now(UTC))
    found = [*scanner.flavors(flavor_roles), *scanner.servers(server_roles)]
    if not found:
        raise UserError("There is no flavor and no server to scan.")
    found.sort(key=lambda item: RESULTS.index(item.result))
    results = Counter[str](item.result for item in found)
    kinds = Counter(item.kind for item in found)
    if output == "json":
        totals = {"policy_set": loaded.hash, "flavors": kinds["flavor"], "servers": kinds["server"]}
        totals |= {result: results[result] for result in RESULTS}
        options.echo_json(totals | {"resources": [item.to_json() for item in found]})
    elif output == "csv":
        _write_csv(found)
    else:
        for line in _lines(found):
            click.echo(options.printable(line))
        click.echo(
            f"{plural(kinds['flavor'], 'flavor')} and {plural(kinds['server'], 'server')}: "
            + ", ".join(f"{results[result]:,} {result}" for result in RESULTS if results[result])
            + "."
        )
    sys.exit(1 if results["denied"] else 0)


def _read(name: str, region: str | None, interface: str | None) -> Inventory:
    from webhook.facts.cloud import load_account, read_cloud  # slow, and often not needed
    from webhook.server.events import send_events_to_stderr

    send_events_to_stderr()
    data, notes = read_cloud(load_account(name, region=region, interface=interface))
    for note in notes:
        click.echo(options.printable(note), err=True)
    return Inventory().extended(data)


def _lines(found: list[Scanned]) -> Iterator[str]:
    for item in found:
        if item.result == "allowed":
            continue
        project = f" in project {item.project_id}" if item.project_id else ""
        yield f'{item.result}: {item.kind} "{item.name}" ({item.id}){project}'
        yield from (f"  {reason.rule}: {reason.message}" for reason in item.violations)
        yield from (f"  warning: {reason.rule}: {reason.message}" for reason in item.warnings)
        if item.unchecked:
            yield f"  not checked, for lack of facts: {', '.join(item.unchecked)}"


def _write_csv(found: list[Scanned]) -> None:
    sheet = Sheet(sys.stdout, COLUMNS)
    for item in found:
        reasons = item.violations + item.warnings
        shown = {
            "rules": " ".join(dict.fromkeys(reason.rule for reason in reasons)),
            "messages": " ".join(reason.message for reason in reasons),
            "unchecked": " ".join(item.unchecked),
        }
        sheet.write(item._asdict() | shown)
