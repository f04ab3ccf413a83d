"""Fuzz the log reader, the importers, `verify` and the reports. Only a UserError may escape.

    python -m fuzz.importers -max_total_time=60

Keep what it finds as a case in tests/audit/ or tests/tools/replay/.
"""

import contextlib
import io
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["webhook.audit", "webhook.tools.replay"]):
    from webhook.audit import inputs, policy_store
    from webhook.audit.verify import Verifier
    from webhook.tools.replay import batches
    from webhook.tools.replay.filters import ReplayFilters
    from webhook.tools.replay.joins import Responses
    from webhook.tools.replay.replayer import Replayer, Settings
    from webhook.tools.replay.report.output import Output
    from webhook.tools.replay.stats import ALL_KINDS, ReplayStats, Wanted, replay_batch

from webhook.model import Json, UserError
from webhook.policy import load
from webhook.tools.report.origin import Origin

DATA = Path(__file__).parents[1] / "tests/data/audit"
FROZEN = DATA / "format-1"
KEY = (FROZEN / "key").read_bytes().strip()
REPLAYERS = (
    Replayer(Settings(set_folders=policy_store.set_folders([], [FROZEN / "folder"]))),
    Replayer(Settings(), load(["builtin"])),
)
ODD_VALUES: list[Json] = [
    None,
    True,
    -1,
    2**70,
    1e308,
    "",
    "\0",
    "\ud800",
    "0001-01-01T00:00Z",
    [],
    [[]],
    {},
]


def blocks(data: bytes) -> Iterator[inputs.Block]:
    return inputs.split_blocks("fuzz", io.BytesIO(data))


def try_one(data: bytes) -> None:
    with contextlib.suppress(UserError):
        verifier = Verifier([KEY])
        for block in blocks(data):
            for place, line in block.lines():
                verifier.add(place, line)
        verifier.finish()
    for replayer in REPLAYERS:
        with contextlib.suppress(UserError):
            for batch in batches.to_batches([blocks(data)], {}):
                draw(replay_batch(replayer, batch, Wanted(ALL_KINDS, ReplayFilters(), True)))


RESPONSES = Responses([])
ORIGIN = Origin(["fuzz"], Settings().now)


def draw(stats: ReplayStats) -> None:
    for form in ("text", "json", "csv", "html") if stats.rows else ("text", "json"):
        with contextlib.redirect_stdout(io.StringIO()):
            output = Output(form, None, ORIGIN, RESPONSES, {}, {}, is_listing=True)
            output.add(stats)
            output.finish(stats, None)


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Flipped bytes rarely leave JSON whole, so half the time give one field an odd value."""
    line, _, rest = data.partition(b"\n")
    with contextlib.suppress(ValueError, RecursionError):
        document = json.loads(line)
        if seed % 2 and (places := list(fields(document))):
            holder, key = places[seed // 2 % len(places)]
            holder[key] = ODD_VALUES[seed // 4096 % len(ODD_VALUES)]
            return (json.dumps(document).encode() + b"\n" + rest)[:max_size]
    return bytes(atheris.Mutate(data, max_size))


def fields(value: Json) -> Iterator[tuple[Json, str | int]]:
    if isinstance(value, (dict, list)):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from fields(value[key])


def write_seeds(folder: Path) -> None:
    """Each pair of lines of the samples, which holds a whole call in every format."""
    envelope = (
        b'{"method": "POST", "path": "/v2.1/servers", "body": {"server": {}}, "time": "2030-01-01"}'
    )
    lines = [envelope]
    for path in [FROZEN / "stdout.log", *sorted(DATA.glob("traffic/*.log"))]:
        lines += [line for line in path.read_bytes().splitlines() if b"GET " not in line]
    for number in range(len(lines)):
        (folder / str(number)).write_bytes(b"\n".join(lines[number : number + 2]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        write_seeds(Path(corpus))
        atheris.Setup([*sys.argv, corpus], try_one, custom_mutator=mutate)
        atheris.Fuzz()
