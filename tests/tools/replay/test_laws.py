"""A record holds all that the laws rest on, so a decision under them replays exactly."""

import json

import pytest

from tests.calls.examples import ARCHIVE, BATCH, DEMO, WEB, act, booting, on
from tests.calls.support import SAMPLE
from tests.support.logs import policies, policy_folder, records, report, write_log
from tests.support.policies import document
from webhook.judge import Judge

ADMIN = SAMPLE.identify("demo-admin")._replace(project_id=DEMO)
NOT_AZ2 = "server.availability_zone != 'az2'"
CALLS = [
    (booting(tags=["env:prod"], flavorRef="1"), False),
    (booting(tags=["env:prod"], flavorRef="1", availability_zone="az1", max_count=3), True),
    (act(WEB, "migrate"), False),
    (act(ARCHIVE, "unshelve"), False),
    (act(BATCH, "resize", {"flavorRef": "2"}), False),  # smaller, but it may move to az2
    (on(WEB, "DELETE", "/tags/ENV:PROD"), False),
    (on(BATCH, "PUT", "/tags/other"), True),
]


def about_servers(*requires):
    rules = [{"id": f"r{n}", "resource": "server", "require": r} for n, r in enumerate(requires)]
    return document("Policy", f"name: p\nrules: {json.dumps(rules)}")


@pytest.fixture
def logged(tmp_path):
    def write(*requires):
        calls = [sent._replace(caller=ADMIN) for sent, _ in CALLS]
        write_log(tmp_path / "log", calls, Judge(policies(about_servers(*requires))))
        return tmp_path / "log"

    return write


def test_choices_and_repairs_replay_alike(cli, logged):
    log = logged(NOT_AZ2, "'env:prod' in server.tags", "server.flavor.ram_mb <= 1024")
    assert [record["allowed"] for record in records(log)] == [allowed for _, allowed in CALLS]
    assert report(cli, "replay", log)["unchanged"] == len(CALLS)


def test_hosts_that_were_not_looked_up_are_not_guessed(cli, logged, tmp_path):
    candidate = policy_folder(tmp_path, about_servers(NOT_AZ2))
    results = report(cli, "replay", logged("server.name != ''"), "--policies", candidate)
    assert (results["undecidable"], results["newly_denied"]) == (5, 0)
