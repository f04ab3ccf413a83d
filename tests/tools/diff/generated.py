"""Seeded rules about servers, edits of them, and calls on servers that keep or break them."""

import json
import re
from functools import cache
from random import Random

from tests.calls.examples import act, booting, on
from tests.calls.support import image
from tests.policy.test_laws import (
    SHELVED,
    Cloud,
    attach,
    detach,
    rename,
    replacing,
    resize,
    tagging,
)
from webhook.policy import load_texts

SECRET = "https://u:hunter22@example.org"
# In each, the braces hold the spellings that an edit can choose between.
CHECKS = (
    "server.flavor.vcpus {<=|<|>=|==|!=} {1|2|4}",
    "{2|4} {>=|>} server.flavor.vcpus",
    "server.flavor.vcpus in {[1]|[1, 2]|[2, 4]}",
    "server.flavor.ram_mb / server.flavor.vcpus {<=|>} {2048|1024}",
    "server.name.{startsWith|endsWith}('{web|2|legacy}')",
    "server.name {!=|==} '{web|web-2|vm}'",
    "'{a|b}' in server.metadata",
    "get(server.metadata, '{a|b}', '') {!=|==} '{1|2}'",
    "{!|}(get(server.metadata, 'a', '') in {['1']|['1', '2']})",
    "int(server.metadata.a) {<=|>=} {1|2}",
    "{['a']|['a', 'b']}.{all|exists}(k, k in server.metadata)",
    "server.metadata.{all|exists}(k, server.metadata[k] {!= '1'|!= '2'|.startsWith('1')})",
    "{!|}('{x|y}' in server.tags)",
    "server.tags.{all|exists}(t, t {==|!=} '{x|y}')",
    "size(server.{tags|disks|metadata}) {<=|>=} {1|2}",
    "server.disks.{all|exists}(d, d.size_gb {<=|>} {20|50|100})",
    "size(server.disks.filter(d, d.size_gb > {20|50|100})) {==|<=} {0|1}",
    "server.disks.map(d, d.size_gb).all(n, n <= {50|100})",
    "server.status {==|!=} '{ACTIVE|SHUTOFF|SHELVED_OFFLOADED}'",
    "server.status in {['SHUTOFF']|['SHUTOFF', 'VERIFY_RESIZE']}",
    "server.availability_zone {==|!=} '{east|west|}'",
    "server.host {==|!=} '{e1|e2|w1|}'",
    "{!|}server.name_taken",
)
LISTS = (
    ("server.disks", "x.size_gb {<=|>} {20|50|100}"),
    ("server.disks.filter(d, d.size_gb > {20|50})", "x.destination == '{local|volume}'"),
    ("server.tags", "x {==|!=} '{x|y}'"),
    ("server.metadata", "server.metadata[x] != '{1|2}'"),
    ("{['a']|['a', 'b']}", "x in server.metadata"),
)
EXCEPTIONS = (
    "server.name.startsWith('{legacy|web}')",
    "server.name == 'web-{1|2}'",
    "'{a|b}' in server.metadata",
    "server.{host == 'e1'|availability_zone == 'east'}",
    "server.flavor.vcpus >= {4|8}",
    "'{admin|nobody}' in caller.roles",
)
_CHOICE = re.compile(r"\{(.*?)\}")


def edit(seed):
    """Two sets that differ by a few changes, and the rule and Exception of each as text."""
    random = Random(seed)
    old = _draft(random)
    while (new := _edited(random, old)) == old:
        pass
    texts = [_text(each) for each in random.sample([old, new], 2)]
    return texts, *(load_texts({"p.yaml": text}) for text in texts)


def _written(random, pattern):
    return pattern, _CHOICE.sub(lambda found: random.choice(found[1].split("|")), pattern)


def _draft(random):
    """Each expression is held with the pattern that it came from."""
    draft = {"require": _written(random, random.choice(CHECKS))}
    if random.random() < 0.25:
        each, require = random.choice(LISTS)
        draft = {"each": _written(random, each), "require": _written(random, require)}
    for _ in range(random.choice([0, 1, 1, 2])):
        draft = _with_a_part_toggled(random, draft)
    return draft


def _with_a_part_toggled(random, draft):
    key = random.choice(["when", "&&", "||", "?", "exception", "exception", "operations"])
    if key in draft:
        return {other: part for other, part in draft.items() if other != key}
    patterns = {"exception": EXCEPTIONS, "operations": [""]}.get(key, CHECKS)
    return draft | {key: _written(random, random.choice(patterns))}


def _edited(random, draft):
    if random.random() < 0.4:
        return _with_a_part_toggled(random, draft)
    key = random.choice(sorted(draft))
    return draft | {key: _written(random, draft[key][0])}


def _text(draft):
    parts = {key: text for key, (_, text) in draft.items()}
    if "operations" in parts:
        parts = {key: text.replace("server.", "new_server.") for key, text in parts.items()}
    require = parts["require"]
    for operator in ("&&", "||"):
        require = f"({require}) {operator} {parts[operator]}" if operator in parts else require
    rule = {"id": "r", "require": f"{parts['?']} ? ({require}) : true" if "?" in parts else require}
    rule |= {"when": parts["when"]} if "when" in parts else {}
    rule |= {"each": {"x": parts["each"]}} if "each" in parts else {}
    judged = ["boot", "resize", "server-metadata", "server-tags", "migrate"]
    rule |= {"operations": judged} if "operations" in parts else {"resource": "server"}
    head = {"apiVersion": "nova-admission/v2", "name": "p"}
    documents = [head | {"kind": "Policy", "rules": [rule]}]
    if "exception" in parts:
        about = {"kind": "Exception", "rules": ["p"], "reason": "r", "expires": "2099-01-01"}
        documents.append(head | about | {"when": parts["exception"]})
    return "\n---\n".join(map(json.dumps, documents))


@cache
def clouds():
    random = Random(0)
    places = [{}, {"pin": "east"}, {"host": "w1"}, {"status": "SHUTOFF"}, SHELVED]
    return [
        Cloud(
            name=random.choice(["vm", "web", "web-2", "legacy-1"]),
            flavor=random.choice("2345"),
            metadata=random.choice(_METADATA),
            tags=random.choice(_TAGS),
            volumes=random.choice([(), (30,), (60, 200)]),
            more=[{"id": "twin", "name": "web", "tenant_id": Cloud().identify("").project_id}],
            **places[number % len(places)],
        )
        for number in range(30)
    ]


_METADATA = [{}, {"a": "1"}, {"a": "2"}, {"a": "3", "b": "1"}, {"b": "2"}, {"a": SECRET}]
_TAGS = [[], ["x"], ["y"], ["x", "y"], ["X", "z"]]
BOOTS = [
    booting(name=name, flavorRef=flavor, **more)
    for name in ("web", "legacy", SECRET)
    for flavor in "24"
    for more in (
        {},
        {"max_count": 3},
        {"availability_zone": "east"},
        {"availability_zone": "west:w1"},
        *({"metadata": each} for each in _METADATA[1:]),
        *({"tags": each} for each in _TAGS[1:3]),
    )
]
CALLS = [
    *map(rename, ("web", "web-2", "legacy-2", "other", SECRET)),
    *map(resize, "2345"),
    *(replacing(**each) for each in _METADATA),
    *(tagging(*each) for each in _TAGS),
    *(on("s", "DELETE", path) for path in ("/metadata/a", "/metadata/A", "/tags/x", "/tags/X")),
    attach(2),
    detach(0),
    detach(1),
    *(act("s", key, None) for key in ("os-stop", "os-start", "shelve", "unshelve", "migrate")),
    *(act("s", "migrate", {"host": host}) for host in ("e1", "e2", "w1")),
    act("s", "unshelve", {"availability_zone": "west"}),
    act("s", "rebuild", {"imageRef": image(2), "name": "web", "metadata": {"b": "1"}}),
]


def calls():
    yield from ((call, clouds()[0]) for call in BOOTS)
    yield from ((call, cloud) for cloud in clouds() for call in CALLS)
