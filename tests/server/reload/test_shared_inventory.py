"""Several workers, and one parse of the inventory for all of them."""

import os
import resource
import signal

import psutil
import pytest

from tests.server.lab import boots, inventory, policy, save, serve_lab
from tests.support.serving import wait_for
from webhook.facts.inventory.loader_process import LARGE_BYTES

WORKERS = 3
# Every Python process of the service runs this at its start. It notes each read of the inventory,
# and refuses to make files, as a read-only root file system does.
WATCHER = """\
import errno, os, sys

reads = os.open(os.path.join(os.path.dirname(__file__), "reads"), os.O_WRONLY | os.O_APPEND)

def watch(event, arguments):
    if event == "open" and not isinstance(arguments[0], int) and arguments[0] != os.devnull:
        if arguments[2] & (os.O_WRONLY | os.O_RDWR):
            raise OSError(errno.EROFS, "Read-only file system")
        if str(arguments[0]).endswith("inventory.json"):
            os.write(reads, b".")

sys.addaudithook(watch)
"""


def watched_lab(folder, *flags):
    (folder / "sitecustomize.py").write_text(WATCHER)
    (folder / "reads").touch()
    env = {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.getenv("PYTHONPATH")]))}
    return serve_lab(folder, "--workers", WORKERS, *flags, env=env)


def parses(folder):
    return (folder / "reads").stat().st_size


def from_every_worker(server, name):
    def found():
        own = [event for event in server.events(name) if event["source"] == "inventory"]
        return {event.get("worker") for event in own} >= set(range(WORKERS)) and own

    return wait_for(found, f"{name} from every worker")


def boots_on_each_worker(server):
    """Each answers in turn, while the others are stopped."""
    pids = {event["worker"]: event["pid"] for event in server.events("worker_started")}
    workers, answers = [psutil.Process(pid) for pid in pids.values()], []
    for worker in workers:
        others = [each for each in workers if each is not worker]
        for other in others:
            other.suspend()
            wait_for(lambda other=other: other.status() == psutil.STATUS_STOPPED)
        answers.append(boots(server, "1"))
        for other in others:
            other.resume()
    return answers


@pytest.mark.parametrize(("padding", "interval"), [(LARGE_BYTES, 0.05), (0, 3600)])
def test_one_parse_serves_every_worker_and_a_replacement(tmp_path, padding, interval):
    with watched_lab(tmp_path, "--reload-interval", interval) as server:
        assert (parses(tmp_path), boots_on_each_worker(server)) == (1, [True] * WORKERS)
        save(tmp_path / "inventory.json", inventory(small_vcpus=9) + " " * padding)
        if interval > 1:
            server.process.send_signal(signal.SIGHUP)
        assert len(from_every_worker(server, "reloaded")) == WORKERS
        os.kill(server.events("worker_started")[1]["pid"], signal.SIGKILL)
        wait_for(lambda: len(server.events("worker_started")) > WORKERS)
        assert (parses(tmp_path), boots_on_each_worker(server)) == (2, [False] * WORKERS)


def test_a_broken_inventory_leaves_every_worker_with_the_last_good_one(tmp_path):
    path = tmp_path / "inventory.json"
    with watched_lab(tmp_path) as server:
        save(path, inventory(small_vcpus=9))
        from_every_worker(server, "reloaded")
        save(path, '{"flavors": [\n{"id": "1", "vcpus": "many"}]}' + " " * LARGE_BYTES)
        (errors,) = {tuple(each["errors"]) for each in from_every_worker(server, "reload_failed")}
        assert errors[0].startswith(f"{path}:2:")
        assert server.call("GET", "/v1/policies").json["reload"]["inventory"]["errors"] == [*errors]
        assert boots_on_each_worker(server) == [False] * WORKERS
        save(path, inventory())
        wait_for(lambda: len(server.events("reloaded")) == 2 * WORKERS)
        assert boots_on_each_worker(server) == [True] * WORKERS


def test_a_handover_that_fails_is_reported_and_tried_again(tmp_path):
    with watched_lab(tmp_path) as server:
        usual = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (50_000, usual[1]))
        save(tmp_path / "inventory.json", inventory(9).replace("member-token", "x" * 60_000))
        (failed,) = wait_for(lambda: server.events("reload_failed"))
        assert failed["errors"] == ["It could not be handed to the workers: File too large."]
        assert boots_on_each_worker(server) == [True] * WORKERS
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
        from_every_worker(server, "reloaded")
        assert (parses(tmp_path), boots_on_each_worker(server)) == (2, [False] * WORKERS)


def test_the_check_of_policies_without_exceptions_does_not_parse_it(tmp_path):
    with watched_lab(tmp_path) as server:
        save(tmp_path / "policies/lab.yaml", policy(8))
        wait_for(lambda: server.events("checked"))
    assert parses(tmp_path) == 1
