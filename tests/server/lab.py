"""A small site for the service's tests: one policy, two flavors, two callers."""

import json
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import NamedTuple

from tests.support.serving import PATIENCE, serve

REQUEST_ID = "X-OpenStack-Request-ID"
MEMBER = {"X-Auth-Token": "member-token"}
ADMIN = {"X-Auth-Token": "admin-token"}
SERVER = "dddddddd-0000-4000-8000-000000000001"
NEW_FLAVOR = {"flavor": {"name": "new", "ram": 512, "vcpus": 1, "disk": 1}}


def policy(max_vcpus=4, name="lab"):
    return f"""\
apiVersion: nova-admission/v2
kind: Policy
name: {name}
rules:
  - id: small
    operations: [boot, resize]
    require: flavor.vcpus <= {max_vcpus}
    message: The limit is {max_vcpus} vCPUs.
    hint: Choose a smaller flavor.
  - id: admins
    operations: [flavor-create, flavor-delete]
    require: "'admin' in caller.roles"
    message: Only admins manage flavors.
    status: 403
  - id: noted
    mode: warn
    operations: [boot]
    each: {{key: boot.metadata}}
    require: "!key.startsWith('note')"
    message: Noted ${{boot.metadata[key]}}
  - id: watched
    mode: audit
    operations: [boot]
    require: boot.name != 'watched'
    message: A watched name.
"""


def inventory(small_vcpus=1):
    sizes = {"ram": 512, "disk": 10, "extra_specs": {}}
    flavor = {**sizes, "original_name": "small", "vcpus": 1, "ephemeral": 0, "swap": 0}
    return json.dumps(
        {
            "flavors": [
                {"id": "1", "name": "small", "vcpus": small_vcpus, **sizes},
                {"id": "8", "name": "large", "vcpus": 8, **sizes},
            ],
            "servers": [{"id": SERVER, "tenant_id": "lab", "status": "ACTIVE", "flavor": flavor}],
            "tokens": {
                "member-token": {"user_id": "m", "project_id": "lab", "roles": ["member"]},
                "admin-token": {"user_id": "a", "project_id": "lab", "roles": ["admin"]},
            },
        }
    )


def boot(flavor="1", **more):
    return {"server": {"name": "web", "flavorRef": flavor, **more}}


def envelope(body, method="POST", path="/v2.1/servers", headers=MEMBER, **more):
    return {"method": method, "path": path, "headers": headers, "body": body, **more}


def head(length, path="/v1/boot", extra=""):
    """The head of a POST by the member, for a plain socket."""
    framing = "Transfer-Encoding: chunked" if length is None else f"Content-Length: {length}"
    lines = f"POST {path} HTTP/1.1\r\nHost: lab\r\nX-Auth-Token: member-token\r\n{framing}\r\n"
    return f"{lines}{extra}\r\n".encode()


def save(path, text):
    """Save as a careful editor does: the file is never seen half written."""
    draft = path.with_name(f".{path.name}.tmp")
    draft.write_text(text)
    draft.replace(path)


def serve_lab(folder, *flags, **options):
    """Serve folder/policies and folder/inventory.json, which are made if they are not there."""
    if not (folder / "policies").exists():
        (folder / "policies").mkdir()
        (folder / "policies/lab.yaml").write_text(policy())
    (folder / "inventory.json").write_text(inventory())
    files = ["--policies", folder / "policies", "--inventory", folder / "inventory.json"]
    return serve(*files, "--reload-interval", 0.05, *flags, **options)


def boots(server, flavor):
    return server.call("POST", "/v1/boot", boot(flavor), MEMBER).status == 200


class Traffic(NamedTuple):
    verdicts: list
    errors: list


@contextmanager
def traffic(server, clients=2, most=20_000):
    """Clients that ask about the large flavor until the block ends or their connection does."""
    seen, done = Traffic([], []), threading.Event()
    body = json.dumps(envelope(boot("8")))

    def ask():
        link = HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)
        try:
            for _ in range(most):
                link.request("POST", "/v1/review", body)
                seen.verdicts.append(json.loads(link.getresponse().read()))
                if done.wait(0.005):
                    break
        except Exception as error:
            seen.errors.append(error)
        finally:
            link.close()

    threads = [threading.Thread(target=ask) for _ in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield seen
    finally:
        done.set()
        for thread in threads:
            thread.join()
