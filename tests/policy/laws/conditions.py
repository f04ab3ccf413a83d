"""Random conditions on a server."""

from tests.policy.laws.cloud import HOST_NAMES, IMAGES, KEYS, NAMES, TAGS, VALUES, ZONES
from tests.policy.laws.expressions import (
    OPERATORS,
    Check,
    Choice,
    Comparison,
    Items,
    Junction,
    Loop,
    Not,
    Number,
    Respelt,
    none_of,
)

TOPICS = ("name", "flavor", "image", "metadata", "tags", "disks", "place", "state", "usage")
_STATUSES = ("ACTIVE", "SHUTOFF", "PAUSED", "VERIFY_RESIZE", "SHELVED_OFFLOADED")
_EMPTY = ("size({}) == 0", "{} == []", "{}.size() == 0", "0 == size({})")


def _number(cel, field, of):
    return Number(cel, {field}, lambda scope: of(getattr(scope["server"], field)))


_VCPUS = _number("server.flavor.vcpus", "flavor", lambda flavor: flavor.vcpus)
_RAM = _number("server.flavor.ram_mb", "flavor", lambda flavor: flavor.ram_mb)
_RAM_GB = _number("server.flavor.ram_mb / 1024", "flavor", lambda flavor: flavor.ram_mb // 1024)
_DISK_COUNT = _number("size(server.disks)", "disks", len)
_VOLUME_GB = _number(
    "sum(server.disks.filter(v, v.destination == 'volume').map(v, v.size_gb))",
    "disks",
    lambda disks: sum(disk.size_gb for disk in disks if disk.destination == "volume"),
)
_USED_VCPUS = Number(
    "usage.resources.VCPU",
    {"usage"},
    lambda scope: sum(server.flavor.vcpus for server in scope["servers"]),
)
_SERVER_COUNT = Number("usage.servers", {"usage"}, lambda scope: len(scope["servers"]))

_DISKS = Items(
    "server.disks",
    {"disks"},
    lambda scope: {disk.id or disk.role: disk for disk in scope["server"].disks},
    "disk",
)
_TAGS = Items("server.tags", {"tags"}, lambda scope: {t: t for t in scope["server"].tags}, "tag")
_KEYS = Items(
    "server.metadata", {"metadata"}, lambda scope: {k: k for k in scope["server"].metadata}, "key"
)


class Conditions:
    """Draws conditions on a few topics, so that the parts of one rule bear on each other.

    Given a policy's `head`, it moves some parts to the `params` and `variables` there.
    """

    def __init__(self, rng, topics, head=None):
        self.rng, self.topics, self.head = rng, topics, head

    def condition(self, depth):
        made = self._combined(depth, lambda: getattr(self, f"_{self.rng.choice(self.topics)}")())
        return Respelt(self._named("variables", made.cel) or made.cel, made)

    def _named(self, section, value):
        """Now and then, put the value in the policy's head and give the name that reads it."""
        if not self.head or self.rng.random() > 0.15:
            return None
        name = f"n{len(self.head[section])}"
        self.head[section][name] = value
        return f"{section}.{name}"

    def items(self, topic):
        if topic == "disks":
            return _DISKS
        own, words = (_TAGS, TAGS) if topic == "tags" else (_KEYS, KEYS)
        if self.rng.random() < 0.5:
            return own
        words = self.rng.sample(words, 3)
        cel = self._named("params", words) or repr(words)
        return Items(cel, set(), lambda scope: {word: word for word in words}, own.kind)

    def on_item(self, items, name, depth):
        """A condition that reads the loop variable `name`."""
        made = self._combined(depth, lambda: getattr(self, f"_a_{items.kind}")(items, name))
        if self.rng.random() < 0.15:
            topics = TOPICS if name == "x" else ("name", "flavor", "state")  # loops nest one deep
            other = Conditions(self.rng, topics).condition(0)
            return Junction("||", made, other)
        return made

    def _combined(self, depth, leaf):
        def part():
            return self._combined(depth - 1, leaf)

        form = self.rng.choice(("leaf", "&&", "&&", "||", "!", "?:")) if depth else "leaf"
        if form == "leaf":
            return leaf()
        if form == "!":
            return Not(part())
        return Choice(part(), part(), part()) if form == "?:" else Junction(form, part(), part())

    def _limit(self, number, *limits):
        limit = self.rng.choice(limits)
        sides = [
            number,
            Number(self._named("params", limit) or str(limit), set(), lambda scope: limit),
        ]
        self.rng.shuffle(sides)
        return self._compared(*sides)

    def _compared(self, left, right):
        return Comparison(left, self.rng.choice((*OPERATORS, "<=", ">=")), right)

    def _text(self, cel, reads, of, words):
        """A test of a string, which law 2 holds to its old value."""
        word, other = self.rng.sample(words, 2)
        text, test = self.rng.choice(
            (
                (f"{cel} == {word!r}", lambda value: value == word),
                (f"{cel} != {word!r}", lambda value: value != word),
                (f"{cel} in {[word, other]}", lambda value: value in (word, other)),
                (f"{cel}.startsWith({word[:2]!r})", lambda value: value.startswith(word[:2])),
            )
        )

        def values(scope):
            try:
                return of(scope)
            except KeyError:
                return None

        return Check(text, reads, lambda scope: test(of(scope)), values)

    def _field(self, cel, field, words):
        return self._text(cel, {field}, lambda scope: getattr(scope["server"], field), words)

    def _loop(self, topic):
        items = self.items(topic)
        form = self.rng.choice(("all", "all", "exists", "empty"))
        if form == "empty":
            return none_of(items, "y", self.on_item(items, "y", 1), self.rng.choice(_EMPTY))
        keep = self.on_item(items, "y", 0) if self.rng.random() < 0.25 else None
        body = self.on_item(items, "y", self.rng.randint(0, 1))
        loop = Loop(form, items, "y", body, keep)
        if self.rng.random() < 0.1:
            return Respelt(f"cel.bind(them, {loop.list_cel}, them.{form}(y, {body.cel}))", loop)
        return loop

    def _name(self):
        if self.rng.random() < 0.2:
            return self._limit(_number("size(server.name)", "name", len), 3, 5)
        return self._field("server.name", "name", NAMES)

    def _flavor(self):
        form = self.rng.random()
        if form < 0.2:
            return self._compared(_VCPUS, _RAM_GB)
        return self._limit(_VCPUS, 1, 2, 4) if form < 0.7 else self._limit(_RAM, 2048, 4096)

    def _image(self):
        return self._field("server.image.name", "image", list(IMAGES))

    def _place(self):
        form = self.rng.random()
        if form < 0.3:
            return self._field("server.host", "host", HOST_NAMES)
        if form < 0.45:  # only the zone "" fails this
            zone = self._field("server.availability_zone", "zone", ZONES).values
            cel = f"server.availability_zone in {list(ZONES)}"
            return Check(cel, {"zone"}, lambda scope: zone(scope) in ZONES, zone)
        return self._field("server.availability_zone", "zone", ZONES)

    def _state(self):
        if self.rng.random() < 0.4:
            return Check("server.locked", {"locked"}, lambda scope: scope["server"].locked)
        return self._field("server.status", "status", _STATUSES)

    def _usage(self):
        if self.rng.random() < 0.3:
            return self._limit(_SERVER_COUNT, 3, 5)
        return self._limit(_USED_VCPUS, 8, 12, 20)

    def _disks(self):
        form = self.rng.random()
        if form < 0.5:
            return self._loop("disks")
        return self._limit(_VOLUME_GB, 50, 200) if form < 0.85 else self._limit(_DISK_COUNT, 1, 2)

    def _tags(self):
        form, tag = self.rng.random(), self.rng.choice(TAGS)
        if form < 0.4:
            return self._loop("tags")
        if form < 0.55:
            return self._limit(_number("size(server.tags)", "tags", len), 1, 2)
        return _has_tag(repr(tag), lambda scope: tag)

    def _metadata(self):
        form, key = self.rng.random(), self.rng.choice(KEYS)
        if form < 0.35:
            return self._loop("metadata")
        if form < 0.45:
            return self._limit(_number("size(server.metadata)", "metadata", len), 1, 2)
        if form < 0.55 and key.isascii() and key.isalpha():
            return _has_key(f"has(server.metadata.{key})", lambda scope: key)
        return self._lookup(repr(key), lambda scope: key)

    def _lookup(self, cel, key):
        """A check that looks up one key of the metadata, which may be missing."""

        def value(scope):
            return scope["server"].metadata[key(scope)]

        def value_or_empty(scope):
            return scope["server"].metadata.get(key(scope), "")

        form, reads = self.rng.random(), {"metadata"}
        if form < 0.4:
            return _has_key(f"{cel} in server.metadata", key)
        if form < 0.65:
            return self._text(f"server.metadata[{cel}]", reads, value, VALUES)
        if form < 0.75:
            length = Number(f"size(server.metadata[{cel}])", reads, lambda s: len(value(s)))
            return self._limit(length, 3, 4)
        spelling = self.rng.choice(
            (f"get(server.metadata, {cel}, '')", f"server.metadata[?{cel}].orValue('')")
        )
        check = self._text(spelling, reads, value_or_empty, VALUES)
        check.may_count = lambda scope: key(scope) in scope["server"].metadata
        return check

    def _a_disk(self, items, name):
        if self.rng.random() < 0.6:
            size = Number(f"{name}.size_gb", {"item"}, lambda scope: scope[name].size_gb)
            return self._limit(size, 20, 40, 100)
        return self._text(
            f"{name}.destination",
            {"item"},
            lambda scope: scope[name].destination,
            ("local", "volume"),
        )

    def _a_tag(self, items, name):
        if items is _TAGS:
            return self._text(name, {"item"}, lambda scope: scope[name], TAGS)
        return _has_tag(name, lambda scope: scope[name])

    def _a_key(self, items, name):
        if items is _KEYS and self.rng.random() < 0.5:
            return self._text(name, {"item"}, lambda scope: scope[name], KEYS)
        return self._lookup(name, lambda scope: scope[name])


def _has_tag(cel, tag):
    return Check(f"{cel} in server.tags", {"tags"}, lambda s: tag(s) in s["server"].tags)


def _has_key(cel, key):
    return Check(
        cel,
        {"metadata"},
        lambda scope: key(scope) in scope["server"].metadata,
        may_count=lambda scope: scope["server"].metadata.get(key(scope)),
    )
