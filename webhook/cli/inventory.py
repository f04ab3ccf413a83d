"""`inventory`: write an inventory file from a cloud."""

import json
import os
import tempfile
from pathlib import Path

import click

from webhook.bodies.redaction import changed_redaction
from webhook.cli import options
from webhook.facts.cloud import load_account, read_cloud
from webhook.facts.inventory.sections import SECTIONS
from webhook.model import UserError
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
    if not to_stdout and not path.resolve().parent.is_dir():
        raise UserError(f"{path}: there is no such folder to write it in.")
    redaction = changed_redaction(redact, no_redact)
    send_events_to_stderr()
    data, notes = read_cloud(load_account(os_cloud, os_region_name, os_interface), redaction)
    for note in notes:
        click.echo(f"warning: {options.printable(note)}", err=True)
    if to_stdout:
        options.echo_json(data)
        return
    _write(path, json.dumps(data, indent=2) + "\n")
    counts = {
        k: len(data[k]) for k, section in SECTIONS.items() if section.is_counted and k in data
    }
    if output == "json":
        options.echo_json({"file": str(path), "counts": counts, "warnings": notes})
    else:
        listed = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items())
        click.echo(f"Wrote {options.printable(str(path))}: {listed}.")


def _write(path: Path, text: str) -> None:
    """Replace the file atomically, so that a server which watches it never reads half of it.

    A new file can be read only by its owner.
    """
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        path.write_text(text)
        return
    path = path.resolve()
    with tempfile.TemporaryDirectory(prefix=".inventory-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with draft.open("w") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(path.stat().st_mode & 0o777 if path.exists() else 0o600)
        draft.replace(path)
