"""Rules about servers and their parts, on calls to Cinder and Neutron."""

import json
from dataclasses import dataclass, field

import pytest

from tests.calls.support import call, cinder, server, volume
from tests.support.policies import DEMO_PROJECT, IMAGE, LAB_PROJECT, document, policy, sample
from webhook.audit.writer import to_record
from webhook.calls.catalog import CATALOG, GUARDED_TOGETHER
from webhook.calls.faults import fault_body
from webhook.judge import Judge
from webhook.model import Gap, LoadError
from webhook.policy import decide, explain, load, load_texts
from webhook.resources.volume import SHOWN_VOLUME
from webhook.services.registry import SERVICES
from webhook.variables import touched

SMALL_DISKS = """
resource: server
require: server.disks.all(d, d.size_gb <= 200)
message: ${server.name} of ${project.name} is too large.
hint: Shrink ${server.id}.
field: ${server.name}
"""
SMALL_VOLUMES = "resource: volume\nrequire: volume.size_gb <= 200\nmessage: The volume is large."
DATA, DB_ROOT = volume(2), volume(3)
OF_THE_LAB = ("secret-name", "secret-id", " lab", LAB_PROJECT)


def with_data_volume(key, project_id, name):
    return {
        "id": key,
        "name": name,
        "tenant_id": project_id,
        "status": "ACTIVE",
        "flavor": {"id": "2"},
        "image": {"id": IMAGE},
        "OS-EXT-SRV-ATTR:root_device_name": "a",
        "volume_backed": False,
        "os-extended-volumes:volumes_attached": [{"id": DATA}],
    }


SHARED = sample().extended({"servers": [with_data_volume("secret-id", LAB_PROJECT, "secret-name")]})


@dataclass
class Counting:
    """An inventory that notes what it is asked, and in which some kinds of lookup may fail."""

    inventory: object
    failing: tuple = ()
    asked: list = field(default_factory=list)

    def identify(self, token):
        self.asked.append("token")
        return self.inventory.identify(token)

    def look(self, kind, key, caller):
        self.asked.append(kind)
        if kind in self.failing:
            return Gap("unavailable", 503, f"The {kind} {key} could not be looked up.")
        return self.inventory.look(kind, key, caller)


def rules(*texts, more=""):
    return load_texts({"p.yaml": policy(*texts) + more})


def exception(condition):
    head = "name: secret-name\nrules: [team]\nreason: For the lab.\nexpires: 2099-01-01\n"
    return document("Exception", head + condition)


def judged(policies, sent, source=None, token="demo-member"):
    sent = sent._replace(headers={**sent.headers, "x-auth-token": token})
    decision = Judge(policies).judge(sent, source or sample())
    apart = decide(policies, decision.request, decision.facts, decision.time, fused=False)
    assert apart == decision.verdict
    return decision


def extend(key, size):
    return cinder("POST", f"/v3/volumes/{key}/action", {"os-extend": {"new_size": size}})


def boot(*sizes):
    mappings = [
        {"source_type": "blank", "destination_type": "volume", "volume_size": size}
        for size in sizes
    ]
    fields = {"name": "vm", "flavorRef": "2", "imageRef": IMAGE}
    return call("POST", "/v2.1/servers", {"server": fields | {"block_device_mapping_v2": mappings}})


def told(decision):
    """All that reaches the caller."""
    fault = fault_body(SERVICES["cinder"], decision.verdict, "req")
    return json.dumps([decision.verdict.to_json("req"), fault])


def test_one_call_has_subjects_of_several_kinds():
    decision = judged(rules(SMALL_DISKS, SMALL_VOLUMES), extend(DB_ROOT, 201))
    assert [each.rule for each in decision.verdict.violations] == ["team/r1", "team/r2"]
    assert [(each.kind, each.id, each.project_id) for each in decision.facts.subjects] == [
        ("server", server(2), DEMO_PROJECT),
        ("volume", DB_ROOT, DEMO_PROJECT),
    ]


def test_a_rule_judges_only_the_things_of_its_kind():
    no_volumes = rules("resource: volume\nrequire: project.name != 'demo'", SMALL_DISKS)
    assert judged(no_volumes, boot()).verdict.allowed
    decision = judged(no_volumes, boot(1, 2))
    assert [each.rule for each in decision.verdict.violations] == ["team/r1"]
    assert [(each.kind, each.id) for each in decision.facts.subjects] == [
        ("server", ""),
        ("volume", ""),
        ("volume", ""),
    ]


def test_a_body_that_changes_nothing_a_rule_reads_costs_no_lookup():
    policies = rules("resource: volume\nrequire: volume.name != 'a'", SMALL_DISKS)
    source, path = Counting(sample()), f"/v3/volumes/{DATA}"
    assert judged(policies, cinder("PUT", path, {"volume": {"description": "a"}}), source)
    assert source.asked == []
    assert not judged(policies, cinder("PUT", path, {"volume": {"name": "a"}})).verdict.allowed


def test_a_rule_with_nothing_to_judge_says_so():
    policies = rules(SMALL_VOLUMES)
    decision = judged(policies, boot())
    (said,) = explain(policies, decision.request, decision.facts, decision.time)
    assert (said.result, said.why.partition(",")[0]) == ("skipped", "the call makes no volume")


def test_a_body_that_ends_an_exception_is_judged():
    policies = rules("resource: volume\nrequire: false", more=exception("when: volume.name != 'a'"))
    rename = cinder("PUT", f"/v3/volumes/{DATA}", {"volume": {"name": "a"}})
    assert not judged(policies, rename).verdict.allowed


def test_the_shipped_pack_allows_each_call_to_cinder_and_neutron_with_no_lookup():
    pack, source = load(["builtin"]), Counting(sample())
    services = GUARDED_TOGETHER[1:]
    for operation in (each for each in CATALOG if each.service in services):
        assert pack.needs(operation.service, operation.name) is None
    for name in services:
        unknown = call("POST", f"/{SERVICES[name].prefix}/a-new-extension", b"{")
        assert judged(pack, unknown._replace(service=name), source).verdict.allowed
    assert judged(pack, extend(DATA, "not a size"), source).verdict.allowed
    assert source.asked == []


def test_an_unreadable_write_is_refused_if_a_rule_guards_it():
    verdict = judged(rules(SMALL_DISKS), extend(DATA, "not a size")).verdict
    assert (verdict.status, verdict.violations[0].rule) == (400, "request")


def test_a_rule_with_operations_judges_only_its_services():
    ban = "operations: [any]\nrequire: false"
    assert judged(rules(ban), extend(DATA, 101)).verdict.allowed
    assert not judged(rules(f"{ban}\nservices: [cinder]"), extend(DATA, 101)).verdict.allowed
    with pytest.raises(LoadError, match="volume-extend is a call to cinder, but the rule is for"):
        rules("operations: [volume-extend]\nrequire: false")


def test_an_older_rule_may_call_its_item_volume():
    older = rules("each: {volume: boot.disks}\nrequire: volume.size_gb < 100")
    assert [judged(older, boot(size)).verdict.allowed for size in (99, 100)] == [True, False]


@pytest.mark.parametrize("mode", ["deny", "warn"])
def test_the_caller_learns_nothing_of_a_server_of_another_project(mode):
    policies = rules(f"{SMALL_DISKS}mode: {mode}")
    decision = judged(policies, extend(DATA, 201), SHARED)
    (reason,) = decision.verdict.violations + decision.verdict.warnings
    assert "a server of another project break the rule team/r1" in reason.message
    assert [word for word in OF_THE_LAB if word in told(decision)] == []
    (outcome,) = decision.verdict.outcomes
    assert (outcome.subject, outcome.project_id) == ("secret-id", LAB_PROJECT)
    record = to_record(decision, policies, "host", dry_run=False)
    assert "secret-name of lab is too large" in str(outcome.violations)
    assert "secret-name" in json.dumps(record["facts"])


def test_an_admin_is_told_of_every_server():
    decision = judged(rules(SMALL_DISKS), extend(DATA, 201), SHARED, "demo-admin")
    assert decision.verdict.violations[0].message == "secret-name of lab is too large."


def test_the_callers_own_server_is_named_before_another_is_blamed():
    both = SHARED.extended({"servers": [with_data_volume("z", DEMO_PROJECT, "mine")]})
    decision = judged(rules(SMALL_DISKS), extend(DATA, 201), both)
    assert decision.verdict.violations[0].message == "mine of demo is too large."


@pytest.mark.parametrize(("project", "allowed"), [(LAB_PROJECT, True), (DEMO_PROJECT, False)])
def test_an_exception_is_for_the_servers_own_project_and_is_hidden_with_it(project, allowed):
    policies = rules(SMALL_DISKS, more=exception(f"projects: [{project}]"))
    decision = judged(policies, extend(DATA, 201), SHARED)
    assert decision.verdict.allowed is allowed
    assert [word for word in OF_THE_LAB if word in told(decision)] == []
    assert decision.verdict.outcomes[0].hidden_exceptions == ("secret-name",) * allowed


@pytest.mark.parametrize("kind", ["servers", "project"])
def test_a_failed_lookup_names_no_server_of_another_project(kind):
    policies = rules("resource: server\nrequire: server.disks[1].size_gb < size(project.name)")
    decision = judged(policies, extend(DATA, 201), Counting(SHARED, (kind,)))
    assert decision.verdict.status == 503
    assert [word for word in OF_THE_LAB if word in told(decision)] == []


@pytest.mark.parametrize(
    ("condition", "allowed"),
    [
        ("users: [demo]", True),
        ("when: operation == 'volume-create'", True),
        ("when: volume.size_gb == 300", True),
        ("when: operation == 'boot'", False),
        ("when: request.service == 'nova'", False),
        ("when: request.path == '/servers'", False),
    ],
)
def test_a_boots_volume_is_exempt_only_if_novas_call_to_create_it_will_be(condition, allowed):
    policies = rules(SMALL_VOLUMES, more=exception(condition))
    create = cinder("POST", "/v3/volumes", {"volume": {"size": 300}})
    assert [judged(policies, each).verdict.allowed for each in (boot(300), create)] == [allowed] * 2


def test_a_call_that_touches_too_many_servers_is_refused(monkeypatch):
    monkeypatch.setattr(touched, "MAX_TOUCHED_SERVERS", 0)
    verdict = judged(rules(SMALL_DISKS), extend(DATA, 101), SHARED).verdict
    assert verdict.status == 400
    assert "too many to check" in verdict.violations[0].message
    for_admins = rules(SMALL_DISKS, more=exception("when: \"'admin' in caller.roles\""))
    assert judged(for_admins, extend(DATA, 101), SHARED, "demo-admin").verdict.allowed


def neutron(method, path, body=None):
    return call(method, f"/v2.0/{path}", body)._replace(service="neutron")


def test_a_ports_description_costs_no_lookup_whatever_the_rules_read():
    everything = "resource: server\nrequire: server != server"
    source = Counting(sample())
    sent = neutron("PUT", "ports/p", {"port": {"description": "a"}})
    assert judged(rules(everything), sent, source).verdict.allowed
    assert source.asked == []


def test_a_bulk_call_makes_many_subjects():
    policies = rules("resource: security-group\nrequire: security_group.name != 'b'")
    sent = neutron("POST", "security-groups", {"security_groups": [{"name": "a"}, {"name": "b"}]})
    decision = judged(policies, sent)
    assert not decision.verdict.allowed
    subjects = [(each.kind, each.id, each.project_id) for each in decision.facts.subjects]
    assert subjects == [("security-group", "", DEMO_PROJECT)] * 2


WEB_GROUP = "33333333-0000-4000-8000-000000000002"
LAB_PORT = {"id": "p", "project_id": LAB_PROJECT, "network_id": "n", "security_groups": [WEB_GROUP]}
NO_TELNET = "server.ports.all(p, p.security_groups.all(g, g.rules.all(r, r.port_min != 23)))"
TELNET = {"security_group_id": WEB_GROUP, "direction": "ingress", "protocol": "tcp"}
TELNET |= {"port_range_min": 23, "port_range_max": 23}
PROXIED = {"parent_group_id": WEB_GROUP, "ip_protocol": "tcp", "from_port": 23, "to_port": 23}


@pytest.mark.parametrize(
    ("sent", "require"),
    [
        (neutron("POST", "security-group-rules", {"security_group_rule": TELNET}), NO_TELNET),
        (
            call("POST", "/v2.1/os-security-group-rules", {"security_group_rule": PROXIED}),
            NO_TELNET,
        ),
        (call("DELETE", "/v2.1/os-server-groups/g"), "size(server.server_groups) > 0"),
    ],
)
def test_each_call_that_reaches_another_project_hides_its_server(sent, require):
    key = server(9)
    shared = sample().extended(
        {
            "servers": [with_data_volume(key, LAB_PROJECT, "secret-name")],
            "ports": [LAB_PORT | {"device_id": key}],
            "server_groups": [
                {"id": "g", "name": "g", "project_id": DEMO_PROJECT, "members": [key]}
            ],
        }
    )
    rule = f"resource: server\nwhen: project.name == 'lab'\nrequire: {require}\n"
    decision = judged(rules(rule + "message: ${server.name} ${server.id}"), sent, shared)
    assert "a server of another project" in decision.verdict.violations[0].message
    assert [word for word in (*OF_THE_LAB, key) if word in told(decision)] == []


def test_a_volumes_project_is_unavailable_while_the_volume_is():
    policies = rules("resource: volume\nrequire: volume.encrypted || 'plain' in project.tags")
    retype = cinder("POST", f"/v3/volumes/{DATA}/action", {"os-retype": {"new_type": "standard"}})
    assert judged(policies, retype, Counting(sample(), (SHOWN_VOLUME,))).verdict.status == 503
