"""`nova-admission status`: whether replicas are set up right, and agree on their set and store."""

import asyncio
import ssl
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import aiohttp
import click

from webhook.cli import options
from webhook.doctor.finding import CAUSES
from webhook.facts.cloud.endpoints import http_url
from webhook.model import UserError
from webhook.policy import load
from webhook.policy.files import existing

_PAUSE_SECONDS = 0.2  # between two rounds of --wait
_CHECK_SECONDS = 60  # the longest wait for a replica to check its set-up after a start or reload


class Replica(NamedTuple):
    url: str
    error: str = ""  # why it is not ready
    policy_set: str = ""
    revision: str = ""
    store: str | None = None  # the id of its reservation store; None if its rules need none
    store_failing: bool = False
    dry_run: bool = False
    reloading: bool = False  # its workers do not all serve that set yet
    checking: bool = False  # it has yet to check its set-up against that set
    setup_errors: tuple[str, ...] = ()  # the codes of their causes
    setup_warnings: tuple[str, ...] = ()


@click.command()
@click.argument("urls", metavar="URL...", nargs=-1, required=True)
@options.policies(default=[], help="The set that they must serve: a folder, a file or `builtin`.")
@click.option("--revision", metavar="TEXT", help="The revision that they must serve.")
@click.option(
    "--wait",
    type=click.FloatRange(0, 86400),
    default=0,
    metavar="SECONDS",
    help="Keep asking for this long until they agree.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86400, min_open=True),
    default=5,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for one answer.",
)
@click.option(
    "--ca-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The CA that signed the replicas' certificates.  [default: the system's]",
)
@click.option("--ignore-setup", is_flag=True, help="Pass even if they cannot use the cloud.")
@options.output_format()
def command(
    urls: Sequence[str],
    policies: Sequence[str],
    revision: str | None,
    wait: float,
    timeout: float,
    ca_file: Path | None,
    ignore_setup: bool,
    output: str,
) -> None:
    """Ask replicas which policy set they serve. Exit 1 unless all are ready and agree.

    Replicas whose rules need a reservation store must also share one, and be able to use it.
    Those that ask a live cloud must have found no error in their set-up.
    """
    urls = [url if "://" in url else f"http://{url}" for url in urls]
    if wrong := [url for url in urls if not http_url(url)]:
        raise UserError(f"{wrong[0]} is not a replica's URL, such as http://ctl1:8080.")
    expected = load(existing(list(policies))).hash if policies else None
    tls = ssl.create_default_context(cafile=ca_file)
    start = time.monotonic()
    while True:
        replicas = asyncio.run(_ask_all(urls, tls, timeout))
        differences = list(_problems(replicas, expected, revision))
        problems = differences + ([] if ignore_setup else list(_setup_problems(replicas)))
        is_checking = not ignore_setup and any(replica.checking for replica in replicas)
        if not problems or time.monotonic() - start >= max(wait, _CHECK_SECONDS * is_checking):
            break
        time.sleep(_PAUSE_SECONDS)
    if output == "json":
        listed = [replica._asdict() for replica in replicas]
        options.echo_json({"same": not differences, "problems": problems, "replicas": listed})
    else:
        lines = [line for replica in replicas for line in (_line(replica), *_causes(replica))]
        lines += problems or ["They serve the same set."]
        click.echo("\n".join(map(options.printable, lines)))
    sys.exit(1 if problems else 0)


async def _ask_all(urls: Sequence[str], tls: ssl.SSLContext, seconds: float) -> list[Replica]:
    connector, timeout = aiohttp.TCPConnector(ssl=tls), aiohttp.ClientTimeout(seconds)
    async with aiohttp.ClientSession(connector=connector, timeout=timeout) as session:
        return await asyncio.gather(*(_ask(session, url) for url in urls))


async def _ask(session: aiohttp.ClientSession, url: str) -> Replica:
    try:
        async with session.get(f"{url.rstrip('/')}/readyz", allow_redirects=False) as response:
            answer = await response.json(content_type=None)
    except TimeoutError:
        return Replica(url, "It did not answer in time.")
    except aiohttp.ClientError as error:
        return Replica(url, str(error))
    except ValueError:
        answer = None
    match answer:
        case {"status": "ready", "policy_set": str(policy_set)}:
            failing, dry_run, reloading = (
                answer.get(key) is True for key in ("store_failing", "dry_run", "reloading")
            )
            store = str(answer["store"]) if "store" in answer else None
            revision = str(answer.get("revision", ""))
            replica = Replica(url, "", policy_set, revision, store, failing, dry_run, reloading)
            return _with_setup(replica, answer.get("setup"))
        case {"serviceUnavailable": {"message": str(message)}}:
            return Replica(url, message)
    return Replica(url, f"Its answer, with status {response.status}, is not nova-admission's.")


def _with_setup(replica: Replica, setup: object) -> Replica:
    match setup:
        case {"checked": bool(checked), "errors": list(errors), "warnings": list(warnings)}:
            return replica._replace(
                checking=not checked,
                setup_errors=tuple(map(str, errors)),
                setup_warnings=tuple(map(str, warnings)),
            )
    return replica


def _setup_problems(replicas: Sequence[Replica]) -> Iterator[str]:
    if any(replica.checking for replica in replicas):
        yield "Not all have finished checking their set-up."
    if codes := dict.fromkeys(code for replica in replicas for code in replica.setup_errors):
        yield (
            f"Not all are set up right: {', '.join(codes)}. For the command that mends it, run "
            "`nova-admission doctor` there, or see the event setup_problem in the log."
        )


def _causes(replica: Replica) -> Iterator[str]:
    for level, codes in (("error", replica.setup_errors), ("warning", replica.setup_warnings)):
        yield from (f"  {level} {code}: {CAUSES.get(code, 'See its log.')}" for code in codes)


def _problems(
    replicas: Sequence[Replica], expected: str | None, revision: str | None
) -> Iterator[str]:
    ready = [replica for replica in replicas if not replica.error]
    sets = {replica.policy_set for replica in ready}
    if len(ready) < len(replicas):
        yield f"Only {len(ready)} of {len(replicas)} are ready."
    if len(sets) > 1 or any(replica.reloading for replica in ready):
        yield "They serve different sets."
    if expected and sets - {expected}:
        yield f"Not all serve the set {expected}."
    if revision is not None and any(replica.revision != revision for replica in ready):
        yield f"Not all serve the revision {revision}."
    if len({replica.dry_run for replica in ready}) > 1:
        yield "Only some are in a dry run."
    if any(replica.store_failing for replica in ready):
        yield "Not all can use their reservation store. The event store_failed in a log says why."
    if len({replica.store for replica in ready if replica.store}) > 1:
        yield (
            "They do not share one reservation store, so parallel calls can break their rules. "
            "Give each the same --database."
        )


def _line(replica: Replica) -> str:
    if replica.error:
        return f"{replica.url}  not ready: {replica.error}"
    store = f"store {replica.store[:8]}" if replica.store else ""
    marks = (
        store,
        "store failing" * replica.store_failing,
        "dry run" * replica.dry_run,
        "reloading" * replica.reloading,
    )
    return "  ".join(filter(None, (replica.url, replica.policy_set, replica.revision, *marks)))
