"""Where a decision's time goes: each stage on the calls of `compare`'s headline, without HTTP."""

import tempfile
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import orjson

from benchmarks import workload
from webhook.audit.log import DecisionLog
from webhook.calls import gather, read
from webhook.calls.envelope import from_envelope, parse_json
from webhook.facts.inventory import load_inventory
from webhook.judge import Judge
from webhook.model import Facts, Request
from webhook.policy import load
from webhook.policy.decide import decide

CALLS, ROUNDS = 1000, 15

_In = TypeVar("_In")
_Out = TypeVar("_Out")


def timed(name: str, stage: Callable[[_In], _Out], inputs: Sequence[_In]) -> list[_Out]:
    """Print the stage's least CPU time for one input, and give its results."""
    rounds = []
    for _ in range(ROUNDS):
        started = time.process_time()
        for each in inputs:
            stage(each)
        rounds.append(time.process_time() - started)
    print(f"| {name} | {min(rounds) / len(inputs) * 1e6:.0f} µs |")
    return [stage(each) for each in inputs]


def main(folder: Path) -> None:
    (file := folder / "inventory.json").write_bytes(orjson.dumps(workload.large_inventory()))
    inventory, policies, now = load_inventory([file]), load(["builtin"]), datetime.now(UTC)
    judge = Judge(policies)
    envelopes = workload.distinct_envelopes(workload.lean_mix(CALLS), judge, inventory)
    bodies = [orjson.dumps(envelope) for envelope in envelopes]
    calls = [from_envelope(envelope) for envelope in envelopes]
    caller = inventory.identify(calls[0].token)

    def facts_of(request: Request) -> Facts:
        return gather(request, caller, policies.needs_of(request) or frozenset(), inventory)

    print("| Stage | CPU time |\n|---|---|")
    requests = timed("Read", lambda body: read(from_envelope(parse_json(body))), bodies)
    cases = [*zip(requests, timed("Gather", facts_of, requests), strict=True)]
    timed("Decide", lambda case: decide(policies, *case, now), cases)
    with DecisionLog(folder / "log", sync=False) as log:
        decisions = [judge.judge(call, inventory) for call in calls]
        timed("Record", lambda decision: log.write(decision, policies), decisions)

        def whole(body: bytes) -> None:
            log.write(judge.judge(from_envelope(parse_json(body)), inventory), policies)

        timed("All four in turn", whole, bodies)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
