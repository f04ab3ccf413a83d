"""The four laws of docs/resource-rules.md, applied to things as the cloud shows them.

This is the oracle. It shares no code with the product.
"""

import unicodedata
from urllib.parse import unquote

from tests.cloud.rig import seed
from tests.cloud.sequences.rules import (
    EXCEPTIONS,
    LOCAL_DISKS,
    RULES,
    RULES_OF,
    Excess,
    breaks_local_disks,
)

WINDING_DOWN = ("stop", "shelve", "lock")
SCHEDULING = ("boot", "resize", "migrate", "live-migrate", "evacuate", "unshelve")


def failures(id_, thing):
    """Empty if the thing complies, is exempt, or has no place for the rule to judge."""
    if id_ == LOCAL_DISKS:
        return {"disks": None} if breaks_local_disks(thing) else {}
    if RULES[id_].fields & {"host", "availability_zone"} and not thing["host"]:
        return {}
    if id_ in EXCEPTIONS and EXCEPTIONS[id_].holds(thing):
        return {}
    return RULES[id_].failures(thing)


def broken_by(thing):
    ids = [*RULES_OF[thing["kind"]], *[LOCAL_DISKS] * (thing["kind"] == "server")]
    return {id_ for id_ in ids if failures(id_, thing)}


def harmed(kind, before, after):
    """Laws 1 and 2: the rules that a call breaks or makes worse. A new thing has no `before`."""
    found = set()
    for id_ in broken_by(after):
        old, new = failures(id_, before) if before else {}, failures(id_, after)
        if not old or (kind not in WINDING_DOWN and _is_worse(old, new)):
            found.add(id_)
    return found


def _is_worse(old, new):
    return any(
        check not in old or (read > old[check] if isinstance(read, Excess) else read != old[check])
        for check, read in new.items()
    )


def placements(step, before, after, hosts):
    """Law 3: the server on each host that Nova was free to choose. Empty if it had no choice."""
    stayed = step.kind == "unshelve" and before["status"] == "SHELVED"
    if step.kind not in SCHEDULING or step.names_host or stayed or not after["host"]:
        return []
    pin = after["pin"]
    binds = any(host.in_aggregate and host.zone == pin for host in hosts.values())
    found = [
        after | {"host": name, "availability_zone": host.zone}
        for name, host in hosts.items()
        if host.enabled and (host.zone == pin or not binds)
    ]
    if step.kind == "boot" and not pin:
        found.append(after | {"availability_zone": ""})
    return found


def lookalikes(step, before, after):
    """Law 4: what else the call could have left, for all that Nova's API tells beforehand."""
    if step.kind == "resize-revert":  # the API shows only the old flavor's size
        size = after["flavor"]["vcpus"], after["flavor"]["ram_mb"]
        for flavor in seed.FLAVORS:
            if (flavor["vcpus"], flavor["ram"]) == size:
                local_disks = flavor["id"] not in seed.EXTRA_SPECS
                other = {"name": flavor["name"], "local_disks": local_disks}
                yield after | {"flavor": after["flavor"] | other}
    if step.kind == "boot":  # it gets the stored key pair, but shows the name as it was sent
        yield after | {"key_name": plain(after["key_name"])}
    collection, _, item = step.path.removeprefix(f"/servers/{step.server_id}/").partition("/")
    if collection == "tags" and item:
        for tags in _with_key_changed(step.verb, set(before["tags"]), item):
            yield after | {"tags": sorted(tags)}
    if collection == "metadata" and item and step.verb == "DELETE":
        for keys in _with_key_changed(step.verb, set(before["metadata"]), item):
            yield after | {"metadata": {key: before["metadata"][key] for key in keys}}


def _with_key_changed(verb, keys, quoted):
    """The keys on a database that compares them exactly, and on one that does not."""
    for key in (unquote(quoted, "latin-1"), unquote(quoted)):
        twins = {each for each in keys if plain(each) == plain(key)}
        if verb == "DELETE":
            yield from (keys - {key}, keys - twins)
        else:
            yield from (keys | {key}, keys if twins else keys | {key})


def plain(text):
    """Without the case, accents and final spaces that MariaDB ignores."""
    letters = unicodedata.normalize("NFD", text.lower().rstrip(" "))
    return "".join(each for each in letters if not unicodedata.combining(each))
