"""The deployment examples and the reference tables agree with the service."""

import re
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.server.lab import MEMBER, NEW_FLAVOR, inventory
from tests.support.serving import serve
from webhook import documents
from webhook.cli.serve import command
from webhook.model import limits as model_limits
from webhook.server import limits as server_limits

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "examples/deploy"
RUNBOOK = (ROOT / "docs/runbook.md").read_text()
SERVING = (ROOT / "docs/serving.md").read_text()


def yaml(name):
    found, faults = documents.load(DEPLOY / name)
    assert not faults
    return [document.data for document in found]


@pytest.fixture(scope="module")
def pod(tmp_path_factory):
    """`serve` as the manifest sets it up, but on loopback and with an inventory for a cloud."""
    folder = tmp_path_factory.mktemp("pod")
    config, deployment, *_ = yaml("kubernetes.yaml")
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    files = {f"policies/{name}": text for name, text in config["data"].items()}
    files |= {"secrets/gateway-secret": "sesame", "secrets/inventory.json": inventory()}
    files["secrets/database"] = f"sqlite:///{folder}/reservations.sqlite"
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    env = {
        e["name"]: e["value"].replace("/etc/nova-admission", str(folder)) for e in container["env"]
    }
    del env["NOVA_ADMISSION_OS_CLOUD"]
    flags = ["--host", "127.0.0.1", "--inventory", folder / "secrets/inventory.json"]
    with serve(*flags, env=env) as server:
        yield server, container


def test_the_manifest_serves_the_pack_to_its_gateway_and_passes_its_probes(pod):
    server, container = pod
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert server.call("GET", container[probe]["httpGet"]["path"]).status == 200
    for secret, status in (("sesame", 403), ("other", 401)):
        headers = {**MEMBER, "X-Admission-Secret": secret}
        assert server.call("POST", "/v1/flavor-create", NEW_FLAVOR, headers).status == status


@pytest.mark.parametrize("name", ["kubernetes.yaml", "nova-admission.service", "Containerfile"])
def test_examples_set_only_variables_that_exist(name):
    used = set(re.findall(r"NOVA_ADMISSION_\w+", (DEPLOY / name).read_text()))
    assert used
    assert used <= {option.envvar for option in command.params}


def test_alerts_use_metrics_that_exist_and_the_runbook_covers_both(pod):
    text = pod[0].call("GET", "/metrics").body.decode()
    families = list(text_string_to_metric_families(text))
    for name in re.findall(r"# TYPE nova_admission_(\w+)", text):
        assert f"| `{name}` |" in RUNBOOK
    from_the_start = {sample.name for family in families for sample in family.samples}
    for rule in yaml("alerts.yaml")[0]["groups"][0]["rules"]:
        used = set(re.findall(r"nova_admission_\w+", rule["expr"]))
        assert used <= from_the_start | {"nova_admission_rule_outcomes_total"}
        assert f"| `{rule['alert']}` |" in RUNBOOK


@pytest.mark.parametrize("name", ["nginx.conf", "Caddyfile", "envoy.yaml"])
def test_gateways_close_an_idle_connection_before_the_service_does(name):
    text = (ROOT / "examples/gateways" / name).read_text()
    (seconds,) = re.findall(r"(?:keepalive|keepalive_timeout|idle_timeout:) (\d+)s", text)
    assert int(seconds) < server_limits.DEFAULT_LIMITS.idle_seconds


def test_every_flag_is_documented():
    linked = (ROOT / f"docs/{name}.md" for name in ("cloud", "proxy", "gateways", "security"))
    text = SERVING + "".join(page.read_text() for page in linked)
    assert [o.opts[0] for o in command.params if not re.search(f"{o.opts[0]}[` ]", text)] == []


@pytest.mark.parametrize("module", [model_limits, server_limits])
def test_every_limit_is_documented_with_its_value(module):
    for name, value in vars(module).items():
        if name.startswith("MAX_"):
            spellings = f"{value:,}|{value / 2**10:g} KiB|{value / 2**20:g} MiB"
            assert re.search(rf"`{name}`\)? \| ({spellings}) \|", SERVING), name
