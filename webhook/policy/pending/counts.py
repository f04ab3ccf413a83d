"""Add pending calls to the variables that count servers: `usage`, `size` and `name_taken`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

from webhook.bodies.values import MAX_INT
from webhook.model import Facts, Json
from webhook.model.facts import OF_SUBJECT, Subject
from webhook.model.pending import PendingCall, Totals
from webhook.model.variables import overlaps

# These describe other servers too, so what a call does to them is reserved as a count or a name.
COUNTED = ("usage", "server.name_taken", "server.server_groups.size")


def reads_counts(needs: Iterable[str]) -> bool:
    return any(overlaps(of_thing(need), path) for need in needs for path in COUNTED)


def of_thing(need: str) -> str:
    """A need by the name that a `resource` rule has for it."""
    return need.removeprefix(OF_SUBJECT).removeprefix("new_")


class PendingCounts:
    """The sums over all pending calls."""

    def __init__(self, pending: Sequence[PendingCall]) -> None:
        self._totals: dict[str, list[Totals]] = {}
        self._names: dict[str, list[tuple[str, str]]] = {}
        self._sum = cache(self._sum_of)  # a call may touch many servers of one project
        for call in pending:
            for key, totals in call.get("counts", {}).items():
                self._totals.setdefault(key, []).append(totals)
            for each in call.get("names", ()):
                holder = each["project_id"], each["server_id"]
                self._names.setdefault(each["name"], []).append(holder)

    def __bool__(self) -> bool:
        return bool(self._totals or self._names)

    def added_to(self, facts: Facts, server_id: str) -> Facts:
        """The facts as they would be if every pending call had added its servers and names.

        `server_id` is that of the server in the call's path, if there is one.
        """
        subjects = tuple(map(self._added_to_subject, facts.subjects))
        return self._added(facts, "", server_id, "new_server")._replace(subjects=subjects)

    def _added_to_subject(self, subject: Subject) -> Subject:
        project, before = subject.project_id, subject.before
        after = self._added(subject.after, project, subject.id, "server")
        if before:
            was_taken = before.values.get("server", {}).get("name_taken")
            before = self._added(before, project, subject.id, "server")
            if _name(before) != _name(after) and was_taken is not None:
                # A clash under the old name is no excuse for one under a new name.
                server = {**before.values["server"], "name_taken": was_taken}
                before = before._replace(values={**before.values, "server": server})
        return subject._replace(after=after, before=before)

    def _added(self, facts: Facts, project: str, server_id: str, variable: str) -> Facts:
        """An empty `project` stands for the one project whose counts the call looked up."""
        of_project = self._sum(f"usage/{project}")
        # The pending calls hold the counts of only those users whom the call looked up.
        of_user = self._sum(f"user-usage/{project}")

        def edit(part: Facts) -> Facts:
            values = dict(part.values)
            if usage := values.get("usage"):
                values["usage"] = _plus(usage, of_project)
                if "user" in usage:
                    values["usage"]["user"] = _plus(usage["user"], of_user)
            if server := values.get(variable):
                values[variable] = self._server(server, project, server_id)
            return part._replace(values=values)

        return facts.edited(edit)

    def _server(self, server: Json, project: str, server_id: str) -> Json:
        server = dict(server)
        if "name_taken" in server:
            server["name_taken"] = server["name_taken"] or any(
                project in ("", their_project) and (not theirs or theirs != server_id)
                for their_project, theirs in self._names.get(server.get("name"), ())
            )
        if "server_groups" in server:
            server["server_groups"] = [self._group(each) for each in server["server_groups"]]
        return server

    def _group(self, group: Json) -> Json:
        pending = self._totals.get(f"server-group/{group.get('id')}", ())
        return _plus(group, {"size": sum(each["servers"] for each in pending)})

    def _sum_of(self, prefix: str) -> Json:
        every = [
            t for key, totals in self._totals.items() if key.startswith(prefix) for t in totals
        ]
        flavors, resources = Counter[str](), Counter[str]()
        for totals in every:
            flavors.update(totals.get("flavors", {}))
            resources.update(totals.get("resources", {}))
        servers = sum(totals.get("servers", 0) for totals in every)
        return {"servers": servers, "flavors": flavors, "resources": resources}


def _name(thing: Facts) -> str | None:
    name: str | None = thing.values.get("server", {}).get("name")
    return name


def _plus(fields: Json, added: Json) -> Json:
    """Add numbers, and maps of numbers, to those of the fields that were gathered."""
    result = dict(fields)
    for name in fields.keys() & added.keys():
        if isinstance(more := added[name], int):
            result[name] = min(fields[name] + more, MAX_INT)
        else:
            sums = sorted((Counter(fields[name]) + more).items())
            result[name] = {key: min(total, MAX_INT) for key, total in sums}
    return result
