"""`scan --os-cloud` against real Nova and Keystone."""

import json

from tests.cloud.rig.seed import seed_id


def test_scan_finds_a_server_that_got_a_local_disk_on_a_diskless_flavor(cloud, cli):
    def denied():
        result = cli("scan", "--os-cloud", "service", "--format", "json", env=cloud.env)
        scanned = json.loads(result.stdout)
        assert (result.exit_code, scanned["servers"], scanned["undecidable"]) == (1, 6, 0)
        return {item["name"] for item in scanned["resources"] if item["result"] == "denied"}

    assert denied() == {"marked.with-disk"}
    resize = {"resize": {"flavorRef": "51"}}
    path = f"/v2.1/servers/{seed_id('d', 1)}/action"
    assert cloud.call("admin", "POST", path, json=resize).status == 202
    cloud.truth()  # waits for the resize
    assert denied() == {"marked.with-disk", "image-backed"}
