"""What each form that tests/data/inventory/record.py saves must say."""

import textwrap

from webhook.facts.inventory import load_inventory
from webhook.facts.inventory.sections import LISTS
from webhook.model import Caller

ADMIN = Caller(roles=("admin",))

_FLAVOR_LIST = "swap_mb rxtx_factor extra_specs local_disks resources"
_BRIEF_FLAVOR = f"{_FLAVOR_LIST} vcpus ram_mb disk_gb ephemeral_gb is_public disabled"
_LONG_IMAGE_LIST = "min_disk_gb virtual_size_bytes properties updated_at created_at"
_LONG_SERVER_LIST = (
    "project_id volume_ids deleted_volume_ids created_at hostname user_id locked tags key_name "
    "server_group_ids"
)
_SERVER_LIST = f"{_LONG_SERVER_LIST} availability_zone metadata host pinned_zone power_state"
_BRIEF_SERVER = f"{_SERVER_LIST} status flavor image_id volume_backed"
_LONG_VOLUME_LIST = "image image_keys project_id encrypted availability_zone snapshot_id"
_VOLUME_LIST = f"{_LONG_VOLUME_LIST} volume_type metadata bootable"
_LONG_PORT_LIST = "network device_id port_security_enabled allowed_address_pairs"

# The fields that a form does not give. Every other form gives them all.
UNKNOWN = {
    "flavors/api-brief": _BRIEF_FLAVOR,
    "flavors/sdk-brief": _BRIEF_FLAVOR,
    "flavors/client-list": _FLAVOR_LIST,
    "images/client-list": f"{_LONG_IMAGE_LIST} owner visibility size_bytes tags disk_format",
    "images/client-list-long": _LONG_IMAGE_LIST,
    "volumes/api-brief": f"{_VOLUME_LIST} size_gb",
    "volumes/sdk-brief": f"{_VOLUME_LIST} size_gb",
    "volumes/client-list": _VOLUME_LIST,
    "volumes/client-list-long": _LONG_VOLUME_LIST,
    "snapshots/client-list": "volume_id",
    "servers/api-brief": _BRIEF_SERVER,
    "servers/sdk-brief": _BRIEF_SERVER,
    "servers/client-list": _SERVER_LIST,
    "servers/client-list-long": _LONG_SERVER_LIST,
    "servers/api-list": "server_group_ids",
    "servers/ansible": "server_group_ids",
    "servers/sdk": "server_group_ids",
    "servers/sdk-original-names": "server_group_ids",
    "server_groups/client-list": "members member_ids",
    "projects/client-list": "domain_id tags properties",
    "projects/client-list-long": "tags properties",
    "networks/client-list": "external port_security_enabled admin_state_up",
    "networks/client-list-long": "port_security_enabled",
    "ports/client-list": f"{_LONG_PORT_LIST} security_groups device_owner",
    "ports/client-list-long": _LONG_PORT_LIST,
}
# A cloud is only searched for these. tests/cloud/test_neutron.py reads each form of them.
SEARCHED = {
    *("floating_ips", "address_groups"),
    *("security_group_rules", "default_security_group_rules"),
}
# Their columns, ID and Name, fit any kind, so they load only under their list's key.
NEED_THEIR_KEY = ("projects/client-list",)
# The lists that complete an entry.
_REFERS_TO = {"server": ["flavors"], "port": ["networks", "security_groups"]}
# A row that shows an image does not prove that the root is local, and may show only its name.
_UNKNOWN_WITH_AN_IMAGE = {
    "servers/client-list": "volume_backed image_id",
    "servers/client-list-long": "volume_backed",
}


def under_its_key(path, folder):
    """A copy of a form, pasted into an inventory."""
    name, text = path.parent.name, path.read_text()
    pasted = folder / f"pasted{path.suffix}"
    is_json = path.suffix == ".json"
    pasted.write_text(
        f'{{"{name}": {text}}}' if is_json else f"{name}:\n{textwrap.indent(text, '  ')}"
    )
    return pasted


def check_form(path, truth, tmp_path):
    """Each fact in the file equals `truth(kind, id)`, but for the fields that its form lacks."""
    form, kind = f"{path.parent.name}/{path.stem}", LISTS[path.parent.name].kind
    others = [path.parents[1] / name / "api-list.json" for name in _REFERS_TO.get(kind, ())]
    given = under_its_key(path, tmp_path) if form in NEED_THEIR_KEY else path
    inventory = load_inventory([*others, given])
    facts = list(inventory.all(kind))
    assert facts, form
    for fact in facts:
        whole = truth(kind, fact["id"])
        unknown = UNKNOWN.get(form, "").split()
        if whole.get("image_id"):
            unknown += _UNKNOWN_WITH_AN_IMAGE.get(form, "").split()
        expected = {key: value for key, value in whole.items() if key not in unknown}
        if kind == "security-group" or (kind == "port" and not fact["project_id"]):
            expected["project_id"] = fact["project_id"]  # one of the two names no owner
        if "flavor" in expected:  # an inventory also knows the id, which Nova leaves out
            expected["flavor"] = expected["flavor"] | {"id": fact["flavor"]["id"]}
        assert fact == expected, form
    assert bool(inventory.warnings) == (form in UNKNOWN), form
