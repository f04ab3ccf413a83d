"""Install what is committed, as a user would, and run the main job outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.serving import serve

pytestmark = pytest.mark.release

ROOT = Path(__file__).parent.parent
DENIED = ROOT / "examples/requests/boot-denied.json"


def run(*command, cwd=None, code=0):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


def interpreter(version, folder):
    """That Python from PATH or pyenv, else from conda-forge."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for found in (f"python{version}", *pyenv.glob(f"versions/{version}.*/bin/python")):
        if (
            shutil.which(found)
            and subprocess.run([found, "-V"], capture_output=True).returncode == 0
        ):
            return found
    assert shutil.which("micromamba"), f"Install Python {version} or micromamba."
    channel = ("--override-channels", "--channel", "conda-forge")
    run("micromamba", "create", "--yes", "--prefix", folder, *channel, f"python={version}")
    return folder / "bin/python"


@pytest.mark.parametrize(("version", "source"), [("3.11", "git"), ("3.13", "wheel")])
def test_a_clean_install_does_the_main_job(tmp_path, version, source):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":  # by way of the source archive, so that it is checked too
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT)
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    run(interpreter(version, tmp_path / "python"), "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--constraint", ROOT / "constraints.txt", requirement)
    command = tmp_path / "venv/bin/nova-admission"

    log = tmp_path / "log"
    with serve("--log", log, program=[command], cwd=tmp_path) as server:
        answer = server.call("POST", "/v1/boot", DENIED.read_bytes())
        assert (answer.status, server.events("serving")[0]["engine"]) == (400, "native")
        assert "has no local disks" in answer.fault["message"]
        assert server.call("GET", "/openapi.json").status == 200

    def use(*arguments, code=0):
        return run(command, *arguments, cwd=tmp_path, code=code)

    assert "0 differences" in use("replay", log)
    assert "<html" in use("replay", log, "--format", "html")
    offline = json.loads(use("eval", DENIED, "--engine", "portable", "--format", "json", code=1))
    assert offline["violations"] == answer.fault["violations"]
    for path in run("git", "ls-files", "webhook", cwd=ROOT).splitlines():  # pages and schemas too
        assert (tmp_path / f"venv/lib/python{version}/site-packages" / path).exists(), path
    use("init", "mine")
    assert " 0 failed" in use("test", "mine", "--require-coverage")
    assert "playground" in use("--help")  # which imports every command
