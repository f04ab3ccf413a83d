"""Every key that the installed Nova takes in a boot, resize, rebuild or rescue is accounted for.

When a new Nova fails this, read what it does with the key. Then declare the key on the variable
that it bears on, or list it here with the reason why it bears on none.
"""

import json
import subprocess
from fnmatch import fnmatchcase

import pytest

from tests.cloud.boots import generate
from tests.cloud.rig.processes import CACHE, clean_environment, installed
from webhook.calls.catalog import VARIABLES
from webhook.model.variables import walk
from webhook.services.nova.boot import SERVER_KEYS

PRINT_SCHEMAS = r"""
import json, re
from nova.api.openstack.compute.schemas import rescue, servers

named = vars(servers) | vars(rescue)
is_wanted = re.compile(r"(create|resize|rebuild|rescue)(_v\d+)?").fullmatch
print(json.dumps([schema for name, schema in named.items() if is_wanted(name)]))
"""

MAPPING = "server.block_device_mapping_v2.*"

# A rule can still read these as they were sent, in `request.body`.
HARMLESS = {
    "It is a label that Nova only stores and shows.": {
        *("server.accessIPv4", "server.accessIPv6", "server.description"),
        *("rebuild.accessIPv4", "rebuild.accessIPv6", "rebuild.description"),
    },
    "It is handed to the guest, and changes nothing outside it.": {
        *("server.adminPass", "rebuild.adminPass", "rescue.adminPass"),
        *("server.personality.*.path", "server.personality.*.contents"),
        *("rebuild.personality.*.path", "rebuild.personality.*.contents"),
        f"{MAPPING}.tag",
    },
    "It picks how the guest gets its metadata. That drive is read-only and in no flavor.": {
        "server.config_drive"
    },
    "It resizes a partition within the root disk, not the disk.": {
        *("server.OS-DCF:diskConfig", "resize.OS-DCF:diskConfig", "rebuild.OS-DCF:diskConfig")
    },
    "It keeps a disk's contents. The server has the same disks either way.": {
        "rebuild.preserve_ephemeral"
    },
    "It picks how the guest sees a disk, not what the disk is or where it is stored.": {
        *(f"{MAPPING}.device_type", f"{MAPPING}.disk_bus")
    },
    "Nova replaces it with Cinder's answer when it attaches the volume.": {
        *(f"{MAPPING}.connection_info", "server.block_device_mapping.*.connection_info")
    },
    "It can only make Nova refuse the image.": {
        *("server.trusted_image_certificates", "rebuild.trusted_image_certificates")
    },
    "It changes only the reply.": {"server.return_reservation_id"},
}

LISTED = set().union(*HARMLESS.values())
READ = {place for _, field in walk(VARIABLES) for place in (*field.body, *field.ids)}


def keys_in_schema(schema, prefix=""):
    for key, inner in schema.get("properties", {}).items():
        yield prefix + key
        yield from keys_in_schema(inner, f"{prefix}{key}.")
    items = schema.get("items", [])
    for inner in items if isinstance(items, list) else [items]:
        yield from keys_in_schema(inner, f"{prefix}*.")
    for combiner in ("oneOf", "anyOf", "allOf"):
        for inner in schema.get(combiner, []):
            yield from keys_in_schema(inner, prefix)


def keys_in_body(value, prefix=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield prefix + key
            yield from keys_in_body(inner, f"{prefix}{key}.")
    elif isinstance(value, list):
        for inner in value:
            yield from keys_in_body(inner, f"{prefix}*.")


def covered(keys, places):
    """The keys that one of the places matches. A final `.**` takes in all that is below it."""

    def matches(key, place):
        steps, patterns = key.split("."), place.removesuffix(".**").split(".")
        if place.endswith(".**"):
            steps = steps[: len(patterns)]
        return len(steps) == len(patterns) and all(map(fnmatchcase, steps, patterns))

    return {key for key in keys if any(matches(key, place) for place in places)}


@pytest.fixture(scope="module")
def keys():
    """The dotted path of each key that has none below it, over all microversions."""
    printed = subprocess.check_output(
        [installed(CACHE / "real-nova/bin/python"), "-W", "ignore", "-c", PRINT_SCHEMAS],
        env=clean_environment(OS_NOVA_DISABLE_EVENTLET_PATCHING="true"),
    )
    found = {key for schema in json.loads(printed) for key in keys_in_schema(schema)}
    assert found >= {"server", "resize", "rebuild", "rescue"}
    return {key for key in found if not any(other.startswith(f"{key}.") for other in found)}


def test_each_key_is_read_or_listed(keys):
    assert keys - covered(keys, READ | LISTED) == set()


def test_each_listed_key_exists_and_is_not_read(keys):
    unread = keys - covered(keys, READ)
    assert {place for place in LISTED if not covered(unread, [place])} == set()


def test_generated_boots_draw_on_each_key(keys):
    drawn = {key for boot in generate(2000, "1") for key in keys_in_body(json.loads(boot.body))}
    assert keys - covered(keys, ["resize.**", "rebuild.**", "rescue.**"]) - drawn == set()


def test_the_keys_that_check_knows_are_novas(keys):
    assert {key.split(".")[1] for key in keys if key.startswith("server.")} == SERVER_KEYS.keys()
