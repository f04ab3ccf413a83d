"""`flavor.resources`. tests/cloud/test_resource_classes.py compares it with Nova's own code."""

import pytest

from webhook.resources.flavor import read_flavor

DEDICATED, MIXED = {"hw:cpu_policy": "dedicated"}, {"hw:cpu_policy": "mixed"}
ISOLATE, REALTIME = {"hw:emulator_threads_policy": "isolate"}, {"hw:cpu_realtime": "yes"}


def requested(specs, vcpus=8):
    shown = {"id": "f", "vcpus": vcpus, "ram": 512, "disk": 10, "swap": 1, "extra_specs": specs}
    return read_flavor(shown)["resources"]


@pytest.mark.parametrize(
    ("specs", "changed"),
    [
        ({"hw:cpu_policy": "shared"}, {}),
        (DEDICATED, {"VCPU": 0, "PCPU": 8}),
        (DEDICATED | ISOLATE, {"VCPU": 0, "PCPU": 9}),
        (DEDICATED | {"hw:emulator_threads_policy": "share"}, {"VCPU": 0, "PCPU": 8}),
        (DEDICATED | {"resources:PCPU": "0"}, {"VCPU": 0, "PCPU": 8}),
        (DEDICATED | {"resources_x:PCPU": "2"}, {"VCPU": 0, "PCPU": 10}),
        (ISOLATE | {"resources:PCPU": "9"}, {"VCPU": 0, "PCPU": 9}),
        (MIXED | {"hw:cpu_dedicated_mask": "0-3,^2,3"}, {"VCPU": 5, "PCPU": 3}),
        (MIXED | ISOLATE | {"hw:cpu_dedicated_mask": " ^0-1"}, {"VCPU": 2, "PCPU": 7}),
        (MIXED | REALTIME | {"hw:cpu_realtime_mask": "^0"}, {"VCPU": 1, "PCPU": 7}),
        (MIXED | {"hw:cpu_dedicated_mask": "two"}, {"VCPU": 0, "PCPU": 8}),
        ({"resources1:VGPU": "1", "resources2:VGPU": "2"}, {"VGPU": 3}),
        ({"resources:DISK_GB": "0", "resources:vcpu": "1"}, {"DISK_GB": 0}),
        ({"hw:mem_encryption": "True"}, {"MEM_ENCRYPTION_CONTEXT": 1}),
        ({"hw:pmem": "6gb, 6GB,"}, {"CUSTOM_PMEM_NAMESPACE_6GB": 2}),
    ],
)
def test_what_a_flavor_asks_for(specs, changed):
    assert requested(specs) == {"VCPU": 8, "MEMORY_MB": 512, "DISK_GB": 11} | changed


def test_a_huge_mask_is_counted_without_listing_its_cpus():
    mask = {"hw:cpu_dedicated_mask": f"1-{10**30},^5"}
    assert requested(MIXED | mask, vcpus=2**31 - 1)["PCPU"] == 2**31 - 3
