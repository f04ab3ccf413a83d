"""Run `nova-admission serve` against the cloud."""

import contextlib
import sys

from .processes import Process, free_port
from .wire import send


@contextlib.contextmanager
def serving(cloud, folder, *arguments, account="service", env=None):
    """Yield the URL of a ready server. Its output goes to serve.log in `folder`."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "webhook", "serve", "--port", port]
    if account:
        command += ["--os-cloud", account]
    environment = cloud.env | (env or {})
    with Process([*command, *arguments], folder / "serve.log", env=environment) as process:
        process.wait_until(lambda: send(url, "GET", "/readyz").status == 200)
        yield url
