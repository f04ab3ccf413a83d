"""Put proxies in front of Nova, Cinder and Neutron, for Tempest's calls and for Nova's own."""

import json
from pathlib import Path

from tests.cloud.lookups import account
from tests.cloud.rig.admission import serving

RULES = Path(__file__).with_name("rules.yaml")
SERVICE_TYPES = {"nova": "compute", "cinder": "block-storage", "neutron": "network"}


def with_placement(cloud, folder):
    """The environment for an account that can reach Placement, which the catalog lacks.

    Every real cloud has it. The pack needs it to tell a revert's old flavor from a marked one.
    """
    config = json.loads(cloud.clouds_yaml.read_text())
    url = account(cloud, placement=True).overrides["placement"]
    config["clouds"]["service"]["placement_endpoint_override"] = url
    (folder / "clouds.yaml").write_text(json.dumps(config))
    return {"OS_CLIENT_CONFIG_FILE": str(folder / "clouds.yaml")}


def start_proxies(cloud, stack, folder):
    """By service name, the running proxies. They share one store, as they would on one host."""
    env = with_placement(cloud, folder) | {"TMPDIR": str(cloud.folder)}
    proxies = {}
    for name, service_type in SERVICE_TYPES.items():
        flags = ["--upstream", cloud.backend_urls[service_type], "--upstream-service", name]
        flags += ["--policies", "builtin", "--policies", RULES, "--lookup-timeout", 60]
        flags += ["--log", folder / f"{name}-decisions"]
        flags += {
            "nova": ["--local-disks-key", "opt-in"],
            "cinder": ["--mount-point", "/volume"],
        }.get(name, [])
        proxies[name] = stack.enter_context(serving(cloud, *flags, env=env))
    _point_catalog(cloud, f"{proxies['nova'].url}/v2.1")
    cloud.put_in_front("block-storage", f"{proxies['cinder'].url}/volume")
    cloud.put_in_front("network", proxies["neutron"].url)
    return proxies


def _point_catalog(cloud, compute_url):
    listed = cloud.call_service("operator", "identity", "GET", "/v3/endpoints?interface=public")
    (nova,) = [one for one in listed.json["endpoints"] if one["url"] == f"{cloud.nova_url}/v2.1"]
    path, change = f"/v3/endpoints/{nova['id']}", {"endpoint": {"url": compute_url}}
    assert cloud.call_service("operator", "identity", "PATCH", path, json=change).status == 200


def judged_by_rules(proxy):
    """The number of calls on which a rule of rules.yaml was evaluated, and held."""
    return sum(
        any(each["rule"].startswith("tempest/") and each["result"] == "passed" for each in outcomes)
        for outcomes in (decision["outcomes"] for decision in proxy.decisions())
    )
