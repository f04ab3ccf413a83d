import csv
import json

import pytest

from tests.support.logs import policy, policy_folder, report
from webhook.facts.inventory import Inventory

MARKED = {"admission:local_disks": "false"}


def flavor(name, vcpus=1, disk=0, **more):
    return {"id": name, "name": name, "vcpus": vcpus, "ram": 512, "disk": disk, **more}


def server(name, flavor_id, image="img", volumes=(), **more):
    return {
        "id": name,
        "name": name,
        "tenant_id": "web",
        "flavor": {"id": flavor_id},
        "image": image and {"id": image},
        "os-extended-volumes:volumes_attached": [{"id": volume} for volume in volumes],
        **more,
    }


INVENTORY = {
    "flavors": [
        flavor("plain", disk=10),
        flavor("big", vcpus=32, disk=10),
        flavor("diskless", extra_specs=MARKED),
        flavor("contradictory", disk=10, extra_specs=MARKED),
        flavor("typo", extra_specs={"resources:VPCU": "1"}),
    ],
    "images": [{"id": "img", "name": "cirros"}],
    "volumes": [
        {"id": "root", "size": 10, "volume_image_metadata": {"image_id": "img"}},
        {"id": "data", "size": 10},
    ],
    "servers": [
        server("fine", "plain"),
        server("large", "big"),
        server("on-volume", "diskless", "", ["data", "root"]),
        server("=on-disk", "diskless"),
        server("image-gone", "diskless", "deleted"),
        server("flavor-gone", "deleted"),
    ],
}


@pytest.fixture
def inventory(tmp_path):
    (tmp_path / "inventory.json").write_text(json.dumps(INVENTORY))
    return tmp_path / "inventory.json"


def not_allowed(scanned):
    return {r["name"]: r["result"] for r in scanned["resources"] if r["result"] != "allowed"}


def test_the_pack_finds_what_it_would_deny(cli, inventory):
    scanned = report(cli, "scan", "--inventory", inventory)
    assert (scanned["exit"], scanned["flavors"], scanned["servers"]) == (1, 5, 6)
    assert not_allowed(scanned) == {
        "contradictory": "denied",
        "typo": "denied",
        "=on-disk": "denied",
        "image-gone": "denied",
        "flavor-gone": "undecidable",
    }
    text = cli("scan", "--inventory", inventory).stdout
    assert 'denied: flavor "typo" (typo)\n  resource-classes/class-is-known' in text
    assert text.endswith("5 flavors and 6 servers: 4 denied, 1 undecidable, 6 allowed.\n")
    rows = csv.DictReader(
        cli("scan", "--inventory", inventory, "--format", "csv").stdout.splitlines()
    )
    assert "'=on-disk" in [row["name"] for row in rows]


@pytest.mark.parametrize(("mode", "result", "code"), [("deny", "denied", 1), ("warn", "warned", 0)])
def test_an_operators_rule_and_its_mode(cli, inventory, tmp_path, mode, result, code):
    folder = policy_folder(tmp_path, policy(mode=mode))
    scanned = report(cli, "scan", "--inventory", inventory, "--policies", folder)
    assert (scanned["exit"], not_allowed(scanned)["large"]) == (code, result)
    assert "fine" not in not_allowed(scanned)


@pytest.mark.parametrize(
    ("require", "undecidable"),
    [
        ("has(request.body.server.key_name)", {"fine", "on-volume", "image-gone"}),
        ("size(boot.networks) > 0", {"fine", "on-volume", "image-gone"}),
        ("image.id == 'img'", {"image-gone"}),
    ],
)
def test_what_an_inventory_does_not_hold_is_not_guessed(
    cli, inventory, tmp_path, require, undecidable
):
    rule = f'  - {{id: new, operations: [boot], require: "{require}", message: No.}}'
    folder = policy_folder(tmp_path, policy(64, rule))
    scanned = report(cli, "scan", "--inventory", inventory, "--policies", folder)
    results = not_allowed(scanned)
    assert set(results.values()) == {"undecidable"}
    assert results.keys() & {"fine", "on-volume", "image-gone"} == undecidable


def test_roles_can_be_set(cli, inventory):
    scanned = report(cli, "scan", "--inventory", inventory, "--flavor-roles", "member")
    assert not_allowed(scanned)["plain"] == "denied"


def test_bare_metal_is_scanned_too(cli):
    results = {r["name"]: r["result"] for r in report(cli, "scan")["resources"]}
    assert results["metal.gold"] == results["metal-1"] == "allowed"


def test_an_empty_inventory_is_no_pass(cli, inventory):
    inventory.write_text('{"flavors": []}')
    result = cli("scan", "--inventory", inventory)
    assert (result.exit_code, result.stderr) == (2, "There is no flavor and no server to scan.\n")


def test_what_a_brief_listing_leaves_out_is_not_checked(cli, inventory):
    brief = {"links": [], "name": "brief"}
    flavors = [{"id": "f", **brief}]
    inventory.write_text(json.dumps({"flavors": flavors, "servers": [{"id": "s", **brief}]}))
    scanned = report(cli, "scan", "--inventory", inventory)
    assert [item["result"] for item in scanned["resources"]] == ["undecidable"] * 2


def test_a_root_volume_is_found_although_the_server_shows_an_image(cli, inventory):
    snapshot_boot = server("from-snapshot", "diskless", volumes=["root"])
    snapshot_boot["OS-EXT-SRV-ATTR:root_device_name"] = "/dev/vda"
    root = {"id": "root", "size": 10}
    root["attachments"] = [{"server_id": "from-snapshot", "device": "/dev/vda"}]
    inventory.write_text(json.dumps(INVENTORY | {"servers": [snapshot_boot], "volumes": [root]}))
    (found,) = [
        r
        for r in report(cli, "scan", "--inventory", inventory)["resources"]
        if r["kind"] == "server"
    ]
    assert (found["violations"], found["result"]) == ([], "allowed")


def scanned_with(cli, tmp_path, rule, more=""):
    """The sample's things that are not allowed, under one rule."""
    head = "apiVersion: nova-admission/v2\nkind: Policy\nname: p\nrules:\n"
    folder = policy_folder(tmp_path, f"{head}- {{id: r, message: No., {rule}}}\n{more}")
    return not_allowed(report(cli, "scan", "--policies", folder))


@pytest.mark.parametrize(
    "rule",
    [
        "resource: server, require: \"!('web' in server.tags)\"",
        "operations: [boot], require: \"!('web' in new_server.tags)\"",
        "resource: server, require: \"!('web' in server.security_groups && 'web' in server.tags)\"",
    ],
)
def test_a_server_is_judged_by_what_it_has_now(cli, tmp_path, rule):
    assert scanned_with(cli, tmp_path, rule) == {"web-1": "denied"}


@pytest.mark.parametrize("kind", ["resource: server", "operations: [boot]"])
def test_a_server_is_counted_once(cli, tmp_path, kind):
    def over(limit):
        rule = f"{kind}, require: \"get(usage.flavors, 'm1.huge', 0) <= {limit}\""
        return scanned_with(cli, tmp_path, rule)

    assert over(1) == {}
    assert over(0)["web-1"] == "denied"


def test_a_server_does_not_clash_with_its_own_name(cli, tmp_path):
    assert scanned_with(cli, tmp_path, 'resource: server, require: "!server.name_taken"') == {}


def test_a_flavor_is_judged_with_its_extra_specs(cli, tmp_path):
    rule = "resource: flavor, when: flavor.name == 'diskless.small', require: flavor.local_disks"
    assert scanned_with(cli, tmp_path, rule) == {"diskless.small": "denied"}


def test_an_exception_for_a_project_covers_its_servers(cli, tmp_path):
    exception = """---
{apiVersion: nova-admission/v2, kind: Exception, name: e, rules: [p], reason: r,
 expires: 2999-01-01, projects: [d3e0a1c25b7f4e089c6d2f41a8b7c950]}"""
    rule = "resource: server, require: server.name == ''"
    results = scanned_with(cli, tmp_path, rule, exception)
    assert (results.pop("lab-1"), set(results.values())) == ("denied", {"exempt"})


def test_a_broken_rule_counts_although_its_message_reads_what_is_unknown(cli, inventory, tmp_path):
    rule = (
        '  - {id: r, resource: server, require: server.name != "fine", message: "${server.host}"}'
    )
    folder = policy_folder(tmp_path, policy(64, rule))
    scanned = report(cli, "scan", "--inventory", inventory, "--policies", folder)
    assert not_allowed(scanned)["fine"] == "denied"


@pytest.mark.parametrize(
    ("require", "expected"),
    [
        ("caller.project_name != 'lab'", {"lab-1": "denied"}),
        ("caller.domain_id == project.domain_id && caller.domain_id != ''", {}),
        ("boot.name != 'web-1' || caller.user_id == new_server.user_id", {}),
        ("boot.name != 'web-1' || caller.user_name != 'eve'", {"web-1": "undecidable"}),
    ],
)
def test_the_caller_is_the_servers_owner_or_unknown(cli, tmp_path, require, expected):
    assert scanned_with(cli, tmp_path, f'operations: [boot], require: "{require}"') == expected


def test_an_unknown_project_has_no_name(cli, inventory, tmp_path):
    rule = "  - {id: r, operations: [boot], require: caller.project_name != 'lab', message: No.}"
    folder = policy_folder(tmp_path, policy(64, rule))
    scanned = report(cli, "scan", "--inventory", inventory, "--policies", folder)
    assert not_allowed(scanned)["fine"] == "undecidable"


def test_who_made_a_flavor_is_unknown(cli, tmp_path):
    rule = "operations: [flavor-create], require: caller.project_name != 'lab'"
    assert set(scanned_with(cli, tmp_path, rule).values()) == {"undecidable"}


def test_an_exception_for_a_users_name_is_not_guessed(cli, tmp_path):
    exception = """---
{apiVersion: nova-admission/v2, kind: Exception, name: e, rules: [p], reason: r,
 expires: 2999-01-01, when: caller.user_name == 'ann'}"""
    rule = "operations: [boot], require: boot.name != 'web-1'"
    assert scanned_with(cli, tmp_path, rule, exception) == {"web-1": "undecidable"}


@pytest.mark.parametrize(
    ("require", "expected"),
    [
        ("sum(boot.disks.map(d, d.size_gb)) < 20", ["denied", "denied", "undecidable"]),
        ("boot.disks.all(d, d.role != 'data')", ["denied", "denied", "denied"]),
        ("boot.disks.all(d, !d.encrypted)", [None, None, "undecidable"]),
        ("image.id == 'img'", [None, None, None]),
    ],
)
def test_a_boot_has_the_servers_data_volumes(cli, inventory, tmp_path, require, expected):
    servers = [
        server("local-root", "plain", volumes=["data"]),
        server("volume-root", "diskless", "", ["data", "root"]),
        server("unlisted-volume", "plain", volumes=["gone"]),
    ]
    volumes = [each | {"encrypted": False} for each in INVENTORY["volumes"]]
    inventory.write_text(json.dumps(INVENTORY | {"servers": servers, "volumes": volumes}))
    rule = f'  - {{id: new, operations: [boot], require: "{require}", message: No.}}'
    folder = policy_folder(tmp_path, policy(64, rule))
    results = not_allowed(report(cli, "scan", "--inventory", inventory, "--policies", folder))
    assert [results.get(each["name"]) for each in servers] == expected


def test_a_masked_value_does_not_break_a_rule(cli, inventory, tmp_path):
    servers = [server("vm", "plain", metadata={"password": "x"})]
    inventory.write_text(json.dumps(INVENTORY | {"servers": servers}))
    rule = "  - {id: r, resource: server, require: \"server.metadata['pass' + 'word'] == 'x'\"}"
    command = ("scan", "--inventory", inventory, "--policies")
    command += (policy_folder(tmp_path, policy(64, rule)),)
    assert not_allowed(report(cli, *command)) == {"vm": "undecidable"}


def test_servers_of_one_name_share_one_search(cli, inventory, tmp_path, monkeypatch):
    twins = [server("web", "plain") | {"id": f"s{n}"} for n in range(20)]
    others = [server("web-1", "plain"), server("db", "plain"), server("db-1", "plain")]
    inventory.write_text(json.dumps(INVENTORY | {"servers": [*twins, *others]}))
    searched, look = [], Inventory.look

    def counting(self, kind, key, caller):
        searched.extend([key] * (kind == "server-name"))
        return look(self, kind, key, caller)

    monkeypatch.setattr(Inventory, "look", counting)
    rule = '  - {id: r, resource: server, require: "!server.name_taken"}'
    folder = policy_folder(tmp_path, policy(64, rule))
    scanned = report(cli, "scan", "--inventory", inventory, "--policies", folder)
    assert (scanned["denied"], not_allowed(scanned)) == (20, {"web": "denied"})
    assert searched.count("web/web") == 1
