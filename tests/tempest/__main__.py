"""Run Tempest's API tests through the proxies, and compare them with a recorded direct run.

What the services answer directly depends only on their pinned versions and on the rig, so it is
kept in direct.json. The logs and results of a run are left in build/tempest.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import signal
import string
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.cloud.rig import accounts
from tests.cloud.rig.cloud import running_cloud
from tests.cloud.rig.processes import CACHE, Process, installed
from tests.cloud.rig.seed import seed_id

from .comparison import differences
from .proxies import judged_by_rules, start_proxies

HERE = Path(__file__).parent
DIRECT = HERE / "direct.json"
OUTPUT = HERE.parents[1] / "build/tempest"
RUN_SECONDS = 7200  # it only turns a hang into a failure


def listed_in(name):
    return re.findall(r"^[\w.]+", (HERE / name).read_text(), re.MULTILINE)


def start_cloud(stack):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="test-cloud-")))
    cloud = stack.enter_context(running_cloud(folder))
    # The pack would not let anyone mark this flavor, which has a disk. It has the sizes of one that
    # Tempest deletes, so a revert to that one could not be told from a revert to this one.
    assert cloud.call("admin", "DELETE", "/v2.1/flavors/51").status == 202
    return cloud


def run_tempest(urls, folder, pattern):
    """The results by test. Tempest can connect only to `urls`, so it cannot go round a proxy."""
    config = string.Template((HERE / "tempest.conf").read_text()).substitute(
        folder=folder,
        keystone=urls["identity"],
        password=accounts.PASSWORD,
        image=seed_id("a", 1),
        other_image=seed_id("a", 6),
        public_network=seed_id("f", 5),
    )
    (folder / "tempest.conf").write_text(config)
    job = {"modules": listed_in("modules.txt"), "pattern": pattern, "urls": urls}
    (folder / "job.json").write_text(json.dumps(job))
    with Process(
        [installed(CACHE / "real-tempest/bin/python"), HERE / "runner.py"],
        folder / "runner.log",
        env={"TEMPEST_CONFIG_DIR": folder, "TEMPEST_CONFIG": "tempest.conf"},
        cwd=folder,
    ) as tempest:
        if tempest.popen.wait(RUN_SECONDS):
            sys.exit(f"Tempest was cut short. See {tempest.log}.")
    results = json.loads((folder / "results.json").read_text())
    counts = Counter(result["outcome"] for result in results.values())
    print(", ".join(f"{counts[each]} {each}" for each in ("passed", "failed", "skipped")))
    return results


def record(stack, folder, pattern):
    results = run_tempest(start_cloud(stack).urls, folder, pattern)
    direct = json.loads(DIRECT.read_text())
    direct = {test: answers for test, answers in direct.items() if not re.search(pattern, test)}
    direct |= {
        test: each["answers"] for test, each in results.items() if each["outcome"] == "passed"
    }
    lines = (f"{json.dumps(test)}: {json.dumps(direct[test])}" for test in sorted(direct))
    DIRECT.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def check(stack, folder, pattern):
    """What is wrong with the run through the proxies."""
    left_out = () if pattern or os.environ.get("TEMPEST_ALL") else tuple(listed_in("long.txt"))
    direct = {
        test: answers
        for test, answers in json.loads(DIRECT.read_text()).items()
        if re.search(pattern, test) and not test.startswith(left_out)
    }
    if not direct:
        return [f"No test in {DIRECT} matches {pattern}."]
    cloud = start_cloud(stack)
    proxies = start_proxies(cloud, stack, folder)
    urls = cloud.urls | {"compute": proxies["nova"].url}
    results = run_tempest(urls, folder, f"^({'|'.join(map(re.escape, direct))})$")
    problems = [
        f"{name} failed:\n  {result['why']}"
        for name, result in results.items()
        if name.startswith("setUpClass")
    ] + differences(direct, results)
    for name, proxy in proxies.items():
        print(f"The rules judged {(count := judged_by_rules(proxy))} calls to {name}.")
        if not count and not pattern:
            problems.append(f"No call to {name} was judged by a rule.")
    return problems


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.tempest")
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression of test ids")
    parser.add_argument("--record", action="store_true", help="run directly, for direct.json")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cloud is stopped
    folder = OUTPUT / ("direct" if arguments.record else "proxied")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with contextlib.ExitStack() as stack:
        problems = (record if arguments.record else check)(stack, folder, arguments.pattern) or []
    print(*problems, f"The logs are in {folder}.", sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
