"""A small cloud that counts requests and fails on demand. tests/cloud has the real one."""

import asyncio
import contextlib
import json
import re
import threading
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from aiohttp import web

from webhook.facts.cloud import Account

PASSWORD = "stand-in-password"
IMAGE = "aaaaaaaa-0000-4000-8000-000000000001"
SERVER = "dddddddd-0000-4000-8000-000000000001"
VOLUME_TYPE = "eeeeeeee-0000-4000-8000-000000000001"
GROUP = "33333333-0000-4000-8000-000000000001"
ATTACHED = "os-extended-volumes:volumes_attached"
MARK = {"admission:local_disks": "false"}


class Seen(NamedTuple):
    method: str
    target: str
    headers: dict
    body: bytes


def token_data(project, *roles, seconds=3600, **more):
    return {
        "methods": ["password"],
        "user": {"id": f"user-of-{project}", "name": "user"},
        "project": {"id": project, "name": project.title(), "domain": {"id": "default"}},
        "roles": [{"id": role, "name": role} for role in roles],
        "expires_at": (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat(),
        **more,
    }


def flavor(flavor_id, disk, specs=None, public=True):
    return {
        "id": flavor_id,
        "name": f"flavor-{flavor_id}",
        "vcpus": 1,
        "ram": 512,
        "disk": disk,
        "swap": "",
        "OS-FLV-EXT-DATA:ephemeral": 0,
        "os-flavor-access:is_public": public,
        "extra_specs": dict(specs or {}),
    }


def reply(status=200, **content):
    """A handler that always answers so. `json=` is a body too."""

    async def handler(request):
        if "json" in content:
            return web.json_response(content["json"], status=status)
        return web.Response(status=status, **content)

    return handler


async def hang(request):
    await asyncio.Event().wait()


async def hang_up(request):
    request.transport.abort()
    return web.Response()


class StandIn:
    def __init__(self):
        self.url = ""
        self.reset()

    def reset(self):
        self.seen = []
        self.faults = []
        self.newest = 104
        self.regions = ["north"]
        self.catalog = {
            "compute": "compute/v2.1",
            "image": "image",
            "volumev3": "volume/v3/service",
            "network": "neutron",
            "placement": "placement",
        }
        self.tokens = {
            "service": token_data("service", "admin", "service"),
            "admin": token_data("demo", "Admin", "member"),
            "member": token_data("demo", "member"),
            "colleague": token_data("demo", "member"),
            "other": token_data("lab", "member"),
            "creator": token_data("demo", "member", "flavor-creator"),
        }
        self.service_token = "service"
        small = flavor("10", 20)
        self.things = {
            "flavors": [small, flavor("50", 0, MARK), flavor("41", 20, public=False)],
            "images": [{"id": IMAGE, "name": "small", "status": "active", "size": 1024}],
            "volumes": [{"id": "v1", "size": 10, "status": "available"}],
            "snapshots": [{"id": "s1", "size": 10, "status": "available", "volume_id": "v1"}],
            "networks": [{"id": "n1", "name": "private", "router:external": False}],
            "security-groups": [{"id": GROUP, "name": "web", "security_group_rules": []}],
            "ports": [
                {"id": "p1", "device_id": SERVER, "network_id": "n1", "security_groups": [GROUP]}
            ],
            "projects": [{"id": "demo", "name": "Demo", "domain_id": "default", "tags": []}],
            "os-server-groups": [{"id": "g1", "name": "apart", "members": [SERVER]}],
            "os-services": [{"host": "compute1", "status": "enabled", "zone": "nova"}],
            "os-aggregates": [],
            "rbac-policies": [],
            "extensions": [],
            "floatingips": [],
            "security-group-rules": [],
            "default-security-group-rules": [],
            "os-migrations": [],
            "users": [{"id": "user-of-demo"}],
            "os-keypairs": [{"keypair": {"name": "old", "public_key": "ssh-ed25519 AAAA"}}],
            "types": [{"id": VOLUME_TYPE, "name": "fast"}],
            "servers": [
                {"id": SERVER, "name": "a", "tenant_id": "demo", "status": "ACTIVE", "image": ""}
                | {"flavor": {**small, "original_name": "small"}}
                | {"OS-EXT-AZ:availability_zone": "nova", ATTACHED: []}
            ],
        }

    def on(self, pattern, handler):
        """Let `handler` answer what matches "METHOD target". If it returns None, we do."""
        self.faults.insert(0, (pattern, handler))

    def hold(self, pattern):
        """Keep matching requests waiting until the returned event is set."""
        released = threading.Event()

        async def wait(request):
            while not released.is_set():  # noqa: ASYNC110  (it is set from another thread)
                await asyncio.sleep(0.005)

        self.on(pattern, wait)
        return released

    def requests(self, pattern):
        return [one for one in self.seen if re.search(pattern, f"{one.method} {one.target}")]

    def count(self, pattern):
        return len(self.requests(pattern))

    @property
    def auth(self):
        names = {"username": "service", "project_id": "service", "user_domain_id": "default"}
        return {"auth_url": f"{self.url}/identity", "password": PASSWORD, **names}

    @property
    def account(self):
        return Account("stand-in", "v3password", self.auth)

    def write_clouds_yaml(self, folder):
        """The variables that make it the cloud `stand-in`."""
        clouds = {"clouds": {"stand-in": {"auth_type": "v3password", "auth": self.auth}}}
        (folder / "clouds.yaml").write_text(json.dumps(clouds))
        return {"OS_CLIENT_CONFIG_FILE": str(folder / "clouds.yaml")}

    async def handle(self, request):
        body = await request.content.read()
        headers = {name.lower(): value for name, value in request.headers.items()}
        self.seen.append(Seen(request.method, request.raw_path, headers, body))
        for pattern, handler in self.faults:
            matches = re.search(pattern, f"{request.method} {request.raw_path}")
            if matches and (answer := await handler(request)) is not None:
                return answer
        if request.path == "/identity/v3/auth/tokens" and request.method == "POST":
            return self._log_in()
        caller = self.tokens.get(headers.get("x-auth-token"))
        if caller is None:
            return web.json_response({"error": {"code": 401}}, status=401)
        if request.path == "/identity/v3/auth/tokens":
            subject = self.tokens.get(headers["x-subject-token"])
            return web.json_response({"token": subject}) if subject else _not_found()
        version = int(headers.get("openstack-api-version", "2.1").rpartition(".")[2])
        if version > self.newest:
            return web.json_response({"computeFault": {"code": 406}}, status=406)
        is_admin = any(role["name"].lower() == "admin" for role in caller["roles"])
        if request.path.endswith("/os-availability-zone"):
            zone = {"zoneName": "nova", "zoneState": {"available": True}}
            return web.json_response({"availabilityZoneInfo": [zone]})
        route = re.search(f"/({'|'.join(self.things)})/?([^/]*)/?(.*)", request.path)
        if route is None:
            return _not_found()
        offset = int(request.query.get("offset", 0))
        return self._serve(request.method, *route.groups(), body, version, is_admin, offset)

    def _url(self, region, path):
        return f"{self.url}/{path}" if region == "north" else f"{self.url}/{region}/{path}"

    def _log_in(self):
        catalog = [
            {
                "type": kind,
                "endpoints": [
                    {"interface": "public", "region": region, "url": self._url(region, path)}
                    for region in self.regions
                ],
            }
            for kind, path in self.catalog.items()
        ]
        token = {**self.tokens[self.service_token], "catalog": catalog}
        headers = {"X-Subject-Token": self.service_token}
        return web.json_response({"token": token}, status=201, headers=headers)

    def _serve(self, method, kind, key, part, body, version, is_admin, offset):
        plural = "volume_types" if kind == "types" else kind.removeprefix("os-").replace("-", "_")

        def shown(item):
            hidden = "extra_specs" if kind == "flavors" and version < 61 else ""
            return {name: value for name, value in item.items() if name != hidden}

        items = [
            item
            for item in self.things[kind]
            if is_admin or item.get("os-flavor-access:is_public", True)
        ]
        if (method, kind, key) == ("POST", "flavors", ""):
            made = flavor("new", None) | json.loads(body)["flavor"]
            self.things[kind].append(made)
            return web.json_response({"flavor": shown(made)})
        if key in ("", "detail"):
            listed = {plural: [shown(item) for item in items[offset:]]}
            return web.json_response(listed, status=200 if method == "GET" else 202)
        item = next((item for item in items if item["id"] == key), None)
        if (kind, key) == ("types", "default"):
            item = next(iter(items), None)
        if item is None:
            return _not_found()
        if part == "encryption":
            return web.json_response({})
        if part == "os-extra_specs":
            item["extra_specs"] |= json.loads(body)["extra_specs"] if body else {}
            return web.json_response({"extra_specs": item["extra_specs"]})
        if method == "DELETE":
            self.things[kind].remove(item)
            return web.Response(status=202)
        return web.json_response(item if kind == "images" else {plural[:-1]: shown(item)})


def _not_found():
    return web.json_response({"itemNotFound": {"code": 404}}, status=404)


@contextlib.contextmanager
def running_stand_in(tls=None):
    """It has a thread of its own, so that blocking code and other processes can call it."""
    stand_in = StandIn()
    loop = asyncio.new_event_loop()

    async def start():
        server = web.Server(stand_in.handle, auto_decompress=False, handler_cancellation=True)
        runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        return runner

    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    runner = asyncio.run_coroutine_threadsafe(start(), loop).result()
    stand_in.url = f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield stand_in
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
