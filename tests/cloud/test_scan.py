"""`scan --os-cloud` against real Nova and Keystone."""

import json
import os
import subprocess
import sys

from tests.cloud.lookups import act
from tests.cloud.rig.seed import seed_id


def test_scan_finds_a_server_that_got_a_local_disk_on_a_diskless_flavor(cloud, cli):
    def denied():
        result = cli("scan", "--os-cloud", "service", "--format", "json", env=cloud.env)
        scanned = json.loads(result.stdout)
        assert (result.exit_code, scanned["servers"], scanned["undecidable"]) == (1, 6, 0)
        return {item["name"] for item in scanned["resources"] if item["result"] == "denied"}

    flavors = {"marked.with-disk", "marked.with-swap"}
    assert denied() == flavors
    resize = {"resize": {"flavorRef": "51"}}
    path = f"/v2.1/servers/{seed_id('d', 1)}/action"
    assert cloud.call("admin", "POST", path, json=resize).status == 202
    cloud.truth()  # waits for the resize
    assert denied() == flavors | {"image-backed"}


def test_a_lookup_that_fails_leaves_the_output_whole(cloud, tmp_path):
    """Placement is asked for the old flavor of a resize, at an address where it is not."""
    config = json.loads(cloud.clouds_yaml.read_text())
    service = config["clouds"]["service"]
    service["placement_endpoint_override"] = f"{service['auth']['auth_url']}/nowhere"
    (tmp_path / "clouds.yaml").write_text(json.dumps(config))
    env = os.environ | cloud.env | {"OS_CLIENT_CONFIG_FILE": str(tmp_path / "clouds.yaml")}
    act(cloud, seed_id("d", 2), {"resize": {"flavorRef": "11"}})
    for command in ("inventory", "scan"):
        arguments = [
            sys.executable,
            "-m",
            "webhook",
            command,
            "--os-cloud=service",
            "--format=json",
        ]
        done = subprocess.run(arguments, env=env, capture_output=True, text=True)
        assert json.loads(done.stdout)["servers"]
        assert "Placement answered 404" in done.stderr
