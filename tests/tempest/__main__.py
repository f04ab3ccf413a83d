"""Run Tempest's compute API tests straight at Nova and through the proxy, and compare the runs.

`python -m tests.tempest REGEX` runs only the tests whose ids match. The logs and results of
each run are left in build/tempest.
"""

import contextlib
import json
import shutil
import signal
import string
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.cloud.lookups import account
from tests.cloud.rig import accounts
from tests.cloud.rig.admission import serving
from tests.cloud.rig.cloud import running_cloud
from tests.cloud.rig.processes import CACHE, Process, installed
from tests.cloud.rig.seed import seed_id

from .comparison import compare

HERE = Path(__file__).parent
OUTPUT = HERE.parents[1] / "build/tempest"
# If a whole direct run has fewer, the cloud or Tempest is set up wrongly.
FEWEST_PASSES = 430
RUN_SECONDS = 1800  # it only turns a hang into a failure


def with_placement(cloud, folder):
    """The environment for an account that can reach Placement, which the catalog lacks.

    Every real cloud has it. The pack needs it to tell a revert's old flavor from a marked one.
    """
    config = json.loads(cloud.clouds_yaml.read_text())
    url = account(cloud, placement=True).overrides["placement"]
    config["clouds"]["service"]["placement_endpoint_override"] = url
    (folder / "clouds.yaml").write_text(json.dumps(config))
    return {"OS_CLIENT_CONFIG_FILE": str(folder / "clouds.yaml")}


def put_proxy_in_catalog(cloud, stack, folder):
    """Start the proxy as Nova's public endpoint, and give its URL."""
    flags = ("--upstream", cloud.nova_url, "--local-disks-key", "opt-in", "--lookup-timeout", 60)
    env = with_placement(cloud, folder)
    proxy = stack.enter_context(serving(cloud, *flags, "--log", folder / "decisions", env=env))
    listed = cloud.call_service("operator", "identity", "GET", "/v3/endpoints?interface=public")
    (nova,) = [one for one in listed.json["endpoints"] if one["url"] == f"{cloud.nova_url}/v2.1"]
    change = {"endpoint": {"url": f"{proxy.url}/v2.1"}}
    path = f"/v3/endpoints/{nova['id']}"
    assert cloud.call_service("operator", "identity", "PATCH", path, json=change).status == 200
    return proxy.url


def start_tempest(urls, folder, pattern):
    """Tempest can connect only to `urls`, so the run through the proxy cannot go round it."""
    config = string.Template((HERE / "tempest.conf").read_text()).substitute(
        folder=folder,
        keystone=urls["identity"],
        password=accounts.PASSWORD,
        image=seed_id("a", 1),
        other_image=seed_id("a", 6),
    )
    (folder / "tempest.conf").write_text(config)
    python = installed(CACHE / "real-tempest/bin/python")
    return Process(
        [python, HERE / "runner.py", folder / "results.json", pattern, json.dumps(urls)],
        folder / "runner.log",
        env={"TEMPEST_CONFIG_DIR": folder, "TEMPEST_CONFIG": "tempest.conf"},
        cwd=folder,
    )


def start_cloud(stack):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="test-cloud-")))
    cloud = stack.enter_context(running_cloud(folder))
    # The pack would not let anyone mark this flavor, which has a disk. It has the sizes of one that
    # Tempest deletes, so a revert to that one could not be told from a revert to this one.
    assert cloud.call("admin", "DELETE", "/v2.1/flavors/51").status == 202
    return cloud


def results_of(tempest, folder):
    """The results of a run, or None if it was cut short."""
    with contextlib.suppress(subprocess.TimeoutExpired):
        if tempest.popen.wait(RUN_SECONDS) == 0:
            return json.loads((folder / "results.json").read_text())
    return None


def run_both_ways(pattern):
    """Each way has a fresh cloud, with the seed's marked flavors, and they run at the same time."""
    shutil.rmtree(OUTPUT, ignore_errors=True)
    folders = OUTPUT / "direct", OUTPUT / "proxied"
    for folder in folders:
        folder.mkdir(parents=True)
    with contextlib.ExitStack() as stack:
        with ThreadPoolExecutor() as pool:
            plain, guarded = pool.map(start_cloud, [stack, stack])
        proxy_url = put_proxy_in_catalog(guarded, stack, folders[1])
        ways = zip([plain.urls, guarded.urls | {"compute": proxy_url}], folders, strict=True)
        runs = [(stack.enter_context(start_tempest(*way, pattern)), way[1]) for way in ways]
        return [results_of(*run) for run in runs]


def main(pattern=""):
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the clouds are stopped
    direct, proxied = run_both_ways(pattern)
    report = compare(direct, proxied, fewest_passes=1 if pattern else FEWEST_PASSES)
    print(*report.notes, *report.problems, f"The logs are in {OUTPUT}.", sep="\n")
    return 1 if report.problems else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
