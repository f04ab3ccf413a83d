"""`usage.user` and a server group's `size`, on inventories and on the log of an earlier release."""

from pathlib import Path

import pytest

from tests.calls.examples import ARCHIVE, CLOUD, DEMO, WEB, act, booting, server_group
from tests.policy.test_resource_rules import loaded
from tests.support.logs import policy_folder, report
from tests.support.policies import policy
from webhook.judge import Judge

RELEASED_LOG = Path(__file__).parents[1] / "data/audit/format-2/usage"  # 0.3.0 wrote it
IN_GROUP = {"os:scheduler_hints": {"group": server_group(1)}}  # it has one member
SIZE = "require: server.server_groups.all(group, group.size %s)"


def status(rule, sent, cloud=CLOUD, **caller):
    who = cloud.identify("demo-member")._replace(**caller)
    return Judge(loaded(rule)).judge(sent._replace(caller=who), cloud).verdict.status


@pytest.mark.parametrize(
    ("test", "least", "most", "expected"),
    [
        ("== 2", 1, 1, 200),
        ("== 4", 3, 3, 200),
        ("<= 3", 1, 3, 400),
        (">= 3", 1, 3, 400),  # Nova may make only one
        (">= 3", 2, 3, 200),
        ("== 601", 600, 600, 200),
    ],
)
def test_a_group_grows_by_any_number_that_a_boot_may_make(test, least, most, expected):
    assert status(SIZE % test, booting(IN_GROUP, min_count=least, max_count=most)) == expected


def test_the_size_and_the_usage_follow_the_same_number():
    rule = SIZE % "- 1 == usage.user.servers - 1"
    assert status(rule, booting(IN_GROUP, max_count=3), user_id="admin") == 200


def test_a_member_of_a_group_that_is_too_large_may_be_changed():
    rule = SIZE % "<= 0" + " || server.flavor.vcpus > 100"
    assert status(rule, act(WEB, "resize", {"flavorRef": "3"})) == 200
    assert status(rule, booting(IN_GROUP)) == 400


@pytest.mark.parametrize(("state", "size"), [("ACTIVE", 3), ("BUILD", 3), ("SOFT_DELETED", 2)])
def test_a_server_that_names_the_group_is_a_member_until_it_is_deleted(state, size):
    server = {"id": "s", "tenant_id": DEMO, "status": state, "server_groups": [server_group(1)]}
    cloud = CLOUD.extended({"servers": [server]})
    assert status(SIZE % f"== {size}", booting(IN_GROUP), cloud) == 200


def test_a_list_of_groups_without_their_members_gives_no_size():
    row = {"ID": server_group(1), "Name": "apart", "Policy": "anti-affinity"}
    assert status(SIZE % "< 9", booting(IN_GROUP), CLOUD.extended({"server_groups": [row]})) == 503


def test_a_users_totals_are_not_known_while_a_server_or_the_caller_has_no_user():
    rule = "require: usage.user.servers < 99"
    nobodys = CLOUD.extended({"servers": [{"id": "s", "tenant_id": DEMO}]})
    assert status(rule, booting()) == 200
    assert status(rule, booting(), nobodys) == 503
    assert status(rule, booting(), user_id="") == 503
    assert status("require: usage.servers < 99", booting(), nobodys, user_id="") == 200


def test_a_user_counts_only_within_the_project():
    assert status("require: usage.user.servers == 1", booting(), user_id="lab") == 200


def test_a_user_over_a_quota_may_only_come_down():
    rule = "require: usage.user.resources['VCPU'] <= 2"
    assert status(rule, act(ARCHIVE, "resize", {"flavorRef": "3"}), user_id="admin") == 200
    assert status(rule, act(WEB, "resize", {"flavorRef": "3"}), user_id="admin") == 400


def test_an_earlier_log_replays_as_it_was(cli, monkeypatch):
    """One of its messages prints `usage` and the groups whole."""
    monkeypatch.setattr("webhook.tools.replay.replayer.__version__", "0.4.0")
    replayed = report(cli, "replay", RELEASED_LOG)
    assert (replayed["exit"], replayed["changes"]) == (0, [])


@pytest.mark.parametrize("rule", [SIZE % "< 9", "require: usage.user.servers < 9"])
def test_an_earlier_log_cannot_decide_the_new_variables(cli, tmp_path, rule):
    candidate = policy_folder(tmp_path, policy(f"resource: server\n{rule}"))
    changes = report(cli, "replay", RELEASED_LOG, "--policies", candidate)["changes"]
    assert [row["result"] for row in changes] == ["undecidable"] * 3
