"""The `nova-admission` command.

It exits with 0 if all is well, with 1 for a finding such as a denial or a failed test, and with 2
if it could not do its job.
"""

import importlib
import io
import os
import sys

import click

from webhook import __version__
from webhook.model import UserError

# Each is the module webhook.cli.NAME, imported only when it is run.
COMMANDS = (
    "serve", "status", "doctor", "eval", "init", "check", "test", "diff", "playground",
    "preflight", "inventory", "replay", "verify", "scan",
)  # fmt: skip


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"webhook.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except BrokenPipeError:  # the reader, such as `head`, closed the pipe
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except UserError as error:
            click.echo(str(error), err=True)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            click.echo(f"{place}{error.strerror or error}", err=True)
        except Exception as error:
            if os.environ.get("NOVA_ADMISSION_TRACEBACK"):
                raise
            click.echo(
                f"internal error: {error!r}\nSet NOVA_ADMISSION_TRACEBACK=1 to see where.", err=True
            )
        raise click.exceptions.Exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="nova-admission")
def main() -> None:
    """Judge calls to OpenStack Nova, Cinder and Neutron by policy files."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' text must print in any locale
        sys.stdout.reconfigure(errors="backslashreplace")
