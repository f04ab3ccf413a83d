"""The role in examples/ansible, run by real Ansible against three instances."""

import contextlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cloud.rig.ansible import run_playbook
from tests.support.logs import policy
from tests.support.serving import serve

PLAYBOOK = Path(__file__).parents[2] / "examples/ansible/deploy.yaml"
HOSTS = ("ctl1", "ctl2", "ctl3")
TEST = """
apiVersion: nova-admission/v2
kind: Test
name: size
cases:
  - name: four vCPUs are fine
    request: {server: {name: a, flavorRef: "4", imageRef: aaaaaaaa-0000-4000-8000-000000000001}}
    expect: {allowed: true}
"""


class Site:
    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        self.source = folder / "my policies"
        self.source.mkdir()
        (self.source / "test.yaml").write_text(TEST)
        self.servers = {}
        for host in HOSTS:
            (folder / host / "first").mkdir(parents=True)
            (folder / host / "first/old.yaml").write_text(policy(16))
            self.link(host).symlink_to("first")
            self.start(host)

    def link(self, host):
        return self.folder / host / "policies"

    def start(self, host, *flags, env=None):
        policies = ("--policies", "builtin", "--policies", self.link(host))
        self.servers[host] = self._stack.enter_context(serve(*policies, *flags, env=env))

    def deploy(self, text, **variables):
        (self.source / "size.yaml").write_text(text)
        hosts = {
            host: {
                "nova_admission_link": self.link(host),
                "nova_admission_releases": self.folder / host / "releases",
                "nova_admission_url": server.url,
            }
            for host, server in self.servers.items()
        }
        variables["nova_admission_source"] = self.source
        variables["nova_admission_command"] = Path(sys.executable).with_name("nova-admission")
        return run_playbook(PLAYBOOK, self.folder, {"control": hosts}, variables)

    def revisions(self):
        return [server.call("GET", "/readyz").json["revision"] for server in self.servers.values()]


@pytest.fixture
def site(tmp_path):
    with contextlib.ExitStack() as stack:
        yield Site(tmp_path, stack)


def test_a_commit_reaches_all_three_and_a_second_run_changes_nothing(site):
    def git(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.check_output(command, cwd=site.source, text=True).strip()

    git("init", "--quiet", "..")
    git("commit", "--quiet", "--allow-empty", "--message", "Start")
    run = site.deploy(policy(8))
    assert run.returncode == 0, run.stdout
    assert site.revisions() == [git("describe", "--always")] * 3
    assert site.servers["ctl2"].events("reloaded")[-1]["rules_changed"] == ["size/vcpus"]

    again = site.deploy(policy(8))
    assert (again.returncode, re.findall(r"changed=(\d+)", again.stdout)) == (0, ["0"] * 3)
    assert list((site.folder / "ctl1/releases").iterdir()) == [site.link("ctl1").readlink()]


def test_a_folder_that_fails_its_tests_reaches_none(site):
    run = site.deploy(policy(2), nova_admission_revision="v2")
    assert run.returncode != 0
    assert "four vCPUs are fine" in run.stdout
    assert [site.link(host).readlink().name for host in HOSTS] == ["first"] * 3


def test_if_one_does_not_take_it_all_roll_back(site):
    site.start("ctl3", "--reload-interval", 0)
    run = site.deploy(policy(8), nova_admission_revision="v2", nova_admission_wait_seconds=5)
    assert run.returncode != 0
    assert re.search("v2 did not arrive on .*ctl3, so it was rolled back", run.stdout)
    assert [event["revision"] for event in site.servers["ctl1"].events("reloaded")] == ["v2", ""]
    assert site.revisions() == [""] * 3
    assert [site.link(host).readlink().name for host in HOSTS] == ["first"] * 3


def test_rules_that_need_one_store_do_not_stay_on_hosts_that_have_their_own(site, shared_cloud):
    for host in HOSTS[:2]:
        site.start(host, "--os-cloud", "service", env=shared_cloud.env)
    del site.servers["ctl3"]
    names = (PLAYBOOK.parents[1] / "cookbook/unique-names.yaml").read_text()
    run = site.deploy(names, nova_admission_revision="v2", nova_admission_checks=[])
    assert "The rules of v2 need one store of reservations" in run.stdout
    assert [site.link(host).readlink().name for host in site.servers] == ["first"] * 2
