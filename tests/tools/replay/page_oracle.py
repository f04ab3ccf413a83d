"""A log with every kind of outcome, and what a page should show of it.

The expected numbers are counted from the raw records, with none of the product's report code.
"""

import random
import unicodedata
from collections import Counter
from datetime import UTC, datetime, timedelta

from tests.support.logs import HUGE, LARGE, SERVER, SMALL, boot, decision, policies, policy
from webhook.audit.log import DecisionLog
from webhook.judge import Judge

RULES = """\
  - {id: small, mode: audit, operations: [boot, resize], require: flavor.vcpus <= 2}
  - {id: prefix, mode: warn, operations: [boot], require: "boot.name.startsWith('web')"}
  - {id: numbered, mode: audit, operations: [boot], require: "int(boot.name) > 0",
     when: "boot.name == 'db'"}
  - {id: idle, operations: [boot], require: "boot.name != ''"}
  - {id: unused, mode: "off", operations: [boot], require: "false"}
"""
EXCEPTIONS = "".join(
    f"---\n{{apiVersion: nova-admission/v2, kind: Exception, name: {name}, rules: [{rules}], "
    f"projects: [{project}], reason: Agreed., expires: '{expires}'}}\n"
    for name, rules, project, expires in [
        ("lab", "size/vcpus, size/small", "lab", "2030-01-12"),
        ("names", "size/prefix", "data", "2031-01-01"),
        ("nobody", "size/vcpus", "none", "2031-01-01"),
    ]
)
SHADOW = '  - {id: trial, operations: [boot], require: "size(boot.name) > 3"}\n'
IN_FORCE = {f"size/{name}" for name in ("vcpus", "small", "prefix", "numbered", "idle")}
NAMES = ["web-1", "web-10", "web-11", "db", "db-2", "Caf\u00e9", "cafe", "CAF\u00c9 2", 'a "b" \\']
PROJECTS, USERS = ["web", "data", "lab", "a&b=c #1"], ["ann", "bob", "cy"]
FIRST_DAY = datetime(2030, 1, 1, tzinfo=UTC)
DAYS = 20


def write_varied_log(folder, count):
    chance, enforced = random.Random(7), policies(policy(8, RULES + EXCEPTIONS))
    judges = Judge(enforced), Judge(enforced, policies(policy(2, SHADOW + RULES)))
    with DecisionLog(folder) as log:
        for _ in range(count):
            flavor = chance.choice([SMALL, SMALL, LARGE, HUGE])
            call = boot(flavor, *map(chance.choice, (NAMES, PROJECTS, USERS)))
            if chance.random() < 0.1:
                body = {"resize": {"flavorRef": flavor}}
                call = call._replace(path=f"/v2.1/servers/{SERVER}/action", body=body)
                call = call._replace(caller=call.caller._replace(roles=("admin",)))
            judge = chance.choice(judges)
            # Whole hours, so that some records lie exactly on the edge of a day.
            time = FIRST_DAY + timedelta(hours=chance.randrange(DAYS * 24))
            made = decision(call, judge, time)
            log.write(made, judge.policies, judge.shadow, dry_run=chance.random() < 0.2)


def outcomes_in(record):
    """Each is a rule, the set of its measures, and its Exception."""
    enforced = "would_deny" if record["dry_run"] else "denied"
    for outcome in record["outcomes"]:
        if "exception" in outcome:
            yield outcome["rule"], {"exempt"}, outcome["exception"]
        elif outcome["result"] in ("failed", "errored"):
            effect = {"deny": enforced, "warn": "warned", "audit": "audited"}[outcome["mode"]]
            yield outcome["rule"], {effect, outcome["result"]} - {"failed"}, None
    for key, effect in (("violations", "shadow_denied"), ("warnings", "shadow_warned")):
        for violation in record["shadow"][key] if record["shadow"] else ():
            yield violation["rule"], {effect}, None


def results_of(record):
    denied = "would_deny" if record["dry_run"] else "denied"
    result = f"unchanged_{'allowed' if record['allowed'] else denied}"
    return [result, *["shadow_differs"] * bool(record["shadow"] and record["shadow"]["differs"])]


def fields_of(record):
    user = record["caller"]["user_id"]
    return {"project": record["project_id"], "user": user, "operation": record["operation"]}


def name_of(record):
    server = record["facts"].get(f"server/{SERVER}") or record["call"]["body"]["server"]
    return server["name"]


def folded(text):
    return unicodedata.normalize("NFD", text).encode("ascii", "ignore").decode().lower()


def chosen(records, view):
    """Each record that passes the view, with the outcomes that count. `name` is an exact search."""
    for record in records:
        counted = [
            (rule, measures, exception)
            for rule, measures, exception in outcomes_in(record)
            if view.get("rule", rule) == rule
            and view.get("exception", exception) == exception
            and ("outcome" not in view or view["outcome"] in measures)
        ]
        if (
            (counted or not view.keys() & {"rule", "exception", "outcome"})
            and all(view.get(field, key) == key for field, key in fields_of(record).items())
            and ("result" not in view or view["result"] in results_of(record))
            and view.get("from", "0") <= record["time"][:10] <= view.get("to", "9")
            and folded(view.get("name", name_of(record))) == folded(name_of(record))
        ):
            yield record, counted


def expected(records, view):
    """Every number of the page that is not 0, by where it is."""
    numbers = Counter()
    for record, counted in chosen(records, view):
        places = {("shown",), *(("result", result) for result in results_of(record))}
        places.add(("day", record["time"][:10], results_of(record)[0]))
        places |= {(field, key, "all") for field, key in fields_of(record).items()}
        for rule, measures, exception in counted:
            groups = [*fields_of(record).items(), ("rule", rule)]
            groups += [("exception", exception)] if exception else []
            places |= {(*group, measure) for group in groups for measure in (*measures, "all")}
            places |= {("outcome", measure) for measure in measures}
        numbers.update(places)
    return numbers


def expected_unused(records, view):
    every = [each for record, _ in chosen(records, view) for each in outcomes_in(record)]
    fired = {rule for rule, measures, _ in every if not min(measures).startswith("shadow")}
    return (IN_FORCE - fired) | ({"lab", "names", "nobody"} - {used for _, _, used in every})
