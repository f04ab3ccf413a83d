"""The four laws of a `resource` rule, on generated rules, clouds and sequences of calls.

The product's verdict on each call is compared with that of an oracle which shares no code with it.
The parts are in laws/: `cloud` and `calls` model Nova, `conditions` and `rules` draw the rules,
`expressions` gives them a meaning in plain Python, `oracle` applies the laws, and `trial` runs one
seed. A failure names its seed, so `Trial(seed, engine).run().faults` shows it again.
"""

from collections import Counter

import pytest

from tests.policy.laws.trial import Trial

# Calls that the laws must both allow and refuse somewhere in a run.
CALLS = (
    *("boot", "rename", "rebuild", "resize", "revertResize", "attach", "detach"),
    *("set key", "set keys", "delete key", "add tag", "set tags", "delete tag"),
    *("migrate", "os-migrateLive", "evacuate", "shelve", "unshelve"),
    *("os-stop", "os-start", "pause", "lock"),
)
# What is special about the placement, in a call on which a rule reads the host or the zone.
PLACES = ("pinned", "not pinned", "pinned to a zone that no aggregate names", "a host is disabled")
SITUATIONS = (
    *(f"{call} {answer}" for call in CALLS for answer in ("allowed", "refused")),
    *(
        f"{mode} {answer}"
        for mode in ("deny", "warn", "audit")
        for answer in ("allowed", "refused")
    ),
    # Law 1
    *(
        f"{before}, then {after}"
        for before in ("new", "complies", "exempt")
        for after in ("complies", "exempt", "breaks")
    ),
    # Law 2
    *("breaks, then complies", "breaks, then exempt", "nothing that is read changes", "winds down"),
    *(f"still breaks: {how}" for how in ("NONE", "ITEM_MENDED", "NUMBER_CLOSER")),
    *(
        f"still breaks: {how}"
        for how in ("NUMBER_FURTHER", "OTHER_VALUES", "NEW_ITEM", "NEW_CHECK")
    ),
    # Law 3
    *("breaks, then on no host", "on no host, then on no host", "on no host, then breaks"),
    *(f"only some outcomes of {call} are refused" for call in ("boot", "resize", "unshelve")),
    *(f"only some outcomes of {call} are refused" for call in ("migrate", "evacuate")),
    *(f"{place}, {answer}" for place in PLACES for answer in ("allowed", "refused")),
    # Law 4
    *(f"only some outcomes of {call} are refused" for call in ("delete key", "delete tag")),
    *(f"scan: {standing}" for standing in ("complies", "exempt", "breaks", "on no host")),
)


def check(seeds):
    """Every fourth seed runs on the portable engine, which is the slower one."""
    trials = [Trial(seed, "native" if seed % 4 else "portable").run() for seed in seeds]
    faults = [fault for trial in trials for fault in trial.faults]
    assert not faults, f"{len(faults)} faults. The shortest:\n{min(faults, key=len)}"

    met = sum((trial.met for trial in trials), Counter())
    assert [situation for situation in SITUATIONS if not met[situation]] == []
    assert met["unspecified"] < 0.02 * (met["allowed"] + met["refused"])


def test_the_laws_hold():
    check(range(40))


@pytest.mark.slow
def test_the_laws_hold_for_many_more_rules():
    check(range(40, 200))
