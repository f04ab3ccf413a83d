import pytest

from tests.calls.examples import (
    ARCHIVE,
    BATCH,
    CLOUD,
    DB,
    DEMO,
    WEB,
    act,
    booting,
    network,
    on,
    port,
    server_group,
)
from tests.calls.support import call, image
from tests.support.policies import document, policy
from webhook.judge import Judge
from webhook.model import Gap, LoadError
from webhook.policy import decide, explain, load_texts

HOST_NAME = "require: server.name.matches('^[a-z]+-[1-3]$')"
OWNED = "require: get(server.metadata, 'holder', '') != ''"
WINDOWS = "when: get(server.image.properties, 'os_type', '') == 'windows'\n"


class Cloud:
    """The examples' cloud, as an admin of the demo project. Some kinds of lookup fail."""

    def __init__(self, *failing):
        self.failing = failing

    def identify(self, token):
        return CLOUD.identify("demo-admin")._replace(project_id=DEMO)

    def look(self, kind, key, caller):
        outage = Gap("unavailable", 503, "It is down.")
        return outage if kind in self.failing else CLOUD.look(kind, key, caller)


def loaded(rule, engine=None, more="", resource="server"):
    start = "" if "operations:" in rule else f"resource: {resource}\n"
    return load_texts({"p.yaml": policy(start + rule) + more}, engine)


@pytest.fixture
def judged(engine):
    def run(rule, sent, *failing, **options):
        policies = loaded(rule, engine, **options)
        made = Judge(policies).judge(sent, Cloud(*failing))
        assert decide(policies, made.request, made.facts, made.time, fused=False) == made.verdict
        (explained,) = explain(policies, made.request, made.facts, made.time)
        assert explained.violations == sum((o.violations for o in made.verdict.outcomes), ())
        return made

    return run


def rename(server_id, name):
    return on(server_id, "PUT", body={"server": {"name": name}})


def setting(server_id, **metadata):
    return on(server_id, "POST", "/metadata", {"metadata": metadata})


def attach(server_id, **attachment):
    return on(server_id, "POST", "/os-interface", {"interfaceAttachment": attachment})


@pytest.mark.parametrize(
    ("rule", "guarded"),
    [
        (HOST_NAME, {"boot", "rebuild", "server-update"}),
        ("require: server.flavor.vcpus < 4", {"boot", "resize", "resize-revert"}),
        ("require: size(server.tags) > 0\nmessage: ${server.name}", {"boot", "server-tags"}),
        ("require: project.name != 'x'", {"boot"}),
        ("require: usage.servers < 9", {"boot", "resize", "resize-revert", "restore"}),
        ("require: size(server.server_groups) > 0", {"boot", "server-group-delete"}),
    ],
)
def test_a_rule_guards_the_calls_that_can_change_what_it_reads(rule, guarded):
    assert set(loaded(rule).rules[0].operations) == guarded


@pytest.mark.parametrize("sent", [act(WEB, "reboot"), on(WEB, "DELETE"), act(WEB, "forceDelete")])
def test_other_calls_cause_no_lookup(judged, sent):
    made = judged(HOST_NAME, sent, "server")
    assert (made.verdict.allowed, made.facts.answers) == (True, {})


@pytest.mark.parametrize(
    ("rule", "sent", "status"),
    [
        (HOST_NAME, booting(name="a-1"), 200),
        (HOST_NAME, booting(name="A"), 400),
        (HOST_NAME, booting(name="a", min_count=3, max_count=3), 200),
        (HOST_NAME, booting(name="a", min_count=4, max_count=4), 400),
        (HOST_NAME, booting(name="a", max_count=3), 400),  # quota may leave one, called "a"
        (HOST_NAME, booting(name="a", max_count=10**9), 400),
        (HOST_NAME, rename(WEB, "web-2"), 200),
        (HOST_NAME, rename(WEB, "Web"), 400),
        (HOST_NAME, act(WEB, "rebuild", {"imageRef": image(2), "name": "Web"}), 400),
        (HOST_NAME, rename("unknown", "web-2"), 404),
        (HOST_NAME, rename(WEB, ["web-2"]), 400),
        (HOST_NAME, on(WEB, "PUT", body=b"{"), 400),
        ("require: 1 == 2", booting(), 400),
        ("require: now - server.image.created_at < duration('1h')", booting(), 400),
        ("require: server.disks.all(d, d.image.created_at < now)", booting(), 200),
        (
            "require: size(server.server_groups) > 0",
            call("DELETE", f"/v2.1/os-server-groups/{server_group(1)}"),
            400,
        ),
        (
            "require: size(server.server_groups) > 0",
            call("DELETE", f"/v2.1/os-server-groups/{server_group(2)}"),
            200,
        ),
        (
            "require: size(server.server_groups) > 0",
            call("DELETE", "/v2.1/os-server-groups/none"),
            404,
        ),
    ],
)
def test_the_server_after_the_call_is_judged(judged, rule, sent, status):
    assert judged(rule, sent).verdict.status == status


KEYS = "each: {key: \"['holder', 'team']\"}\nrequire: key in server.metadata"
ALL_KEYS = "require: \"['holder', 'team'].all(key, key in server.metadata)\""
NOT_INTERNAL = "each: {n: server.networks}\nrequire: n.name == 'nowhere'"
IN_AZ3 = "require: server.availability_zone == 'az3'"


@pytest.mark.parametrize(
    ("rule", "sent", "allowed"),
    [
        (HOST_NAME, rename("laden", "laden"), True),
        (HOST_NAME, act("laden", "rebuild", {"imageRef": image(2)}), True),
        (HOST_NAME, rename("laden", "still bad"), False),
        (OWNED, setting(BATCH, other="x"), True),
        (OWNED, setting(BATCH, holder=""), False),
        ("require: server.metadata.holder != ''", setting(BATCH, other="x"), True),
        ("require: size(server.metadata) > 9", setting(BATCH, other="x"), True),
        (KEYS, setting(BATCH, holder="x"), True),  # each item is a check of its own
        (ALL_KEYS, setting(BATCH, holder="x"), True),
        (ALL_KEYS, setting(BATCH, other="x"), True),
        (NOT_INTERNAL, attach(WEB, port_id=port(7)), True),
        (NOT_INTERNAL, attach(WEB, net_id=network(1)), False),
        # A term that is false already does not excuse a new failure of another.
        ("require: server.user_id == '' && server.name != 'x'", rename(WEB, "x"), False),
        ("require: server.user_id == '' && server.name != 'x'", rename(WEB, "y"), True),
        (IN_AZ3, act(DB, "migrate"), True),  # it is pinned, and stays
        (IN_AZ3, act(WEB, "migrate"), False),
        (IN_AZ3, act(ARCHIVE, "unshelve", {"availability_zone": "az1"}), False),
        ("require: server.host == ''", act(ARCHIVE, "unshelve"), False),
    ],
)
def test_a_server_that_already_breaks_a_rule_is_not_trapped(judged, rule, sent, allowed):
    verdict = judged(rule, sent).verdict
    assert (verdict.allowed, verdict.outcomes[0].unchanged) == (allowed, allowed)


def test_only_the_items_that_the_call_brings_are_reported(judged):
    rule = f"{NOT_INTERNAL}\nmessage: ${{n.name}}"
    verdict = judged(rule, attach(WEB, net_id=network(1))).verdict
    assert [violation.message for violation in verdict.violations] == ["public"]


@pytest.mark.parametrize(
    ("require", "sent", "status"),
    [
        (OWNED, setting("orphan", other="x"), 200),
        (OWNED, setting("orphan", holder="x"), 200),
        (OWNED, setting("orphan", holder=""), 503),
        ("require: server.flavor.vcpus < 2", act("orphan", "resize", {"flavorRef": "4"}), 503),
    ],
)
def test_a_deleted_image_stops_only_the_calls_for_which_it_matters(judged, require, sent, status):
    assert judged(WINDOWS + require, sent).verdict.status == status


@pytest.mark.parametrize(
    ("rule", "sent", "failing"),
    [
        (WINDOWS + OWNED, setting(WEB, other="x"), "any-image"),
        (WINDOWS + OWNED, setting(WEB, holder="x"), "any-image"),
        (OWNED, setting(WEB, holder="x"), "server"),
        ("require: \"!('hold' in project.tags)\"", booting(), "project"),
        ("require: usage.servers < 99", booting(), "usage"),
        ('require: "!server.name_taken"', booting(), "server-name"),
        ("require: size(server.networks) < 9", booting(), "project-networks"),
        ("require: size(server.security_groups) < 9", attach(WEB, port_id=port(7)), "server-ports"),
    ],
)
def test_an_outage_is_never_an_allow(judged, rule, sent, failing):
    assert judged(rule, sent).verdict.status == 200
    assert judged(rule, sent, failing).verdict.status == 503


def test_an_exception_can_exempt_a_caller(judged):
    text = "name: e\nrules: [team]\nreason: Why.\nexpires: 2099-01-01\nwhen: "
    for role, allowed in (("admin", True), ("nobody", False)):
        more = document("Exception", f"{text}\"'{role}' in caller.roles\"")
        assert judged(HOST_NAME, rename(WEB, "Web"), more=more).verdict.allowed is allowed


def test_a_flavor_is_judged_when_it_is_made_and_when_its_extra_specs_change(judged):
    def status(rule, method, path, body=None):
        return judged(
            rule, call(method, f"/v2.1/flavors{path}", body), resource="flavor"
        ).verdict.status

    no_gpu, has_gpu = (
        f"require: get(flavor.resources, 'VGPU', 0) {test} 0" for test in ("==", ">")
    )
    gpu, other = ({"extra_specs": {key: "1"}} for key in ("resources:VGPU", "a"))
    new = {"flavor": {"name": "f", "vcpus": 1, "ram": 1, "disk": 1}}
    assert [status(no_gpu, "POST", "", new), status(has_gpu, "POST", "", new)] == [200, 400]
    assert status(no_gpu, "POST", "/2/os-extra_specs", gpu) == 400
    assert status(has_gpu, "POST", "/2/os-extra_specs", other) == 200
    assert status(has_gpu, "DELETE", "/2") == 200


@pytest.mark.parametrize(
    ("rule", "message", "hint"),
    [
        ("require: caller.user_id != ''", "a rule about a server cannot read caller", "Exception"),
        ("require: operation == 'boot'", "a rule about a server cannot read operation", ""),
        ("require: flavor.vcpus < 4", "a rule about a server cannot read flavor", "server.flavor?"),
        (
            "require: server.locked\nmessage: ${boot.name}",
            "a rule about a server cannot read boot",
            "Write server",
        ),
        ("schema: {type: object}", "a schema checks a call's body, not a resource", "operations"),
        (
            "services: [mogan]\nrequire: server.locked",
            "only Nova's servers can be guarded",
            "[nova]",
        ),
        (
            "resource: server\noperations: [boot]\nrequire: 'true'",
            "a rule needs exactly one of operations and resource",
            "",
        ),
        ("operations: [other]\nrequire: server.locked", "server does not apply to other", ""),
        (
            "operations: [server-delete]\nrequire: new_server.locked",
            "new_server does not apply to server-delete",
            "",
        ),
        (
            "operations: [any]\nrequire: operation != 'snapshots'",
            "operation is never 'snapshots'",
            "snapshot?",
        ),
    ],
)
def test_mistakes_are_caught_at_load(rule, message, hint):
    with pytest.raises(LoadError) as caught:
        loaded(rule)
    (found,) = caught.value.diagnostics
    assert (found.message, hint in found.hint) == (message, True)


def test_asking_for_the_operation_lets_a_rule_read_the_server(judged):
    rule = "operations: [any]\nwhen: operation == 'snapshot'\nrequire: server.locked"
    sent = act(WEB, "createImage"), act(WEB, "createBackup"), act(WEB, "reboot")
    assert [judged(rule, each).verdict.allowed for each in sent] == [False, False, True]


def test_a_body_that_only_a_newer_rule_would_read_is_left_to_nova(judged):
    assert judged(
        "operations: [any]\nrequire: caller.user_id != ''", rename(WEB, 5)
    ).verdict.allowed


def test_an_item_may_keep_the_name_of_a_newer_variable(judged):
    rule = "operations: [boot]\neach: {project: \"['a']\"}\nrequire: project == 'a'"
    assert judged(rule, booting()).verdict.allowed
