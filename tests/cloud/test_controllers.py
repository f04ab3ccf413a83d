"""Several replicas behind a gateway, in front of real Nova, under load."""

import contextlib
import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cloud.rig.admission import serving
from tests.cloud.rig.gateways import SECRET, running_gateway
from tests.cloud.rig.seed import seed_id
from tests.support.logs import records, report
from tests.support.serving import wait_for

HOSTS = ("ctl1", "ctl2", "ctl3")
POLICY = """
apiVersion: nova-admission/v2
kind: Policy
name: names
rules:
  - id: prefix
    resource: server
    require: server.name.startsWith('{}')
    message: That is not a good name.
"""


class Controllers:
    def __init__(self, cloud, folder, stack, gateway="haproxy", hosts=HOSTS):
        self._cloud, self.folder, self._stack = cloud, folder, stack
        (folder / "secret").write_text(SECRET)
        self.deploy("r1", "a-")
        self.servers = {}
        for host in hosts:
            self.start(host)
        ports = [server.port for server in self.servers.values()]
        self.url = stack.enter_context(running_gateway(gateway, cloud, ports, folder))
        self.answers = {}  # each call's status, by the unique name that it asked for

    def deploy(self, revision, prefix):
        release = self.folder / revision
        release.mkdir()
        (release / "names.yaml").write_text(POLICY.format(prefix))
        (release / "REVISION").write_text(revision)
        (self.folder / "next").symlink_to(release)
        (self.folder / "next").replace(self.folder / "policies")

    def start(self, host, port=0):
        flags = ["--policies", self.folder / "policies", "--secret-file", self.folder / "secret"]
        flags += ["--log", self.folder / host, "--log-host", host, "--port", port]
        env = {"TMPDIR": str(self.folder)}  # the default store is there, and replicas must share it
        self.servers[host] = self._stack.enter_context(serving(self._cloud, *flags, env=env))

    @contextlib.contextmanager
    def load(self, clients=6):
        """Boots with a key pair that does not exist, so that Nova refuses quickly those it gets."""
        done, numbers = threading.Event(), itertools.count()

        def call():
            while not done.is_set():
                name = f"{'ab'[(number := next(numbers)) % 2]}-{number}"
                server = {"name": name, "flavorRef": "10", "imageRef": seed_id("a", 1)}
                body = {"server": server | {"networks": "none", "key_name": "no-such-key"}}
                answer = self._cloud.call(
                    "member", "POST", "/v2.1/servers", via=self.url, json=body
                )
                self.answers[name] = answer

        self._cloud.token("member")
        with ThreadPoolExecutor(clients) as pool:
            running = [pool.submit(call) for _ in range(clients)]
            try:
                yield
            finally:
                done.set()
        for client in running:
            client.result()

    def wait_for_calls(self, *hosts):
        for server in map(self.servers.get, hosts):
            before = len(server.decisions())
            wait_for(lambda: len(server.decisions()) >= before + 10, "calls")  # noqa: B023

    def allowed(self):
        """By name, whether the call reached Nova. Fails if one got any answer but those two."""
        assert {answer.status for answer in self.answers.values()} == {400}
        messages = {name: answer.fault["message"] for name, answer in self.answers.items()}
        assert all(("key_name" in text) != ("good name" in text) for text in messages.values())
        return {name: "key_name" in text for name, text in messages.items()}


@pytest.fixture
def controllers(cloud, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Controllers(cloud, tmp_path, stack)


@pytest.mark.parametrize("gateway", ["nginx", "haproxy", "traefik", "caddy", "envoy-model"])
def test_a_rolling_restart_fails_no_call(gateway, cloud, tmp_path):
    first, second = hosts = HOSTS[:2]
    with contextlib.ExitStack() as stack:
        controllers = Controllers(cloud, tmp_path, stack, gateway, hosts)
        with controllers.load():
            for host, other in ((first, second), (second, first)):
                controllers.wait_for_calls(host)
                assert controllers.servers[host].stop() == 0
                controllers.wait_for_calls(other)
                controllers.start(host, controllers.servers[host].port)
            controllers.wait_for_calls(*hosts)
    assert all(allowed == name.startswith("a") for name, allowed in controllers.allowed().items())


def test_the_logs_account_for_every_write_through_a_rollout_and_a_crash(controllers, cli, tmp_path):
    first, killed, third = controllers.servers.values()
    with controllers.load():
        controllers.wait_for_calls(*HOSTS)
        controllers.deploy("r2", "b-")
        wait_for(lambda: any(each.events("reloaded") for each in (first, killed, third)))
        killed.process.kill()
        assert cli("status", first.url, third.url, "--revision", "r2", "--wait", 60).exit_code == 0
        controllers.wait_for_calls("ctl1", "ctl3")
    assert "Only 2 of 3 are ready" in cli("status", first.url, killed.url, third.url).stdout

    merged = tmp_path / "merged"
    for host in HOSTS:
        shutil.copytree(tmp_path / host, merged, dirs_exist_ok=True)
    logged = records(merged)
    assert len(logged) == sum(len(server.decisions()) for server in (first, killed, third))
    assert cli("verify", merged).exit_code == 0
    replay = report(cli, "replay", merged)
    assert (replay["exit"], replay["records"], replay["unchanged"]) == (0, *[len(logged)] * 2)
    assert (sorted(replay["hosts"]), sorted(replay["revisions"])) == ([*HOSTS], ["r1", "r2"])

    # A call that the killed one logged but never answered was judged again: that verdict counts.
    logged.sort(key=lambda record: record["host"] != "ctl2")
    verdicts = {}
    for record in logged:
        name = record["call"]["body"]["server"]["name"]
        verdicts[name] = record["allowed"]
        assert record["allowed"] == ((name[0], record["revision"]) in [("a", "r1"), ("b", "r2")])
    assert verdicts == controllers.allowed()
