"""What the commands that read logs share: their arguments and a progress bar."""

import contextlib
import functools
import sys
from collections.abc import Iterator
from pathlib import Path

import click
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from webhook.audit.inputs import Track

logs_argument = click.argument(
    "logs",
    metavar="LOG...",
    nargs=-1,
    required=True,
    type=click.Path(path_type=Path, allow_dash=True),
)
policy_sets_option = click.option(
    "--policy-sets",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of stored policy sets, if it is not beside the log.",
)


@contextlib.contextmanager
def progress_bar(label: str, total_bytes: int | None) -> Iterator[Track | None]:
    """Show how much of the logs has been read, on a terminal. A pipe has no size, and no bar."""
    if total_bytes is None or not sys.stderr.isatty():
        yield None
        return
    with Progress(
        label,
        BarColumn(),
        DownloadColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    ) as progress:
        task = progress.add_task(label, total=total_bytes)
        yield functools.partial(progress.wrap_file, task_id=task)
