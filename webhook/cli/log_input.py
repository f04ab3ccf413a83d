"""What the commands that read logs share: the LOG argument and a progress bar."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import click
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

logs_argument = click.argument(
    "logs",
    metavar="LOG...",
    nargs=-1,
    required=True,
    type=click.Path(path_type=Path, allow_dash=True),
)


@contextlib.contextmanager
def progress_bar(label: str, total_bytes: int | None) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each count of bytes read. Shown only on a terminal."""
    with Progress(
        label,
        BarColumn(),
        DownloadColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    ) as progress:
        yield functools.partial(progress.advance, progress.add_task(label, total=total_bytes))
