"""What each kind of verdict costs on the real services, beside the service's own time for the call.

    python -m benchmarks.live [--rounds N]

Each round takes one server through its life. Every call is judged by the pack, then by the pack
with the whole cookbook, and then made. Both sets allow it, so it also leaves its reservation. It
needs tests/cloud/setup.sh, and exits 1 if a target is missed.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tests.cloud.lookups import act, add_key_pair
from tests.cloud.rig.accounts import PROJECT
from tests.cloud.rig.admission import serving
from tests.cloud.rig.cloud import SERVICES, Cloud, running_cloud
from tests.cloud.rig.seed import seed_id
from webhook.facts.cloud.api import USER_AGENT

COOKBOOK = Path(__file__).parents[1] / "examples/cookbook"
ROUNDS = 7
TARGETS = {"pack": 0.5, "cookbook": 1.0}  # as shares of the service's own time

IMAGE, NETWORK, WEB = seed_id("a", 1), seed_id("f", 1), seed_id("3", 1)
# With these, every recipe is on and allows the calls below.
CONFIGS: dict[str, dict[str, Any]] = {
    "allowed-images": {"params": {"publishers": [PROJECT]}},
    "change-freeze": {"params": {"starts": "2020-01-01T00:00:00Z", "ends": "2020-01-02T00:00:00Z"}},
    # The test cloud cannot write an image to an encrypted volume. An audit makes the same lookups.
    "encrypted-volumes": {"mode": "audit"},
    "external-networks": {"params": {"networks": []}},
    "image-age": {"params": {"max_days": 36500}},
    "volumes": {"params": {"allowed_types": ["fast", "bulk"]}},
}
SERVER = {
    "flavorRef": "10",
    "imageRef": IMAGE,
    "networks": [{"uuid": NETWORK}],
    "availability_zone": "nova",
    "key_name": "key",
    "metadata": {"owner": "ann", "cost-center": "7"},
    "tags": ["env:prod"],
}
ROOT = {
    "boot_index": 0,
    "source_type": "image",
    "destination_type": "volume",
    "uuid": IMAGE,
    "volume_size": 1,
    "volume_type": "fast",
    "delete_on_termination": True,
}


class Api(NamedTuple):
    service_type: str
    route: str  # on which a gateway asks about its calls
    prefix: str
    version: str = ""


NOVA = Api("compute", "/v1/forward", "/v2.1", "compute 2.96")
CINDER = Api("block-storage", "/v1/cinder/forward", "/v3", "volume 3.42")
NEUTRON = Api("network", "/v1/neutron/forward", "/v2.0")


def timed(action: Callable[..., Any], *arguments: Any, **more: Any) -> tuple[float, Any]:
    """The milliseconds that an HTTP call took, and its answer, which must be a success."""
    started = time.perf_counter()
    answer = action(*arguments, **more)
    taken = (time.perf_counter() - started) * 1000
    assert answer.status < 300, answer.body
    return taken, answer


def milliseconds(action: Callable[..., Any], *arguments: Any, **more: Any) -> float:
    return timed(action, *arguments, **more)[0]


class Bench:
    """Makes calls, and keeps what each cost under its title."""

    def __init__(self, cloud: Cloud, webhooks: dict[str, Any]) -> None:
        self.cloud, self._webhooks = cloud, webhooks
        self._times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        self._lookups: dict[tuple[str, str], list[int]] = defaultdict(list)

    def call(
        self,
        title: str,
        api: Api,
        request: str,
        body: Any = None,
        who: str = "member",
        token_of: Callable[[Cloud, str], str] = Cloud.token,
    ) -> Any:
        """`request` is the method and the path. This returns the service's answer."""
        method, path = request.replace(" ", f" {api.prefix}").split()

        def headers() -> dict[str, str]:
            version = {"OpenStack-API-Version": api.version} if api.version else {}
            return {"X-Auth-Token": token_of(self.cloud, who), **version}

        for name, webhook in self._webhooks.items():
            taken = milliseconds(webhook.call, method, api.route + path, body, headers())
            self._times[title][name].append(taken)
            self._lookups[title, name].append(self._new_lookups())
        taken, answer = timed(
            self.cloud.call_service,
            who,
            api.service_type,
            method,
            path,
            headers=headers(),
            json=body,
        )
        self._times[title]["own"].append(taken)
        self.cloud.settle()
        return answer.json if answer.body else None

    def forget(self) -> None:
        self._times.clear()
        self._lookups.clear()

    def report(self) -> bool:
        """Print the table, and return whether every target is met."""
        print("| Call | The service's own | Pack | Share | Lookups | Cookbook | Share | Lookups |")
        print("|---" * 8 + "|")
        missed = defaultdict(list)
        for title, times in self._times.items():
            own = statistics.median(times["own"])
            cells = [title, f"{own:.0f} ms"]
            for name, target in TARGETS.items():
                taken = statistics.median(times[name])
                lookups = statistics.median_high(self._lookups[title, name])
                cells += [f"{taken:.0f} ms", f"{taken / own:.2f}", str(lookups)]
                if taken > target * own:
                    missed[name].append(title)
            print(f"| {' | '.join(cells)} |")
        print()
        for name, target in TARGETS.items():
            result = f"MISSED by: {'; '.join(missed[name])}" if name in missed else "met"
            print(f"With the {name}, a share of at most {target:g}: {result}.")
        return not missed

    def _new_lookups(self) -> int:
        """The services also call each other."""
        received = self.cloud.received(*SERVICES)
        return sum(each.headers.get("user-agent") == USER_AGENT for each in received)


def one_round(bench: Bench, number: int) -> None:
    cloud, call = bench.cloud, bench.call

    def boot(title: str, name: str, fields: dict[str, Any], **how: Any) -> str:
        server = SERVER | {"name": f"{name}-{number}"} | fields
        return str(call(title, NOVA, "POST /servers", {"server": server}, **how)["server"]["id"])

    def on(server: str, title: str, action: Any, who: str = "member") -> None:
        call(title, NOVA, f"POST /servers/{server}/action", action, who)

    def delete(server: str) -> None:
        call("Delete a server", NOVA, f"DELETE /servers/{server}")

    server = boot("Boot from an image", "vm", {})
    delete(boot("The same with a new token", "new", {}, token_of=Cloud.new_token))
    diskless = {"flavorRef": "50", "imageRef": "", "block_device_mapping_v2": [ROOT]}
    backed = boot("Boot onto a new volume", "backed", diskless)
    on(backed, "Rebuild that server", {"rebuild": {"imageRef": IMAGE}})
    delete(backed)

    on(server, "Rebuild a server with a local disk", {"rebuild": {"imageRef": IMAGE}})
    on(server, "Resize", {"resize": {"flavorRef": "30"}})
    act(cloud, server, {"confirmResize": None})
    on(server, "Migrate", {"migrate": None}, "admin")
    act(cloud, server, {"confirmResize": None})
    call("Rename", NOVA, f"PUT /servers/{server}", {"server": {"name": f"renamed-{number}"}})
    on(server, "Add a security group", {"addSecurityGroup": {"name": "web"}})

    listed = cloud.call_service("member", "network", "GET", f"/v2.0/ports?device_id={server}")
    (port,) = listed.json["ports"]
    for title, fields in {
        "Neutron: take a group off a port": {"security_groups": [WEB]},
        "Neutron: put it back": {"security_groups": port["security_groups"]},
        "Neutron: rename a port": {"name": "renamed"},
    }.items():
        call(title, NEUTRON, f"PUT /ports/{port['id']}", {"port": fields})
    rule = {"security_group_id": WEB, "direction": "ingress", "protocol": "tcp"}
    ports = dict.fromkeys(("port_range_min", "port_range_max"), 8000 + number)
    body: Any = {"security_group_rule": rule | ports}
    call("Neutron: add a rule to its group", NEUTRON, "POST /security-group-rules", body)

    body = {"volume": {"size": 1, "volume_type": "fast"}}
    volume = call("Cinder: create a volume", CINDER, "POST /volumes", body)["volume"]["id"]
    on_it = f"POST /volumes/{volume}/action"
    call("Cinder: extend it", CINDER, on_it, {"os-extend": {"new_size": 2}})
    body = {"metadata": {"use": "logs"}}
    call("Cinder: set its metadata", CINDER, f"POST /volumes/{volume}/metadata", body)
    body = {"volumeAttachment": {"volumeId": volume, "delete_on_termination": True}}
    call("Attach it", NOVA, f"POST /servers/{server}/os-volume_attachments", body)
    call("Cinder: extend it while attached", CINDER, on_it, {"os-extend": {"new_size": 3}})
    call("Cinder: retype it while attached", CINDER, on_it, {"os-retype": {"new_type": "bulk"}})
    delete(server)

    flavor = {"name": f"flavor-{number}", "ram": 512, "vcpus": 1, "disk": 1}
    call("Create a flavor", NOVA, "POST /flavors", {"flavor": flavor}, "admin")


def prepare(cloud: Cloud) -> None:
    cloud.reset(networks=True)
    path, tags = f"/v3/projects/{PROJECT}/tags", {"tags": ["zone:nova"]}  # for project-zones
    timed(cloud.call_service, "admin", "identity", "PUT", path, json=tags)
    add_key_pair(cloud, SERVER["key_name"])


def measure(cloud: Cloud, folder: Path, rounds: int) -> bool:
    prepare(cloud)
    head = {"apiVersion": "nova-admission/v2", "kind": "Config"}
    configs = (head | {"policy": name} | config for name, config in CONFIGS.items())
    (config := folder / "config.yaml").write_text("\n---\n".join(map(json.dumps, configs)))
    whole = (word for each in ("builtin", COOKBOOK, config) for word in ("--policies", each))
    with serving(cloud) as pack, serving(cloud, *whole) as cookbook:
        bench = Bench(cloud, {"pack": pack, "cookbook": cookbook})
        one_round(bench, 0)  # the services load their code, and learn the tokens
        bench.forget()
        for number in range(1, rounds + 1):
            one_round(bench, number)
    return bench.report()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder, running_cloud(Path(folder)) as cloud:
        return 0 if measure(cloud, Path(folder), rounds) else 1


if __name__ == "__main__":
    sys.exit(main())
