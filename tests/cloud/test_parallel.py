"""Rules hold under parallel calls to real Nova, across workers and replicas."""

import contextlib
import os
import signal
from collections import Counter
from pathlib import Path

import pytest

from tests.cloud import parallel
from tests.cloud.parallel import Project, attach, boot, gateway, replicas
from tests.cloud.rig.admission import serving
from tests.cloud.rig.mariadb import query, running_mariadb
from tests.support.logs import report
from tests.support.policies import policy
from tests.support.serving import wait_for

PASSWORD = "s3cret/p@ss"


class MariaDB:
    def __init__(self, socket):
        self.socket = socket
        query(socket, f"CREATE USER admission@localhost IDENTIFIED BY '{PASSWORD}'")

    def new_database(self, name):
        query(self.socket, f"CREATE DATABASE {name}; GRANT ALL ON {name}.* TO admission@localhost")
        password = PASSWORD.replace("@", "%40")
        return f"mysql://admission:{password}@localhost/{name}?unix_socket={self.socket}"


@pytest.fixture(scope="module")
def mariadb(tmp_path_factory):
    with running_mariadb(tmp_path_factory.mktemp("store") / "mariadb.log") as socket:
        yield MariaDB(socket)


def rule(require):
    return policy(f"resource: server\nrequire: {require}")


@pytest.mark.parametrize("store", ["default", "mariadb"])
def test_bursts_never_break_a_rule(store, cloud, mariadb, tmp_path, cli):
    database = mariadb.new_database("bursts") if store == "mariadb" else None
    with (
        replicas(cloud, tmp_path, [database] * 2) as webhooks,
        gateway("haproxy", cloud, webhooks, tmp_path) as url,
    ):
        project = Project(cloud, url)
        answers = project.burst([boot(f"vm-{number}") for number in range(50)])
        statuses = Counter(answer.status for answer in answers)
        assert statuses[202] == len(project.servers()) == parallel.SERVERS, statuses
        assert statuses[400] + statuses[409] == 40

        seen = project.mixed_bursts(seed=1, rounds=3)
        done = {kind for kind, status in seen if status < 300}
        assert done > {"attach", "untag", "delete", "resize"}  # and a boot or a rename
        assert max(status for _, status in seen) < 500
        assert all(webhook.metric("reservations_total", result="made") for webhook in webhooks)
        assert cli("status", *(webhook.url for webhook in webhooks)).exit_code == 0
    replayed = report(cli, "replay", tmp_path / "log0", tmp_path / "log1")
    assert replayed["records"] == replayed["unchanged"] > 50


def test_one_name_goes_to_one_server_through_every_door(cloud, tmp_path):
    def try_door(name, url):
        answers = Project(cloud, url).burst([boot(name)] * 6)
        assert sorted(answer.status for answer in answers)[:2] in ([202, 400], [202, 409]), name
        conflicts = [answer for answer in answers if answer.status == 409]
        assert all(answer.headers["Retry-After"] == "2" for answer in conflicts), name
        assert all("in progress" in answer.fault["message"] for answer in conflicts), name
        return len(conflicts)

    with replicas(cloud, tmp_path, policy=rule('"!server.name_taken"'), workers=1) as webhooks:
        conflicts = 0
        for name in ("nginx", "haproxy", "traefik", "caddy", "envoy-model", "paste-filter"):
            with gateway(name, cloud, webhooks, tmp_path) as url:
                conflicts += try_door(name, url)
        flags = ["--policies", tmp_path / "policy.yaml", "--upstream", cloud.nova_url]
        with serving(cloud, *flags) as proxy:
            conflicts += try_door("proxy", proxy.url)
    assert conflicts


def test_calls_that_fit_all_pass_and_what_nova_refuses_is_free_at_once(cloud, tmp_path):
    (tmp_path / "policy.yaml").write_text(
        policy(
            "resource: server\nrequire: usage.user.servers <= 5",
            "resource: server\nrequire: server.server_groups.all(g, g.size <= 2)",
            "resource: server\nrequire: sum(server.disks.map(d, d.size_gb)) <= 56",
        )
    )
    flags = ["--policies", tmp_path / "policy.yaml", "--lookup-timeout", 60]
    with serving(cloud, *flags, "--upstream", cloud.nova_url) as proxy:
        project = Project(cloud, proxy.url)
        method, path, body = boot("refused")
        body["server"] |= {"key_name": "no-such-key", "max_count": 5}
        assert "key_name" in project.send(method, path, body).fault["message"]

        body = {"server_group": {"name": "g", "policy": "soft-affinity"}}
        group = project.send("POST", "os-server-groups", body).json["server_group"]["id"]
        project.burst([boot("member", group=group)] * 5)
        assert len(project.servers()) == 2
        project.burst([boot("more")] * 5)
        assert len(project.servers()) == 5

        server = project.servers()[0]["id"]
        answers = project.burst([attach(server, project.new_volume(n)) for n in range(1, 11)])
        assert {answer.status for answer in answers} == {200}


def test_a_database_that_fails_refuses_only_guarded_calls(cloud, mariadb, tmp_path, cli):
    (tmp_path / "policy.yaml").write_text(rule("usage.servers <= 100"))
    (tmp_path / "url").write_text(mariadb.new_database("faults") + "\n")
    flags = ["--policies", tmp_path / "policy.yaml", "--database-file", tmp_path / "url"]
    ((pid_file,),) = query(mariadb.socket, "SELECT @@pid_file")

    @contextlib.contextmanager
    def while_set(setting, undoing):
        query(mariadb.socket, setting)
        yield
        query(mariadb.socket, undoing)

    @contextlib.contextmanager
    def frozen():
        pid = int(Path(pid_file).read_text())
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    faults = [
        frozen(),
        while_set("SET GLOBAL read_only = 1", "SET GLOBAL read_only = 0"),
        while_set("DROP DATABASE faults", "CREATE DATABASE faults"),
    ]
    with serving(cloud, *flags, "--lookup-timeout", 3) as webhook:

        def ask(method, path, body=None):
            return cloud.call(
                "member", method, f"/v1/forward/v2.1/{path}", via=webhook.url, json=body
            )

        for fault in faults:
            wait_for(lambda: ask(*boot("vm")).status == 200, "the store")
            with fault:
                wait_for(lambda: "store" in ask(*boot("vm")).fault["message"], "its failure")
                assert ask("DELETE", "servers/any").status == 200
                status = cli("status", webhook.url)
                assert (status.exit_code, "store failing" in status.stdout) == (1, True)
        wait_for(lambda: ask(*boot("vm")).status == 200, "the store")
        assert len(webhook.events("store_failed")) >= len(faults)
        assert "s3cret" not in webhook.stderr() + webhook.stdout() + status.stdout
