"""One call of a sequence, and the ways to spell it."""

import json
from typing import NamedTuple

from tests.cloud.rig.accounts import PROJECT

V2 = 0  # in place of a microversion: /v2, which acts as 2.1 and drops the keys that came later


class Step(NamedTuple):
    kind: str
    who: str
    server_id: str  # empty for a call on no one server
    method: str
    target: str
    headers: dict
    body: object

    def send(self, cloud):
        """Straight to Nova."""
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
