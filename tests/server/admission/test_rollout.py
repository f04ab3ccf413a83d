"""--shadow, --dry-run, and exceptions that expire while serving."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.facts.cloud.stand_in import hang_up, running_stand_in
from tests.server.lab import MEMBER, REQUEST_ID, boot, boots, envelope, policy, save, serve_lab
from tests.support.serving import serve, wait_for

SENDER = {"X-Admission-Secret": "open sesame"}


def test_a_shadow_set_is_logged_and_counted_and_changes_no_answer(tmp_path):
    candidate = tmp_path / "candidate/lab.yaml"
    candidate.parent.mkdir()
    candidate.write_text(policy(0))
    with serve_lab(tmp_path, "--shadow", candidate.parent, "--log", tmp_path / "log") as server:

        def shadow_set():
            return server.call("GET", "/v1/policies").json["shadow"]["policy_set"]

        sets = [server.events("serving")[0]["policy_set"], shadow_set()]
        allowed = server.call("POST", "/v1/boot", boot("1"), MEMBER)
        assert (allowed.status, allowed.json["warnings"]) == (200, [])
        assert "4 vCPUs" in server.call("POST", "/v1/boot", boot("8"), MEMBER).fault["message"]
        save(candidate, policy(8))
        wait_for(lambda: shadow_set() not in sets)
        sets.append(shadow_set())
        assert (boots(server, "8"), boots(server, "1")) == (False, True)

        changes = ["newly_denied", "other_reasons", "newly_allowed"]
        events = server.events("shadow_differs")
        assert [(e["change"], e["rules"]) for e in events] == [(c, ["lab/small"]) for c in changes]
        assert events[0]["id"] == allowed.json["id"]
        assert [server.metric("shadow_differences_total", change=c) for c in changes] == [1, 1, 1]
        assert [r["shadow"]["differs"] for r in server.decisions()] == [True, True, True, False]
    for name in sets:
        assert list((tmp_path / "log").rglob(f"*{name.split(':')[-1]}*"))


def test_an_exception_ends_at_its_expiry_with_no_reload(tmp_path):
    with serve_lab(tmp_path) as server:

        def exempt_for_two_seconds():
            expires = (datetime.now(UTC) + timedelta(seconds=2)).isoformat()
            save(
                tmp_path / "policies/exception.yaml",
                "{apiVersion: nova-admission/v2, kind: Exception, name: trial, rules: [lab/small],"
                f" projects: [lab], reason: A trial., expires: '{expires}'}}",
            )
            reloads = server.metric("reloads_total")
            wait_for(lambda: server.metric("reloads_total") > reloads)
            return server.call("POST", "/v1/boot", boot("8"), MEMBER).json.get("exceptions")

        (use,) = wait_for(exempt_for_two_seconds)
        assert (use["name"], use["rule"]) == ("trial", "lab/small")
        assert server.metric("rule_outcomes_total", result="exempt") == 1
        wait_for(lambda: not boots(server, "8"))


@pytest.fixture(scope="module")
def dry(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    (folder / "secret").write_text(SENDER["X-Admission-Secret"])
    flags = ["--secret-file", folder / "secret", "--max-body-bytes", 500, "--accel-redirect", "@n"]
    with serve_lab(folder, *flags, env={"NOVA_ADMISSION_DRY_RUN": "true"}) as server:
        yield server


@pytest.mark.parametrize(
    ("path", "body", "token", "status"),
    [
        ("/v1/boot", boot("8"), MEMBER, 400),
        ("/v1/boot", boot("1"), {}, 401),
        ("/v1/boot", b"{", MEMBER, 400),
        ("/v1/forward/v2.1/servers", b" " * 501, MEMBER, 413),
        ("/v1/review", envelope(boot("8")), {}, 400),
    ],
)
def test_a_dry_run_allows_and_logs_the_denial(dry, path, body, token, status):
    answer = dry.call("POST", path, body, {**SENDER, **token})
    assert (answer.status, answer.json["allowed"], answer.json["violations"]) == (200, True, [])
    record = dry.decisions()[-1]
    assert record["id"] == answer.headers[REQUEST_ID]
    assert (record["allowed"], record["status"], record["dry_run"]) == (False, status, True)
    assert answer.json["warnings"][0]["message"] == record["violations"][0]["message"]


@pytest.mark.parametrize(
    ("path", "body", "sender", "status"),
    [
        ("/v1/forward", boot("8"), SENDER, 400),
        ("/v1/forward/v2.1/servers", boot("8"), {}, 401),
        ("/v1/review", b"[]", SENDER, 400),
        ("/v1/review", b" " * 501, SENDER, 413),
    ],
)
def test_a_dry_run_lifts_the_services_own_refusals(dry, path, body, sender, status):
    answer = dry.call("POST", path, body, {**sender, **MEMBER})
    assert (answer.status, answer.json["allowed"]) == (200, True)
    assert b"vCPUs" not in answer.body
    assert ("X-Accel-Redirect" in answer.headers) == ("forward" in path)
    event = dry.events("would_refuse")[-1]
    assert (event["id"], event["status"]) == (answer.json["id"], status)


def test_a_dry_run_is_announced_and_opens_no_report(dry):
    assert dry.events("dry_run")
    assert dry.metric("dry_run") == 1
    assert dry.call("GET", "/v1/policies").status == 401


def test_a_dry_run_allows_through_an_outage_of_the_cloud(tmp_path):
    (tmp_path / "lab.yaml").write_text(policy())
    flags = ["--dry-run", "--os-cloud", "stand-in", "--policies", tmp_path / "lab.yaml"]
    with (
        running_stand_in() as cloud,
        serve(*flags, env=cloud.write_clouds_yaml(tmp_path)) as server,
    ):
        cloud.on("", hang_up)
        assert boots(server, "8")
        assert [record["status"] for record in server.decisions()] == [503]
        assert server.metric("decisions_total", verdict="unavailable") == 1
