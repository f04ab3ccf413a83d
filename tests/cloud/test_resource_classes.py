"""`flavor.resources` is what Nova's scheduler would ask Placement for."""

import json
import random
import subprocess

from tests.calls.test_resource_classes import requested
from tests.cloud.rig.processes import CACHE, installed

# For each set of extra specs, Nova's request, or null if its API would refuse the boot.
ASK_NOVA = """
import json, sys
from nova import exception, objects
objects.register_all()
from nova.scheduler.utils import ResourceRequest
from nova.virt import hardware

def request(specs):
    sizes = dict(vcpus=8, memory_mb=512, root_gb=10, ephemeral_gb=0, swap=1)
    flavor = objects.Flavor(name="f", extra_specs=specs, **sizes)
    properties = {"hw_firmware_type": "uefi", "hw_machine_type": "q35"}
    image = objects.ImageMeta.from_dict({"name": "i", "properties": properties})
    try:
        hardware.numa_get_constraints(flavor, image)
        spec = objects.RequestSpec(flavor=flavor, image=image, is_bfv=False)
        return ResourceRequest.from_request_spec(spec).merged_resources()
    except exception.NovaException:
        return None

print(json.dumps([request(specs) for specs in json.load(sys.stdin)]))
"""
MASKS = ["0", "^0", "0-3,^2", " ^1-2, 7", "2,2-4,", "^0,^7", "0-7", "1-20", "x"]
CHOICES = {  # each key's chance, and its values
    "hw:cpu_policy": (0.8, ["shared", "dedicated", "mixed", "mixed"]),
    "hw:emulator_threads_policy": (0.4, ["isolate", "share"]),
    "hw:cpu_dedicated_mask": (0.3, MASKS),
    "hw:cpu_realtime": (0.3, ["yes", "True", "no", "maybe"]),
    "hw:cpu_realtime_mask": (0.4, MASKS),
    "hw:mem_encryption": (0.2, ["true", " ON", "false", "maybe"]),
    "hw:pmem": (0.2, ["4GB", "a-b, A_B", "_x,", ""]),
    **dict.fromkeys(
        [
            f"resources{group}:{name}"
            for group in ("", "1", "_gpu")
            for name in ("VCPU", "PCPU", "DISK_GB", "VGPU", "CUSTOM_a", "vgpu")
        ],
        (0.05, ["0", "2", "8", "9", " 3", "-1", "1.5"]),
    ),
}


def test_generated_flavors_ask_for_what_nova_asks():
    draw = random.Random(1)
    cases = [
        {
            k: draw.choice(values)
            for k, (chance, values) in CHOICES.items()
            if draw.random() < chance
        }
        for _ in range(3000)
    ]
    nova = subprocess.run(
        [installed(CACHE / "real-nova/bin/python"), "-W", "ignore", "-c", ASK_NOVA],
        input=json.dumps(cases),
        capture_output=True,
        text=True,
        check=True,
    )
    bootable = [pair for pair in zip(cases, json.loads(nova.stdout), strict=True) if pair[1]]
    for specs, asked in bootable:
        assert {name: n for name, n in requested(specs).items() if n} == asked, specs
    assert sum("PCPU" in asked and "VCPU" in asked for _, asked in bootable) > 100
