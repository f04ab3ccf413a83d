"""A small cloud in which the test says when each allowed call takes effect, if it ever does."""

import asyncio
import copy
import json
import sqlite3
import time
from contextlib import closing
from itertools import count

from tests.calls.examples import DEMO
from tests.calls.support import SAMPLE, image
from tests.policy.test_laws import loaded
from webhook.facts.inventory import Inventory
from webhook.judge import Judge
from webhook.model import Call
from webhook.reservations.database import Database
from webhook.reservations.desk import Desk

GROUP = "44444444-0000-4000-8000-0000000000aa"
FLAVORS = {"1": ("m1.tiny", 1), "3": ("m1.medium", 2), "4": ("m1.large", 4), "5": ("m1.xlarge", 8)}
VOLUME_SIZES = {f"v{size}": size for size in range(1, 31)}
LONG_AGO, RECENT_SINCE, JUST_NOW = (f"2030-01-01T00:{minute}:00Z" for minute in ("00", "10", "15"))
_ZONES = {"e1": "east", "e2": "east", "w1": "west"}


def sent(method, path, body=None, user="demo", **more):
    headers = {"x-auth-token": user, "openstack-api-version": "compute 2.104"}
    return Call(method, f"/v2.1/{path}", headers, body and json.dumps(body).encode(), **more)


def boot(name="vm", flavor="1", group=False, user="demo", server=(), **more):
    asked = {"name": name, "flavorRef": flavor, "imageRef": image(2), "networks": "none"}
    hints = {"os:scheduler_hints": {"group": GROUP}} if group else {}
    return sent("POST", "servers", {"server": asked | dict(server), **hints}, user, **more)


def act(body, server="s"):
    return sent("POST", f"servers/{server}/action", body)


def attach(size):
    return sent(
        "POST", "servers/s/os-volume_attachments", {"volumeAttachment": {"volumeId": f"v{size}"}}
    )


class World:
    def __init__(self, folder):
        self.servers = {}
        self._file, self._ids = folder / "store.sqlite", count()
        self.desk = self.another_desk()

    def another_desk(self, timeout=60):
        return Desk(Database.at(f"sqlite:///{self._file}"), lease=120, timeout=timeout)

    def enforce(self, rule, exception=""):
        self.judge = Judge(loaded(rule, exception))

    def add(self, key=None, *, created_at=JUST_NOW, **fields):
        key = key or f"new-{next(self._ids)}"
        usual = {"name": "vm", "user": "demo", "flavor": "1", "status": "ACTIVE", "host": "e1"}
        empty = {"tags": [], "metadata": {}, "volumes": [], "group": False}
        self.servers[key] = {"id": key, "created_at": created_at} | usual | empty | fields
        self.servers[key].setdefault("hostname", self.servers[key]["name"])
        return self.servers[key]

    async def begin(self, call):
        """Look a call's facts up now. Calling the result judges it, however old they are then."""
        first = View(self.servers)
        first.may_answer.clear()
        task = asyncio.create_task(self.decide(call, first=first))
        await asyncio.sleep(0)

        async def finish():
            first.may_answer.set()
            return await task

        return finish

    async def decide(self, call, *, first=None, desk=None):
        views = iter([first])

        def look_up(_):
            return next(views, None) or View(self.servers)

        decision = await self.judge.judge_and_reserve(call, look_up, desk or self.desk)
        time.sleep(0.002)  # noqa: ASYNC251  (no service acts within one tick of the store's clock)
        record = Recorded(decision.facts)
        again = self.judge.judge_beside(record.pending, call, record, decision.time)
        assert again.verdict == decision.verdict, "it does not replay"
        return decision

    async def statuses(self, *calls):
        return [(await self.decide(call)).verdict.status for call in calls]

    def pass_time(self, seconds):
        pass_time(self._file, seconds)


def pass_time(file, seconds):
    with closing(sqlite3.connect(file)) as store, store:
        store.execute(
            "UPDATE nova_admission_reservations "
            "SET expires_at = expires_at - :by, kept_until = kept_until - :by",
            {"by": seconds},
        )


class View:
    """The cloud at one moment, as a live source."""

    def __init__(self, servers):
        self._servers = servers = copy.deepcopy(servers)
        self.may_answer = asyncio.Event()
        self.may_answer.set()
        there = [each for each in servers.values() if each["status"] != "DELETED"]
        members = [each["id"] for each in there if each["group"]]
        self._inventory = _EMPTY.extended(
            {
                "servers": [*map(_shown, there)],
                "server_groups": [
                    {"id": GROUP, "name": "g", "project_id": DEMO, "members": members}
                ],
            }
        )

    async def fetch(self):
        await self.may_answer.wait()
        return False

    def identify(self, token):
        return SAMPLE.identify("demo-admin")._replace(user_id=token)

    def look(self, kind, key, caller):
        fact = self._inventory.look(kind, key, caller)
        servers = self._servers.values()
        if kind in ("usage", "user-usage"):
            user = key.partition("/")[2]
            recent = [_recent(each) for each in servers if user in ("", each["user"])]
            return fact | {"recent": recent, "recent_since": RECENT_SINCE}
        if kind == "server-name":
            gone = (each for each in servers if each["status"] == "DELETED")
            return fact | {"deleted": [{"id": each["id"], "name": each["name"]} for each in gone]}
        return fact


class Recorded:
    """What a record keeps of a decision's facts, after a trip through JSON."""

    def __init__(self, facts):
        self._facts = facts
        is_listed = isinstance(facts.pending, list)
        self.pending = json.loads(json.dumps(facts.pending)) if is_listed else facts.pending

    def identify(self, token):
        return self._facts.caller

    def look(self, kind, key, caller):
        return self._facts.answers[f"{kind}/{key}"]


def _shown(server):
    return {
        "id": server["id"],
        "name": server["name"],
        "tenant_id": DEMO,
        "user_id": server["user"],
        "status": server["status"],
        "locked": False,
        "flavor": {"id": server["flavor"]},
        "image": {"id": image(2)},
        "metadata": server["metadata"],
        "tags": server["tags"],
        "server_groups": [GROUP] * server["group"],
        "OS-EXT-SRV-ATTR:host": server["host"],
        "OS-EXT-AZ:availability_zone": _ZONES.get(server["host"], ""),
        "pinned_availability_zone": None,
        "OS-EXT-STS:power_state": 1,
        "os-extended-volumes:volumes_attached": [
            {"id": key, "delete_on_termination": False} for key in server["volumes"]
        ],
    }


def _recent(server):
    fields = {key: server[key] for key in ("id", "name", "hostname", "status", "created_at")}
    return fields | {"user_id": server["user"], "flavor": FLAVORS[server["flavor"]][0]}


_EMPTY = Inventory().extended(
    {
        "flavors": [
            {"id": key, "name": name, "vcpus": vcpus, "ram": 512, "disk": 10}
            for key, (name, vcpus) in FLAVORS.items()
        ],
        "images": [{"id": image(2), "name": "linux", "status": "active", "visibility": "public"}],
        "volumes": [
            {"id": key, "size": size, "volume_type": "luks", "bootable": "false"}
            for key, size in VOLUME_SIZES.items()
        ],
        "hosts": [
            {"binary": "nova-compute", "host": host, "zone": zone, "status": "enabled"}
            for host, zone in _ZONES.items()
        ],
        "projects": [{"id": DEMO, "name": "demo"}],
    }
)
