"""What a verdict on a call to Cinder costs, beside Cinder's own handling of that call.

    python -m benchmarks.volumes

It needs tests/cloud/setup.sh. It exits 1 if a verdict takes longer than Cinder does. The test
cloud's Cinder schedules the work and does it before it answers, on storage that takes no time, and
counts no quota.
"""

import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.live import COOKBOOK, ROUNDS, milliseconds
from tests.cloud.rig.admission import serving
from tests.cloud.rig.cloud import Cloud, running_cloud
from tests.cloud.volumes import DATA, ROOT, Write, action, create

_TYPES = ("fast", "bulk")
_CONFIG = {
    "apiVersion": "nova-admission/v2",
    "kind": "Config",
    "policy": "volumes",
    "params": {"allowed_types": [*_TYPES, "__DEFAULT__"]},
}
# Each takes the number of the round, since Cinder refuses a size or a type that a volume has.
CALLS: dict[str, Callable[[int], Write]] = {
    "create": lambda _: create(size=1, volume_type="luks"),
    "extend, of a free volume": lambda n: action(DATA, "os-extend", {"new_size": 6 + n}),
    "extend, of a server's root": lambda n: action(
        ROOT, "os-extend", {"new_size": 11 + n}, version="3.42"
    ),
    "retype, of a server's root": lambda n: action(ROOT, "os-retype", {"new_type": _TYPES[n % 2]}),
    "set metadata, which no rule reads": lambda n: Write(
        "POST", f"/v3/volumes/{DATA}/metadata", {"metadata": {"round": str(n)}}
    ),
}


def compare(cloud: Cloud, folder: Path) -> bool:
    (config := folder / "config.json").write_text(json.dumps(_CONFIG))
    sources = (COOKBOOK / "volumes.yaml", COOKBOOK / "encrypted-volumes.yaml", config)
    print("| Call | Verdict | Cinder's own | Share | Requests |\n|---|---|---|---|---|")
    met = True
    with serving(cloud, *(word for each in sources for word in ("--policies", each))) as webhook:
        for name, write_in in CALLS.items():
            ours, cinders = [], []
            for write in map(write_in, range(ROUNDS)):
                call, path = write.call(cloud), f"/v1/cinder/forward{write.path}"
                cloud.received()
                ours.append(milliseconds(webhook.call, call.method, path, call.body, call.headers))
                requests = len(cloud.received())
                cinders.append(milliseconds(write.send, cloud))
                cloud.settle()
            verdict, own = statistics.median(ours), statistics.median(cinders)
            print(
                f"| {name} | {verdict:.0f} ms | {own:.0f} ms | {verdict / own:.2f} | {requests} |"
            )
            met &= verdict <= own
    return met


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, running_cloud(Path(folder)) as cloud:
        return 0 if compare(cloud, Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
