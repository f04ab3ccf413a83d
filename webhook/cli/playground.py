"""`nova-admission playground`."""

import asyncio
import json
import secrets
from pathlib import Path

import click

from webhook.cel import open_engine
from webhook.cli import options
from webhook.cli.options import load_inventory
from webhook.model import UserError
from webhook.tools.playground import make_app, run


@click.command()
@click.argument("source", metavar="[DIR]", default="builtin")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8090,
    show_default=True,
    help="The port on 127.0.0.1; 0 takes a free one.",
)
@options.inventory()
@options.engine()
@options.output_format()
def command(
    source: str, port: int, inventory: tuple[Path, ...], engine: str | None, output: str
) -> None:
    """Try policies on requests in a browser, starting from DIR or the shipped pack."""
    if source != "builtin" and not Path(source).exists():
        raise UserError(f"{options.printable(source)}: there is no such folder or file.")

    key = secrets.token_urlsafe(16)

    def announce(root: str) -> None:
        url = f"{root}#{key}"  # the page reads the key there, and sends it with each question
        line = f"The playground is at {url} until you press Ctrl-C."
        click.echo(json.dumps({"url": url}) if output == "json" else line)

    app = make_app(source, load_inventory(inventory), key, open_engine(engine).name)
    asyncio.run(run(app, port, announce))
