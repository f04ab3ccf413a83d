"""`doctor --prove` passes only where Nova really is guarded."""

import configparser
import json

from click.testing import CliRunner

from tests.cloud.deploying import catalog_endpoints, prove, proven
from tests.cloud.rig.admission import serving
from tests.cloud.rig.gateways import SECRET, running_gateway
from tests.cloud.rig.seed import SERVERS
from tests.support.policies import policy
from webhook.cli.main import main

NOTHING_ABOUT_BOOTS = """
apiVersion: nova-admission/v2
kind: Policy
name: flavors
rules:
  - {id: keep, operations: [flavor-delete], require: "false", message: Flavors stay.}
"""


def assert_not_proven(proof, words):
    assert proof.returncode == 1
    assert "ERROR    proof: " in proof.stdout
    assert words in proof.stdout


def test_every_endpoint_of_the_catalog_must_be_guarded(cloud, serve):
    proxy = serve("--upstream", cloud.nova_url)
    with catalog_endpoints(cloud) as point:
        point("public", f"{proxy}/v2.1")
        proof = prove(cloud)
        assert_not_proven(proof, f"{cloud.nova_url}/v2.1: nova-admission did not refuse")
        assert proven(proof.stdout) == [f"{proxy}/v2.1"]

        point("internal", f"{proxy}/v2.1/$(project_id)s")
        assert prove(cloud).returncode == 0
    assert cloud.truth().keys() == SERVERS.keys()


def test_it_needs_no_particular_policy(cloud, serve, tmp_path):
    (tmp_path / "flavors.yaml").write_text(NOTHING_ABOUT_BOOTS)
    assert prove(cloud, serve("--upstream", cloud.nova_url, "--policies", tmp_path)).returncode == 0


def test_a_rule_may_deny_every_boot_with_another_status(cloud, serve, tmp_path):
    (tmp_path / "none.yaml").write_text(
        policy("require: \"'nobody' in caller.roles\"\nstatus: 403")
    )
    assert prove(cloud, serve("--upstream", cloud.nova_url, "--policies", tmp_path)).returncode == 0


def test_a_dry_run_is_no_proof(cloud, serve):
    assert_not_proven(prove(cloud, serve("--upstream", cloud.nova_url, "--dry-run")), "[dry-run]")


def test_a_webhook_with_no_gateway_is_no_proof(cloud, serve):
    assert_not_proven(prove(cloud, serve()), "A read did not reach Nova")


def test_a_wrong_password_of_the_service_is_no_proof(cloud, serve, tmp_path):
    config = json.loads(cloud.clouds_yaml.read_text())
    config["clouds"]["service"]["auth"]["password"] = "wrong"
    (tmp_path / "clouds.yaml").write_text(json.dumps(config))
    wrong = {"OS_CLIENT_CONFIG_FILE": str(tmp_path / "clouds.yaml")}
    proxy = serve("--upstream", cloud.nova_url, "--doctor-interval=300", env=wrong)
    assert_not_proven(prove(cloud, proxy), "Check the service account: 503")
    status = CliRunner().invoke(main, ["status", proxy])
    assert (status.exit_code, "error login-refused" in status.output) == (1, True)


def test_one_replica_in_a_dry_run_is_noticed(cloud, tmp_path):
    with (
        serving(cloud) as enforcing,
        serving(cloud, "--dry-run") as idle,
        running_gateway("haproxy", cloud, [enforcing.port, idle.port], tmp_path) as url,
    ):
        assert_not_proven(prove(cloud, url), "dry run")


def test_the_paste_filter_must_be_in_both_pipelines(cloud, tmp_path):
    (tmp_path / "secret").write_text(SECRET)
    with (
        serving(cloud, "--secret-file", tmp_path / "secret", "--trust-identity") as webhook,
        running_gateway("paste-filter", cloud, [webhook.port] * 2, tmp_path) as url,
    ):
        assert prove(cloud, url).returncode == 0
        paste = configparser.ConfigParser(interpolation=None)
        paste.read(tmp_path / "api-paste.ini")
        without_v2 = {name: dict(paste[name]) for name in paste.sections() if "_v2_" not in name}
        assert_not_proven(prove(cloud, cloud.serve_pipeline(without_v2, tmp_path)), "at /v2. ")
