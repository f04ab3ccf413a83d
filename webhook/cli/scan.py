"""`nova-admission scan`: judge what already exists."""

import sys
from datetime import UTC, datetime
from pathlib import Path

import click

from webhook.cli import options
from webhook.cli.options import load_inventory
from webhook.facts.inventory import Inventory
from webhook.model import UserError
from webhook.policy import load
from webhook.tools.replay.joins import names_in
from webhook.tools.report.origin import Origin
from webhook.tools.scan.report import ScanReport
from webhook.tools.scan.scanner import Scanner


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
    help="Judge servers as if a caller with these roles booted them.",
)
@options.engine()
@options.output_format("csv", "html")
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
    sources = [f"the cloud {os_cloud}"] if os_cloud else [str(path) for path in inventory]
    origin = Origin(sources or ["the sample inventory"], datetime.now(UTC))
    scanner = Scanner(loaded, facts, origin.time)
    found = [*scanner.flavors(flavor_roles), *scanner.servers(server_roles), *scanner.parts()]
    if not found:
        raise UserError("There is no flavor and no server to scan.")
    report = ScanReport(found, loaded.hash, origin, names_in(facts)[0])
    if output == "json":
        options.echo_json(report.to_json())
    elif output == "csv":
        report.write_csv(sys.stdout)
    elif output == "html":
        click.echo(report.to_html())
    else:
        click.echo("\n".join(map(options.printable, report.lines())))
    sys.exit(1 if report.results["denied"] else 0)


def _read(name: str, region: str | None, interface: str | None) -> Inventory:
    from webhook.facts.cloud import load_account, read_cloud  # slow, and often not needed
    from webhook.server.events import send_events_to_stderr

    send_events_to_stderr()
    data, notes = read_cloud(load_account(name, region=region, interface=interface))
    for note in notes:
        click.echo(options.printable(note), err=True)
    return Inventory().extended(data)
