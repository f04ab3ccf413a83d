"""How many round trips to the cloud each kind of call takes, counted on a stand-in.

    python -m benchmarks.round_trips

It exits 1 if a call takes more than three.
"""

import asyncio
import sys

from tests.facts.cloud.round_trips import CALLS, COOKBOOK, cost_of, furnish
from tests.facts.cloud.stand_in import running_stand_in
from webhook.judge import Judge
from webhook.policy import load

MAX_TRIPS = 3


def main() -> int:
    judges = Judge(load(["builtin"])), Judge(load(["builtin", COOKBOOK]))
    print("| Call | Round trips with the pack | With the cookbook |\n|---|---|---|")
    most = 0
    with running_stand_in() as stand_in:
        furnish(stand_in)
        for name, call in CALLS.items():
            pack, cookbook = (asyncio.run(cost_of(call, each, stand_in)).trips for each in judges)
            print(f"| {name[0].upper()}{name[1:]} | {pack} | {cookbook} |")
            most = max(most, pack, cookbook)
    print(f"\nAt most {MAX_TRIPS} round trips: {'met' if most <= MAX_TRIPS else 'MISSED'}.")
    return int(most > MAX_TRIPS)


if __name__ == "__main__":
    sys.exit(main())
