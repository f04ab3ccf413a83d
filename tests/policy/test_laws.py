"""Each law of a `resource` rule, by example. test_laws_property.py tries generated rules."""

import json

import pytest

from tests.calls.examples import DEMO, act, booting, on
from tests.calls.support import SAMPLE, image, volume
from tests.support.policies import document, policy
from webhook.facts.inventory import Inventory
from webhook.judge import Judge
from webhook.model import Gap
from webhook.policy import decide, explain, load_texts

ADMIN = SAMPLE.identify("demo-admin")._replace(project_id=DEMO)
HOSTS = {"e1": "east", "e2": "east", "w1": "west", "n1": "nova"}


class Cloud:
    """One server, `s`, among the sample's flavors and images. Some kinds of lookup fail."""

    def __init__(self, *, disabled=(), failing=(), volumes=(), more=(), **fields):
        self.failing = failing
        host = fields.pop("host", "e1")
        server = {
            "id": "s",
            "name": "vm",
            "tenant_id": DEMO,
            "status": "ACTIVE",
            "locked": False,
            "flavor": {"id": fields.pop("flavor", "2")},
            "image": {"id": image(2)},
            "metadata": {},
            "tags": [],
            "OS-EXT-SRV-ATTR:host": host,
            "OS-EXT-AZ:availability_zone": HOSTS.get(host) or fields.get("pin") or "",
            "pinned_availability_zone": fields.pop("pin", None),
            "OS-EXT-STS:power_state": 1,
            "os-extended-volumes:volumes_attached": [
                {"id": f"v{n}", "delete_on_termination": False} for n in range(len(volumes))
            ],
            **fields,
        }
        self.inventory = SAMPLE.extended(
            {
                "servers": [server, *more],
                "volumes": [
                    {"id": f"v{n}", "size": size, "volume_type": "luks", "bootable": "false"}
                    for n, size in enumerate((*volumes, 1))
                ],
            }
        )
        services = [
            {
                "binary": "nova-compute",
                "host": name,
                "zone": zone,
                "status": "disabled" if name in disabled else "enabled",
            }
            for name, zone in HOSTS.items()
        ]
        self.places = Inventory().extended({"hosts": services})

    def identify(self, token):
        return ADMIN

    def look(self, kind, key, caller):
        if kind in self.failing:
            return Gap("unavailable", 503, "It is down.")
        return (self.places if kind in ("host", "hosts") else self.inventory).look(
            kind, key, caller
        )


def loaded(rule, exception="", engine=None):
    rule = {"require": rule} if isinstance(rule, str) else rule
    rule = rule if "operations" in rule else {"resource": "server", **rule}
    text = policy("\n".join(f"{key}: {json.dumps(value)}" for key, value in rule.items()))
    if exception:
        head = "name: e\nrules: [team]\nreason: Why.\nexpires: 2099-01-01\n"
        text += document("Exception", f"{head}when: {json.dumps(exception)}")
    return load_texts({"p.yaml": text}, engine)


@pytest.fixture
def judged(engine):
    def run(rule, sent, exception="", **cloud):
        policies = loaded(rule, exception, engine)
        made = Judge(policies).judge(sent, Cloud(**cloud))
        assert decide(policies, made.request, made.facts, made.time, fused=False) == made.verdict
        (explained,) = explain(policies, made.request, made.facts, made.time)
        assert explained.violations == sum((o.violations for o in made.verdict.outcomes), ())
        return made.verdict

    return run


def rename(name):
    return on("s", "PUT", body={"server": {"name": name}})


def replacing(**metadata):
    return on("s", "PUT", "/metadata", {"metadata": metadata})


def tagging(*tags):
    return on("s", "PUT", "/tags", {"tags": list(tags)})


def resize(flavor):
    return act("s", "resize", {"flavorRef": flavor})


def detach(number):
    return on("s", "DELETE", f"/os-volume_attachments/v{number}")


def attach(number):
    return on(
        "s", "POST", "/os-volume_attachments", {"volumeAttachment": {"volumeId": f"v{number}"}}
    )


SHELVED = {"status": "SHELVED_OFFLOADED", "host": None}
SMALL = "server.flavor.vcpus <= 1"  # flavors 2, 3, 4 and 5 have 1, 2, 4 and 8
LEGACY = "server.name.startsWith('legacy-')"


# Law 1


@pytest.mark.parametrize(
    ("exception", "sent", "cloud", "status"),
    [
        (LEGACY, rename("legacy-2"), {"name": "legacy-1", "flavor": "4"}, 200),
        (LEGACY, rename("web"), {"name": "legacy-1", "flavor": "4"}, 400),
        (LEGACY, rename("web"), {"name": "legacy-1"}, 200),
        (LEGACY, rename("web"), {"flavor": "4"}, 200),  # it was not exempt
        (LEGACY, resize("5"), {"name": "legacy-1"}, 200),
        (f"new_{LEGACY}", rename("web"), {"name": "legacy-1", "flavor": "4"}, 400),
        ("server.id == 's'", resize("5"), {}, 200),
        ("server.id == 'other'", resize("5"), {}, 400),
        ("server.id == 's'", booting(flavorRef="5"), {}, 400),
        (
            "server.metadata.big == 'ok'",
            replacing(),
            {"metadata": {"big": "ok"}, "flavor": "4"},
            400,
        ),
        ("server.metadata.big == 'ok'", replacing(a="b"), {"flavor": "4"}, 200),
        ("new_server.name == 'gpu-1'", booting(name="gpu", flavorRef="5", max_count=50), {}, 400),
        (LEGACY, booting(name="legacy-x", flavorRef="5", max_count=50), {}, 200),
        ("server.availability_zone == 'east'", act("s", "migrate"), {"flavor": "4"}, 400),
        ("server.availability_zone == 'east'", resize("5"), {"pin": "east"}, 200),
        ("server.availability_zone == 'east'", act("s", "shelve"), {"flavor": "4"}, 200),
        ("server.host == 'e1'", act("s", "unshelve"), {"flavor": "4", **SHELVED}, 400),
        (
            "server.host == 'e1'",
            act("s", "unshelve", {"host": "e1"}),
            {"flavor": "4", **SHELVED},
            200,
        ),
    ],
)
def test_an_exception_is_judged_on_each_server_before_and_after(
    judged, exception, sent, cloud, status
):
    assert judged(SMALL, sent, exception, **cloud).status == status


def test_a_denial_names_a_server_that_is_not_exempt(judged):
    rule = {"require": SMALL, "message": "${server.name}"}
    sent = booting(name="gpu", flavorRef="5", min_count=2, max_count=3)
    (violation,) = judged(rule, sent, "server.name == 'gpu-1'").violations
    assert violation.message == "gpu-2"


def test_an_exception_to_a_rule_on_boots_must_also_hold_for_each_server(judged):
    rule = {"operations": ["boot"], "require": "flavor.vcpus <= 1"}
    sent = booting(name="gpu", flavorRef="5", min_count=2, max_count=2)
    assert judged(rule, sent, "new_server.name == 'gpu-1'").status == 400
    assert judged(rule, sent, "new_server.name.startsWith('gpu-')").status == 200


def test_what_an_exception_reads_is_guarded():
    guarded = set(loaded(SMALL, LEGACY).rules[0].operations)
    assert guarded == {"boot", "resize", "resize-revert", "rebuild", "server-update"}


def test_an_exception_for_a_place_does_not_lift_its_rule_from_a_shelved_server(judged):
    rule, exception = "server.name != 'bad'", "server.availability_zone == 'east'"
    assert judged(rule, rename("bad"), exception, **SHELVED).status == 400
    assert judged(rule, rename("bad"), exception, pin="east", **SHELVED).allowed


def test_a_shelve_is_no_way_out_of_an_exception_for_a_place(judged):
    unshelve, cloud = (
        act("s", "unshelve", {"availability_zone": "west"}),
        {"flavor": "4", **SHELVED},
    )
    in_east = "server.availability_zone == 'east'"
    assert judged(SMALL, unshelve, f"{in_east} && {LEGACY}", **cloud).status == 400
    assert judged(SMALL, unshelve, f"{in_east} && server.id == 'other'", **cloud).allowed
    assert judged(SMALL, unshelve, LEGACY, **cloud).allowed


# Law 2

KEYS = "['cc', 'owner']"
TOTAL = "sum(server.disks.filter(d, d.destination == 'volume').map(d, d.size_gb)) <= 500"
BIG_DISKS = {
    "each": {"d": "server.disks.filter(d, d.size_gb > 10)"},
    "require": "d.destination == 'volume'",
}
HAS_KEYS = [
    {"each": {"k": KEYS}, "require": "k in server.metadata"},
    {"each": {"k": KEYS}, "require": "server.metadata[k] != ''"},
    {"each": {"k": f"{KEYS}.filter(k, !(k in server.metadata))"}, "require": "false"},
    {"each": {"k": f"{KEYS}.filter(k, server.metadata[k] == '')"}, "require": "false"},
    f"{KEYS}.all(k, get(server.metadata, k, '') != '')",
    f"!{KEYS}.exists(k, !(k in server.metadata))",
    f"size({KEYS}.filter(k, !(k in server.metadata))) == 0",
    f"{KEYS}.filter(k, !(k in server.metadata)) == []",
    "has(server.metadata.cc) && has(server.metadata.owner)",
]


@pytest.mark.parametrize("rule", HAS_KEYS)
def test_missing_keys_can_be_added_one_by_one_but_not_swapped(judged, rule):
    assert judged(rule, replacing(cc="1")).allowed
    assert judged(rule, replacing(owner="o", other="x"), metadata={"owner": "o"}).allowed
    assert judged(rule, replacing(cc="1"), metadata={"owner": "o"}).status == 400


@pytest.mark.parametrize(
    ("rule", "sent", "cloud", "allowed"),
    [
        (TOTAL, detach(0), {"volumes": [300] * 3}, True),
        (TOTAL, attach(3), {"volumes": [300] * 3}, False),
        (SMALL, resize("3"), {"flavor": "4"}, True),
        (SMALL, resize("5"), {"flavor": "4"}, False),
        ("1 >= server.flavor.vcpus", resize("3"), {"flavor": "4"}, True),
        ("!(server.flavor.vcpus > 1)", resize("3"), {"flavor": "4"}, True),
        ("!(server.flavor.vcpus > 1)", resize("5"), {"flavor": "4"}, False),
        ("server.flavor.vcpus >= 8", resize("4"), {"flavor": "3"}, True),
        ("server.flavor.vcpus >= 8", resize("3"), {"flavor": "4"}, False),
        ("server.flavor.vcpus == 2", resize("4"), {"flavor": "5"}, True),
        ("server.flavor.vcpus == 2", resize("2"), {"flavor": "5"}, False),
        (f"{SMALL} && server.flavor.ram_mb >= 8192", resize("3"), {"flavor": "4"}, False),
        (f"{SMALL} || 'big' in server.tags", resize("3"), {"flavor": "4"}, True),
        (f"{SMALL} || 'big' in server.tags", resize("5"), {"flavor": "4"}, False),
        (f"server.locked ? true : {SMALL}", resize("3"), {"flavor": "4"}, True),
        ("usage.resources.VCPU <= 2", resize("3"), {"flavor": "4"}, True),
        ("usage.resources.VCPU <= 2", resize("5"), {"flavor": "4"}, False),
        ("usage.resources.VCPU <= 2", booting(), {}, False),
        (BIG_DISKS, resize("5"), {}, False),
        (BIG_DISKS, attach(0), {}, True),
        ("server.disks.all(d, d.size_gb < 100)", detach(1), {"volumes": [300, 200]}, True),
        (
            {"when": "server.flavor.vcpus > 1", "require": "server.locked"},
            resize("5"),
            {"flavor": "4"},
            False,
        ),
        (
            {"when": "server.flavor.vcpus > 1", "require": "server.locked"},
            resize("3"),
            {"flavor": "4"},
            True,
        ),
        ("'a' in server.tags && 'b' in server.tags", tagging("a"), {}, True),
        ("'a' in server.tags && 'b' in server.tags", tagging("b"), {"tags": ["a"]}, False),
        ("['a', 'b'].all(p, server.tags.exists(t, t.startsWith(p)))", tagging("a1"), {}, True),
        ("server.tags.all(t, t.startsWith('ok'))", tagging("x"), {"tags": ["x", "y"]}, True),
        ("server.tags.all(t, t.startsWith('ok'))", tagging("z"), {"tags": ["x", "y"]}, False),
        ("server.name.startsWith('ok')", rename("other"), {}, False),
    ],
)
def test_a_broken_rule_may_get_better_and_never_worse(judged, rule, sent, cloud, allowed):
    verdict = judged(rule, sent, **cloud)
    assert (verdict.allowed, verdict.outcomes[0].unchanged) == (allowed, allowed)


@pytest.mark.parametrize("action", ["os-stop", "pause", "suspend", "shelve", "lock"])
def test_winding_down_is_refused_only_if_it_breaks_a_rule_anew(judged, action):
    running = "server.status == 'ACTIVE' && !server.locked"
    assert judged(running, act("s", action)).status == 400
    assert judged(f"{running} && {SMALL}", act("s", action), flavor="4").allowed


def test_what_other_rules_read_is_no_change():
    rule = "server.disks[0].destination == 'volume'"
    judge = Judge(loaded(rule), shadow=loaded("server.disks.all(d, d.size_gb < 9999)"))
    assert judge.judge(resize("4"), Cloud()).verdict.allowed


@pytest.mark.parametrize(
    "keeps", ["server.tags.filter(t, t == 'keep') != []", "'keep' in server.tags"]
)
def test_items_that_a_check_does_not_look_for_may_go(judged, keeps):
    assert judged(f"{keeps} || size(server.tags) < 1", tagging("a"), tags=["a", "b"]).allowed


@pytest.mark.parametrize(
    "rule",
    [
        {"when": "server.status != 'SHELVED_OFFLOADED'", "require": SMALL},
        {"when": "server.status in ['ACTIVE', 'SHUTOFF', 'VERIFY_RESIZE']", "require": SMALL},
        f"server.status == 'SHELVED_OFFLOADED' || {SMALL}",
        {
            "each": {"n": "[true]"},
            "require": "!n || server.status == 'SHELVED_OFFLOADED'",
        },
    ],
)
def test_a_server_that_broke_a_rule_while_running_can_start_again(judged, rule):
    assert judged(rule, resize("3"), flavor="4").allowed
    assert judged(rule, act("s", "os-stop"), flavor="4").allowed
    assert judged(rule, act("s", "os-start"), flavor="4", status="SHUTOFF").allowed
    assert judged(rule, act("s", "unshelve"), flavor="4", **SHELVED).status == 400


def test_a_comparison_that_would_take_too_long_excuses_nothing(judged):
    rule = "server.metadata.all(a, server.metadata.all(b, server.metadata[a] < server.metadata[b]))"
    keys = {f"k{number}": "v" for number in range(90)}
    sent = on("s", "DELETE", "/metadata/k0")
    assert judged(rule, sent, metadata=dict(list(keys.items())[:5])).allowed
    assert judged(rule, sent, metadata=keys).status == 400


# Law 3

NOT_WEST = "!(server.availability_zone in ['west'])"
IN_EAST = "server.availability_zone == 'east'"
IN_NOVA = "server.availability_zone == 'nova'"


@pytest.mark.parametrize(
    ("rule", "sent", "cloud", "status"),
    [
        (NOT_WEST, booting(), {}, 400),
        (NOT_WEST, booting(), {"disabled": ["w1"]}, 200),
        (NOT_WEST, booting(availability_zone="east"), {}, 200),
        (NOT_WEST, booting(availability_zone="nova"), {}, 400),  # no aggregate names it
        (NOT_WEST, booting(host="e1"), {}, 200),
        (NOT_WEST, booting(hypervisor_hostname="node"), {}, 400),
        (NOT_WEST, booting(availability_zone="east:w1"), {}, 400),
        (NOT_WEST, booting(), {"failing": ["hosts"]}, 503),
        (IN_EAST, booting(), {"disabled": ["w1", "n1"]}, 400),  # it must name its zone
        (IN_EAST, booting(), {"failing": ["hosts"]}, 400),
        (IN_EAST, act("s", "migrate"), {}, 400),
        (IN_EAST, act("s", "migrate"), {"disabled": ["w1", "n1"]}, 200),
        (IN_EAST, act("s", "migrate"), {"pin": "east"}, 200),
        (NOT_WEST, act("s", "evacuate", {}), {}, 400),
        (NOT_WEST, act("s", "migrate", {"host": "W1"}), {}, 400),
        ("server.host != 'w1'", act("s", "migrate", {"host": "W1"}), {}, 400),
        ("server.host != 'w1'", booting(availability_zone=":W1"), {}, 400),
        ("server.name != 'vm' || usage.servers < 9", booting(max_count=20), {}, 200),
        ("usage.servers >= 20", booting(max_count=20), {}, 400),
        ("usage.servers >= 20", booting(min_count=20, max_count=20), {}, 200),
        (NOT_WEST, act("s", "migrate", {"host": "unlisted"}), {}, 400),
        (IN_NOVA, act("s", "migrate", {"host": "e1"}), {"host": "n1", "pin": "nova"}, 400),
        (IN_NOVA, act("s", "migrate"), {"host": "n1", "pin": "nova"}, 400),
        ("server.host != 'e2'", resize("3"), {"pin": "east"}, 400),
        ("server.host != 'e2'", resize("3"), {"pin": "east", "disabled": ["e2"]}, 200),
        ("server.host.startsWith('e')", booting(availability_zone="east"), {}, 200),
        (IN_EAST, act("s", "shelve"), {}, 200),
        (IN_EAST, act("s", "unshelve"), {"pin": "west", **SHELVED}, 400),
        (IN_EAST, act("s", "unshelve"), {"pin": "east", **SHELVED}, 200),
        (IN_EAST, act("s", "unshelve"), SHELVED, 400),
        (IN_EAST, act("s", "unshelve", {"availability_zone": "east"}), SHELVED, 200),
        (f"{IN_EAST} && server.name == 'vm'", rename("x"), SHELVED, 200),
        (f"{IN_EAST} && server.name == 'vm'", rename("x"), {"status": "BUILD", "host": None}, 400),
        (IN_EAST, act("s", "migrate"), {"host": "w1", "pin": "west"}, 200),  # it stays as it is
        (IN_EAST, act("s", "migrate"), {"host": "w1"}, 400),
    ],
)
def test_a_rule_must_hold_wherever_nova_may_put_the_server(judged, rule, sent, cloud, status):
    assert judged(rule, sent, **cloud).status == status


def test_a_denial_names_the_place_that_would_break_the_rule(judged):
    rule = {"require": NOT_WEST, "message": "${server.host} in ${server.availability_zone}"}
    assert judged(rule, booting()).violations[0].message == "w1 in west"


@pytest.mark.parametrize("mode", ["audit", "warn"])
def test_a_rule_that_is_not_enforced_never_refuses_a_large_boot(mode):
    rules = [
        {"id": "names", "resource": "server", "mode": mode, "require": "server.name != ''"},
        {"id": "sum", "resource": "server", "require": "usage.servers > size([server.flavor])"},
        {"id": "size", "resource": "server", "require": SMALL, "message": "${server.name}"},
    ]
    text = document("Policy", f"name: p\nrules: {json.dumps(rules)}")
    judge = Judge(load_texts({"p.yaml": text}), shadow=loaded("server.name != ''"))
    made = judge.judge(booting(max_count=501), Cloud())
    assert (made.verdict.status, made.shadow.status) == (200, 400)


def test_an_outage_that_only_a_shadow_rule_meets_changes_no_answer():
    root = {"boot_index": 0, "source_type": "volume", "destination_type": "volume"}
    sent = booting(imageRef="", block_device_mapping_v2=[root | {"uuid": volume(1)}])
    on_boot = {"operations": ["boot"], "require": "image.min_disk_gb < 99"}
    judge = Judge(loaded(on_boot), shadow=loaded(on_boot | {"require": "size(image.tags) < 99"}))
    made = judge.judge(sent, Cloud(failing=["image"]))
    assert (made.verdict.status, made.shadow.status) == (200, 503)


def test_a_boot_with_too_much_to_check_is_asked_to_be_smaller(judged):
    rule = "server.metadata.all(k, k != server.name)"
    metadata = {f"k{number}": "" for number in range(128)}
    assert judged(rule, booting(max_count=50, metadata=metadata)).allowed
    (violation,) = judged(rule, booting(max_count=500, metadata=metadata)).violations
    assert violation.field == "server.max_count"


# Law 4


@pytest.mark.parametrize("spelt", ["env:prod", "ENV:PROD", "env:prod%20", "env:pr%F6d"])
def test_deleting_a_tag_may_delete_those_that_the_database_takes_for_it(judged, spelt):
    rule, cloud = "'env:prod' in server.tags", {"tags": ["env:prod", "web"]}
    assert judged(rule, on("s", "DELETE", f"/tags/{spelt}"), **cloud).status == 400
    assert judged(rule, on("s", "DELETE", "/tags/WEB"), **cloud).allowed


@pytest.mark.parametrize(
    "rule",
    [
        "'owner' in server.metadata",
        {"operations": ["server-metadata"], "require": "'owner' in new_server.metadata"},
        {"operations": ["server-metadata"], "require": "!('owner' in change.removed)"},
    ],
)
def test_deleting_a_metadata_key_may_delete_those_like_it(judged, rule):
    cloud = {"metadata": {"owner": "a", "OWNER": "b", "other": "c"}}
    assert judged(rule, on("s", "DELETE", "/metadata/OWNER"), **cloud).status == 400
    assert judged(rule, on("s", "DELETE", "/metadata/other"), **cloud).allowed


def test_the_outcome_that_deletes_only_the_named_key_is_judged_too(judged):
    rule = "size(server.tags) != 1"
    assert judged(rule, on("s", "DELETE", "/tags/a"), tags=["A", "a"]).status == 400


def test_a_secret_that_is_sent_again_may_be_another(judged):
    rule = "server.metadata.all(k, !server.metadata[k].contains('evil'))"
    cloud = {"metadata": {"password": "good"}}
    assert judged(rule, on("s", "PUT", "/metadata/a", {"meta": {"a": "b"}}), **cloud).allowed
    (violation,) = judged(rule, replacing(password="evil"), **cloud).violations
    assert "masked" in violation.message
