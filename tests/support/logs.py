"""Small logs for tests, written by the real writer."""

import functools
import json
from datetime import UTC, datetime, timedelta

from webhook.audit.log import DecisionLog
from webhook.facts.inventory import load_inventory
from webhook.judge import Judge
from webhook.model import Call, Caller
from webhook.policy import load_texts

START = datetime(2030, 1, 1, 12, tzinfo=UTC)
IMAGE = "aaaaaaaa-0000-4000-8000-000000000001"
SERVER = "dddddddd-0000-4000-8000-000000000001"
SMALL, LARGE, HUGE = "2", "4", "7"  # the sample inventory's flavors of 1, 4 and 32 vCPUs


def policy(limit=8, more="", mode="deny"):
    return f"""
apiVersion: nova-admission/v2
kind: Policy
name: size
rules:
  - id: vcpus
    mode: {mode}
    operations: [boot, resize]
    require: flavor.vcpus <= {limit}
    message: Flavor ${{flavor.name}} is over the limit of {limit}.
{more}"""


@functools.cache
def policies(text=None, engine=None):
    return load_texts({"policy.yaml": text or policy()}, engine)


@functools.cache
def inventory():
    return load_inventory([])


def policy_folder(parent, text):
    folder = parent / "candidate"
    folder.mkdir(exist_ok=True)
    (folder / "policy.yaml").write_text(text)
    return folder


def boot(flavor=SMALL, name="vm", project="web", user="deployer", **fields):
    server = {"name": name, "flavorRef": flavor, "imageRef": IMAGE, **fields}
    caller = Caller(user, project, f"{project}-name", roles=("member",))
    return Call("POST", "/v2.1/servers", {}, {"server": server}, caller)


def decision(call=None, judge=None, time=START):
    return (judge or Judge(policies())).judge(call or boot(), inventory(), time)


def write_log(folder, calls, judge=None, step=timedelta(minutes=1), start=START, **settings):
    """The ids of the records, in order."""
    judge = judge or Judge(policies())
    decisions = [decision(call, judge, start + step * n) for n, call in enumerate(calls)]
    with DecisionLog(folder, **settings) as log:
        for made in decisions:
            log.write(made, judge.policies)
    return [made.id for made in decisions]


def files(folder):
    return sorted(folder.glob("*.jsonl"))


def records(folder):
    return [json.loads(line) for path in files(folder) for line in path.read_bytes().splitlines()]


def edit_lines(path, change):
    """`change` alters a list of the file's lines in place."""
    lines = path.read_bytes().splitlines(keepends=True)
    change(lines)
    path.write_bytes(b"".join(lines))


def replace_in(path, old, new):
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))


def report(cli, *arguments, **options):
    """A command's JSON, with its exit code under "exit", and without the time that it was made."""
    result = cli(*arguments, "--format", "json", **options)
    assert result.stdout, result.stderr
    printed = json.loads(result.stdout)
    printed.pop("made_at", None)
    return printed | {"exit": result.exit_code}
