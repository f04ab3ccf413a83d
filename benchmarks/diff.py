"""Time `diff` on a change of each shipped and cookbook param: python -m benchmarks.diff [N]

With N, it takes only every Nth change. It exits 1 if one takes over 5 s or its result is `unknown`.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from webhook.model import Json
from webhook.policy import load

MAX_SECONDS = 5
COOKBOOK = Path(__file__).parents[1] / "examples/cookbook"
# Values for the params whose defaults are empty, or must have a certain form.
VALUES: dict[str, Json] = {
    "self_service_roles": ["manager"],
    "project_prefixes": {"a": "lab"},
    "max_per_request": {"VCPU": 8},
    "disabled_flavors": ["huge"],
    "zone_overrides": {"edge": {"large": False}},
    "unsupported_features": {"edge": ["VGPU"]},
    "unprotect_roles": ["admin"],
    "network": "99999999-0000-4000-8000-000000000001",
    "starts": "2030-12-01T00:00:00Z",
    "ends": "2031-01-01T00:00:00Z",
}
# Without these, the other params of a policy would change nothing.
SWITCHED_ON: dict[str, Json] = {"flavor-manage": {"self_service_roles": ["owner"]}}


def changed(name: str, value: Json) -> Iterator[Json]:
    if name in VALUES:
        yield VALUES[name]
    elif isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float):
        yield from (value * 2 + 1, *([type(value)(value / 2)] if value else []))
    elif isinstance(value, str):
        yield "other"
    elif isinstance(value, list):
        yield from (value[1:], [*value, 3 if isinstance(value[0], int) else "other"])
    else:
        yield dict(list(value.items())[1:])


def edits() -> Iterator[tuple[str, str, Json, Json]]:
    """The source, the policy, and its params before and after."""
    for source in ("builtin", str(COOKBOOK)):
        for policy in load([source]).policies:
            base = SWITCHED_ON.get(policy.name, {})
            where = source if source == "builtin" else policy.document.file
            for name, default in policy.params.items():
                for value in changed(name, default):
                    yield where, policy.name, base, base | {name: value}


def main(step: int) -> int:
    results: Counter[str] = Counter()
    times = []
    for source, policy, *sides in islice(edits(), 0, None, step):
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, name) for name in ("old.json", "new.json")]
            head = {"apiVersion": "nova-admission/v2", "kind": "Config", "policy": policy}
            for file, params in zip(files, sides, strict=True):
                file.write_text(json.dumps(head | {"params": params}))
            arguments = ["diff", *map(str, files), "--policies", source, "--format", "json"]
            start = time.perf_counter()
            printed = subprocess.check_output([sys.executable, "-m", "webhook", *arguments])
        times.append(time.perf_counter() - start)
        results[result := json.loads(printed)["result"]] += 1
        print(f"{times[-1]:5.1f} s  {result:8} {policy} {sides[1]}"[:120], flush=True)
    print(
        f"{dict(results)}; median {sorted(times)[len(times) // 2]:.1f} s, most {max(times):.1f} s"
    )
    return int(max(times) > MAX_SECONDS or "unknown" in results)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1))
