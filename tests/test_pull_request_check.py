"""examples/ci/check-policies.sh, on a repository whose policy is edited."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.logs import replace_in

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.programs
def test_a_looser_edit_fails_until_it_is_agreed(tmp_path):
    def run(*command, **variables):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, **variables}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    (tmp_path / "policies").mkdir()
    policy = Path(shutil.copy(EXAMPLES / "cookbook/boot-count.yaml", tmp_path / "policies"))
    run("git", "init")
    run("git", "add", ".")
    base = run("git", "write-tree").stdout.strip()
    replace_in(policy, b"boot.count <= 100", b"boot.count <= 200")
    script = (EXAMPLES / "ci/check-policies.sh", base, "policies")

    refused = run(*script)
    assert (refused.returncode, "newly allowed: boot" in refused.stdout) == (1, True)
    agreed = run(*script, EXAMPLES / "audit/log", FAIL_ON="")
    assert (agreed.returncode, "Replayed 113 requests" in agreed.stdout) == (0, True)
