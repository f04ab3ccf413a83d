"""Start real Keystone and Nova, and talk to them."""

import contextlib
import json
import subprocess
import tempfile
from pathlib import Path

from . import accounts
from .processes import CACHE, Process, clean_environment, installed, listen, url_of
from .wire import Received, send


class Cloud:
    """A running cloud, known by its folder. `who` is a name in accounts.ACCOUNTS."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.clouds_yaml = self.folder / "clouds.yaml"
        urls = json.loads((self.folder / "urls.json").read_text())
        self.keystone_url, self.nova_url = urls["keystone"], urls["nova"]
        self.env = {"OS_CLIENT_CONFIG_FILE": str(self.clouds_yaml)}
        self._tokens = {}

    def new_token(self, who):
        user = {"name": who, "domain": {"id": "default"}, "password": accounts.PASSWORD}
        auth = {
            "identity": {"methods": ["password"], "password": {"user": user}},
            "scope": {"project": {"id": accounts.PROJECTS[accounts.ACCOUNTS[who].project]}},
        }
        reply = send(self.keystone_url, "POST", "/v3/auth/tokens", json={"auth": auth})
        assert reply.status == 201, reply.body
        return reply.headers["X-Subject-Token"]

    def token(self, who):
        """A token that tests share. To revoke one, take a `new_token`."""
        if who not in self._tokens:
            self._tokens[who] = self.new_token(who)
        return self._tokens[who]

    def call(self, who, method, target, *, via=None, version="2.67", headers=(), **body):
        """Call Nova, or what listens at the URL `via`. Give the body as `json=` or `body=`."""
        usual = {"X-Auth-Token": self.token(who)}
        if version:
            usual["OpenStack-API-Version"] = f"compute {version}"
        # A dict replaces the usual headers of the same name; pairs are added to them.
        headers = usual | headers if isinstance(headers, dict) else [*usual.items(), *headers]
        return send(via or self.nova_url, method, target, headers=headers, **body)

    def openstack(self, who, *arguments, via=None):
        """Run the unmodified `openstack` client, with `via` as its compute endpoint."""
        more = {"compute_endpoint_override": f"{via}/v2.1"} if via else {}
        with tempfile.TemporaryDirectory() as home:
            config = Path(home, "clouds.yaml")
            write_clouds_yaml(config, self.keystone_url, **more)
            return subprocess.run(
                [installed(CACHE / "real-keystone/bin/openstack"), "--os-cloud", who, *arguments],
                env=clean_environment(
                    HOME=home,
                    OS_CLIENT_CONFIG_FILE=config,
                    XDG_CACHE_HOME=self.folder,  # where it keeps its list of plug-ins
                ),
                capture_output=True,
                text=True,
                timeout=300,
            )

    def truth(self):
        """By server id, what Nova stored and claimed, once every build has ended."""
        return self._control("truth")

    def received(self):
        """The requests that reached Nova or a stand-in since this was last asked."""
        return [
            Received.of(one["method"], one["target"], one["headers"], one["body"].encode("latin-1"))
            for one in self._control("received")
        ]

    def reset(self):
        """Put Nova back as it was seeded. Keystone stays as it is."""
        self._control("reset")

    def set_policy(self, overrides):
        """Override rules of Nova's own policy until the next reset."""
        self._control("policy", overrides)

    def set_page_size(self, items):
        """Set Nova's `[api] max_limit` until the next reset."""
        self._control("page-size", items)

    def serve_pipeline(self, sections, python_path):
        """The URL of the same Nova with these sections laid over its api-paste.ini."""
        pipeline = {"sections": sections, "python_path": str(python_path)}
        return f"http://127.0.0.1:{self._control('pipeline', pipeline)}"

    def _control(self, name, data=None):
        reply = send(self.nova_url, "POST", f"/_rig/{name}", json=data, timeout=600)
        assert reply.status == 200, reply.body.decode()
        return reply.json


def write_clouds_yaml(path, keystone_url, **more):
    clouds = {
        name: {
            "auth": {
                "auth_url": f"{keystone_url}/v3",
                "username": name,
                "password": accounts.PASSWORD,
                "project_name": account.project,
                "user_domain_id": "default",
                "project_domain_id": "default",
            },
            "region_name": accounts.REGION,
            **more,
        }
        for name, account in accounts.ACCOUNTS.items()
    }
    path.write_text(json.dumps({"clouds": clouds}, indent=2))  # JSON is YAML


def _start(name, listener, folder, *arguments):
    command = [installed(CACHE / f"real-{name}/bin/python"), "-W", "ignore", "-m"]
    return Process(
        [*command, f"rig.{name}_server", listener.fileno(), *arguments],
        folder / f"{name}.log",
        # Without the last one, Nova reads the command line while it is imported.
        env={"TMPDIR": folder, "OS_NOVA_DISABLE_EVENTLET_PATCHING": "false"},
        cwd=Path(__file__).parents[1],
        pass_fds=[listener.fileno()],
    )


@contextlib.contextmanager
def running_cloud(folder):
    """Start a cloud that keeps its files and logs in the empty `folder`."""
    with contextlib.ExitStack() as stack:
        # Each needs the other's address, so both sockets are opened here and handed over.
        with listen() as for_keystone, listen() as for_nova:
            keystone_url, nova_url = url_of(for_keystone), url_of(for_nova)
            keystone = stack.enter_context(
                _start("keystone", for_keystone, folder, folder, f"{keystone_url}/v3", nova_url)
            )
            nova = stack.enter_context(_start("nova", for_nova, folder, f"{keystone_url}/v3"))
        keystone.wait_until(lambda: send(keystone_url, "GET", "/v3").status == 200)
        nova.wait_until(lambda: send(nova_url, "GET", "/").status == 200)
        write_clouds_yaml(folder / "clouds.yaml", keystone_url)
        (folder / "urls.json").write_text(json.dumps({"keystone": keystone_url, "nova": nova_url}))
        yield Cloud(folder)
