"""One call of a sequence, and the ways to spell it."""

import json
from typing import NamedTuple

from tests.cloud.rig.accounts import PROJECT

V2 = 0  # in place of a microversion: /v2, which acts as 2.1 and drops the keys that came later
# By kind of call, the microversion from which Nova reads a `host` in the body.
HOST_SINCE = {"boot": 74, "migrate": 56, "unshelve": 91, "live-migrate": V2, "evacuate": V2}

SERVICE_TYPES = {"cinder": "block-storage", "neutron": "network"}


class Step(NamedTuple):
    kind: str
    who: str
    server_id: str  # empty for a call on no one server
    verb: str  # the method and the path in their plain spelling
    path: str
    version: int
    method: str
    target: str
    headers: dict
    body: object
    service: str = "nova"

    @property
    def names_host(self):
        """Whether the call says which host the server goes to."""
        if self.kind not in HOST_SINCE:
            return False
        asked = next(iter(self.body.values())) or {}
        is_read = self.version >= HOST_SINCE[self.kind]
        return bool(is_read and asked.get("host")) or ":" in (asked.get("availability_zone") or "")

    def send(self, cloud):
        """Straight to the service."""
        if self.service != "nova":
            how = {"headers": self.headers, "json": self.body}
            service_type = SERVICE_TYPES[self.service]
            return cloud.call_service(self.who, service_type, self.method, self.target, **how)
        how = {"version": None, "headers": self.headers, "json": self.body}
        return cloud.call(self.who, self.method, self.target, **how)

    def __str__(self):
        return f"{self.who}: {self.method} {self.target} {self.headers} {json.dumps(self.body)}"


def spelt(random, version, method, path):
    """A method, target and headers that Nova routes to the same handler."""
    prefix = "/v2" if version == V2 else "/v2.1"
    prefix += random.choice(["", "", f"/{PROJECT}"])
    if path.endswith(("/servers", "/action")) and random.random() < 0.1:
        path = path.replace("/servers", "/os-volumes_boot")
    elif random.random() < 0.1:
        path = path.replace("/servers", "/%73ervers")
    if method != "POST" and random.random() < 0.1:
        method, path = "POST", f"{path}?_method={method}"
    number = f"2.{version or 96}"  # /v2 ignores it
    headers = random.choice(
        [{"OpenStack-API-Version": f"compute {number}"}, {"X-OpenStack-Nova-API-Version": number}]
    )
    return method, prefix + path, headers


def _for_cinder(random, method, path):
    prefix = random.choice(["/v3", f"/v3/{PROJECT}"])
    suffix = ".json" if random.random() < 0.15 and "/metadata" not in path else ""
    version = random.choice(["3.68", "3.70", "latest"])  # a reimage needs 3.68
    return method, prefix + path + suffix, {"OpenStack-API-Version": f"volume {version}"}


def _for_neutron(random, method, path):
    return method, f"/v2.0{path}" + random.choice(["", "", "", ".json"]), {}


SPELLERS = {"cinder": _for_cinder, "neutron": _for_neutron}
