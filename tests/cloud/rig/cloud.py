"""Start the services, and talk to them."""

import contextlib
import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from . import accounts, seed
from .mariadb import running_mariadb
from .processes import CACHE, Process, installed, listen, url_of
from .wire import Received, send


class Service(NamedTuple):
    name: str  # of its module, NAME_server.py, and of its log
    environment: str  # which setup.sh installs as real-ENVIRONMENT
    mount_point: str = ""


# By service type. To seed itself, each needs only those before it.
SERVICES = {
    "identity": Service("keystone", "keystone"),
    "image": Service("glance", "storage", "/image"),
    "block-storage": Service("cinder", "storage", "/volume"),
    "network": Service("neutron", "storage"),
    "compute": Service("nova", "nova"),
}
CLIENT = Service("client", "keystone")
# Those that take commands. Nova is first: it waits for its builds, which write to the others.
CONTROLLED = ("compute", "image", "block-storage", "network")
BACKED = ("image", "block-storage", "network")  # those with a second port, for `backend_urls`
# Real clouds use MariaDB, which ignores case, accents and final spaces when it compares text.
# SQLite compares text exactly, and the tests are faster on it.
DATABASES = ("sqlite", "mariadb")


class Cloud:
    """A running cloud, known by its folder. `who` is a name in accounts.ACCOUNTS."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.clouds_yaml = self.folder / "clouds.yaml"
        self.database = (self.folder / "database.txt").read_text()
        self.urls = json.loads((self.folder / "urls.json").read_text())  # by service type
        # The same services, past whatever `put_in_front` has put at the catalog's addresses.
        self.backend_urls = json.loads((self.folder / "backend-urls.json").read_text())
        self.keystone_url, self.nova_url = self.urls["identity"], self.urls["compute"]
        self.env = {"OS_CLIENT_CONFIG_FILE": str(self.clouds_yaml)}
        self._client_url = (self.folder / "client-url.txt").read_text()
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

    def call_service(self, who, service_type, method, target, *, via=None, headers=None, **body):
        """Call any service: "image" with /v2/images, say, or "network" with /v2.0/ports."""
        url = via or self.urls[service_type]
        headers = {"X-Auth-Token": self.token(who)} | (headers or {})
        return send(url, method, urlsplit(url).path + target, headers=headers, **body)

    def openstack(self, who, *arguments, via=None):
        """Run the unmodified `openstack` client, with `via` as its compute endpoint."""
        more = {"compute_endpoint_override": f"{via}/v2.1"} if via else {}
        arguments = ["--os-cloud", who, *map(str, arguments)]
        with tempfile.TemporaryDirectory() as folder:
            config = Path(folder, "clouds.yaml")
            write_clouds_yaml(config, self.keystone_url, **more)
            command = {"arguments": arguments, "clouds_yaml": str(config)}
            reply = send(self._client_url, "POST", "/", json=command, timeout=300)
        return subprocess.CompletedProcess(arguments, **reply.json)

    def truth(self):
        """By server id, what Nova stored and claimed, once every build has ended.

        Each of a server's `disks` has under `volume` what Cinder holds for it, or None.
        """
        servers, volumes = self._control("compute", "truth"), self.volumes()
        for server in servers.values():
            for disk in server["disks"]:
                disk["volume"] = volumes.get(disk["volume_id"])
        return servers

    def volumes(self):
        """By id, each volume's size, volume_type (the name), image_id, snapshot_id and status."""
        return self._control("block-storage", "truth")

    def received(self, *service_types):
        """The requests that reached these services since this was last asked.

        Their calls to each other are included. The default is Nova, Glance and Cinder, without
        Neutron, which Nova asks whenever it shows a server.
        """
        return [
            Received.of(one["method"], one["target"], one["headers"], one["body"].encode("latin-1"))
            for service_type in service_types or ("compute", "image", "block-storage")
            for one in self._control(service_type, "received")
        ]

    def save(self):
        """Make what all services but Keystone hold now the state that a reset brings back."""
        for service_type in CONTROLLED:
            self._control(service_type, "save")

    def reset(self, *, networks=False, zones=False):
        """Put all services but Keystone back as they were seeded.

        `networks` adds seed.NEUTRON_NETWORKS, and `zones` moves the hosts from the zone "nova"
        to seed.ZONES. It may instead list some of those zones, and the other hosts then stay in
        "nova", which no aggregate names.
        """
        for service_type in CONTROLLED:
            self._control(service_type, "reset")
        if networks:
            self._control("network", "networks")
        if zones:
            names = seed.ZONES if zones is True else zones
            self._control("compute", "zones", hosts={name: seed.ZONES[name] for name in names})

    def settle(self):
        """Wait until Nova has finished all that it accepted. `truth` does this too."""
        self._control("compute", "settle")

    @contextlib.contextmanager
    def host_down(self, host):
        """Force a compute host down, so that its servers can be evacuated. It restarts after."""
        path = self._service_path(host)
        self._as_admin("PUT", path, json={"forced_down": True})
        try:
            yield
        finally:
            self._control("compute", "restart", host=host)
            self._as_admin("PUT", path, json={"forced_down": False})

    def set_host_enabled(self, host, enabled):
        """The scheduler picks no disabled host. Its servers keep running."""
        status = "enabled" if enabled else "disabled"
        self._as_admin("PUT", self._service_path(host), json={"status": status})

    def _service_path(self, host):
        listed = self._as_admin("GET", f"/os-services?binary=nova-compute&host={host}")
        return f"/os-services/{listed['services'][0]['id']}"

    def _as_admin(self, method, path, **body):
        reply = self.call("admin", method, f"/v2.1{path}", **body)
        assert reply.status == 200, reply.body
        return reply.json

    def set_policy(self, overrides):
        """Override rules of Nova's own policy until the next reset."""
        self._control("compute", "policy", overrides=overrides)

    def set_page_size(self, items):
        """Set the longest list that any service but Keystone gives, until the next reset."""
        for service_type in CONTROLLED:
            self._control(service_type, "page_size", items=items)

    def keep_shelved_servers(self):
        """Until the next reset, a shelved server stays on its host until `shelveOffload`."""
        self._control("compute", "offload_time", seconds=-1)

    def keep_deleted_servers(self):
        """Until the next reset, a delete is a soft one, which `restore` undoes."""
        self._control("compute", "reclaim_time", seconds=3600)

    def copy_server(self, server, count, seconds=0):
        """The ids of copies of a server, made evenly over the last `seconds`. No host runs them."""
        return self._control("compute", "copy_server", server=server, count=count, seconds=seconds)

    def stamp_server(self, server, seconds, **columns):
        """Set a server's time of last change to `seconds` ago. None says that it never changed."""
        self._control("compute", "stamp_server", server=server, seconds=seconds, **columns)

    def lose_next_build(self):
        """The next boot's servers are never scheduled, and so get no cell."""
        self._control("compute", "lose_next_build")

    def archive(self):
        """Do what `nova-manage db archive_deleted_rows` does to the deleted servers."""
        self._control("compute", "archive")

    def send_no_service_token(self):
        """Until the next reset, Nova calls Cinder and Neutron with only the user's token."""
        self._control("compute", "service_token", sends=False)

    def send_service_token(self):
        self._control("compute", "service_token", sends=True)

    def serve_pipeline(self, sections, python_path, service_type="compute"):
        """The URL of the same service with these sections laid over its api-paste.ini."""
        arguments = {"sections": sections, "python_path": str(python_path)}
        return self._control(service_type, "pipeline", **arguments)

    def put_in_front(self, service_type, url):
        """Until the next reset, all that calls Cinder or Neutron by the catalog reaches `url`.

        That includes Nova, the `openstack` client and `call_service`. What listens at `url` must
        pass calls on to the service's entry in `backend_urls`. None takes it away again.
        """
        self._control(service_type, "front", url=url)

    def _control(self, service_type, command, **arguments):
        url = self.backend_urls[service_type]
        reply = send(url, "POST", f"/_rig/{command}", json=arguments, timeout=600)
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


def _start(service, listener, folder, mariadb_socket):
    python = installed(CACHE / f"real-{service.environment}/bin/python")
    return Process(
        [python, "-W", "ignore", "-m", f"rig.{service.name}_server", listener.fileno(), folder],
        folder / f"{service.name}.log",
        env={
            "TMPDIR": folder,
            "MARIADB_SOCKET": mariadb_socket,
            "no_proxy": "127.0.0.1",  # or each call searches the environment for a proxy
            # Without this, Nova reads the command line while it is imported.
            "OS_NOVA_DISABLE_EVENTLET_PATCHING": "false",
            "OS_CINDER_DISABLE_EVENTLET_PATCHING": "true",
        },
        cwd=Path(__file__).parents[1],
        pass_fds=[listener.fileno()],
    )


@contextlib.contextmanager
def running_cloud(folder, database="sqlite"):
    """Start a cloud that keeps its files and logs in the empty `folder`.

    `database` is Nova's, one of DATABASES. The other services always use SQLite.
    """
    (folder / "database.txt").write_text(database)
    with contextlib.ExitStack() as running:
        mariadb_socket = ""
        if database == "mariadb":
            mariadb_socket = running.enter_context(running_mariadb(folder / "mariadb.log"))
        # The sockets are opened here and handed over, so all services can start at once: each
        # knows the others' addresses, and a call to one that is not up yet just waits.
        with contextlib.ExitStack() as sockets:
            listeners = {kind: sockets.enter_context(listen()) for kind in SERVICES}
            urls = {kind: url_of(listeners[kind]) + SERVICES[kind].mount_point for kind in SERVICES}
            (folder / "urls.json").write_text(json.dumps(urls))
            processes = {
                kind: running.enter_context(
                    _start(service, listeners[kind], folder, mariadb_socket)
                )
                for kind, service in SERVICES.items()
            }
            client = sockets.enter_context(listen())
            (folder / "client-url.txt").write_text(url_of(client))
            running.enter_context(_start(CLIENT, client, folder, mariadb_socket))
        for kind, process in processes.items():
            process.wait_until(lambda url=urls[kind]: send(url, "GET", "/"))
        backends = {
            kind: send(urls[kind], "POST", "/_rig/backend", json={}).json for kind in BACKED
        }
        (folder / "backend-urls.json").write_text(json.dumps(urls | backends))
        write_clouds_yaml(folder / "clouds.yaml", urls["identity"])
        cloud = Cloud(folder)
        cloud.save()
        yield cloud
