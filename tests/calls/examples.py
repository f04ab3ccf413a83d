"""Calls that change a server or make one, on the sample cloud. Together they change every field
that their operation says it can change."""

from tests.calls.support import SAMPLE, action, call, cinder, image, neutron, server, volume
from webhook.resources.flavor import LOCAL_DISKS_SPEC

DEMO = "d3e0a1c25b7f4e089c6d2f41a8b7c950"
WEB, DB, APP, BATCH, ARCHIVE, LAB = map(server, range(1, 7))


def network(number):
    return f"ffffffff-0000-4000-8000-{number:012d}"


def port(number):
    return f"22222222-0000-4000-8000-{number:012d}"


def group(number):
    return f"33333333-0000-4000-8000-{number:012d}"


def server_group(number):
    return f"44444444-0000-4000-8000-{number:012d}"


def _server(name, status, **fields):
    return {
        "id": name,
        "name": name,
        "tenant_id": DEMO,
        "user_id": "demo",
        "status": status,
        "flavor": {"id": "2"},
        "image": {"id": image(2)},
        "OS-EXT-SRV-ATTR:host": "compute-1",
        "OS-EXT-AZ:availability_zone": "az1",
        "pinned_availability_zone": None,
        "OS-EXT-STS:power_state": 1,
        "os-extended-volumes:volumes_attached": [],
        **fields,
    }


CLOUD = SAMPLE.extended(
    {
        "servers": [
            _server("failed", "ERROR", **{"OS-SRV-USG:launched_at": "2030-01-01T00:00:00"}),
            _server("gone", "SOFT_DELETED"),
            _server("kept", "SHELVED"),
            _server("orphan", "ACTIVE", image={"id": "deleted"}, pinned_availability_zone="az1"),
            _server(
                "resized",
                "VERIFY_RESIZE",
                resized_from={
                    "flavor": {"id": "4"},
                    "host": "compute-3",
                    "availability_zone": "az2",
                },
            ),
            _server(
                "laden",
                "ACTIVE",
                **{
                    "os-extended-volumes:volumes_attached": [
                        {"id": "data", "delete_on_termination": False}
                    ]
                },
            ),
        ],
        "volumes": [
            {"id": "data", "size": 5, "volume_type": "luks", "bootable": "false"},
            {"id": "spare", "size": 7, "volume_type": "luks", "bootable": "false"},
        ],
    }
)


def on(server_id, method, path="", body=None, version="2.104"):
    return call(method, f"/v2.1/servers/{server_id}{path}", body, version)


def act(server_id, key, arguments=None, version="2.104"):
    return action(server_id, {key: arguments}, version)


def booting(hints=None, prefix="/v2.1", **fields):
    body = {"server": {"name": "vm", "flavorRef": "2", "imageRef": image(2), **fields}}
    return call("POST", f"{prefix}/servers", body | (hints or {}), "2.104")


REBUILD = {
    "imageRef": image(3),
    "name": "db-1",
    "hostname": "new",
    "key_name": "other",
    "metadata": {"a": "b"},
}
SWAP = {"volumeAttachment": {"volumeId": "spare", "delete_on_termination": True}}

EXAMPLES = [
    booting(
        {"os:scheduler_hints": {"group": server_group(1)}},
        hostname="h",
        key_name="k",
        tags=["t"],
        metadata={"a": "b"},
        availability_zone="az1",
        host="compute-1",
        security_groups=[{"name": "web"}],
        networks=[{"uuid": network(2)}, {"port": port(8)}],
    ),
    booting(max_count=2),
    booting(
        imageRef="",
        block_device_mapping_v2=[
            {
                "boot_index": 0,
                "source_type": "volume",
                "destination_type": "volume",
                "uuid": volume(1),
            },
            {
                "source_type": "blank",
                "destination_type": "volume",
                "volume_size": 1,
                "volume_type": "luks",
            },
        ],
    ),
    on(WEB, "PUT", body={"server": {"name": "db-1", "hostname": "new"}}),
    act(WEB, "rebuild", REBUILD),
    act("failed", "rebuild", REBUILD | {"user_data": "IyE="}),
    act(DB, "rebuild", REBUILD),
    on(WEB, "POST", "/metadata", {"metadata": {"a": "b"}}),
    on(WEB, "PUT", "/metadata/a", {"meta": {"a": "b"}}),
    on(WEB, "PUT", "/tags", {"tags": ["a"]}),
    on(WEB, "DELETE", "/tags/web"),
    act(WEB, "resize", {"flavorRef": "4"}),
    act("resized", "confirmResize"),
    act("resized", "revertResize"),
    act(WEB, "migrate", {"host": "compute-3"}),
    act(WEB, "os-migrateLive", {"host": "compute-3", "force": True}, "2.30"),
    act(WEB, "evacuate", {"host": "compute-3", "force": True}, "2.29"),
    act(WEB, "evacuate", {}),
    act(WEB, "shelve"),
    act(ARCHIVE, "unshelve", {"availability_zone": "az1", "host": "compute-1"}),
    on("laden", "POST", "/os-volume_attachments", SWAP),
    on("laden", "PUT", "/os-volume_attachments/data", SWAP),
    on("laden", "DELETE", "/os-volume_attachments/data"),
    on(WEB, "POST", "/os-interface", {"interfaceAttachment": {"net_id": network(1)}}),
    on(WEB, "POST", "/os-interface", {"interfaceAttachment": {"port_id": port(8)}}),
    on(WEB, "DELETE", f"/os-interface/{port(1)}"),
    act(WEB, "addSecurityGroup", {"name": group(3)}),
    act(WEB, "removeSecurityGroup", {"name": "web"}),
    act(DB, "addFloatingIp", {"address": "203.0.113.11", "fixed_address": "10.0.0.12"}, "2.43"),
    act(WEB, "removeFloatingIp", {"address": "203.0.113.10"}, "2.43"),
    act(WEB, "lock"),
    act(LAB, "unlock"),
    act(WEB, "os-resetState", {"state": "error"}),
    act("gone", "restore"),
    *(act(WEB, key) for key in ("rescue", "os-stop", "pause", "suspend")),
    *(act("failed", key) for key in ("unrescue", "os-start", "reboot", "unpause", "resume")),
    call(
        "POST",
        "/v2.1/flavors",
        {"flavor": {"name": "f", "id": "f", "vcpus": 1, "ram": 1, "disk": 1}},
    ),
    call(
        "POST",
        "/v2.1/flavors/2/os-extra_specs",
        {"extra_specs": {"resources:VGPU": "1", "hw:cpu_policy": "dedicated"}},
    ),
]

OF_OTHER_SERVICES = [
    neutron(
        "PUT", f"ports/{port(1)}", {"port": {"allowed_address_pairs": [{"ip_address": "::1"}]}}
    ),
    neutron("DELETE", f"security-groups/{group(2)}"),
    cinder("POST", f"/v3/volumes/{volume(3)}/action", {"os-extend": {"new_size": 30}}),
]

_FLAVOR = {"name": "f", "vcpus": 1, "ram": 1, "disk": 0}
_OPTIONS = {
    "swap": 1,
    "OS-FLV-EXT-DATA:ephemeral": 1,
    "rxtx_factor": 1.5,
    "os-flavor-access:is_public": False,
    "description": "A flavor.",
}
_NEW_VOLUME = {"source_type": "blank", "destination_type": "volume", "volume_size": 1}
_SWAP_DISK = {"source_type": "blank", "destination_type": "local", "guest_format": "swap"}

# With these, some body holds each place that a variable comes from.
WITH_RARE_KEYS = [
    booting(min_count=2, max_count=3),
    booting(block_device_mapping=[{"device_name": "vdb", "virtual_name": "ephemeral0"}]),
    booting(block_device_mapping_v2=[_SWAP_DISK | {"volume_size": 1}]),
    booting(block_device_mapping_v2=[_NEW_VOLUME | {"delete_on_termination": True}]),
    on(WEB, "PUT", "/metadata", {"metadata": {"owner": "other"}}),
    call("POST", "/v2.1/flavors", {"flavor": _FLAVOR | _OPTIONS}, "2.55"),
    call("POST", "/v2.1/flavors", {"flavor": _FLAVOR | {"local_disks": False}}),
    call("PUT", "/v2.1/flavors/2", {"flavor": {"description": "A flavor."}}, "2.55"),
    call("POST", "/v2.1/flavors/2/os-extra_specs", {"extra_specs": {LOCAL_DISKS_SPEC: "false"}}),
    call("PUT", "/v2.1/flavors/2/os-extra_specs/hw:cpu_cores", {"hw:cpu_cores": "2"}),
    *(
        call("POST", "/v2.1/flavors/2/action", {key: {"tenant": DEMO}})
        for key in ("addTenantAccess", "removeTenantAccess")
    ),
]
