"""What the verdict on a new rule costs, in a security group that many servers use.

    python -m benchmarks.large_group [--servers N]

The rules are the cookbook's remote-access and isolated-servers. It needs tests/cloud/setup.sh, and
fails if the verdict does not come within the limit on a call's lookups.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks.live import COOKBOOK, NETWORK, NEUTRON, WEB, milliseconds, timed
from tests.cloud.lookups import boot
from tests.cloud.rig.admission import serving
from tests.cloud.rig.cloud import Cloud, running_cloud
from webhook.model.limits import MAX_LISTING_SECONDS

POLICIES = (
    *("--policies", COOKBOOK / "remote-access.yaml"),
    *("--policies", COOKBOOK / "isolated-servers.yaml"),
)
ROUNDS = 3
PORTS_AT_ONCE = 100


def fill_group(cloud: Cloud, count: int) -> None:
    """The servers are copies of one, and their ports have no addresses, to be quick to make."""
    cloud.reset(networks=True)
    copies = cloud.copy_server(boot(cloud, tags=["pci"]), count)
    usual = {"network_id": NETWORK, "fixed_ips": [], "security_groups": [WEB]}
    for start in range(0, count, PORTS_AT_ONCE):
        ports = [usual | {"device_id": each} for each in copies[start : start + PORTS_AT_ONCE]]
        timed(cloud.call_service, "member", "network", "POST", "/v2.0/ports", json={"ports": ports})


def measure(cloud: Cloud, count: int) -> None:
    fill_group(cloud, count)
    path, token = "/v2.0/security-group-rules", {"X-Auth-Token": cloud.token("member")}
    rule = {"security_group_id": WEB, "direction": "ingress", "protocol": "tcp"}
    ours, theirs = [], []
    with serving(cloud, *POLICIES, "--lookup-timeout", MAX_LISTING_SECONDS) as webhook:
        for port in range(8000, 8000 + ROUNDS):
            body = {"security_group_rule": rule | {"port_range_min": port, "port_range_max": port}}
            ours.append(milliseconds(webhook.call, "POST", NEUTRON.route + path, body, token))
            theirs.append(
                milliseconds(cloud.call_service, "member", "network", "POST", path, json=body)
            )
    verdict, own = statistics.median(ours), statistics.median(theirs)
    print("| Servers in the group | Verdict on a new rule | Neutron's own |\n|---|---|---|")
    print(f"| {count:,} | {verdict:,.0f} ms | {own:,.0f} ms |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--servers", type=int, default=500)
    count = parser.parse_args().servers
    with tempfile.TemporaryDirectory() as folder, running_cloud(Path(folder)) as cloud:
        measure(cloud, count)


if __name__ == "__main__":
    main()
