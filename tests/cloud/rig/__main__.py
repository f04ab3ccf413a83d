"""Run the cloud until Ctrl-C or SIGTERM: python -m tests.cloud.rig [--database mariadb]"""

import argparse
import contextlib
import signal
import tempfile
from pathlib import Path

from .accounts import ACCOUNTS
from .cloud import DATABASES, running_cloud

parser = argparse.ArgumentParser(prog="python -m tests.cloud.rig")
parser.add_argument("--database", choices=DATABASES, default="sqlite", help="Nova's database")
database = parser.parse_args().database

signal.signal(signal.SIGTERM, signal.default_int_handler)
with (
    contextlib.suppress(KeyboardInterrupt),
    tempfile.TemporaryDirectory(prefix="test-cloud-") as folder,
    running_cloud(Path(folder), database) as cloud,
):
    for service_type, url in cloud.urls.items():
        print(f"# {service_type}: {url}")
    print(f"# Names for --os-cloud: {', '.join(ACCOUNTS)}.")
    print(f"export OS_CLIENT_CONFIG_FILE={cloud.clouds_yaml}")
    print(f"export TEST_CLOUD={folder}  # pytest -m cloud then uses this cloud", flush=True)
    signal.pause()
