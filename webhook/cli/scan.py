"""`nova-admission scan`: judge what already exists."""

import io
import json
import os
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from http.client import HTTPException
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click
from click.core import ParameterSource

from webhook.bodies.redaction import Redaction, changed_redaction
from webhook.cli import options
from webhook.cli.output_file import require_folder, write_whole
from webhook.facts.inventory import Inventory
from webhook.model import UserError
from webhook.policy import load
from webhook.tools.replay.joins import names_in
from webhook.tools.report.origin import Origin
from webhook.tools.scan.metrics import ScanMetrics
from webhook.tools.scan.report import ScanReport
from webhook.tools.scan.scanner import Scanner


def _roles(_context: click.Context, _option: click.Parameter, value: str) -> tuple[str, ...]:
    return tuple(role.strip().lower() for role in value.split(",") if role.strip())


def _roles_option(flag: str, default: str, meaning: str) -> Callable[[options.F], options.F]:
    return click.option(
        flag, default=default, show_default=True, metavar="ROLES", callback=_roles, help=meaning
    )


def _url(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    from webhook.facts.cloud.endpoints import http_url  # slow, and often not needed

    if (url := http_url(value)) is None:
        raise click.BadParameter("it must be an http or https URL, with no user or query")
    return str(url)


# The variables are those of `serve`, so that in its environment a scan judges what it guards.
@click.command()
@options.policies(type=click.Path(), envvar="NOVA_ADMISSION_POLICIES")
@options.inventory(envvar="NOVA_ADMISSION_INVENTORY")
@click.option(
    "--os-cloud",
    envvar=["NOVA_ADMISSION_OS_CLOUD", "OS_CLOUD"],
    metavar="NAME",
    help="Read this cloud of clouds.yaml, or `envvars`.  [default: $OS_CLOUD]",
)
@click.option(
    "--os-region-name",
    envvar="NOVA_ADMISSION_OS_REGION_NAME",
    metavar="NAME",
    help="The cloud's region.",
)
@click.option(
    "--os-interface",
    envvar="NOVA_ADMISSION_OS_INTERFACE",
    metavar="NAME",
    help="The catalog's endpoints to use.",
)
@_roles_option(
    "--flavor-roles",
    "admin,member,reader",
    "Judge flavors as if a caller with these roles made them.",
)
@_roles_option(
    "--server-roles", "member,reader", "Judge servers as if a caller with these roles booted them."
)
@options.redaction()
@options.engine()
@options.output_format("csv", "html", "prometheus")
@click.option(
    "--output",
    "-o",
    "path",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    default="-",
    help="The file to write; it is replaced whole, even by a scan that fails.  [default: stdout]",
)
@click.option(
    "--pushgateway",
    metavar="URL",
    callback=_url,
    help="Also send the metrics to this Prometheus Pushgateway.",
)
@click.pass_context
def command(context: click.Context, /, **given: Any) -> None:
    """Say which existing servers, flavors, volumes and security groups break today's rules.

    It changes nothing. It exits with 1 if anything would be denied, and with 2 if it failed or did
    not see the whole cloud.
    """
    flags = SimpleNamespace(**given)
    _choose_source(context, flags)
    to_stdout = str(flags.path) == "-"
    if not to_stdout:
        require_folder(flags.path)
    origin, start = Origin(_sources(flags), datetime.now(UTC)), time.monotonic()
    try:
        report = _scan(flags, origin)
    except Exception as error:
        # Say so wherever the last scan's results would otherwise stay.
        why = str(error) if isinstance(error, UserError | OSError) else repr(error)
        report = ScanReport([], "", origin, {}, [f"The scan failed: {why}"])
        metrics = ScanMetrics(report, _label(flags), time.monotonic() - start, has_failed=True)
        try:
            _deliver(metrics, flags, prints=not to_stdout or flags.output == "prometheus")
        except (UserError, OSError) as another:
            click.echo(str(another), err=True)
        raise
    _deliver(ScanMetrics(report, _label(flags), time.monotonic() - start, has_failed=False), flags)
    if flags.output != "text" or not to_stdout:
        for reason in report.incomplete:
            click.echo(options.printable(f"The scan is incomplete. {reason}"), err=True)
    sys.exit(2 if report.incomplete else 1 if report.results["denied"] else 0)


def _choose_source(context: click.Context, flags: SimpleNamespace) -> None:
    """A flag wins over a variable. The sample is scanned only if nothing names anything else."""

    def is_typed(name: str) -> bool:
        return context.get_parameter_source(name) is ParameterSource.COMMANDLINE

    if is_typed("os_cloud") and not flags.os_cloud:
        raise click.UsageError("--os-cloud is empty.")
    if flags.os_cloud and flags.inventory:
        if is_typed("os_cloud") == is_typed("inventory"):
            raise click.UsageError("Give --inventory or --os-cloud, not both.")
        if is_typed("os_cloud"):
            flags.inventory = ()
        else:
            flags.os_cloud = None
    if not (flags.os_cloud or flags.inventory) and os.environ.get("OS_AUTH_URL"):
        flags.os_cloud = "envvars"  # an openrc file has been sourced
    if not flags.os_cloud and (is_typed("os_region_name") or is_typed("os_interface")):
        raise click.UsageError("--os-region-name and --os-interface need --os-cloud.")
    if not (flags.os_cloud or flags.inventory):
        click.echo("Scanning the sample inventory. Give --inventory or --os-cloud.", err=True)


def _sources(flags: SimpleNamespace) -> list[str]:
    if flags.os_cloud:
        return [f"the cloud {_label(flags)}"]
    return [str(path) for path in flags.inventory] or ["the sample inventory"]


def _label(flags: SimpleNamespace) -> str:
    """What tells this scan's metrics from those of another cloud or region."""
    if flags.os_cloud:
        return "/".join(filter(None, (flags.os_cloud, flags.os_region_name)))
    return str(flags.inventory[0].name) if flags.inventory else "sample"


def _scan(flags: SimpleNamespace, origin: Origin) -> ScanReport:
    policies = load(flags.policies, flags.engine)
    redaction = changed_redaction(flags.redact, flags.no_redact)
    if flags.os_cloud:
        inventory = _read_cloud(flags, redaction)
    else:
        inventory = options.load_inventory(flags.inventory, redaction)
    scanner = Scanner(policies, inventory, origin.time, explains=flags.output == "html")
    found = [
        *scanner.flavors(flags.flavor_roles),
        *scanner.servers(flags.server_roles),
        *scanner.parts(),
    ]
    if not found:
        raise UserError("There is no flavor and no server to scan.")
    return ScanReport(found, policies.hash, origin, names_in(inventory)[0], scanner.incomplete())


def _read_cloud(flags: SimpleNamespace, redaction: Redaction) -> Inventory:
    from webhook.facts.cloud import load_account, read_cloud  # slow, and often not needed
    from webhook.server.events import send_events_to_stderr

    send_events_to_stderr()
    account = load_account(flags.os_cloud, flags.os_region_name, flags.os_interface)
    data, notes = read_cloud(account, redaction)
    for note in notes:
        click.echo(options.printable(note), err=True)
    return Inventory(redaction=redaction).extended(data)


def _deliver(metrics: ScanMetrics, flags: SimpleNamespace, prints: bool = True) -> None:
    if str(flags.path) != "-":
        # node_exporter runs as another user. The other formats hold the names of users' things.
        mode = 0o644 if flags.output == "prometheus" else 0o600
        write_whole(flags.path, _rendered(metrics, flags.output), mode)
    elif prints:
        text = _rendered(metrics, flags.output)
        is_utf8 = flags.output != "text"  # which alone follows the locale
        click.echo(text.encode(errors="backslashreplace") if is_utf8 else text, nl=False)
    if flags.pushgateway:
        try:
            metrics.push(flags.pushgateway)
        except (OSError, HTTPException) as error:
            raise UserError(f"--pushgateway {flags.pushgateway}: {error}") from None


def _rendered(metrics: ScanMetrics, output: str) -> str:
    report = metrics.report
    match output:
        case "prometheus":
            return metrics.text()
        case "json":
            return json.dumps(report.to_json(), indent=2) + "\n"
        case "csv":
            report.write_csv(sheet := io.StringIO())
            return sheet.getvalue()
        case "html":
            return report.to_html() + "\n"
    return "".join(f"{options.printable(line)}\n" for line in report.lines())
