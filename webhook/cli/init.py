"""`nova-admission init`: start an operator's policy folder."""

import shlex
from pathlib import Path

import click

from webhook.cli import options
from webhook.tools import init


@click.command("init")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--copy", is_flag=True, help="Copy the shipped policies, in place of Configs.")
@options.output_format()
def command(folder: Path, copy: bool, output: str) -> None:
    """Start a policy folder, with a first policy, tests, and a Config for each shipped policy."""
    written = init.create(folder, copy=copy)
    if output == "json":
        options.echo_json({"folder": str(folder), "files": [str(path) for path in written]})
        return
    for path in written:
        click.echo(f"wrote {options.printable(str(path))}")
    # A bare `builtin` would name the shipped pack.
    name = options.printable(shlex.quote("./builtin" if str(folder) == "builtin" else str(folder)))
    click.echo(f"\nNext:\n  nova-admission test {name}\n  nova-admission serve --policies {name}")
