"""Random calls to Nova, each with every state that it can lead to."""

import unicodedata
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from tests.policy.laws.cloud import (
    FLAVORS,
    IMAGES,
    KEYS,
    NAMES,
    TAGS,
    VALUES,
    ZONES,
    Cloud,
    Server,
    random_id,
    random_metadata,
    some,
)


class Outcome(NamedTuple):
    cloud: Cloud
    servers: tuple[Server, ...]  # those that the call made or changed, as it leaves them
    is_real: bool = True  # false for the zone "", which is judged though no server ends up there


class Step(NamedTuple):
    name: str
    method: str
    path: str
    body: dict | None
    server: Server | None  # before the call; None for a boot
    outcomes: list[Outcome]  # empty if Nova would find no host


def random_step(rng, cloud):
    """A call that Nova accepts for a server in the status that it has."""
    if not cloud.servers or rng.random() < (0.1 if len(cloud.servers) < 6 else 0.02):
        return _boot(rng, cloud)
    server = rng.choice(cloud.servers)
    calls = _Calls(rng, cloud, server)
    while True:
        if step := rng.choice(_ACCEPTED[server.status])(calls):
            return step


def _boot(rng, cloud):
    first = Server(
        id="",
        name=rng.choice(NAMES),
        flavor=rng.choice(FLAVORS),
        image=rng.choice(list(IMAGES)),
        metadata=random_metadata(rng),
        tags=frozenset(some(rng, TAGS, 3)),
        pin=rng.choice((*ZONES, None, None)),
    )
    fewest, most = rng.choice(((1, 1), (1, 1), (2, 2), (1, 3), (2, 3)))
    body = {
        "name": first.name,
        "flavorRef": first.flavor.id,
        "imageRef": IMAGES[first.image],
        "metadata": first.metadata,
        "tags": sorted(first.tags),
        "networks": "none",
        "min_count": fewest,
        "max_count": most,
    }
    hosts = cloud.open_hosts(first.pin)
    if first.pin:
        body["availability_zone"] = first.pin
    if hosts and rng.random() < 0.2:
        hosts = [rng.choice(hosts)]
        body["host"] = hosts[0].name

    ids = [random_id(rng) for _ in range(most)]
    outcomes = []
    for count in range(fewest, most + 1):  # the quota decides how many are made
        names = [f"{first.name}-{n}" for n in range(1, count + 1)] if count > 1 else [first.name]
        for host in hosts:
            made = [replace(first, id=ids[n], name=name).on(host) for n, name in enumerate(names)]
            outcomes.append(Outcome(cloud.having(*made), tuple(made)))
            if not first.pin and "host" not in body:
                zoneless = tuple(replace(server, zone="") for server in made)
                outcomes.append(Outcome(cloud.having(*made), zoneless, is_real=False))
    return Step("boot", "POST", "/servers", {"server": body}, None, outcomes)


def _as_the_database_compares(text):
    letters = unicodedata.normalize("NFD", text.rstrip(" ").lower())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _left_after_deleting(deleted, keys):
    """What remains if the database compares exactly, and if it does not."""
    alike = _as_the_database_compares(deleted)
    return (
        [key for key in keys if key != deleted],
        [key for key in keys if _as_the_database_compares(key) != alike],
    )


class _Calls:
    """Each public method draws one call on the server, or gives None if there is none to make."""

    def __init__(self, rng, cloud, server):
        self.rng, self.cloud, self.server = rng, cloud, server

    def _step(self, name, method, path, body, *states):
        outcomes = [Outcome(self.cloud.having(state), (state,)) for state in states]
        return Step(name, method, f"/servers/{self.server.id}{path}", body, self.server, outcomes)

    def _action(self, key, arguments, *states):
        return self._step(key, "POST", "/action", {key: arguments}, *states)

    def _with(self, **changes):
        return replace(self.server, **changes)

    def _destinations(self, pin):
        """The host that a move names, if it names one, and the hosts that it leaves open."""
        hosts = self.cloud.open_hosts(pin)
        others = [host for host in hosts if host.name != self.server.host]
        if others and self.rng.random() < 0.4:
            host = self.rng.choice(others)
            return {"host": host.name}, [host]
        return {}, hosts

    def rename(self):
        name = self.rng.choice(NAMES)
        return self._step("rename", "PUT", "", {"server": {"name": name}}, self._with(name=name))

    def set_key(self):
        key, value = self.rng.choice(KEYS), self.rng.choice(VALUES)
        after = self._with(metadata=self.server.metadata | {key: value})
        return self._step(
            "set key", "PUT", f"/metadata/{quote(key)}", {"meta": {key: value}}, after
        )

    def set_keys(self):
        given = random_metadata(self.rng)
        method, kept = self.rng.choice((("POST", self.server.metadata), ("PUT", {})))
        after = self._with(metadata=kept | given)
        return self._step("set keys", method, "/metadata", {"metadata": given}, after)

    def delete_key(self):
        if not (metadata := self.server.metadata):
            return None
        key = self.rng.choice(list(metadata))
        states = [
            self._with(metadata={each: metadata[each] for each in left})
            for left in _left_after_deleting(key, metadata)
        ]
        return self._step("delete key", "DELETE", f"/metadata/{quote(key)}", None, *states)

    def add_tag(self):
        tag = self.rng.choice(TAGS)
        after = self._with(tags=self.server.tags | {tag})
        return self._step("add tag", "PUT", _tag_path(tag), None, after)

    def set_tags(self):
        if not (tags := some(self.rng, TAGS, 3)):
            return self._step("set tags", "DELETE", "/tags", None, self._with(tags=frozenset()))
        after = self._with(tags=frozenset(tags))
        return self._step("set tags", "PUT", "/tags", {"tags": tags}, after)

    def delete_tag(self):
        tag = self.rng.choice(TAGS)
        states = [
            self._with(tags=frozenset(left)) for left in _left_after_deleting(tag, self.server.tags)
        ]
        return self._step("delete tag", "DELETE", _tag_path(tag), None, *states)

    def attach(self):
        if not (free := self.cloud.free_volumes()):
            return None
        volume = self.rng.choice(free)
        body = {"volumeAttachment": {"volumeId": volume.id}}
        after = self._with(volumes=(*self.server.volumes, volume))
        return self._step("attach", "POST", "/os-volume_attachments", body, after)

    def detach(self):
        if not self.server.volumes:
            return None
        volume = self.rng.choice(self.server.volumes)
        after = self._with(volumes=tuple(each for each in self.server.volumes if each != volume))
        return self._step("detach", "DELETE", f"/os-volume_attachments/{volume.id}", None, after)

    def rebuild(self):
        image = self.rng.choice(list(IMAGES))
        optional = [("name", self.rng.choice(NAMES)), ("metadata", random_metadata(self.rng))]
        given = dict(some(self.rng, optional, 2))
        after = self._with(image=image, **given)
        return self._action("rebuild", {"imageRef": IMAGES[image], **given}, after)

    def resize(self):
        flavor = self.rng.choice([each for each in FLAVORS if each != self.server.flavor])
        after = self._with(flavor=flavor, status="VERIFY_RESIZE", origin=self.server)
        hosts = self.cloud.open_hosts(self.server.pin)
        return self._action("resize", {"flavorRef": flavor.id}, *map(after.on, hosts))

    def confirm(self):
        after = self._with(status=self.server.origin.status, origin=None)
        return self._action("confirmResize", None, after)

    def revert(self):
        old = self.server.origin
        after = self._with(
            flavor=old.flavor, host=old.host, zone=old.zone, status=old.status, origin=None
        )
        return self._action("revertResize", None, after)

    def migrate(self):
        named, hosts = self._destinations(self.server.pin)
        after = self._with(status="VERIFY_RESIZE", origin=self.server)
        return self._action("migrate", named or None, *map(after.on, hosts))

    def live_migrate(self):
        named, hosts = self._destinations(self.server.pin)
        arguments = {"host": None, "block_migration": "auto"} | named
        return self._action("os-migrateLive", arguments, *map(self.server.on, hosts))

    def evacuate(self):
        named, hosts = self._destinations(self.server.pin)
        after = self._with(status="SHUTOFF")  # from microversion 2.95, it is left stopped
        return self._action("evacuate", named, *map(after.on, hosts))

    def shelve(self):
        return self._action("shelve", None, self.server.offloaded())

    def unshelve(self):
        asked = self.rng.choice(({}, {"availability_zone": self.rng.choice((*ZONES, None))}))
        pin = asked.get("availability_zone", self.server.pin)
        named, hosts = self._destinations(pin)
        after = self._with(status="ACTIVE", pin=pin)
        return self._action("unshelve", asked | named or None, *map(after.on, hosts))

    def lock_or_unlock(self):
        key = "unlock" if self.server.locked else "lock"
        return self._action(key, None, self._with(locked=not self.server.locked))

    def power(self):
        key, status = self.rng.choice(_POWER_ACTIONS[self.server.status])
        return self._action(key, None, self._with(status=status))

    def delete(self):
        outcomes = [Outcome(self.cloud.without(self.server), ())]
        return self._step("delete", "DELETE", "", None)._replace(outcomes=outcomes)


def _tag_path(tag):
    return f"/tags/{quote(tag, encoding='latin-1')}"  # as Nova decodes a tag in a path


_POWER_ACTIONS = {
    "ACTIVE": (("os-stop", "SHUTOFF"), ("pause", "PAUSED"), ("suspend", "SUSPENDED")),
    "SHUTOFF": (("os-start", "ACTIVE"),),
    "PAUSED": (("unpause", "ACTIVE"),),
    "SUSPENDED": (("resume", "ACTIVE"),),
}
_ALWAYS = (_Calls.rename, _Calls.lock_or_unlock)
_LABELS = (
    *(_Calls.set_key, _Calls.set_keys, _Calls.delete_key),
    *(_Calls.add_tag, _Calls.set_tags, _Calls.delete_tag),
)
_VOLUMES = (_Calls.attach, _Calls.detach)
_AT_REST = (*_ALWAYS, *_LABELS, _Calls.lock_or_unlock, _Calls.power, _Calls.shelve)
_REMAKING = (_Calls.resize, _Calls.resize, _Calls.rebuild, _Calls.migrate, _Calls.evacuate)
# A call that is listed several times is drawn more often.
_ACCEPTED = {
    "ACTIVE": (*_AT_REST, *_VOLUMES, *_REMAKING, _Calls.power, _Calls.live_migrate),
    "SHUTOFF": (*_AT_REST, *_VOLUMES, *_REMAKING, _Calls.power, _Calls.delete),
    "PAUSED": (*_AT_REST, *_VOLUMES, _Calls.live_migrate, *[_Calls.power] * 6),
    "SUSPENDED": (*_AT_REST, _Calls.delete, *[_Calls.power] * 6),
    "VERIFY_RESIZE": (*_ALWAYS, *_VOLUMES, *[_Calls.confirm, _Calls.revert] * 4),
    "SHELVED_OFFLOADED": (*_ALWAYS, *_VOLUMES, _Calls.delete, *[_Calls.unshelve] * 5),
}
