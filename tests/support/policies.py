"""Small policies and requests for tests, judged against the built-in sample."""

from functools import cache
from textwrap import dedent, indent

from webhook.calls.envelope import from_document
from webhook.facts.inventory import load_inventory
from webhook.judge import Judge
from webhook.model import Gap

IMAGE = "aaaaaaaa-0000-4000-8000-000000000001"
DEMO_PROJECT = "d3e0a1c25b7f4e089c6d2f41a8b7c950"
LAB_PROJECT = "1ab04c8e7d2f4b3a9e6c5d0f8a7b2c41"
LAB_SERVER = "dddddddd-0000-4000-8000-000000000006"


def document(kind, body):
    return f"---\napiVersion: nova-admission/v2\nkind: {kind}\n{dedent(body).strip()}\n"


def policy(*rules, name="team", head=""):
    """A Policy whose rules are r1, r2, ... and judge boots unless they say otherwise."""
    text = document("Policy", f"name: {name}\n{dedent(head).strip()}") + "rules:\n"
    for number, rule in enumerate(rules, 1):
        operations = "" if "operations:" in rule or "resource:" in rule else "operations: [boot]\n"
        text += f"  - id: r{number}\n" + indent(operations + dedent(rule).strip(), "    ") + "\n"
    return text


def boot(flavor="2", **fields):
    return {"server": {"name": "vm", "flavorRef": flavor, "imageRef": IMAGE, **fields}}


@cache
def sample():
    return load_inventory([])


class Outage:
    """The sample, with some kinds of lookup failing."""

    def __init__(self, *kinds):
        self.kinds = kinds

    def identify(self, token):
        return self._gap("token") or sample().identify(token)

    def look(self, kind, key, caller):
        return self._gap(kind) or sample().look(kind, key, caller)

    def _gap(self, kind):
        return Gap("unavailable", 503, f"No {kind} lookup.") if kind in self.kinds else None


def judge(policies, request, *, token=None, source=None, now=None, server=None):
    call = from_document(request, server=server)
    if token:
        call = call._replace(headers={"x-auth-token": token})
    return Judge(policies).judge(call, source or sample(), now)
