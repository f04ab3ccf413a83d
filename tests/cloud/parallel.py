"""Bursts of parallel calls to real Nova, through two replicas. The Galera benchmark uses it too."""

import contextlib
import random
import re
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.cloud.rig.admission import serving
from tests.cloud.rig.gateways import EXAMPLES, SECRET, running_gateway
from tests.cloud.rig.seed import seed_id

WHO = "other"  # whose project has no server at first
SERVERS, VCPUS, VOLUME_GB = 10, 14, 6
POLICY = f"""
apiVersion: nova-admission/v2
kind: Policy
name: limits
rules:
  - id: servers
    resource: server
    require: usage.servers <= {SERVERS}
    message: Too many servers.
  - id: vcpus
    resource: server
    require: get(usage.resources, 'VCPU', 0) <= {VCPUS}
    message: Too many vCPUs.
  - id: names
    resource: server
    require: "!server.name_taken"
    message: The name is taken.
  - id: tagged
    resource: server
    require: size(server.tags) > 0
    message: A server needs a tag.
  - id: volumes
    resource: server
    require: sum(server.disks.filter(d, d.id != '').map(d, d.size_gb)) <= {VOLUME_GB}
    message: Too much storage.
"""


@contextlib.contextmanager
def replicas(cloud, folder, databases=(None, None), policy=POLICY, workers=2):
    """A replica for each URL of a store. None stands for the default store."""
    (folder / "secret").write_text(SECRET)
    (folder / "policy.yaml").write_text(policy)
    flags = ["--policies", folder / "policy.yaml", "--secret-file", folder / "secret"]
    # The cloud shares this machine with every caller, so it is slow during a burst.
    flags += ["--workers", workers, "--lookup-timeout", 60]

    def start(number, database):
        more = ["--log", folder / f"log{number}", *(["--database", database] if database else [])]
        return serving(cloud, *flags, *more, env={"TMPDIR": str(folder)})

    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(start(*each)) for each in enumerate(databases)]


def gateway(name, cloud, webhooks, folder):
    """The example of that name. HAProxy waits as long for a verdict as the replicas may take."""
    examples = shutil.copytree(EXAMPLES, folder / name / "examples")
    for file, pattern, longer in (
        ("haproxy.cfg", r"timeout server 10s", "timeout server 100s"),
        ("haproxy.lua", r"TIMEOUT_MS = \d+", "TIMEOUT_MS = 100000"),
    ):
        (examples / file).write_text(re.sub(pattern, longer, (examples / file).read_text()))
    ports = [each.port for each in webhooks]
    return running_gateway(name, cloud, ports, folder / name, examples=examples)


def boot(name, flavor="12", **hints):
    server = {"name": name, "flavorRef": flavor, "imageRef": seed_id("a", 1), "networks": "none"}
    body = {"server": server | {"tags": ["a", "b"]}, "os:scheduler_hints": hints}
    return "POST", "servers", body


def attach(server, volume):
    return (
        "POST",
        f"servers/{server}/os-volume_attachments",
        {"volumeAttachment": {"volumeId": volume}},
    )


class Project:
    def __init__(self, cloud, url):
        self._cloud, self._url = cloud, url
        cloud.token(WHO)

    def send(self, method, path, body=None):
        return self._cloud.call(WHO, method, f"/v2.1/{path}", via=self._url, json=body)

    def burst(self, calls):
        """Send the calls at once, and wait until Nova has done what it accepted."""
        with ThreadPoolExecutor(len(calls)) as pool:
            answers = list(pool.map(lambda call: self.send(*call), calls))
        self._cloud.settle()
        return answers

    def servers(self):
        """As Nova itself lists them."""
        return self._cloud.call(WHO, "GET", "/v2.1/servers/detail").json["servers"]

    def new_volume(self, size):
        body = {"volume": {"size": size}}
        reply = self._cloud.call_service(WHO, "block-storage", "POST", "/v3/volumes", json=body)
        return reply.json["volume"]["id"]

    def broken_rules(self):
        servers, volumes = self.servers(), self._cloud.volumes()
        attached = (each["os-extended-volumes:volumes_attached"] for each in servers)
        holds = {
            "servers": len(servers) <= SERVERS,
            "vcpus": sum(each["flavor"]["vcpus"] for each in servers) <= VCPUS,
            "names": len({each["name"] for each in servers}) == len(servers),
            "tagged": all(each["tags"] for each in servers),
            "volumes": all(
                sum(volumes[v["id"]]["size"] for v in own) <= VOLUME_GB for own in attached
            ),
        }
        return [rule for rule in holds if not holds[rule]]

    def mixed_bursts(self, seed, rounds):
        """Check the rules after each burst. Returns the count of each kind of call and status."""
        rng, seen = random.Random(seed), Counter()
        for number in range(rounds):
            calls = self._mixed(rng, number)
            answers = self.burst([call for _, call in calls])
            seen.update(
                (kind, answer.status) for (kind, _), answer in zip(calls, answers, strict=True)
            )
            assert not self.broken_rules(), (calls, [answer.status for answer in answers])
            for each in self.servers():
                if each["status"] == "VERIFY_RESIZE":
                    self.burst([("POST", f"servers/{each['id']}/action", {"confirmResize": None})])
        return seen

    def _mixed(self, rng, number):
        """Calls that compete: each may be allowed, but not all of its kind."""
        ids = [each["id"] for each in self.servers()]
        disks, tags, *rest = rng.sample(ids, len(ids))
        name = f"wanted-{number}"
        calls = [
            *(("delete", ("DELETE", f"servers/{key}")) for key in rest[-3:] if len(ids) > 7),
            *(
                ("boot", boot(each, rng.choice(["11", "12"])))
                for each in (name, name, f"new-{number}")
            ),
            *(("rename", ("PUT", f"servers/{key}", {"server": {"name": name}})) for key in ids[:2]),
            *(("attach", attach(disks, self.new_volume(3))) for _ in range(3)),
            *(("untag", ("DELETE", f"servers/{tags}/tags/{tag}")) for tag in "ab"),
            *(
                ("resize", ("POST", f"servers/{key}/action", {"resize": {"flavorRef": "11"}}))
                for key in rest[:3]
            ),
        ]
        return rng.sample(calls, len(calls))
