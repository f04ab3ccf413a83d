"""Make one sequence of calls, and note each way in which the product was wrong."""

import contextlib
from collections import Counter, defaultdict
from typing import NamedTuple

from tests.cloud.sequences import drafts, laws, rules
from tests.cloud.sequences.claims import differences
from tests.cloud.sequences.drafts import KINDS

CHECKED_SHARE = 0.3  # of denied calls, which then go straight to Nova
COLUMNS = ("sent", "allowed", "accepted", "denied", "denials checked", "undecided", "failed")

# What is empty in a boot's prediction because the cloud has yet to make it up.
MADE_AT_BOOT = ("server.id", "server.hostname", "server.disks.id")


class Fault(NamedTuple):
    kind: str  # "prediction", "broken", "choice", "denial", "oracle" or "scan"
    text: str


class Tally:
    """What happened, over all runs."""

    def __init__(self):
        self.calls = defaultdict(Counter)  # by column, then by kind of call
        self.claims = Counter()  # by field, the predictions that were compared
        self.denying_rules = Counter()
        self.faults = []

    def note(self, fault):
        print(f"{fault.kind}: {fault.text}", flush=True)
        self.faults.append(fault)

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
            predictions = predict()
            if (changed := self._send()) is not None:
                self._check_allowed(predictions, changed)
            return
        by_rule = {
            rules.oracle_id(each.rule)
            for each in verdict.outcomes
            if each.result == "failed" and not each.exception
        }
        self._count("denied" if by_rule else "undecided")
        self._tally.denying_rules.update(by_rule)
        if not by_rule or self._random.random() < checked_share:
            predictions = predict()
            if (changed := self._send()) is not None and not self._has_failed(changed):
                self._check_denied(verdict, by_rule, predictions, changed)

    def disable_a_host_or_none(self):
        """An operator's work between two calls. The product is not asked."""
        disabled = self._random.choice([None, None, None, *self._world.hosts])
        for host in self._world.hosts:
            self._cloud.set_host_enabled(host, host != disabled)
        self._world.refresh_hosts()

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

    def _check_allowed(self, predictions, changed):
        found = self._differences(predictions, changed)
        if found and self._has_failed(changed):
            self._count("failed")
            if self._step.kind == "boot" or any(s["status"] == "ERROR" for s in changed):
                return
        else:
            self._count("accepted")
            self._tally.claims.update(field for each in predictions for field in each.server)
            for difference in found:
                self._note("prediction", difference)
            self._check_every_host(changed)
        self._check_rules_kept()

    def _differences(self, predictions, changed):
        """For each server, how it differs from the closest prediction."""
        return [
            difference
            for server in changed
            for difference in min(
                (self._differences_from(each, server) for each in predictions),
                key=len,
                default=[f"nothing was predicted of {server['name']}"],
            )
        ]

    def _differences_from(self, prediction, server):
        claimed = prediction.server
        if self._step.kind == "shelve" and server["status"] == "SHELVED":
            # This cloud puts off the offload. The prediction is of the server after that.
            later = ("status", "host", "availability_zone")
            claimed = {key: value for key, value in claimed.items() if key not in later}
        if self._step.verb == "PUT" and "/tags/" in self._step.path:
            # MariaDB adds no tag beside its twin. No rule can object to a call that does nothing.
            outcomes = laws.lookalikes(self._step, self._before[server["id"]], server)
            if claimed.get("tags") in [each["tags"] for each in outcomes]:
                claimed = claimed | {"tags": server["tags"]}
        if self._step.kind == "boot" and claimed.get("key_name") == laws.plain(server["key_name"]):
            # The prediction names the key pair that it got. Nova shows the name that was sent.
            claimed = claimed | {"key_name": server["key_name"]}
        found = differences(claimed, server, MADE_AT_BOOT if self._step.kind == "boot" else ())
        return found + differences(prediction.usage, server["usage"], path="usage")

    def _check_rules_kept(self):
        """Of every server, since a call on one can make another break a rule."""
        for id_, server in self._world.servers.items():
            if harmed := laws.harmed(self._step.kind, self._before.get(id_), server):
                self._note("broken", f"{server['name']} is now worse under {sorted(harmed)}")

    def _check_every_host(self, changed):
        """A call must not be allowed on the luck of the host that Nova picked."""
        for server in changed:
            before = self._before.get(server["id"])
            placed = laws.placements(self._step, before, server, self._world.hosts)
            if placed and server not in placed and not self._has_failed([server]):
                self._note("oracle", f"Nova chose {server['host']}, which was not left open")
            for other in placed:
                if harmed := laws.harmed(self._step.kind, before, other):
                    place = f"{other['host']} in {other['availability_zone']!r}"
                    self._note("choice", f"on {place} it is worse under {sorted(harmed)}")

    def _check_denied(self, verdict, by_rule, predictions, changed):
        """Each rule that denied the call must be harmed by some way that it could turn out."""
        step, before = self._step, self._before.get(self._step.server_id)
        if not by_rule:
            self._note("denial", f"Nova did it, after {verdict.status} {verdict.violations}")
            return
        self._count("denials checked")
        for difference in self._differences(predictions, changed):
            self._note("prediction", difference)
        for server in changed:
            old = self._before.get(server["id"])
            placed = laws.placements(step, old, server, self._world.hosts)
            for other in (server, *placed, *laws.lookalikes(step, old, server)):
                by_rule = by_rule - laws.harmed(step.kind, old, other)
        if step.kind == "boot" and len(changed) > 1:
            by_rule = by_rule - self._harmed_by_lone_name(changed[0])
        if before and rules.has_local_disk(before) and step.kind != "rebuild":
            # The pack's rules are about calls, and it does not count on one to remove a disk.
            by_rule = by_rule - {rules.LOCAL_DISKS}
        for id_ in sorted(by_rule):
            self._note("denial", f"no outcome is worse under {id_}")

    def _harmed_by_lone_name(self, server):
        """If quota had left room for only one server of a boot, its name would have no number."""
        if "min_count" in self._step.body["server"]:
            return set()
        name = server["name"].rpartition("-")[0]
        is_taken = any(each["name"] == name for each in self._before.values())
        return laws.harmed("boot", None, server | {"name": name, "name_taken": is_taken})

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
        shown = ("name", "status", "host", "pin", "tags", "metadata")
        state = {key: server[key] for key in shown if server}
        text += f"\n  call {number}, on {state}, by {step}\n  with {self._world.hosts}"
        self._tally.note(Fault(kind, text))


def _strictness(server):
    """A weight that favours the servers to which the most rules apply."""
    return (1 + len(server["tags"]) + len(server["metadata"])) ** 3 if server else 1
