"""No proof is contradicted by running calls through both sets. DIFF_EDITS sets how many edits."""

import os
from collections import Counter

import pytest

from tests.tools.diff import generated
from tests.tools.diff.edits import NOW, calls, edit
from webhook.judge import Judge
from webhook.tools.diff.dead_rules import dead_rules
from webhook.tools.diff.diff import compare

EDITS = int(os.environ.get("DIFF_EDITS", "8"))


def reported_by(difference):
    return {
        (change.direction, change.service, operation)
        for change in difference.changes
        for operation in change.operations
    }


def is_covered(made):
    """Whether a proof speaks of this call: it is well formed, and all its facts were found."""
    things = [made.facts, *(f for subject in made.facts.subjects for f in subject[:2] if f)]
    return not made.request.fault and not any(
        facts.gaps for thing in things for facts in thing.with_options()
    )


def flips(old, new, name, seed):
    """Each call that the two sets treat differently, with the direction."""
    judge = Judge(new, shadow=old)
    for call, source, time in calls(name, seed):
        made = judge.judge(call, source, time)
        if is_covered(made) and made.verdict.allowed != made.shadow.allowed:
            yield made, "newly_allowed" if made.verdict.allowed else "newly_denied"


@pytest.mark.timeout(600 + 10 * EDITS)
@pytest.mark.slow
def test_each_call_that_changes_is_among_those_reported():
    results, flipped, wrong = Counter(), 0, []
    for seed in range(EDITS):
        name, old, new = edit(seed)
        difference = compare(old, new, NOW, 5)
        results[difference.result] += 1
        reported = reported_by(difference)
        for made, direction in flips(old, new, name, seed):
            flipped += 1
            if (direction, made.request.service, made.request.operation) not in reported:
                wrong.append((seed, name, direction, made.request.call))
                break
        if seed % 100 == 99:
            print(f"{seed + 1} edits: {dict(results)}; unreported: {wrong}", flush=True)
    print(f"\n{EDITS} edits: {dict(results)}; {flipped} calls changed; {len(wrong)} unreported")
    assert wrong == []
    assert flipped > EDITS
    assert results["unknown"] <= EDITS / 4


def wrong_claims(seed, results):
    """What `diff` and the dead-rule check say of one generated edit that judging contradicts."""
    texts, old, new = generated.edit(seed)
    difference = compare(old, new, NOW, 10)
    results[difference.result] += 1
    reported, (dead,) = reported_by(difference), dead_rules(new.rules, NOW).values()
    for call, cloud in generated.calls():
        before, after = (Judge(each).judge(call, cloud, NOW) for each in (old, new))
        if not (is_covered(before) and is_covered(after)):
            continue
        direction = "newly_allowed" if after.verdict.allowed else "newly_denied"
        if before.verdict.allowed != after.verdict.allowed:
            results["calls changed"] += 1
            if (direction, "nova", after.request.operation) not in reported:
                yield seed, texts, direction, call
        refuted = {"never-fails": "failed", "never-passes": "passed"}.get(dead)
        if refuted in [outcome.result for outcome in after.verdict.outcomes]:
            yield seed, texts, dead, call
    for change in difference.changes:
        if example := change.example:
            source = Recorded(example.facts)
            allowed = [
                Judge(each).judge(example.request.call, source, example.time).verdict.allowed
                for each in (old, new)
            ]
            if allowed != [change.direction == "newly_denied", change.direction == "newly_allowed"]:
                yield seed, texts, "a false example", example.request.call


class Recorded:
    """The cloud of an example."""

    def __init__(self, facts):
        self.caller, self.answers = facts.caller, facts.answers

    def identify(self, token):
        return self.caller

    def look(self, kind, key, caller):
        return self.answers.get(f"{kind}/{key}")


@pytest.mark.timeout(600 + 60 * EDITS)
@pytest.mark.parametrize(
    "seeds",
    [range(6), pytest.param(range(6, 6 + 5 * EDITS), marks=pytest.mark.slow)],
    ids=["few", "many"],
)
def test_no_claim_about_generated_rules_is_contradicted(seeds):
    results = Counter()
    wrong = [found for seed in seeds if (found := next(wrong_claims(seed, results), None))]
    print(f"\n{len(seeds)} generated edits: {dict(results)}; {len(wrong)} contradicted")
    assert wrong == []
    assert results["calls changed"] > len(seeds)
    assert results["tighter"] + results["looser"] + results["same"] > 0
