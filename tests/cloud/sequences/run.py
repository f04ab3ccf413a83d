"""Make one sequence of calls, and note each way in which the product was wrong."""

import contextlib
from collections import Counter, defaultdict
from typing import NamedTuple

from tests.cloud.sequences import drafts, laws, rules
from tests.cloud.sequences.claims import differences
from tests.cloud.sequences.drafts import KINDS

CHECKED_SHARE = 0.3  # of denied calls, which then go straight to the service
COLUMNS = ("sent", "allowed", "accepted", "denied", "denials checked", "undecided", "failed")

# Calls that change nothing in Cinder or Neutron.
ONLY_NOVA = ("server-update", "server-tags", "server-metadata", "lock", "unlock", "stop", "start")
# Calls whose work Nova can do with no service token. Cinder wants one to end an attachment.
NEED_NO_SERVICE_TOKEN = ("boot", "interface-attach", "interface-detach", "security-group-add")

# What may be empty in a prediction because the cloud has yet to make it up.
MADE_AT_BOOT = ("server.id", "server.hostname", "server.disks.id")
MADE_UP = (
    *("volume.id", "security_group.id", "security_group.rules.id"),
    *("server.ports.id", "server.ports.floating_ips", "server.ports.security_groups.rules.id"),
)


class Fault(NamedTuple):
    kind: str  # "prediction", "broken", "choice", "denial", "own call", "oracle" or "scan"
    text: str


class Tally:
    """What happened, over all runs."""

    def __init__(self, kinds, boots=1):
        self.kinds = kinds
        self._wanted = {("accepted", "boot"): boots}  # of all else, one is enough
        self.own_calls = 0  # of Nova to Cinder and Neutron, that a rule judged
        self.calls = defaultdict(Counter)  # by column, then by kind of call
        self.claims = Counter()  # by variable and field, the predictions that were compared
        self.denying_rules = Counter()
        self.faults = []

    def note(self, fault):
        print(f"{fault.kind}: {fault.text}", flush=True)
        self.faults.append(fault)

    def total(self, column):
        return self.calls[column].total()

    def missing(self, column):
        """The kinds of call that could have been "accepted", or "denied", and too seldom were."""
        possible = [name for name in self.kinds if column == "accepted" or KINDS[name].stoppable]
        return [n for n in possible if self.calls[column][n] < self._wanted.get((column, n), 1)]

    def __str__(self):
        rows = [("", COLUMNS)]
        rows += [(name, [self.calls[c][name] for c in COLUMNS]) for name in self.kinds]
        rows.append(("all", [self.total(column) for column in COLUMNS]))
        return "\n".join(
            f"{name:27}"
            + "".join(f"{cell:>{len(c) + 2}}" for c, cell in zip(COLUMNS, cells, strict=True))
            for name, cells in rows
        )


class Run:
    def __init__(self, cloud, world, product, random, tally, fronts=None):
        self._cloud, self._world, self._product = cloud, world, product
        self._random, self._tally, self._fronts = random, tally, fronts

    def draw(self, leaning=0.3):
        """A random call. It leans to the kinds that were not yet both accepted and denied."""
        random, tally, world = self._random, self._tally, self._world
        targets = {name: found for name in tally.kinds if (found := KINDS[name].targets(world))}
        undenied, unaccepted = (
            [name for name in tally.missing(column) if name in targets]
            for column in ("denied", "accepted")
        )
        if undenied and random.random() < leaning:
            name = random.choice(undenied)
            (target,) = random.choices(targets[name], map(self._strictness, targets[name]))
        else:
            (name,) = random.choices(list(targets), [KINDS[name].weight for name in targets])
            name = random.choice(unaccepted) if unaccepted and random.random() < leaning else name
            target = random.choice(targets[name])
        return drafts.draw(random, world, name, target)

    def _strictness(self, target):
        """A weight that favours the servers to which the most rules apply, and what they use."""
        server = target and self._world.servers.get(target.get("server_id", target["id"]))
        return (1 + len(server["tags"]) + len(server["metadata"])) ** 3 if server else 1

    def take(self, step, checked_share=CHECKED_SHARE):
        self._step, self._before = step, self._world.things
        verdict, predict = self._product.judge(step)
        assert verdict.operation == step.kind, step
        self._count("sent")
        if verdict.allowed:
            self._count("allowed")
            predictions = predict()
            with self._novas_own_calls_judged():
                changed = self._send()
            if changed is not None:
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

    @contextlib.contextmanager
    def _novas_own_calls_judged(self):
        kind = self._step.kind
        if not self._fronts or self._step.service != "nova" or kind in ONLY_NOVA:
            yield
            return
        has_service_token = kind not in NEED_NO_SERVICE_TOKEN or self._random.random() < 0.5
        with self._fronts.in_place(has_service_token):
            yield
        for decision in self._fronts.new_decisions():
            self._tally.own_calls += bool(decision["outcomes"])
            if not decision["allowed"]:
                self._note("own call", f"{has_service_token=}, {decision}")

    def _send(self):
        """The things that the call made, changed or acted on. None if the service refused it."""
        step, world = self._step, self._world
        with contextlib.ExitStack() as stack:
            if step.kind == "evacuate":
                stack.enter_context(self._cloud.host_down(self._before[step.server_id]["host"]))
            reply = step.send(self._cloud)
            self._cloud.settle()
        only_nova = step.kind in ONLY_NOVA
        if reply.status >= 300:
            world.refresh([step.server_id] if step.server_id else [], only_nova=only_nova)
            self._check_rules_kept()
            return None
        self._request_id = reply.headers["x-openstack-request-id"]
        if step.kind == "boot":
            ids = world.unseen_ids()
        elif step.server_id:
            ids = [step.server_id]
        else:
            servers = world.servers.values()
            ids = [s["id"] for s in servers for g in s["server_groups"] if g["id"] in step.target]
        world.refresh(ids, only_nova=only_nova)
        if step.kind == "port-delete":
            self._tell_nova_of_lost_ports()
        return [
            thing
            for id_, thing in world.things.items()
            if id_ in ids or _own_state(thing) != _own_state(self._before.get(id_, {}))
        ]

    def _tell_nova_of_lost_ports(self):
        """Neutron does this in a real cloud. Without it, Nova goes on showing their addresses."""
        events = [
            {"name": "network-vif-deleted", "server_uuid": server["id"], "tag": port["id"]}
            for server in _servers_in(self._before.values())
            for port in server["ports"]
            if port["id"] not in self._world.ports
        ]
        if events:
            path = "/v2.1/os-server-external-events"
            self._cloud.call("service", "POST", path, json={"events": events})
            self._cloud.settle()

    def _check_allowed(self, predictions, changed):
        found = self._differences(predictions, changed)
        if found and self._has_failed(changed):
            self._count("failed")
            if self._step.kind == "boot" or any(map(_is_in_error, changed)):
                return
        else:
            self._count("accepted")
            self._tally.claims.update((p.kind, field) for p in predictions for field in p.thing)
            for difference in found:
                self._note("prediction", difference)
            self._check_every_host(changed)
        self._check_rules_kept()

    def _differences(self, predictions, changed):
        """How each thing that changed, or was predicted to, differs from the closest prediction."""
        ids = {each["id"] for each in changed} | {each.thing.get("id") for each in predictions}
        return [
            difference
            for id_, thing in self._world.things.items()
            if id_ in ids
            for difference in min(
                (self._differences_from(p, thing) for p in predictions if p.kind == thing["kind"]),
                key=len,
                default=[f"nothing was predicted of the {thing['kind']} {thing['name']}"],
            )
        ]

    def _differences_from(self, prediction, thing):
        claimed, step = prediction.thing, self._step
        if prediction.kind != "server":
            return differences(claimed, thing, MADE_UP, prediction.kind)
        if step.kind == "shelve" and thing["status"] == "SHELVED":
            # This cloud puts off the offload. The prediction is of the server after that.
            later = ("status", "host", "availability_zone")
            claimed = {key: value for key, value in claimed.items() if key not in later}
        if step.verb == "PUT" and "/tags/" in step.path:
            # MariaDB adds no tag beside its twin. No rule can object to a call that does nothing.
            outcomes = laws.lookalikes(step, self._before[thing["id"]], thing)
            if claimed.get("tags") in [each["tags"] for each in outcomes]:
                claimed = claimed | {"tags": thing["tags"]}
        if step.kind == "boot" and claimed.get("key_name") == laws.plain(thing["key_name"]):
            # The prediction names the key pair that it got. Nova shows the name that was sent.
            claimed = claimed | {"key_name": thing["key_name"]}
        found = differences(claimed, thing, MADE_UP + MADE_AT_BOOT * (step.kind == "boot"))
        return found + differences(prediction.usage, thing["usage"], path="usage")

    def _check_rules_kept(self):
        """Of every thing, since a call on one can make another break a rule."""
        for id_, thing in self._world.things.items():
            if harmed := laws.harmed(self._step.kind, self._before.get(id_), thing):
                self._note("broken", f"{thing['name']} is now worse under {sorted(harmed)}")

    def _check_every_host(self, changed):
        """A call must not be allowed on the luck of the host that Nova picked."""
        for server in _servers_in(changed):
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
            self._note("denial", f"it was done, after {verdict.status} {verdict.violations}")
            return
        self._count("denials checked")
        for difference in self._differences(predictions, changed):
            self._note("prediction", difference)
        for thing in changed:
            by_rule = by_rule - laws.harmed(step.kind, self._before.get(thing["id"]), thing)
        for server in (servers := _servers_in(changed)):
            old = self._before.get(server["id"])
            placed = laws.placements(step, old, server, self._world.hosts)
            for other in (*placed, *laws.lookalikes(step, old, server)):
                by_rule = by_rule - laws.harmed(step.kind, old, other)
        if step.kind == "boot" and len(servers) > 1:
            by_rule = by_rule - self._harmed_by_lone_name(servers[0])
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
        is_taken = any(each["name"] == name for each in _servers_in(self._before.values()))
        return laws.harmed("boot", None, server | {"name": name, "name_taken": is_taken})

    def _has_failed(self, changed):
        if any(map(_is_in_error, changed)):
            return True
        servers = _servers_in(changed) if self._step.service == "nova" else []
        return any(self._world.has_failed(server["id"], self._request_id) for server in servers)

    def _count(self, column):
        self._tally.calls[column][self._step.kind] += 1

    def _note(self, kind, text):
        step, number = self._step, self._tally.total("sent")
        server = self._before.get(step.server_id, {})
        shown = ("name", "status", "host", "pin", "tags", "metadata")
        state = {key: server[key] for key in shown if server}
        text += f"\n  call {number}, on {state}, by {step}\n  with {self._world.hosts}"
        self._tally.note(Fault(kind, text))


def _servers_in(things):
    return [thing for thing in things if thing["kind"] == "server"]


def _is_in_error(thing):
    return thing.get("status", "").lower().startswith("error")


def _own_state(thing):
    """Without what a call on another server changes, and what no rule reads of a volume."""
    others = ("usage", "name_taken", "server_groups", "status", "server_id")
    return {key: value for key, value in thing.items() if key not in others}
