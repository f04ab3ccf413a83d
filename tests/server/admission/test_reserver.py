"""`serve` and its reservation store. The stand-in cloud never shows what an allowed call did."""

import os
import resource
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.facts.cloud.stand_in import IMAGE, SERVER, running_stand_in
from tests.support.logs import report
from tests.support.policies import policy
from tests.support.serving import serve, wait_for

MEMBER = {"X-Auth-Token": "member"}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """start(*flags) serves a rule on unique names."""
    folder = tmp_path_factory.mktemp("lab")
    (folder / "names.yaml").write_text(policy("resource: server\nrequire: '!server.name_taken'"))
    with running_stand_in() as cloud:
        env = cloud.write_clouds_yaml(folder)
        usual = ["--policies", folder / "names.yaml", "--os-cloud", "stand-in"]

        def start(*flags, more_env=(), **popen):
            return serve(*usual, *flags, env=env | dict(more_env), **popen)

        yield start


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("state")


@pytest.fixture(scope="module")
def server(lab, folder):
    flags = ["--database", f"sqlite:///{folder}/store.sqlite", "--log", folder / "log"]
    with lab(*flags) as running:
        yield running


def boot(server, name, **more):
    body = {"server": {"name": name, "flavorRef": "10", "imageRef": IMAGE}}
    envelope = {"method": "POST", "path": "/v2.1/servers", "headers": MEMBER, "body": body}
    return server.call("POST", "/v1/review", envelope | more).json


def test_a_conflict_is_a_409_that_replay_explains(server, folder, cli):
    first = boot(server, "one")
    body = {"server": {"name": "one", "flavorRef": "10", "imageRef": IMAGE}}
    answer = server.call("POST", "/v1/boot", body, MEMBER)
    assert (answer.status, answer.headers["Retry-After"]) == (409, "2")
    assert answer.fault["message"].startswith("Other calls are still in progress")
    assert server.metric("reservations_total", result="conflict") >= 1
    assert server.metric("store_seconds_count") >= 2
    explained = cli("replay", folder / "log", "--explain", "--id", answer.fault["id"]).stdout
    assert f'Pending   {first["id"]} (boot)\n          takes the names ["one"]' in explained
    assert "Replayed  unchanged: denied 409" in explained


@pytest.mark.parametrize(("status", "then"), [(400, 200), (409, 200), (500, 409), (202, 409)])
def test_only_a_refusal_by_nova_releases_a_reservation(server, status, then):
    name = f"vm{status}"
    response = {"id": boot(server, name)["id"], "status": status}
    assert server.call("POST", "/v1/response", response).status == 204
    assert boot(server, name)["status"] == then


def test_a_call_that_is_refused_for_its_microversion_reserves_nothing(server):
    headers = MEMBER | {"OpenStack-API-Version": "compute 2.x"}
    assert boot(server, "two", headers=headers)["status"] == 400
    assert boot(server, "two")["status"] == 200


@pytest.mark.slow
def test_a_worker_that_dies_after_reserving_blocks_only_other_calls_until_the_lease_ends(
    lab, tmp_path, server, cli
):
    shared = {"TMPDIR": str(tmp_path)}
    with lab("--lease", 5, more_env=shared) as first, lab(more_env=shared) as second:
        assert cli("status", first.url, second.url).exit_code == 0
        apart = cli("status", first.url, server.url)
        assert (apart.exit_code, "do not share one" in apart.stdout) == (1, True)

        assert boot(first, "x", call_id="1")["allowed"]
        assert boot(first, "b")["allowed"]
        os.kill(first.process.pid, signal.SIGKILL)
        assert boot(second, "b")["status"] == 409
        assert boot(second, "x", call_id="1")["allowed"]
        wait_for(lambda: boot(second, "b")["allowed"], "the end of the lease")


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["locked", "full"])
def test_a_store_that_cannot_be_written_refuses_only_guarded_calls(lab, tmp_path, fault, cli):
    file = tmp_path / "store.sqlite"
    flags = ["--database", f"sqlite:///{file}", "--lookup-timeout", 2]
    # Decisions go to a pipe, which no limit on the size of files affects.
    with lab(*flags, stdout=subprocess.PIPE) as server, closing(sqlite3.connect(file)) as other:
        assert boot(server, "x")["allowed"]
        limit = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        if fault == "locked":
            other.execute("BEGIN EXCLUSIVE")
        else:
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (8192, limit[1]))
        assert boot(server, "b")["status"] == 503
        assert (
            server.call("DELETE", f"/v1/forward/v2.1/servers/{SERVER}", None, MEMBER).status == 200
        )
        assert server.call("GET", "/readyz").json["store_failing"]
        assert server.metric("store_failing") == 1
        other.rollback()
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limit)
        wait_for(lambda: not server.metric("store_failing"), "recovery")
        assert [boot(server, name)["status"] for name in "xc"] == [409, 200]
        server.stop()
        (tmp_path / "log.jsonl").write_bytes(server.process.stdout.read())
        server.process.stdout.close()
    assert report(cli, "replay", tmp_path / "log.jsonl")["exit"] == 0
