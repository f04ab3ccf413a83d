"""From the real cloud to the shipped alerts, through the real programs of Prometheus."""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.cloud.rig.gateways import program
from tests.cloud.rig.seed import seed_id
from tests.support.logs import policy_folder, report
from tests.support.scans import DEPLOY, PREFIX, dashboard_queries, example, samples, total

RULE = """
apiVersion: nova-admission/v2
kind: Policy
name: names
rules:
  - {id: lower-case, resource: server, require: server.name == server.name.lowerAscii()}
"""


def promtool(*arguments, **options):
    done = subprocess.run(
        [program("promtool"), *arguments], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def listening(name, *flags):
    """The URL of one of Prometheus's programs, on a port of its own choice."""
    command = [program(name), "--web.listen-address=127.0.0.1:0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            found = (re.search(r"address=(127\.0\.0\.1:[1-9]\d*)", line) for line in process.stderr)
            yield f"http://{next(filter(None, found))[1]}"
        finally:
            process.terminate()


def scrape(url):
    with build_opener(ProxyHandler({})).open(f"{url}/metrics") as answer:
        return answer.read().decode()


def assert_firing(folder, text, *alerts):
    """Exactly these alerts fire on a scrape. Each is given by its labels."""
    series = [
        (each.name, ",".join(f"{k}={json.dumps(v)}" for k, v in each.labels.items()), each.value)
        for each in samples(text)
        if each.name.startswith(PREFIX)
    ]
    query = {
        "expr": 'count by (alertname, rule, project_name) (ALERTS{alertstate="firing"})',
        "eval_time": "1m",
        "exp_samples": [{"labels": f"{{{labels}}}", "value": 1} for labels in alerts],
    }
    test = {
        "interval": "1m",
        "input_series": [{"series": f"{n}{{{ls}}}", "values": f"{v:f}x2"} for n, ls, v in series],
        "promql_expr_test": [query],
    }
    path = folder / "firing.json"
    path.write_text(json.dumps({"rule_files": [str(DEPLOY / "scan-alerts.yaml")], "tests": [test]}))
    promtool("test", "rules", path)


@pytest.mark.parametrize("name", ["alerts.test.yaml", "scan-alerts.test.yaml"])
def test_the_alerts_pass_their_tests(name):
    promtool("test", "rules", DEPLOY / name)


def test_the_dashboards_queries_are_promql(tmp_path):
    queries = [each["expr"].replace("$__rate_interval", "5m") for each in dashboard_queries()]
    rules = [{"record": f"query{n}", "expr": expr} for n, expr in enumerate(queries)]
    (tmp_path / "rules.json").write_text(json.dumps({"groups": [{"name": "a", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.json")


def test_a_server_that_comes_to_break_a_rule_raises_the_alert(cloud, cli, tmp_path):
    unit = (DEPLOY / "nova-admission-scan.service").read_text()
    (line,) = re.findall(r"^ExecStart=\S+ (.*)", unit, re.M)
    arguments = shlex.split(line.replace("/var/lib/prometheus/node-exporter", str(tmp_path)))
    env = cloud.env | {"NOVA_ADMISSION_POLICIES": str(policy_folder(tmp_path, RULE))}
    flags = ["--collector.disable-defaults", "--collector.textfile"]
    flags.append(f"--collector.textfile.directory={tmp_path}")
    with listening("prometheus-node-exporter", *flags) as url:

        def scan(who, code, *alerts):
            result = cli(*arguments, env=env | {"NOVA_ADMISSION_OS_CLOUD": who})
            assert result.exit_code == code, result.stderr
            text = scrape(url)
            assert total(text, "timestamp_seconds", cloud=who)
            assert_firing(tmp_path, text, *alerts)

        scan("service", 0)
        path = f"/v2.1/servers/{seed_id('d', 1)}"
        assert cloud.call("member", "PUT", path, json={"server": {"name": "Web"}}).status == 200
        broken = 'alertname="NovaAdmissionRuleBroken",rule="names/lower-case",project_name="demo"'
        scan("service", 1, broken)
        promtool("check", "metrics", input=(tmp_path / "nova-admission-scan.prom").read_text())
        scan("other", 2, 'alertname="NovaAdmissionScanIncomplete"')
        scan("no-such-cloud", 2, 'alertname="NovaAdmissionScanFailed"')


def test_the_cronjob_pushes_its_findings_and_then_its_failure(cloud, tmp_path):
    pod = example("scan-cronjob.yaml")["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    (tmp_path / "policies").mkdir()
    (tmp_path / "secrets").mkdir()
    account = json.loads(cloud.clouds_yaml.read_text())["clouds"]["service"]
    (tmp_path / "secrets/clouds.yaml").write_text(json.dumps({"clouds": {"admission": account}}))
    env = os.environ | cloud.env | {"no_proxy": "*"}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    for each in container["env"]:
        env[each["name"]] = each["value"].replace("/etc/nova-admission", str(tmp_path))
    with listening("prometheus-pushgateway", "--persistence.file=") as url:

        def run(text):
            (tmp_path / "policies/names.yaml").write_text(text)
            done = subprocess.run(container["command"], env=env | {"PUSHGATEWAY": url})
            return done.returncode, scrape(url)

        code, text = run(RULE)
        assert (code, total(text, "findings", finding="not_repeatable")) == (0, 2)
        code, text = run("a: [")
        assert (code, total(text, "findings")) == (1, None)
        assert_firing(tmp_path, text, 'alertname="NovaAdmissionScanFailed"')


def test_an_inventory_that_a_member_wrote_is_incomplete(cloud, cli, tmp_path):
    path = tmp_path / "inventory.json"
    assert cli("inventory", "--os-cloud", "other", "-o", path, env=cloud.env).exit_code == 0
    scanned = report(cli, "scan", "--inventory", path)
    assert (scanned["exit"], scanned["servers"]) == (2, 0)
    assert "The account is no admin" in scanned["incomplete"][0]
