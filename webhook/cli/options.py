"""Options and output that several commands share."""

import json
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

import click

from webhook.calls import DEFAULT_REDACTION, Redaction
from webhook.documents import parse_time
from webhook.facts import inventory as inventories
from webhook.model import Json
from webhook.model.text import printable

__all__ = [
    "PAST_TIME", "TIME", "echo_json", "engine", "inventory", "load_inventory", "output_format",
    "policies", "printable", "redaction", "token",
]  # fmt: skip

F = TypeVar("F", bound=Callable[..., Any])


class _Time(click.ParamType[datetime]):
    name = "time"

    def convert(self, value: Any, param: Any, ctx: Any) -> datetime:
        try:
            return value if isinstance(value, datetime) else parse_time(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


class _PastTime(_Time):
    """A time, which may also be given as an age, such as 7d for seven days ago."""

    def convert(self, value: Any, param: Any, ctx: Any) -> datetime:
        if ago := re.fullmatch(r"([0-9]{1,4}) ?([mhdw])", str(value).strip().lower()):
            unit = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}[ago[2]]
            return datetime.now(UTC) - timedelta(**{unit: int(ago[1])})
        return super().convert(value, param, ctx)


TIME, PAST_TIME = _Time(), _PastTime()


def policies(**settings: Any) -> Callable[[F], F]:
    settings.setdefault("default", ["builtin"])
    settings.setdefault("help", "A policy folder or file, or `builtin`; may be repeated.")
    return click.option("--policies", multiple=True, metavar="DIR", show_default=True, **settings)


def inventory(**settings: Any) -> Callable[[F], F]:
    return click.option(
        "--inventory",
        multiple=True,
        type=click.Path(dir_okay=False, path_type=Path),
        help="An inventory file; may be repeated.  [default: the built-in sample]",
        **settings,
    )


def load_inventory(
    paths: Sequence[Path], redaction: Redaction = DEFAULT_REDACTION
) -> inventories.Inventory:
    """Load the files of --inventory, and print their warnings on stderr."""
    loaded = inventories.load_inventory(paths, redaction)
    for warning in loaded.warnings:
        click.echo(str(warning), err=True)
    return loaded


def engine(*more: str, **settings: Any) -> Callable[[F], F]:
    return click.option(
        "--engine",
        type=click.Choice(["native", "portable", *more], case_sensitive=False),
        help="The CEL engine.  [default: native, where it is installed]",
        **settings,
    )


def token() -> Callable[[F], F]:
    return click.option("--token", metavar="T", help="Call as this token of the inventory.")


def redaction() -> Callable[[F], F]:
    """--redact and --no-redact, which `changed_redaction` takes."""
    add = click.option(
        "--redact",
        multiple=True,
        metavar="PATTERN",
        help="Also mask the values of keys that match this.",
    )
    drop = click.option(
        "--no-redact",
        multiple=True,
        metavar="PATTERN",
        help="Stop masking by this default pattern.",
    )
    return lambda command: add(drop(command))


def output_format(*more: str) -> Callable[[F], F]:
    choices = click.Choice(["text", "json", *more], case_sensitive=False)
    return click.option("--format", "output", type=choices, default="text", show_default=True)


def echo_json(value: Json) -> None:
    click.echo(json.dumps(value, indent=2))
