"""Only a sender that can patch a call gets defaults, and in a dry run none does."""

import pytest

from tests.support.policies import boot, document
from tests.support.serving import serve

PATCH = [{"op": "add", "path": "/server/availability_zone", "value": "az1"}]
AN_ID = {"X-Admission-Call-ID": "0123456789abcdef", "Content-Type": "application/json"}
ENVELOPE = {"method": "POST", "path": "/v2.1/servers", "body": boot()}


@pytest.fixture
def flags(tmp_path):
    text = document("Policy", "name: site\ndefaults: [{id: zone, availability_zone: az1}]")
    (tmp_path / "site.yaml").write_text(text)
    return "--policies", tmp_path / "site.yaml"


def test_the_route_or_the_envelope_says_who_can_patch(flags):
    with serve(*flags) as server:
        for path, body, patch in [
            ("/v1/nova/with-patch/forward/v2.1/servers", boot(), PATCH),
            ("/v1/review", ENVELOPE | {"can_patch": True}, PATCH),
            ("/v1/review", ENVELOPE, None),
            ("/v1/nova/with-id/forward/v2.1/servers", boot() | {"can_patch": True}, None),
            ("/v1/forward/v2.1/servers", boot(), None),  # as an older paste filter asks
            ("/v1/boot", boot(), None),
        ]:
            answer = server.call("POST", path, body, AN_ID)
            assert (answer.status, answer.json.get("patch")) == (200, patch), path
            told = answer.headers.get("X-Admission-Defaults")
            assert told == (patch and "site/zone: availability_zone"), path


def test_a_dry_run_only_logs_the_patch(flags):
    with serve(*flags, "--dry-run") as server:
        answer = server.call("POST", "/v1/review", ENVELOPE | {"can_patch": True})
        assert (answer.json["patch"], answer.headers.get("X-Admission-Defaults")) == ([], None)
        assert server.decisions()[-1]["patch"] == PATCH
