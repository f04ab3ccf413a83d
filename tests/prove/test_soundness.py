"""No proof is contradicted by running calls through both sets. DIFF_EDITS sets how many edits."""

import os
from collections import Counter

import pytest

from tests.prove.edits import NOW, calls, edit
from webhook.judge import Judge
from webhook.prove.diff import compare

EDITS = int(os.environ.get("DIFF_EDITS", "16"))


def flips(old, new, name, seed):
    """Each call that the two sets treat differently, with the direction."""
    judge = Judge(new, shadow=old)
    for call, source, time in calls(name, seed):
        made = judge.judge(call, source, time)
        things = [made.facts, *(f for subject in made.facts.subjects for f in subject[:2] if f)]
        is_covered = not made.request.fault and not any(facts.gaps for facts in things)
        if is_covered and made.verdict.allowed != made.shadow.allowed:
            yield made, "newly_allowed" if made.verdict.allowed else "newly_denied"


@pytest.mark.timeout(600 + 10 * EDITS)
@pytest.mark.slow
def test_each_call_that_changes_is_among_those_reported():
    results, flipped, wrong = Counter(), 0, []
    for seed in range(EDITS):
        name, old, new = edit(seed)
        difference = compare(old, new, NOW, 5)
        results[difference.result] += 1
        reported = {
            (change.direction, change.service, operation)
            for change in difference.changes
            for operation in change.operations
        }
        for made, direction in flips(old, new, name, seed):
            flipped += 1
            if (direction, made.request.service, made.request.request_operation) not in reported:
                wrong.append((seed, name, direction, made.request.call))
                break
        if seed % 100 == 99:
            print(f"{seed + 1} edits: {dict(results)}; unreported: {wrong}", flush=True)
    print(f"\n{EDITS} edits: {dict(results)}; {flipped} calls changed; {len(wrong)} unreported")
    assert wrong == []
    assert flipped > EDITS
    assert results["unknown"] < EDITS / 4
