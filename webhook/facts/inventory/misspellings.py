"""Find the keys of an entry that are probably misspelt, such as `tennant_id`.

The APIs return many keys that nothing reads, so an unknown key is no mistake by itself. It is
reported only if it is nearly a known key, and the entry would read differently under that one.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from webhook.calls import Redaction
from webhook.model import Json, nearest
from webhook.resources.base.fields import InvalidResource
from webhook.resources.base.forms import renamed
from webhook.resources.base.stored import Loading, Table

# The keys that people write by hand, in an entry of any list.
_WORDS = """
    addresses allowed_address_pairs availability_zone bdm_v2 binary binding:host_id
    block_device_mapping bootable cost_center created created_at description device_id
    device_owner direction disk_format domain_id encrypted encryption ethertype external
    fixed_ips flavor flavor_uuid floating_ip_address host hostname id image image_uuid key_name
    locked members metadata min_disk name network_id OS-EXT-AZ:availability_zone
    OS-EXT-SRV-ATTR:host OS-EXT-SRV-ATTR:hostname OS-EXT-STS:power_state
    os-extended-snapshot-attributes:project_id os-extended-volumes:volumes_attached
    os-vol-tenant-attr:tenant_id os_distro os_type owner parent_id pinned_availability_zone
    policy port_forwardings port_id port_security_enabled power_state project_id properties
    remote_group_id resized_from root_device_name router:external security_group_rules
    security_groups server_groups shared size snapshot_id status tags tenant_id
    used_in_default_sg used_in_non_default_sg user_id uuid virtual_size visibility volume_backed
    volume_id volume_image_metadata volume_type zone zoneName zoneState
"""
_KNOWN = frozenset(_WORDS.split())


class Misspellings:
    """Tries each key once for a list, since an export repeats its keys in every entry."""

    def __init__(self, redaction: Redaction) -> None:
        self._redaction = redaction
        self._tried: dict[str, set[str]] = defaultdict(lambda: set(_KNOWN))

    def of(self, table: Table[Any, Any], item: Json) -> Iterator[tuple[str, str]]:
        """Each misspelt key that no earlier entry had, with the key that was meant."""
        tried = self._tried[table.key]
        if tried.issuperset(item) or "ID" in item:  # a client's row has columns, not keys
            return
        for key in [key for key in item if key not in tried]:
            tried.add(key)
            meant = nearest(str(key), _KNOWN, cutoff=0.75)
            if not meant or meant in item or abs(len(meant) - len(str(key))) > 1:
                continue
            dropped = {other: value for other, value in item.items() if other != key}
            without, mended = self._read(table, dropped), renamed(item, {key: meant})
            if self._read(table, item) == without and self._read(table, mended) not in (
                without,
                None,
            ):
                yield key, meant

    def _read(self, table: Table[Any, Any], item: Json) -> object:
        loading = Loading(self._redaction, {})
        loading.item = item
        try:
            return table.entry(*table.to_api(item), loading)
        except InvalidResource:
            return None
