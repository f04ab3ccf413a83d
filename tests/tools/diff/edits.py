"""Seeded edits of the pack and the cookbook, and calls to run through both sides of one."""

import copy
import re
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from random import Random

from tests.calls.examples import CLOUD, EXAMPLES
from webhook.facts.inventory import load_inventory
from webhook.model import Caller, LoadError
from webhook.policy import load, restore
from webhook.tools.test.case import cases_of
from webhook.tools.test.prepare import Bench

NOW = datetime(2027, 1, 1, tzinfo=UTC)
COOKBOOK = Path(__file__).parents[3] / "examples/cookbook"
PROJECTS = ("d3e0a1c25b7f4e089c6d2f41a8b7c950", "1ab04c8e7d2f4b3a9e6c5d0f8a7b2c41", "lab")
ROLES = ("admin", "member", "reader", "manager", "on-call", "instance-creator")
SWAPS = {
    "<=": ["<", ">="], ">=": [">", "<="], " > ": [" >= ", " == "], "==": ["!="], "!=": ["=="],
    "&&": ["||"], "||": ["&&"], "!": [""], ".all(": [".exists("], ".exists(": [".all("],
    "startsWith": ["endsWith", "contains"], " 0": [" 1", " 2"], "new_server.": ["server."],
}  # fmt: skip
_SWAPPED = re.compile("|".join(map(re.escape, sorted(SWAPS, key=len, reverse=True))))


@cache
def shipped():
    return [load([source], shipped_tests=True) for source in ("builtin", COOKBOOK)]


@cache
def tests_by_policy():
    """The params, call, source and time of each of a policy's own tests."""
    found = {policy.name: [] for policies in shipped() for policy in policies.policies}
    for policies in shipped():
        bench = Bench(policies, load_inventory([]))
        for case in (case for document in policies.tests for case in cases_of(document)):
            _, call, source, time = bench.prepare(case)
            for name in case.get("policies", ()):
                found[name].append((case.get("params", {}).get(name, {}), call, source, time))
    return found


def edit(seed):
    """A policy's name, and a set with it before and after a few changes."""
    random = Random(seed)
    while True:
        whole = random.choice(shipped())
        name = random.choice([each for each in whole.policies if each.rules]).name
        params = random.choice(tests_by_policy()[name])[0]  # many rules are off by default
        old = whole.only([name]).with_params({name: params}).snapshot()
        old["documents"] = old["documents"][:2]
        new = copy.deepcopy(old)
        for _ in range(random.choice([1, 1, 1, 2])):
            random.choice(_CHANGES)(random, new["documents"])
        try:
            if new != old:
                return name, *random.sample([restore(old), restore(new)], 2)
        except LoadError:
            continue


def _varied(random, value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return type(value)(random.choice([value + 1, value * 2, value / 2, max(value - 1, 0)]))
    if isinstance(value, str):
        return random.choice([*ROLES, "az1", "web", "env:", value[:-1], value.replace("12", "11")])
    if isinstance(value, list) and value:
        return random.choice([value[1:], value[:-1], [*value, _varied(random, value[0])]])
    if value:
        key = random.choice(sorted(value))
        return random.choice([value | {key: _varied(random, value[key])}, {key: value[key]}, {}])
    return random.choice([[random.choice(ROLES)], {"VCPU": random.randint(1, 8)}])


def _param(random, documents):
    policy, config = documents[:2]
    if params := policy.get("params", {}) | config["params"]:
        name = random.choice(sorted(params))
        config["params"][name] = _varied(random, params[name])


def _expression(random, documents):
    rule = random.choice(documents[0]["rules"])
    variables = documents[0].get("variables", {})
    places = [(rule, key) for key in ("when", "require") if key in rule] * 3
    places += [(variables, name) for name in variables]
    if places:
        owner, key = random.choice(places)
        if found := list(_SWAPPED.finditer(text := str(owner[key]))):
            old = random.choice(found)
            owner[key] = text[: old.start()] + random.choice(SWAPS[old[0]]) + text[old.end() :]


def _mode(random, documents):
    rule = random.choice(documents[0]["rules"])
    documents[1]["rules"][rule["id"]] = {"mode": random.choice(["deny", "warn", "off"])}


def _scope(random, documents):
    rule = random.choice(documents[0]["rules"])
    if rule.get("operations", [])[1:] and random.random() < 0.5:
        rule["operations"] = random.sample(rule["operations"], len(rule["operations"]) - 1)
    else:
        rule.pop("when", None)


def _exception(random, documents):
    policy = documents[0]
    who = random.choice(
        [{"projects": [random.choice(PROJECTS)]}, {"when": "'admin' in caller.roles"}]
    )
    documents.append(
        {"apiVersion": "nova-admission/v2", "kind": "Exception", "name": f"e{len(documents)}"}
        | {"rules": [f"{policy['name']}/{random.choice(policy['rules'])['id']}"], "reason": "r"}
        | {"expires": random.choice(["2020-01-01", "2030-12-25", "2050-01-01"]), **who}
    )


_CHANGES = (_param, _param, _expression, _expression, _expression, _mode, _scope, _exception)


def calls(name, seed):
    """The policy's own tests and the catalog's examples: as they are, and with parts changed."""
    random = Random(seed)
    originals = [(call, source, time) for _, call, source, time in tests_by_policy()[name]]
    for call, source, time in [*originals * 4, *((call, CLOUD, None) for call in EXAMPLES)]:
        time = max(time or NOW, NOW)
        yield call, source, time
        known = call.caller or source.identify(call.token)
        project = known.project_id if isinstance(known, Caller) else PROJECTS[0]
        roles = tuple(random.sample(ROLES, random.choice([1, 1, 2])))
        caller = Caller("demo", random.choice([project, project, *PROJECTS]), roles=roles)
        later = random.choice([time, time.replace(year=2030, month=12, day=random.randint(15, 28))])
        yield call._replace(caller=caller), source, later
        yield call._replace(body=_with_other_numbers(random, call.body)), source, time


def _with_other_numbers(random, value):
    if isinstance(value, dict):
        return {key: _with_other_numbers(random, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_other_numbers(random, item) for item in value]
    return _varied(random, value) if type(value) is int and value > 0 else value
