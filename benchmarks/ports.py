"""What a verdict on a call to Neutron costs, beside Neutron's own handling of that call.

    python -m benchmarks.ports [--servers N]

The rules are the cookbook's remote-access and isolated-servers. It needs tests/cloud/setup.sh, and
exits 1 if the verdict on a port takes longer than the call itself.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.live import COOKBOOK, ROUNDS, milliseconds
from tests.cloud.lookups import boot
from tests.cloud.rig.cloud import running_cloud
from tests.cloud.rig.seed import seed_id
from tests.support.serving import serve

NETWORK, PORT, WEB = seed_id("f", 1), seed_id("2", 1), seed_id("3", 1)
FLAGS = (
    *("--os-cloud", "service", "--lookup-timeout", 120),
    *("--policies", COOKBOOK / "remote-access.yaml"),
    *("--policies", COOKBOOK / "isolated-servers.yaml"),
)
GROUP_ROUNDS = 3
PORTS_AT_ONCE = 100


def compare(
    cloud: Any, webhook: Any, title: str, method: str, path: str, bodies: list[Any]
) -> float:
    """Print a row of the table, and return the verdict's share of Neutron's time."""
    token = {"X-Auth-Token": cloud.token("member")}
    ours, theirs = [], []
    for body in bodies:
        ours.append(milliseconds(webhook.call, method, f"/v1/neutron/forward{path}", body, token))
        theirs.append(
            milliseconds(cloud.call_service, "member", "network", method, path, json=body)
        )
    verdict, own = statistics.median(ours), statistics.median(theirs)
    print(f"| {title} | {verdict:,.0f} ms | {own:,.0f} ms | {verdict / own:.2f} |", flush=True)
    return verdict / own


def on_a_port(cloud: Any, webhook: Any) -> float:
    changes: dict[str, list[Any]] = {
        "A port's groups change": [{"security_groups": [WEB] * (n % 2)} for n in range(ROUNDS)],
        "A port is renamed": [{"name": f"port-{n}"} for n in range(ROUNDS)],
    }
    return max(
        compare(cloud, webhook, title, "PUT", f"/v2.0/ports/{PORT}", [{"port": e} for e in fields])
        for title, fields in changes.items()
    )


def in_a_group(cloud: Any, webhook: Any, server: str, count: int) -> None:
    """The servers are copies of one, and their ports have no addresses, to be quick to make."""
    copies = cloud.copy_server(server, count)
    for start in range(0, count, PORTS_AT_ONCE):
        usual = {"network_id": NETWORK, "fixed_ips": [], "security_groups": [seed_id("3", 2)]}
        ports = [usual | {"device_id": each} for each in copies[start : start + PORTS_AT_ONCE]]
        made = cloud.call_service("member", "network", "POST", "/v2.0/ports", json={"ports": ports})
        assert made.status == 201, made.body
    rule = {"security_group_id": seed_id("3", 2), "direction": "ingress", "protocol": "tcp"}
    bodies = [
        {"security_group_rule": rule | {"port_range_min": port, "port_range_max": port}}
        for port in range(8000, 8000 + GROUP_ROUNDS)
    ]
    title = f"A new rule in a group that {count:,} servers use"
    compare(cloud, webhook, title, "POST", "/v2.0/security-group-rules", bodies)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--servers", type=int, default=500)
    count = parser.parse_args().servers
    with (
        tempfile.TemporaryDirectory() as folder,
        running_cloud(Path(folder)) as cloud,
        serve(*FLAGS, env=cloud.env) as webhook,
    ):
        cloud.reset(networks=True)
        server = boot(cloud, networks=[{"port": PORT}], tags=["pci"])
        print("| Call | Verdict | Neutron's own | Share |\n|---|---|---|---|")
        share = on_a_port(cloud, webhook)
        in_a_group(cloud, webhook, server, count)
    return 0 if share <= 1 else 1


if __name__ == "__main__":
    sys.exit(main())
