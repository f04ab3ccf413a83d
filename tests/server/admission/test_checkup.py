"""`serve` checks its set-up, and shows the result in its log, a metric and `status`."""

import json

from click.testing import CliRunner

from tests.facts.cloud.stand_in import PASSWORD, reply, running_stand_in
from tests.support.policies import document, policy
from tests.support.serving import serve, wait_for
from webhook.cli.main import main


def status(server, *flags):
    return CliRunner().invoke(main, ["status", server.url, *flags])


def test_from_a_wrong_password_to_a_wrong_exception(tmp_path):
    (rules := tmp_path / "rules").mkdir()
    (rules / "team.yaml").write_text(policy("require: flavor.vcpus <= 8"))
    flags = ["--policies", rules, "--os-cloud", "stand-in", "--workers", 2]
    flags += ["--doctor-interval", 0.3, "--lookup-timeout", 90]
    with running_stand_in() as cloud:
        cloud.on("POST /identity", reply(401, json={"error": {"message": "No."}}))
        released = cloud.hold("POST /identity")
        env = cloud.write_clouds_yaml(tmp_path)
        clouds = json.loads((tmp_path / "clouds.yaml").read_text())
        clouds["clouds"]["stand-in"]["region_name"] = "north"  # or the start would wait to ask
        (tmp_path / "clouds.yaml").write_text(json.dumps(clouds))
        with serve(*flags, env=env) as server:
            assert server.call("GET", "/readyz").json["setup"]["checked"] is False
            released.set()

            result = status(server)
            assert result.exit_code == 1
            assert "error login-refused: Keystone refuses" in result.output
            assert status(server, "--ignore-setup").exit_code == 0
            for _ in range(6):  # whichever worker answers
                ready = server.call("GET", "/readyz")
                assert ready.status == 200
                assert ready.json["setup"] == {
                    "checked": True,
                    "errors": ["login-refused"],
                    "warnings": [],
                }
            assert server.metric("setup_problems", cause="login-refused", level="error") == 1

            cloud.faults.clear()
            wait_for(lambda: server.events("setup_ok"))
            assert status(server).exit_code == 0
            assert server.metric("setup_problems") == 0
            (logged,) = server.events("setup_problem")  # once, though there were several rounds
            assert logged["command"].endswith("--password-prompt service")
            assert PASSWORD not in server.stderr()

            text = "name: e\nrules: [team]\nreason: Why.\nexpires: 2999-01-01\nprojects: [Demo]"
            (rules / "e.yaml").write_text(document("Exception", text))
            wait_for(lambda: server.metric("setup_problems", cause="name-for-id"))
