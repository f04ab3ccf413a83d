"""Calls to Cinder, on the sample cloud. tests/cloud/test_cinder.py asks a real one."""

import pytest

from tests.calls.support import SAMPLE, cinder, image, mapping, snapshot, volume
from tests.calls.support import boot as boot_call
from tests.support.policies import DEMO_PROJECT, LAB_PROJECT, document, policy
from webhook.calls import read
from webhook.calls.catalog import CATALOG
from webhook.facts.inventory import Inventory
from webhook.judge import Judge
from webhook.policy import load, load_texts
from webhook.resources.volume_use import MAX_TYPE_VOLUMES
from webhook.services.operation import ANY_WRITE

PLAIN, ENCRYPTED, ROOT_OF_DB, LABS = volume(1), volume(2), volume(3), volume(5)
STANDARD = "ffffffff-0000-4000-8000-000000000001"
EXTEND = {"os-extend": {"new_size": 900}}
TOTAL = "resource: server\nrequire: sum(server.disks.map(d, d.size_gb)) <= 500"


def verdict(rule, sent, facts=None, token="demo-member", more=""):
    return decision(rule, sent, facts, token, more).verdict


def decision(rule, sent, facts=None, token="demo-member", more=""):
    judge = Judge(load_texts({"team.yaml": policy(rule) + more}))
    sent = sent._replace(headers={**sent.headers, "x-auth-token": token})
    return judge.judge(sent, SAMPLE.extended(facts) if facts else SAMPLE)


def said(found):
    return " ".join(each.message for each in found.violations)


def on_volumes(require):
    return f"resource: volume\nrequire: >-\n  {require}"


def act(volume_id, body):
    return cinder("POST", f"/v3/volumes/{volume_id}/action", body)


def create(version=None, **fields):
    return cinder("POST", "/v3/volumes", {"volume": fields}, version)


def a_volume(volume_id, **fields):
    usual = {"size": 1, "volume_type": "standard", "project_id": DEMO_PROJECT, "metadata": {}}
    return {"id": volume_id, **usual, "bootable": False, **fields}


def a_server(name, *volume_ids, **fields):
    return {
        "id": name,
        "name": name,
        "project_id": DEMO_PROJECT,
        "status": "ACTIVE",
        "flavor": {"id": "2"},
        "image": {"id": image(2)},
        "os-extended-volumes:volumes_attached": [{"id": each} for each in volume_ids],
        **fields,
    }


@pytest.mark.parametrize(
    "path",
    [
        "/v3/volumes/a/action",
        "/v2/volumes/a/action",
        "/volume/v3/0b-1/volumes/a/action.json",
        "/v3/any_project/volumes/a/action",
    ],
)
def test_a_path_is_read_without_its_version_project_and_format(path):
    request = read(cinder("POST", path, EXTEND))
    assert (request.operation, request.target, request.fault) == ("volume-extend", "a", None)
    assert read(request.call) == request


@pytest.mark.parametrize(
    "path",
    [
        "/block/v3/volumes/a/action",
        "/volumes/v3/volumes/a/action",
        "/v3/v3/0b/volumes/a/action",
        "/volumes/a/action",
        "/v3/x/../volumes/a/action",
        "/v3/volumes/a/action%0A",
    ],
)
def test_a_path_that_may_hide_a_route_is_refused(path):
    assert verdict(TOTAL, cinder("POST", path, EXTEND)).status == 400


@pytest.mark.parametrize(
    ("header", "minor"),
    [("", 0), ("volume 3.46", 46), ("compute 2.1,xvolume\t3.7 ,volume 3.9", 7), ("volume 2.5", 0)],
)
def test_the_microversion_is_that_of_the_first_entry_for_volumes(header, minor):
    sent = create(size=1)._replace(headers={"openstack-api-version": header})
    assert read(sent).microversion == read(read(sent).call).microversion == minor


def test_the_gets_that_tie_a_type_to_qos_specs_are_writes():
    paths = ("associate?vol_type_id=1", "disassociate_all.json", "associations")
    names = [read(cinder("GET", f"/v3/qos-specs/q/{each}")).operation for each in paths]
    assert names == ["volume-qos-manage", "volume-qos-manage", "read"]


def test_the_shipped_pack_judges_no_call_to_cinder():
    pack = load(["builtin"])
    judged = [each.name for each in CATALOG if pack.needs(each.service, each.name)]
    assert {each.name for each in CATALOG if each.service == "cinder"}.isdisjoint(judged)


def test_an_unknown_extension_passes_unless_a_rule_selects_it():
    selecting = "services: [cinder]\noperations: [other]\nrequire: 'false'"
    for sent in (cinder("POST", "/v3/vendor-things", {}), act(ROOT_OF_DB, {"vendor-do": {}})):
        assert verdict(TOTAL, sent).allowed
        assert not verdict(selecting, sent).allowed


@pytest.mark.parametrize(
    "body", [{"os-extend": {"new_size": "9e2"}}, {"os-extend": []}, EXTEND | {"a": 1}, b"{"]
)
def test_an_unreadable_write_that_could_change_a_guarded_field_is_refused(body):
    assert verdict(TOTAL, act(ROOT_OF_DB, body)).status == 400


@pytest.mark.parametrize(
    ("rule", "sent"),
    [
        (TOTAL, act(ROOT_OF_DB, {"os-retype": {"new_type": "luks"}})),
        (TOTAL, create(size=900)),
        (TOTAL, cinder("POST", "/v3/attachments", {"attachment": {}})),
        (
            "resource: server\nrequire: project.name != ''",
            cinder("POST", "/v3/volume-transfers/t/accept"),
        ),
        (
            on_volumes("volume.name != ''"),
            cinder("PUT", "/v3/volumes/a", {"volume": {"metadata": {}}}),
        ),
        (on_volumes("volume.encrypted"), cinder("DELETE", "/v3/volumes/a")),
        (on_volumes("volume.volume_type != ''"), cinder("PUT", "/v3/types/a", {"volume_type": {}})),
    ],
)
def test_a_call_that_cannot_affect_a_rule_costs_no_lookup(rule, sent):
    found = decision(rule, sent, token="not even checked")
    assert (found.verdict.allowed, found.facts.answers) == (True, {})


def test_a_size_may_not_grow_past_a_limit_that_was_already_broken():
    facts = {"volumes": [a_volume("v", size=600)], "servers": [a_server("s", "v")]}
    assert not verdict(TOTAL, act("v", EXTEND), facts).allowed
    assert verdict(TOTAL, cinder("DELETE", "/v3/volumes/v"), facts).allowed


def test_a_failed_build_does_not_hold_on_to_its_volumes():
    failed = a_server("s", "v", status="ERROR", host=None)
    facts = {"volumes": [a_volume("v")], "servers": [failed]}
    assert verdict(TOTAL, act("v", EXTEND), facts).allowed
    failed["host"] = "compute-1"  # so it can be rebuilt
    assert not verdict(TOTAL, act("v", EXTEND), facts).allowed


@pytest.mark.parametrize(("status", "allowed"), [("SHELVED_OFFLOADED", False), ("BUILD", True)])
def test_a_delete_takes_a_disk_away_but_nova_may_clear_up_a_build(status, allowed):
    rule = "resource: server\nrequire: server.disks.exists(d, d.role == 'data')"
    facts = {"volumes": [a_volume("v")], "servers": [a_server("s", "v", status=status)]}
    for sent in (cinder("DELETE", "/v3/volumes/v"), act("v", {"os-force_delete": None})):
        assert verdict(rule, sent, facts).allowed == allowed


def test_another_projects_server_is_judged_and_not_described():
    theirs = a_server("secret-name", "v", LABS, project_id=LAB_PROJECT)
    facts = {"volumes": [a_volume("v"), a_volume(LABS, size=400, project_id=LAB_PROJECT)]}
    facts["servers"] = [theirs]
    rule = f"{TOTAL}\nmessage: ${{server.name}}"
    assert verdict(rule, act("v", {"os-extend": {"new_size": 50}}), facts).allowed
    found = verdict(rule, act("v", {"os-extend": {"new_size": 150}}), facts)
    assert (found.status, "secret" in said(found)) == (400, False)
    assert verdict(rule, act(LABS, EXTEND), facts).status == 404


@pytest.mark.parametrize(
    "body",
    [
        {"os-set_image_metadata": {"metadata": {"os_distro": "other"}}},
        {"os-set_image_metadata": {"metadata": {"image_id": image(3)}}},
        {"os-unset_image_metadata": {"key": "image_id"}},
        {"os-reimage": {"image_id": image(3)}},
    ],
)
def test_a_root_volumes_image_is_its_servers(body):
    keeps = f"server.image.id == '{image(2)}' && server.image.properties.os_distro == 'ubuntu'"
    rule = f"resource: server\nrequire: {keeps}"
    assert verdict(rule, act(ROOT_OF_DB, body)).status == 400
    assert verdict(rule, act(PLAIN, body)).allowed
    assert verdict(rule, act(ROOT_OF_DB, {"os-unset_image_metadata": {"key": "os_type"}})).allowed


def test_metadata_is_judged_as_both_kinds_of_database_would_leave_it():
    facts = {"volumes": [a_volume("v", metadata={"owner": "a", "OWNER": "b", "Env": "test"})]}
    has_owner = on_volumes("'owner' in volume.metadata")
    assert not verdict(has_owner, cinder("DELETE", "/v3/volumes/v/metadata/OWNER"), facts).allowed
    assert verdict(has_owner, cinder("DELETE", "/v3/volumes/v/metadata/Env"), facts).allowed
    rule = on_volumes("!('Env' in volume.metadata && 'env' in volume.metadata)")
    for key, allowed in (("env", False), ("tier", True)):
        replace = cinder("PUT", "/v3/volumes/v/metadata", {"metadata": {key: "x"}})
        assert verdict(rule, replace, facts).allowed == allowed


def test_a_type_is_found_as_mariadb_finds_it():
    rule = on_volumes("volume.encrypted")
    assert verdict(rule, create(size=1, volume_type="LUKS ")).allowed
    assert said(verdict(rule, create(size=1, volume_type="none"))).startswith("There is no volume")


ZONED = {
    "volume_zones": [{"name": "east"}, {"zoneName": "old", "zoneState": {"available": False}}],
    "volume_types": [
        {"id": "e", "name": "eastern", "extra_specs": {"RESKEY:availability_zones": "east, gone"}}
    ],
}


@pytest.mark.parametrize(
    ("sent", "allowed"),
    [
        (create(size=1, availability_zone="nova"), True),
        (create(source_volid=PLAIN), True),
        (create(size=1), False),  # Cinder's default zone may be any
        (create(size=1, availability_zone="unknown"), False),  # Cinder may fall back on that
        (create(size=1, availability_zone="old"), False),
        (create(size=1, availability_zone="nova", group_id="g"), False),
        (act(PLAIN, {"os-retype": {"new_type": "luks"}}), True),
        (act(PLAIN, {"os-retype": {"new_type": "eastern"}}), False),
    ],
)
def test_a_rule_must_hold_in_each_zone_that_cinder_may_choose(sent, allowed):
    found = verdict(on_volumes("volume.availability_zone == 'nova'"), sent, ZONED)
    assert found.status == (200 if allowed else 400)


def test_a_type_narrows_the_choice_of_zones():
    rule = on_volumes("volume.availability_zone == 'east'")
    assert verdict(rule, create(size=1, volume_type="eastern"), ZONED).allowed


BACKUPS = {
    "backups": [{"id": "plain", "size": 9}, {"id": "keyed", "size": 9, "encryption_key_id": "k"}]
}


def restore(backup, **fields):
    return cinder("POST", f"/v3/backups/{backup}/restore", {"restore": fields})


@pytest.mark.parametrize(
    ("require", "sent", "refusal"),
    [
        ("volume.encrypted", restore("keyed", volume_id=ENCRYPTED), ""),
        ("volume.encrypted", restore("plain", volume_id=ENCRYPTED), "is not encrypted"),
        ("volume.encrypted", create(backup_id="plain", volume_type="luks"), "is not encrypted"),
        ("volume.size_gb == 9 && volume.volume_type == 'standard'", restore("plain"), ""),
        ("volume.size_gb < 9", create(backup_id="plain"), "team/r1"),
        ("volume.name == 'a'", restore("plain", name="a"), ""),
        ("volume.name != 'a'", restore("plain"), "comes from the backup"),
        ("volume.name != 'a'", restore("plain", name="restore_backup_1"), "comes from the backup"),
        ("volume.metadata.size() == 0", restore("plain", volume_id=PLAIN), "comes from the backup"),
        ("!volume.image.present", create(backup_id="plain"), "comes from the backup"),
        ("volume.image.present", create(snapshot_id=snapshot(1)), "that a snapshot holds"),
        ("!volume.image.present", create(snapshot_id=snapshot(2)), ""),
    ],
)
def test_what_a_backup_or_snapshot_hides_is_not_guessed(require, sent, refusal):
    found = verdict(on_volumes(require), sent, BACKUPS)
    assert found.status == (400 if refusal else 200)
    assert refusal in said(found)


def exception(when):
    fields = "name: e\nrules: [team/r1]\nreason: Asked for.\nexpires: 2099-01-01"
    return document("Exception", f"{fields}\nwhen: {when}")


def test_an_exception_can_allow_what_cannot_be_checked():
    rule, sent = on_volumes("volume.metadata.size() == 0"), restore("plain", volume_id=PLAIN)
    lifted = exception("operation == 'volume-backup-restore'")
    assert verdict(rule, sent, BACKUPS, more=lifted).allowed


def test_a_transfer_is_judged_in_the_new_project_and_tells_nothing_of_the_volume():
    facts = {"transfers": [{"id": "t", "volume_id": LABS}]}
    rule = on_volumes(f"project.id == '{LAB_PROJECT}'") + "\nmessage: ${volume.name}"
    found = verdict(rule, cinder("POST", "/v3/os-volume-transfer/t/accept", {}), facts)
    assert (found.status, "lab-data" in said(found)) == (400, False)


def test_a_volume_that_a_server_still_has_cannot_leave_its_project():
    facts = {"transfers": [{"id": "t", "volume_id": "v"}, {"id": "free", "volume_id": PLAIN}]}
    facts |= {"volumes": [a_volume("v")], "servers": [a_server("s", "v")]}
    for transfer, allowed in (("t", False), ("free", True)):
        accept = cinder("POST", f"/v3/volume-transfers/{transfer}/accept", {})
        assert verdict(TOTAL, accept, facts).allowed == allowed


def rename(name):
    return cinder("PUT", f"/v3/types/{STANDARD}", {"volume_type": {"name": name}})


@pytest.mark.parametrize(
    "rule",
    [
        on_volumes("volume.volume_type != 'scratch'"),
        "resource: server\nrequire: server.disks.all(d, d.volume_type != 'scratch')",
    ],
)
def test_a_types_new_name_is_judged_on_what_has_the_type(rule):
    assert verdict(rule, rename("basic"), token="demo-admin").allowed
    assert verdict(rule, rename("scratch"), token="demo-admin").status == 400
    many = {"volumes": [a_volume(f"v{number}") for number in range(MAX_TYPE_VOLUMES)]}
    assert "too many" in said(verdict(rule, rename("basic"), many, "demo-admin"))
    assert verdict(rule, rename("standard"), many, "demo-admin").allowed
    lifted = exception("operation == 'volume-type-update'")
    assert verdict(rule, rename("basic"), many, "demo-admin", lifted).allowed


def test_a_boots_new_volumes_are_judged_but_not_those_that_exist():
    root = mapping("volume", uuid=PLAIN, index=0)
    blank = mapping("blank", volume_size=5, volume_type="luks")
    rule = on_volumes("volume.encrypted && volume.size_gb == 5 && volume.metadata.size() == 0")
    assert verdict(rule, boot_call(root, blank, flavorRef="2")).allowed
    assert not verdict(rule, boot_call(root, blank | {"volume_size": 6}, flavorRef="2")).allowed
    of_an_image = boot_call(flavorRef="2", imageRef=image(5))  # whose own mapping makes a volume
    assert not verdict(rule, of_an_image).allowed
    named = verdict(on_volumes("volume.name == ''"), boot_call(root, blank, flavorRef="2"))
    assert "Create the volume first" in said(named)


def test_every_operation_that_changes_a_volume_declares_its_body():
    """Or a body of the wrong shape would fail inside the code that reads it."""
    for operation in CATALOG:
        if operation.service == "cinder" and "volume" in str(operation.changes):
            for endpoint in operation.endpoints:
                needs_none = endpoint.method == "DELETE" or endpoint.path.endswith("/accept")
                assert endpoint.method != ANY_WRITE
                assert endpoint.body or needs_none, endpoint


@pytest.mark.parametrize(
    ("entry", "encrypted"),
    [
        ({"id": "t", "name": "n", "encryption": {"provider": "luks"}}, True),
        ({"id": "t", "name": "n", "encryption": "cipher='aes', provider='luks'"}, True),
        ({"id": "t", "name": "n", "encryption": {}}, False),
        ({"ID": "t", "Name": "n", "Is Public": True, "Encryption": "-"}, False),
        ({"id": "t", "name": "n"}, None),
    ],
)
def test_an_inventory_says_whether_a_type_encrypts_or_does_not_know(entry, encrypted):
    inventory = Inventory().extended({"volume_types": [entry]})
    answer = inventory.look("volume-type-encryption", "t", None)
    assert answer.status == 503 if encrypted is None else answer == {"encrypted": encrypted}
