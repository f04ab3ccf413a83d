"""Make one sequence of calls, and note each way in which the product was wrong."""

import contextlib
from collections import Counter, defaultdict
from typing import NamedTuple

from tests.cloud.sequences import drafts, rules
from tests.cloud.sequences.claims import differences
from tests.cloud.sequences.drafts import KINDS

CHECKED_SHARE = 0.3  # of denied calls, which then go straight to Nova
COLUMNS = ("sent", "allowed", "accepted", "denied", "denials checked", "undecided", "failed")

_PLACE = ("server.availability_zone", "server.host")
_VOLUME_TYPE = ("server.disks.volume_type", "server.disks.volume_type_id")
# By kind of call, the fields for which an empty prediction means that the cloud will choose.
OPEN_FIELDS = {
    "boot": (*_PLACE, *_VOLUME_TYPE, "server.id", "server.hostname"),
    **dict.fromkeys(("resize", "migrate", "live-migrate", "evacuate", "unshelve"), _PLACE),
}


class Fault(NamedTuple):
    kind: str  # "prediction", "broken", "denial" or "scan"
    text: str


class Tally:
    """What happened, over all runs."""

    def __init__(self):
        self.calls = defaultdict(Counter)  # by column, then by kind of call
        self.claims = Counter()  # by field, the predictions that were compared
        self.denying_rules = Counter()
        self.faults = []

    def total(self, column):
        return self.calls[column].total()

    def missing(self, column, kinds=KINDS):
        """The kinds of call that could have been "accepted", or "denied", and never were."""
        possible = [name for name in kinds if column == "accepted" or KINDS[name].stoppable]
        return [name for name in possible if not self.calls[column][name]]

    def __str__(self):
        rows = [("", COLUMNS), *((name, [self.calls[c][name] for c in COLUMNS]) for name in KINDS)]
        rows.append(("all", [self.total(column) for column in COLUMNS]))
        return "\n".join(
            f"{name:22}"
            + "".join(f"{cell:>{len(c) + 2}}" for c, cell in zip(COLUMNS, cells, strict=True))
            for name, cells in rows
        )


class Run:
    def __init__(self, cloud, world, product, random, tally):
        self._cloud, self._world, self._product = cloud, world, product
        self._random, self._tally = random, tally

    def draw(self, kinds=KINDS):
        """A random call. It leans to the kinds that were not yet both accepted and denied."""
        random, tally = self._random, self._tally
        servers = {
            name: found for name in kinds if (found := drafts.servers_for(name, self._world))
        }
        undenied, unaccepted = tally.missing("denied", servers), tally.missing("accepted", servers)
        if undenied and random.random() < 0.4:
            name = random.choice(undenied)
            (server,) = random.choices(servers[name], map(_strictness, servers[name]))
        else:
            (name,) = random.choices(list(servers), [KINDS[name].weight for name in servers])
            name = random.choice(unaccepted) if unaccepted and random.random() < 0.4 else name
            server = random.choice(servers[name])
        return drafts.draw(random, self._world, name, server)

    def take(self, step, checked_share=CHECKED_SHARE):
        self._step, self._before = step, self._world.servers
        verdict, predict = self._product.judge(step)
        assert verdict.operation == step.kind, step
        self._count("sent")
        if verdict.allowed:
            self._count("allowed")
            prediction = predict()
            if (changed := self._send()) is not None:
                self._check_allowed(prediction, changed)
            return
        by_rule = {rules.oracle_id(o.rule) for o in verdict.outcomes if o.result == "failed"}
        self._count("denied" if by_rule else "undecided")
        self._tally.denying_rules.update(by_rule)
        if not by_rule or self._random.random() < checked_share:
            prediction = predict()
            if (changed := self._send()) is not None and not self._has_failed(changed):
                self._check_denied(verdict, by_rule, prediction, changed)

    def _send(self):
        """The servers that the call made or acted on. None if Nova refused it."""
        step, world = self._step, self._world
        with contextlib.ExitStack() as stack:
            if step.kind == "evacuate":
                stack.enter_context(self._cloud.host_down(self._before[step.server_id]["host"]))
            reply = step.send(self._cloud)
            self._cloud.settle()
        if reply.status >= 300:
            world.refresh([step.server_id] if step.server_id else [])
            self._check_rules_kept()
            return None
        self._request_id = reply.headers["x-openstack-request-id"]
        if step.kind == "boot":
            ids = world.unseen_ids()
        elif step.server_id:
            ids = [step.server_id]
        else:
            members = (
                s
                for s in self._before.values()
                for g in s["server_groups"]
                if g["id"] in step.target
            )
            ids = [server["id"] for server in members]
        world.refresh(ids)
        return [server for id_, server in world.servers.items() if id_ in ids]

    def _check_allowed(self, prediction, changed):
        found = self._differences(prediction, changed)
        if found and self._has_failed(changed):
            self._count("failed")
            if self._step.kind == "boot" or any(s["status"] == "ERROR" for s in changed):
                return
        else:
            self._count("accepted")
            self._tally.claims.update(field for server in prediction.servers for field in server)
            for difference in found:
                self._note("prediction", difference)
        self._check_rules_kept()

    def _differences(self, prediction, changed):
        open_fields, claimed = OPEN_FIELDS.get(self._step.kind, ()), prediction.servers
        if len(claimed) > len(changed) > 1:
            claimed = claimed[:-1]  # the name it would have if quota had left room for only one
        if self._step.kind == "shelve" and changed[0]["status"] == "SHELVED":
            # This cloud puts off the offload. The prediction is of the server after that.
            later = ("status", "host", "availability_zone")
            claimed = [{k: v for k, v in each.items() if k not in later} for each in claimed]
        found = differences(claimed, changed, open_fields)
        if changed:
            found += differences(prediction.usage, changed[0]["usage"], path="usage")
        return found

    def _check_rules_kept(self):
        """Of every server, since a call on one can make another break a rule."""
        for id_, server in self._world.servers.items():
            old = rules.broken_by(self._before[id_]) if id_ in self._before else set()
            if broken := rules.broken_by(server) - old:
                self._note("broken", f"{server['name']} now breaks {sorted(broken)}")

    def _check_denied(self, verdict, by_rule, prediction, changed):
        step = self._step
        if not by_rule:
            # No API tells the old flavor of a resize when several fit.
            if not (step.kind == "resize-revert" and verdict.status == 503):
                self._note("denial", f"Nova did it, after {verdict.status} {verdict.violations}")
            return
        self._count("denials checked")
        for difference in self._differences(prediction, changed):
            self._note("prediction", difference)
        before = self._before.get(step.server_id)
        open_fields = self._left_open(prediction, changed)
        for id_ in sorted(by_rule):
            fields = rules.RULES[id_].fields if id_ in rules.RULES else {"flavor", "disks"}
            if fields & open_fields:
                continue
            if id_ == rules.LOCAL_DISKS and step.kind == "resize" and rules.has_local_disk(before):
                continue  # the pack does not count on a resize to remove a disk
            if not any(id_ in rules.broken_by(server) for server in changed):
                self._note("denial", f"the result complies with {id_}")
            elif before and all(before[key] == changed[0][key] for key in fields | {"name"}):
                self._note("denial", f"it changes nothing that {id_} reads")

    def _left_open(self, prediction, changed):
        """The fields whose value Nova was free to choose."""
        paths = set(OPEN_FIELDS.get(self._step.kind, ())).intersection(_PLACE)
        fields = {path.removeprefix("server.") for path in paths}
        fields = {name for name in fields for each in prediction.servers if each.get(name) == ""}
        if self._step.kind == "shelve" and changed[0]["status"] == "SHELVED":
            fields |= {"host", "availability_zone"}
        is_count_open = len(prediction.servers) > len(changed)
        return fields | ({"name_taken"} if is_count_open else set())

    def _has_failed(self, changed):
        return any(
            server["status"] == "ERROR" or self._world.has_failed(server["id"], self._request_id)
            for server in changed
        )

    def _count(self, column):
        self._tally.calls[column][self._step.kind] += 1

    def _note(self, kind, text):
        step, number = self._step, self._tally.total("sent")
        server = self._before.get(step.server_id, {})
        state = {key: server[key] for key in ("name", "status", "host") if server}
        self._tally.faults.append(Fault(kind, f"{text}\n  call {number}, on {state}, by {step}"))


def _strictness(server):
    """A weight that favours the servers to which the most rules apply."""
    return (1 + len(server["tags"]) + len(server["metadata"])) ** 3 if server else 1
