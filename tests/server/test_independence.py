"""A verdict never depends on the calls that came before it, in `serve` or in `replay`.

The rule below passes on a boot with one metadata key, and runs out of steps on 128 keys, which is a
denial. For an admin it seems not to need the body at all, so anything that remembered verdicts by
caller and flavor would allow the costly call after a few cheap ones.
"""

import pytest

from tests.server.lab import ADMIN, MEMBER, boot, envelope, serve_lab
from tests.support.logs import report

POLICY = """\
apiVersion: nova-admission/v2
kind: Policy
name: lab
rules:
  - id: keys
    operations: [boot]
    require: >-
      request.body.server.metadata.all(a, request.body.server.metadata.exists_one(b, a == b))
      || 'admin' in caller.roles
"""


def call(keys, token):
    return envelope(boot(metadata={f"key{n}": "v" for n in range(keys)}), headers=token)


@pytest.mark.parametrize("token", [ADMIN, MEMBER], ids=["admin", "member"])
def test_a_costly_call_gets_the_same_verdict_after_cheap_ones(cli, tmp_path, engine, token):
    (tmp_path / "policies").mkdir()
    (tmp_path / "policies/lab.yaml").write_text(POLICY)
    calls = [call(128, token), *[call(1, token)] * 8, call(128, token)]
    with serve_lab(tmp_path, "--log", tmp_path / "log", "--engine", engine) as server:
        first, *cheap, last = (server.call("POST", "/v1/review", each).json for each in calls)
    assert [verdict["status"] for verdict in (first, *cheap, last)] == [400, *[200] * 8, 400]
    assert first["violations"] == last["violations"]

    whole = report(cli, "replay", tmp_path / "log")
    assert (whole["unchanged"], whole["denied"]) == (10, 2)
    alone = report(cli, "replay", tmp_path / "log", "--id", last["id"])
    assert (alone["unchanged"], alone["denied"]) == (1, 1)
    tried = report(cli, "replay", tmp_path / "log", "--policies", tmp_path / "policies")
    assert (tried["unchanged"], tried["denied"]) == (10, 2)
