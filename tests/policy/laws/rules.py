"""Random rules and Exceptions: what each means, and the policy file that says so."""

import json
from typing import NamedTuple

from tests.policy.laws.cloud import PROJECT
from tests.policy.laws.conditions import TOPICS, Conditions
from tests.policy.laws.expressions import FALSE, TRUE, Check, Choice, Junction, Loop

_LISTS = ("disks", "tags", "metadata")
_IS_ADMIN = Check("'admin' in caller.roles", {"caller"}, lambda s: "admin" in s["caller"].roles)
_IS_ALICE = Check("caller.user_id == 'alice'", {"caller"}, lambda s: s["caller"].user_id == "alice")


class Exemption(NamedTuple):
    written: dict
    meaning: object  # a condition


class Rule(NamedTuple):
    name: str
    mode: str
    written: dict
    head: dict  # its policy's `params` and `variables`
    meaning: object  # one condition for `when`, `each` and `require` together
    exemptions: list[Exemption]

    @property
    def reads(self):
        return self.meaning.reads.union(*(each.meaning.reads for each in self.exemptions))


def random_rules(rng, count, cloud):
    """Rules that share a few topics, so that one call is of interest to several of them."""
    topics = rng.sample(TOPICS, 3)
    return [
        _random_rule(rng, f"p{number}", rng.sample(topics, rng.randint(1, 2)), cloud)
        for number in range(count)
    ]


def _random_rule(rng, name, topics, cloud):
    head = {"params": {}, "variables": {}}
    draw = Conditions(rng, topics, head)
    lists = [topic for topic in topics if topic in _LISTS]
    if lists and rng.random() < 0.5:
        written, meaning = _with_each(rng, draw, rng.choice(lists))
    else:
        meaning = draw.condition(rng.randint(0, 2))
        written = {"require": meaning.cel}
        if rng.random() < 0.35:
            when = draw.condition(rng.randint(0, 1))
            written["when"], meaning = when.cel, Choice(when, meaning)
    mode = rng.choice(("deny", "deny", "warn", "audit"))
    exemptions = [_random_exemption(rng, cloud) for _ in range(rng.choice((0, 0, 0, 1, 1, 2)))]
    return Rule(name, mode, written, head, meaning, exemptions)


def _with_each(rng, draw, topic):
    items = draw.items(topic)
    keep = draw.on_item(items, "x", 1) if rng.random() < 0.4 else None
    body = FALSE if keep and rng.random() < 0.3 else draw.on_item(items, "x", rng.randint(0, 1))
    written, terms = {"require": body.cel}, []
    if rng.random() < 0.3:
        terms.append(draw.on_item(items, "x", 0))
        body = Choice(terms[0], body)
    meaning = loop = Loop("all", items, "x", body, keep)
    if rng.random() < 0.3:  # a term of `when` that does not read the item is judged first
        terms.append(Conditions(rng, ("name", "flavor", "state", "place")).condition(0))
        meaning = Choice(terms[-1], loop)
    if terms:
        written["when"] = Junction("&&", *terms).cel
    return written | {"each": {"x": loop.list_cel}}, meaning


def _random_exemption(rng, cloud):
    key = rng.choice(cloud.servers).id
    is_the_one = Check(f"server.id == {key!r}", {"id"}, lambda scope: scope["server"].id == key)
    on_server = Conditions(rng, rng.sample((*TOPICS, "place", "state"), 2)).condition(
        rng.randint(0, 1)
    )
    on_caller = rng.choice((_IS_ADMIN, _IS_ALICE))
    both = Junction(rng.choice(("&&", "||")), on_caller, on_server)
    return rng.choice(
        (
            *[Exemption({"when": on_server.cel}, on_server)] * 6,
            Exemption({"when": is_the_one.cel}, is_the_one),
            Exemption({"when": on_caller.cel}, on_caller),
            Exemption({"when": both.cel}, both),
            Exemption({"users": ["alice"]}, _IS_ALICE),
            Exemption(
                {"users": ["alice"], "when": on_server.cel}, Junction("&&", _IS_ALICE, on_server)
            ),
            Exemption({"projects": [PROJECT], "when": on_server.cel}, on_server),
            Exemption({"projects": [PROJECT]}, TRUE),
            Exemption({"projects": ["0" * 32]}, FALSE),
            Exemption({"projects": [PROJECT], "expires": "2001-01-01"}, FALSE),
        )
    )


def policy_file(rules):
    """Each rule is a Policy of its own, followed by its Exceptions."""
    documents = []
    for rule in rules:
        only = {"id": "rule", "resource": "server", "mode": rule.mode, **rule.written}
        documents.append({"kind": "Policy", "name": rule.name, **rule.head, "rules": [only]})
        documents += [
            {
                "kind": "Exception",
                "name": f"{rule.name}-{number}",
                "rules": [rule.name],
                "reason": "It was drawn.",
                "expires": "2099-01-01",
                **exemption.written,
            }
            for number, exemption in enumerate(rule.exemptions)
        ]
    return "".join(
        f"---\n{json.dumps({'apiVersion': 'nova-admission/v2', **each}, ensure_ascii=False)}\n"
        for each in documents
    )
