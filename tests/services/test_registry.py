"""A service is one folder and one line, so adding or removing one touches nothing else."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from webhook.calls.catalog import GUARDED_TOGETHER
from webhook.services.registry import SERVICES

ROOT = Path(__file__).parents[2]
SECRETS = '''"""A service that keeps secrets."""

from webhook.services.operation import Endpoint, Operation
from webhook.services.service import Service

SERVICE = Service(
    name="vault",
    title="Vault",
    prefix="v7",
    operations=[Operation("secret-delete", (Endpoint("DELETE", "secrets/*"),))],
    fault=lambda status, message, details: {"description": message},
)
'''
POLICY = """
apiVersion: nova-admission/v2
kind: Policy
name: keep
rules:
  - {id: all, services: [vault], operations: [secret-delete], require: "false", message: Keep it.}
"""


@pytest.fixture
def copy(tmp_path):
    """A copy of the package and the pack. It gives what runs the command there."""
    for name in ("webhook", "policies"):
        shutil.copytree(ROOT / name, tmp_path / name)

    def run(folders, *arguments):
        registry = tmp_path / "webhook/services/registry.py"
        lines = registry.read_text().splitlines()
        lines = [f"FOLDERS = {folders}" if "FOLDERS =" in line else line for line in lines]
        registry.write_text("\n".join(lines))
        command = [sys.executable, "-m", "webhook", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_a_new_service_is_judged(copy, tmp_path):
    (tmp_path / "webhook/services/vault").mkdir()
    (tmp_path / "webhook/services/vault/service.py").write_text(SECRETS)
    (tmp_path / "keep.yaml").write_text(POLICY)
    (tmp_path / "call.json").write_text(json.dumps({"method": "DELETE", "path": "/v7/secrets/a"}))
    done = copy(("nova", "mogan", "vault"), "eval", "call.json", "--policies", "keep.yaml")
    assert done.stdout == "secret-delete: denied (400)\n  keep/all: Keep it.\n", done.stderr


def test_the_product_works_with_nova_alone(copy, tmp_path):
    shutil.rmtree(tmp_path / "webhook/services/mogan")
    done = copy(("nova",), "scan", "--policies", "policies/local-disks.yaml")
    assert "16 flavors and 6 servers" in done.stdout, done.stderr


@pytest.mark.parametrize("name", sorted(SERVICES.keys() - set(GUARDED_TOGETHER)))
def test_only_its_folder_and_the_registry_name_a_service(name):
    """Those that hold a server's parts are left out, since lookups and variables name them."""
    package = ROOT / "webhook"
    naming = {path for path in package.rglob("*.py") if name in path.read_text().lower()}
    outside = {path for path in naming if path.parent != package / "services" / name}
    assert outside == {package / "services/registry.py"}
