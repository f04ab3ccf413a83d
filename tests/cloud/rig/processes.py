"""Start, await and stop the programs of the rig."""

import contextlib
import os
import socket
import subprocess
import time
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
START_SECONDS = 600  # Nova's first start compiles its sources, perhaps on a busy machine


def installed(path):
    """A program that tests/cloud/setup.sh installs."""
    if not Path(path).exists():
        raise RuntimeError(f"{path} is not installed. Run tests/cloud/setup.sh.")
    return str(path)


def clean_environment(**more):
    """Ours, without what would point a program at the developer's own cloud or proxy."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("OS_", "NOVA_ADMISSION_")) and not name.lower().endswith("_proxy")
    }
    # Compiling OpenStack's sources anew would be most of the time that a client command takes.
    kept |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(CACHE / "real-bytecode")}
    return kept | {name: str(value) for name, value in more.items()}


def listen():
    return socket.create_server(("127.0.0.1", 0))


def url_of(listener):
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


def free_port():
    with listen() as listener:
        return listener.getsockname()[1]


class Process:
    """A program whose output goes to a log file, and which stops when its `with` block ends."""

    def __init__(self, command, log, *, env=None, **options):
        self.log = log
        with log.open("ab") as output:
            self.popen = subprocess.Popen(
                [str(part) for part in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                env=clean_environment(**env or {}),
                **options,
            )

    def wait_until(self, ready):
        """Poll `ready`, which may raise OSError until the program is up."""
        deadline = time.monotonic() + START_SECONDS
        while self.popen.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                if ready():
                    return
            time.sleep(0.05)
        raise RuntimeError(f"{self.popen.args} did not start:\n{self.log.read_text()[-4000:]}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.popen.terminate()
        try:
            self.popen.wait(30)
        except subprocess.TimeoutExpired:
            self.popen.kill()
            self.popen.wait()
