import pytest

from tests.calls.support import NOVA, SAMPLE, Failing, action, boot, call, facts, metal, server
from webhook.model import Gap
from webhook.resources.flavor import read_flavor


def create(**fields):
    return call("POST", "/v2.1/flavors", {"flavor": {"name": "new", **fields}})


@pytest.mark.parametrize(
    "reference", [10, "http://nova/flavors/10", "20/10", "10?20", "x:10", " 10", "\x0010", "1\t0"]
)
def test_a_boot_takes_the_last_segment_of_a_url(reference):
    assert facts(boot(flavorRef=reference)).values["flavor"]["id"] == "10"


def test_a_resize_takes_no_url():
    gap = facts(action(server(1), {"resize": {"flavorRef": "20/10"}})).gaps["flavor"]
    assert (gap.kind, gap.status, gap.field) == ("missing", 400, "resize.flavorRef")


def test_a_name_is_no_reference():
    message = facts(boot(flavorRef="local.small")).gaps["flavor"].message
    assert "no flavor local.small" in message
    assert "by its id" in message


def test_a_create_gives_the_flavor_that_nova_would_store():
    sent = create(
        name=" new\n",
        id=0,
        ram="0512",
        vcpus=2.0,
        disk="1\n",
        swap=1,
        rxtx_factor="2",
        local_disks=False,
        is_public=True,  # not Nova's key, so /v2 drops it
        extra_specs={"resources:VCPU": "9"},
        **{"os-flavor-access:is_public": "Off", "OS-FLV-EXT-DATA:ephemeral": "3"},
    )
    assert facts(sent).values["flavor"] == {
        "id": "",
        "name": "new",
        "vcpus": 2,
        "ram_mb": 512,
        "disk_gb": 1,
        "ephemeral_gb": 3,
        "swap_mb": 1,
        "rxtx_factor": 2.0,
        "is_public": False,
        "disabled": False,
        "local_disks": False,
        "extra_specs": {},
        "resources": {"DISK_GB": 5, "MEMORY_MB": 512, "VCPU": 2},
        "in_use": False,
        "name_taken": False,
        "id_taken": False,
    }


def test_a_hidden_flavors_name_and_id_are_taken():
    flavor = facts(create(name="private.hidden\n", id=41)).values["flavor"]
    assert (flavor["name_taken"], flavor["id_taken"]) == (True, True)


def test_an_outage_takes_no_name_but_a_replay_does_not_guess():
    sent = create(name="local.small", id="10")
    found = facts(sent, Failing("flavor-name", "flavor-id"))
    assert (found.gaps, found.values["flavor"]["name_taken"]) == ({}, False)
    unrecorded = Gap("unrecorded", 503, "The record does not say.")
    assert facts(sent, Failing("flavor-id", gap=unrecorded)).gaps == {"flavor.id_taken": unrecorded}


@pytest.mark.parametrize(
    ("specs", "expected"),
    [
        ({}, {}),
        ({"resources:VCPU": "0", "resources:CUSTOM_A": "1"}, {"VCPU": 0, "CUSTOM_A": 1}),
        ({"resources1:VGPU": "1", "resources_gpu-2:VGPU": " 2"}, {"VGPU": 3}),
        ({"resources1:VCPU": "3", "resources2:VCPU": "4"}, {"VCPU": 7}),
        ({"resources:PCPU": "2"}, {"PCPU": 2, "VCPU": 0}),
        ({"resources:MEMORY_MB\n": "9"}, {"MEMORY_MB": 9}),
        ({"resources:VCPU": "1.5", "resources:DISK_GB": "-1", "Resources:VCPU": "9"}, {}),
        ({"resources:VCPUS": "1"}, {"VCPUS": 1}),
        ({"resources:VGPU": "9" * 30}, {"VGPU": 2**63 - 1}),
    ],
)
def test_resources(specs, expected):
    shown = {"id": "f", "vcpus": 2, "ram": 512, "disk": 10, "swap": 1025, "extra_specs": specs}
    sizes = {"VCPU": 2, "MEMORY_MB": 512, "DISK_GB": 12}
    assert read_flavor(shown)["resources"] == sizes | expected


def test_an_update_shows_the_flavor_before_and_after():
    specs = {"Admission:Local_Disks ": "FALSE", "resources:VGPU": 1}
    values = facts(call("POST", "/v2.1/flavors/20/os-extra_specs", {"extra_specs": specs})).values
    assert values["change"]["set"] == {"Admission:Local_Disks ": "FALSE", "resources:VGPU": "1"}
    assert (values["old_flavor"]["local_disks"], values["flavor"]["local_disks"]) == (True, False)
    assert values["flavor"]["resources"]["VGPU"] == 1
    assert values["old_flavor"]["extra_specs"] == {}


def test_removing_the_mark_gives_local_disks_back_unless_the_inventory_says_otherwise():
    sent = call("DELETE", "/v2.1/flavors/50/os-extra_specs/admission%3Alocal_disks")
    values = facts(sent).values
    assert values["change"]["removed"] == ["admission:local_disks"]
    assert values["flavor"]["local_disks"]
    source = NOVA.extended({"flavors": [{"id": "50", "local_disks": False}]})
    assert not facts(sent, source).values["flavor"]["local_disks"]


def test_hidden_extra_specs_are_unavailable_not_empty():
    source = NOVA.extended({"flavors": [{"id": "10", "vcpus": 1, "ram": 1, "extra_specs": None}]})
    found = facts(boot(), source)
    assert set(found.gaps) == {"flavor.local_disks", "flavor.extra_specs", "flavor.resources"}
    assert found.values["flavor"]["vcpus"] == 1


@pytest.mark.parametrize(
    ("path", "in_use"),
    [
        ("/v2.1/flavors/3", True),  # by another project
        ("/v2.1/flavors/4", False),
        (f"/v1/flavors/{metal(1)}", True),
        (f"/v1/flavors/{metal(2)}", False),
    ],
)
def test_in_use(path, in_use):
    assert facts(call("DELETE", path), SAMPLE).values["flavor"]["in_use"] is in_use


@pytest.mark.parametrize(
    "sent",
    [
        call("POST", "/v2.1/flavors/201/action", {"addTenantAccess": {"tenant": "p"}}),
        call("POST", f"/v1/flavors/{metal(1)}/access", {"tenant_id": "p"}),
        call("DELETE", f"/v1/flavors/{metal(1)}/access/p"),
    ],
)
def test_access(sent):
    change = facts(sent, SAMPLE).values["change"]
    assert (change["kind"], change["project_id"]) == ("access", "p")


def test_a_mogan_patch():
    steps = [
        {"op": "replace", "path": "/name", "value": "metal.silver"},
        {"op": "replace", "path": "/disabled", "value": True},
        {"op": "move", "path": "/name", "from": "/description"},
    ]
    path = f"/v1/flavors/{metal(1)}"
    flavor = facts(call("PATCH", path, steps[:2]), SAMPLE).values["flavor"]
    assert (flavor["name"], flavor["disabled"], flavor["name_taken"]) == (
        "metal.silver",
        True,
        True,
    )
    change = facts(call("PATCH", path, steps[2]), SAMPLE).values["change"]
    assert change["paths"] == ["/name", "/description"]


def test_a_misshapen_mogan_flavor_is_left_for_its_schema_rule():
    body = {"name": 7, "resources": {"A": 1, "B": "x"}, "is_public": []}
    flavor = facts(call("POST", "/v1/flavors", body)).values["flavor"]
    assert (flavor["name"], flavor["resources"], flavor["is_public"]) == ("", {"A": 1}, True)


def test_each_service_has_its_own_flavors():
    sent = call("POST", "/v1/servers", {"server": {"flavor_uuid": metal(3)}})
    assert facts(sent, SAMPLE).values["flavor"]["disabled"]
    assert facts(boot(flavorRef=metal(3)), SAMPLE).gaps["flavor"].kind == "missing"
