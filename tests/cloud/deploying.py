"""What the tests of installers and of the way to a live cloud share."""

import contextlib
import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import trustme

from tests.cloud.rig.gateways import NGINX_MAIN, program
from tests.cloud.rig.processes import Process, clean_environment, free_port

ROOT = Path(__file__).parents[2]


def doctor(cloud, *arguments, **env):
    command = [sys.executable, "-m", "webhook", "doctor", "--os-cloud", "service"]
    return subprocess.run(
        [*command, "--lookup-timeout=120", *arguments],
        env=clean_environment(**cloud.env | env),
        capture_output=True,
        text=True,
    )


def prove(cloud, *arguments, **env):
    """Without --prove in the arguments, it proves Nova."""
    is_named = any(each.startswith("--prove") for each in arguments)
    return doctor(cloud, *arguments, *(() if is_named else ["--prove=nova"]), **env)


def proven(output):
    """The URLs that `doctor` says are guarded."""
    return re.findall(r"proof: (\S+) is guarded, and enforcing", output)


class Certificates:
    """A CA, and one file with a key and a certificate for 127.0.0.1."""

    def __init__(self, folder):
        self.ca, self.server = folder / "ca.pem", folder / "server.pem"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.server)

    def clouds_yaml(self, cloud, **aliases):
        """The cloud's accounts, trusting this CA. `aliases` gives some of them a second name."""
        clouds = json.loads(cloud.clouds_yaml.read_text())["clouds"]
        clouds = {name: each | {"cacert": str(self.ca)} for name, each in clouds.items()}
        clouds |= {alias: clouds[name] for alias, name in aliases.items()}
        path = self.ca.with_name("trusting-clouds.yaml")
        path.write_text(json.dumps({"clouds": clouds}))
        return path


@contextlib.contextmanager
def nginx_in_front(upstreams, folder, certificates=None):
    """Yield the URL of a plain reverse proxy. `upstreams` has the URL for each of its prefixes."""
    port, scheme, tls = free_port(), "http", ";"
    if certificates:
        scheme = "https"
        tls = (
            f"ssl; ssl_certificate {certificates.server}; "
            f"ssl_certificate_key {certificates.server};"
        )
    (folder / "main.conf").write_text(NGINX_MAIN)
    locations = (f"location {path}/ {{ proxy_pass {url}/; }}" for path, url in upstreams.items())
    (folder / "nginx.conf").write_text(f"""
        server {{
            listen 127.0.0.1:{port} {tls}
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-Proto $scheme;
            {" ".join(locations)}
        }}
    """)
    command = [program("nginx"), "-p", folder, "-c", folder / "main.conf", "-e", "stderr"]
    with Process(command, folder / "nginx.log") as nginx:
        nginx.wait_until(lambda: socket.create_connection(("127.0.0.1", port)).close() is None)
        yield f"{scheme}://127.0.0.1:{port}"


@contextlib.contextmanager
def catalog_endpoints(cloud, service_type="compute"):
    """Yield a function that gives an interface's endpoint a URL, and undo all changes."""

    def identity(method, target, **body):
        answer = cloud.call_service("admin", "identity", method, f"/v3{target}", **body)
        assert answer.status == 200, answer.body
        return answer.json

    def point(interface, url):
        identity("PATCH", f"/endpoints/{before[interface]['id']}", json={"endpoint": {"url": url}})

    (service,) = identity("GET", f"/services?type={service_type}")["services"]
    endpoints = identity("GET", f"/endpoints?service_id={service['id']}")["endpoints"]
    before = {endpoint["interface"]: endpoint for endpoint in endpoints}
    try:
        yield point
    finally:
        for interface, endpoint in before.items():
            point(interface, endpoint["url"])
