"""Every format tells the same findings apart, and none hides that a view was incomplete."""

import csv
import json
import stat

import pytest

from tests.facts.cloud.stand_in import reply, running_stand_in
from tests.support.logs import policy, policy_folder, report
from tests.support.scans import MIXED, samples, total
from webhook.facts import cloud as clouds
from webhook.facts.inventory import SAMPLE

FORMATS = ("text", "json", "csv", "html", "prometheus")
FLAVORS = {"flavors": [{"id": "f", "name": "f", "vcpus": 1, "ram": 512, "disk": 1}]}
NEXT = {"servers_links": [{"rel": "next", "href": "https://nova/servers?marker=a"}]}


def test_each_format_has_the_same_four_counts(cli, tmp_path):
    command = ("scan", "--policies", policy_folder(tmp_path, MIXED), "--format")
    text, as_json, sheet, _, metrics = (cli(*command, each).stdout for each in FORMATS)
    rows, scanned = list(csv.DictReader(sheet.splitlines())), json.loads(as_json)
    expected = {
        "breaks": {"web-1", "lab-1", "lab-data", "web"},
        "not_repeatable": {"web-1", "app-1"},
        "exempt": {"db-1"},
        "undecidable": {"batch-1"},
    }
    for finding, names in expected.items():
        assert {row["name"] for row in rows if row[f"rules_{finding}"]} == names
        assert names == {
            each["name"]
            for each in scanned["resources"]
            if finding in [outcome["finding"] for outcome in each["outcomes"]]
        }
        assert scanned["outcomes"][finding] == len(names)
        assert total(metrics, "findings", finding=finding) == len(names)
        assert total(metrics, "outcomes", result=finding) == len(names)
    assert "breaks a rule 4, could not be made again 2, exempt 1, undecidable 1." in text
    for result in ("denied", "undecidable", "warned", "exempt", "allowed"):
        count = sum(row["result"] == result for row in rows)
        assert scanned[result] == total(metrics, "resources", result=result) == count > 0
    assert total(metrics, "outcomes", rule="p/name", project_name="lab", result="breaks") == 1
    (exempt,) = [row for row in rows if row["result"] == "exempt"]
    assert (exempt["exceptions"], exempt["exempt_until"]) == ("old-db", "2099-01-01T00:00:00Z")
    assert total(metrics, "exception_expiry_timestamp_seconds", exception="old-db") == 4070908800


def says_incomplete(output, text, why):
    match output:
        case "prometheus":
            return total(text, "complete") == 0
        case "json":
            found = json.loads(text)
            return not found["complete"] and why in found["incomplete"][0]
        case "csv":
            first = next(csv.DictReader(text.splitlines()))
            return first["result"] == "incomplete" and why in first["messages"]
        case "html":
            return "<h1>Incomplete" in text and why in text
    return text.splitlines()[-1].startswith("INCOMPLETE") and why in text


@pytest.mark.parametrize("output", FORMATS)
def test_an_incomplete_view_shows_in_every_format(cli, tmp_path, output):
    (tmp_path / "part.yaml").write_text("incomplete: {servers: Only ours.}")
    files = ("--inventory", SAMPLE, "--inventory", tmp_path / "part.yaml")
    result = cli("scan", *files, "--format", output)
    assert (result.exit_code, says_incomplete(output, result.stdout, "Only ours.")) == (2, True)


@pytest.mark.parametrize("output", FORMATS)
def test_a_failed_scan_replaces_the_last_ones_file(cli, tmp_path, output):
    path = tmp_path / "out" / "scan.prom"
    path.parent.mkdir()
    command = ("scan", "--format", output, "--output", path)
    assert (cli(*command).stdout, says_incomplete(output, path.read_text(), "")) == ("", False)
    assert stat.S_IMODE(path.stat().st_mode) == (0o644 if output == "prometheus" else 0o600)
    assert cli(*command, "--policies", policy_folder(tmp_path, "a: [")).exit_code == 2
    assert says_incomplete(output, path.read_text(), "The scan failed")
    assert list(path.parent.iterdir()) == [path]


def test_a_failed_scan_prints_no_count(cli, tmp_path):
    result = cli("scan", "--inventory", tmp_path / "lost.json", "--format", "prometheus")
    assert (result.exit_code, total(result.stdout, "success", cloud="lost.json")) == (2, 0)
    assert total(result.stdout, "findings") is None
    assert "lost.json" in result.stderr


def test_a_projects_name_stays_one_label(cli, tmp_path):
    projects = [{"id": "1ab04c8e7d2f4b3a9e6c5d0f8a7b2c41", "name": 'é"} 1\\'}]
    (tmp_path / "more.json").write_text(json.dumps({"projects": projects}))
    files = ("--inventory", SAMPLE, "--inventory", tmp_path / "more.json")
    folder = policy_folder(tmp_path, MIXED)
    text = cli("scan", *files, "--policies", folder, "--format", "prometheus").stdout
    assert projects[0]["name"] in {each.labels.get("project_name") for each in samples(text)}


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ([FLAVORS | {"servers": []}], ""),
        ([FLAVORS], "no list of servers"),
        ([FLAVORS, {"servers": [], **NEXT}], "last page of its list of servers"),
        ([FLAVORS, {"servers": [], **NEXT}, {"servers": []}], ""),
        ([FLAVORS, {"servers": []}, {"servers": [], **NEXT}], ""),
        ([FLAVORS, {"servers": [{"id": "s", "status": "UNKNOWN"}]}], "no details of 1 server"),
        ([FLAVORS, {"servers": [], "incomplete": {"ports": "No rule reads these."}}], ""),
    ],
)
def test_what_makes_an_inventory_incomplete(cli, tmp_path, files, why):
    flags = []
    for number, data in enumerate(files):
        (path := tmp_path / f"{number}.json").write_text(json.dumps(data))
        flags += ["--inventory", path]
    scanned = report(cli, "scan", *flags)
    assert (scanned["exit"], scanned["complete"]) == ((2, False) if why else (0, True))
    assert why in " ".join(scanned["incomplete"])


@pytest.mark.parametrize(
    ("given", "error"),
    [("yes", "must map lists"), ("{server: Why.}", "no list 'server'"), ("{servers: 1}", "reason")],
)
def test_a_mistake_under_incomplete_is_named(cli, tmp_path, given, error):
    (tmp_path / "part.yaml").write_text(f"incomplete: {given}")
    result = cli("scan", "--inventory", tmp_path / "part.yaml")
    assert (result.exit_code, error in result.stderr) == (2, True)


@pytest.fixture
def stand_in(monkeypatch):
    """A cloud whose faults the real one of tests/cloud cannot have. It answers to any name."""
    with running_stand_in() as running:
        running.names = []

        def load_account(name, *_):
            running.names.append(name)
            return running.account

        monkeypatch.setattr(clouds, "load_account", load_account)
        yield running


def test_a_cell_that_nova_skips_in_silence_is_noticed(cli, stand_in):
    assert report(cli, "scan", "--os-cloud", "c")["complete"]
    stand_in.things["os-services"].append({"host": "far", "status": "UNKNOWN"})
    stand_in.on("/os-server-groups", reply(500))  # as Nova does then
    scanned = report(cli, "scan", "--os-cloud", "c")
    assert scanned["incomplete"] == ["A cell is down, so its servers are missing."]
    stand_in.on("/os-services", reply(500))
    stand_in.on("/os-server-groups", reply(403))
    assert "A cell may be down" in report(cli, "scan", "--os-cloud", "c")["incomplete"][0]


@pytest.mark.parametrize(
    ("service", "rule"),
    [
        ("volumev3", "resource: volume, require: volume.size_gb < 99"),
        ("network", "resource: security-group, require: security_group.name != ''"),
        ("network", "resource: server, require: size(server.ports) < 9"),
    ],
)
def test_a_missing_service_counts_only_if_a_rule_needs_it(cli, stand_in, tmp_path, service, rule):
    del stand_in.catalog[service]
    assert report(cli, "scan", "--os-cloud", "c")["complete"]
    folder = policy_folder(tmp_path, policy(64, f"  - {{id: r, {rule}}}"))
    scanned = report(cli, "scan", "--os-cloud", "c", "--policies", folder)
    assert (scanned["exit"], "the catalog has no" in scanned["incomplete"][0]) == (2, True)


def test_a_service_that_fails_fails_the_scan(cli, stand_in):
    stand_in.on("/volumes", reply(500))
    result = cli("scan", "--os-cloud", "c", "--format", "prometheus")
    assert (result.exit_code, total(result.stdout, "success")) == (2, 0)


@pytest.mark.parametrize(
    ("env", "flags", "names"),
    [
        ({"OS_CLOUD": "prod"}, [], ["prod"]),
        ({"OS_CLOUD": "prod"}, ["--os-cloud", "test"], ["test"]),
        ({"OS_CLOUD": "prod"}, ["--inventory", SAMPLE], []),
        ({"OS_CLOUD": "prod", "NOVA_ADMISSION_OS_CLOUD": "served"}, [], ["served"]),
        ({"OS_AUTH_URL": "set by openrc"}, [], ["envvars"]),
        ({"NOVA_ADMISSION_INVENTORY": str(SAMPLE)}, [], []),
    ],
)
def test_the_environment_names_the_cloud(cli, stand_in, env, flags, names):
    scanned = report(cli, "scan", *flags, env=env)
    assert stand_in.names == names
    assert scanned["sources"] == ([f"the cloud {name}" for name in names] or [str(SAMPLE)])


@pytest.mark.parametrize(
    "flags", [("--os-cloud", ""), ("--os-region-name", "north"), ("--pushgateway", "host:9091")]
)
def test_a_flag_that_makes_no_sense_does_not_scan_the_sample(cli, flags):
    result = cli("scan", *flags)
    assert (result.exit_code, result.stdout, flags[0] in result.stderr) == (2, "", True)
