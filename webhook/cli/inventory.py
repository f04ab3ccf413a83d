"""`inventory`: write an inventory file from a cloud."""

import json
from pathlib import Path

import click

from webhook.bodies.redaction import changed_redaction
from webhook.cli import options
from webhook.cli.output_file import require_folder, write_whole
from webhook.facts.cloud import load_account, read_cloud
from webhook.facts.inventory.sections import SECTIONS
from webhook.server.events import send_events_to_stderr


@click.command("inventory")
@click.option(
    "--os-cloud",
    required=True,
    envvar="OS_CLOUD",
    metavar="NAME",
    help="A cloud of clouds.yaml, or `envvars` for the OS_* variables.",
)
@click.option("--os-region-name", metavar="NAME", help="The region.  [default: the cloud's]")
@click.option(
    "--os-interface",
    type=click.Choice(["public", "internal", "admin"], case_sensitive=False),
    help="Which endpoints of the catalog to use.  [default: the cloud's]",
)
@click.option(
    "--output",
    "-o",
    "path",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    default="-",
    help="The file to write; it is replaced whole or not at all.  [default: stdout]",
)
@options.redaction()
@options.output_format()
def command(
    os_cloud: str,
    os_region_name: str | None,
    os_interface: str | None,
    path: Path,
    redact: tuple[str, ...],
    no_redact: tuple[str, ...],
    output: str,
) -> None:
    """Write an inventory file from a cloud.

    The inventory is always JSON. With --output, a summary is printed, and --format applies to that.
    """
    to_stdout = str(path) == "-"
    if not to_stdout:
        require_folder(path)
    redaction = changed_redaction(redact, no_redact)
    send_events_to_stderr()
    data, notes = read_cloud(load_account(os_cloud, os_region_name, os_interface), redaction)
    for note in notes:
        click.echo(f"warning: {options.printable(note)}", err=True)
    if to_stdout:
        options.echo_json(data)
        return
    write_whole(path, json.dumps(data, indent=2) + "\n", new_mode=0o600)
    counts = {
        k: len(data[k]) for k, section in SECTIONS.items() if section.is_counted and k in data
    }
    if output == "json":
        options.echo_json({"file": str(path), "counts": counts, "warnings": notes})
    else:
        listed = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items())
        click.echo(f"Wrote {options.printable(str(path))}: {listed}.")
