"""Scripts, gateways, dashboards and policies that follow the manual of release 0.2.0 still work."""

import re
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.server.lab import ADMIN, MEMBER, NEW_FLAVOR, SERVER, boot, envelope, serve_lab
from webhook.api import load_policies
from webhook.cli.main import main

RELEASED = Path(__file__).parent / "data/release-0.2.0"
FLAGS = {
    "check": "--policies --engine --strict --format --inventory --redact --no-redact --guards",
    "diff": "--policies --fail-on --save-tests --now --timeout --engine --format",
    "eval": "--policies --inventory --token --server --now --explain --redact --no-redact "
    "--engine --format",
    "init": "--copy --format",
    "inventory": "--os-cloud --os-region-name --os-interface --output -o --redact --no-redact "
    "--format",
    "playground": "--port --inventory --engine --format",
    "preflight": "-e --environment --parameter --stack-name --strict --policies --inventory "
    "--token --engine --format",
    "replay": "--policies --fail-on-change --since --until --project --user --operation "
    "--rule --verdict --id --explain --as-test --policy-sets --inventory --token "
    "--engine --jobs -j --examples --format --server",
    "scan": "--policies --inventory --os-cloud --os-region-name --os-interface "
    "--flavor-roles --server-roles --engine --format",
    "serve": "--policies --engine --shadow --dry-run --reload-interval --inventory "
    "--os-cloud --os-region-name --os-interface --lookup-timeout --cache-entries "
    "--gather --host --port --workers --upstream --upstream-timeout "
    "--accel-redirect --tls-cert --tls-key --tls-client-ca --secret-file "
    "--allow-unauthenticated --trust-identity --log --log-key-file "
    "--log-max-bytes --on-log-failure --redact --no-redact --max-body-bytes "
    "--max-in-flight --client-timeout --idle-timeout --drain-timeout "
    "--dry-run-file --service-token-roles --mount-point --www-authenticate-uri "
    "--local-disks-key --log-host --max-connections",
    "status": "--policies --revision --wait --timeout --ca-file --format",
    "test": "--policies --inventory --redact --no-redact --engine --require-coverage "
    "--junit -v --verbose --format",
    "verify": "--key-file --log-key-file --head --heads-from --pruned --format --policy-sets",
}
METRICS = {
    "counter": "decisions rule_outcomes shadow_differences refusals log_failures lookups proxied "
    "reloads worker_restarts",
    "gauge": "in_flight cache_entries reload_failing dry_run info",
    "histogram": "decision_seconds",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve_lab(tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_takes_its_flags(cli, command):
    shown = re.findall(r"(?<![\w-])--?[a-z][\w-]*", cli(command, "--help").stdout)
    assert set(FLAGS[command].split()) - set(shown) == set()


def test_flags_can_be_set_by_their_variables():
    def variables(command):
        options = main.get_command(None, command).params
        return {flag: option.envvar for option in options for flag in option.opts}

    named = {
        flag: "NOVA_ADMISSION" + flag[1:].replace("-", "_").upper()
        for flag in FLAGS["serve"].split()
    }
    assert named.items() <= variables("serve").items()
    assert variables("verify")["--key-file"] == "NOVA_ADMISSION_LOG_KEY_FILE"
    assert variables("inventory")["--os-cloud"] == "OS_CLOUD"


def test_a_policy_can_read_every_variable_as_the_type_that_it_had(engine):
    rules = load_policies([RELEASED / "every-variable.yaml"], engine).rules
    assert len(rules) == (RELEASED / "every-variable.yaml").read_text().count("- id:")


def test_configs_can_set_every_param_and_rule_of_the_pack(cli):
    result = cli("check", "builtin", RELEASED / "every-setting.yaml")
    assert result.exit_code == 0, result.output


FORWARDED = {"X-Forwarded-Method": "POST", "X-Forwarded-Uri": "/v2.1/servers"}


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/v1/forward/v2.1/servers", boot("1"), MEMBER, 200),
        ("/v1/forward", boot("8"), MEMBER | FORWARDED, 400),
        ("/v1/boot", boot("1"), MEMBER, 200),
        (f"/v1/resize/{SERVER}", {"resize": {"flavorRef": "8"}}, MEMBER, 400),
        ("/v1/flavor-create", NEW_FLAVOR, MEMBER, 403),
        ("/v1/flavor-create", NEW_FLAVOR, ADMIN, 200),
        ("/v1/response", {"id": "req-1", "status": 202}, {}, 204),
        *(
            (path, None, {}, 200)
            for path in ("/v1/policies", "/healthz", "/readyz", "/openapi.json")
        ),
    ],
)
def test_a_route_answers(server, path, body, headers, status):
    headers = {"Content-Type": "application/json", **headers}
    assert server.call("POST" if body else "GET", path, body, headers).status == status


def test_a_verdict_has_its_fields(server):
    verdict = server.call("POST", "/v1/review", envelope(boot("8"))).json
    expected = {
        "allowed": False,
        "status": 400,
        "operation": "boot",
        "warnings": [],
        "exceptions": [],
    }
    assert expected.items() <= verdict.items()
    assert verdict["id"].startswith("req-")
    assert verdict["policy_set"] == server.events("serving")[0]["policy_set"]
    assert verdict["violations"][0].keys() >= {"rule", "message", "hint", "field"}


def test_metrics_keep_their_names_and_types(server):
    families = text_string_to_metric_families(server.call("GET", "/metrics").body.decode())
    types = {family.name.removeprefix("nova_admission_"): family.type for family in families}
    expected = {name: kind for kind, names in METRICS.items() for name in names.split()}
    assert expected.items() <= types.items()
