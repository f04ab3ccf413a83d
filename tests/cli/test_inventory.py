"""`inventory`, for what the real cloud of tests/cloud does not hold or do."""

import json
import stat

import pytest

from tests.facts.cloud.stand_in import IMAGE, reply, running_stand_in
from webhook.cli import inventory
from webhook.facts.inventory import load_inventory
from webhook.model import Caller


@pytest.fixture
def cloud(monkeypatch):
    with running_stand_in() as stand_in:
        monkeypatch.setattr(inventory, "load_account", lambda *_: stand_in.account)
        stand_in.on("/types", reply(json={"volume_types": [{"id": "t", "name": "fast"}]}))
        yield stand_in


def test_no_secret_is_written(cli, cloud, tmp_path):
    cloud.things["servers"][0] |= {
        "OS-EXT-SRV-ATTR:user_data": "hunter2",
        "metadata": {"db_password": "hunter2", "pin": "hunter2", "links": "kept"},
        "tags": ["db://u:hunter2@host"],
    }
    cloud.things["projects"][0] |= {"billing_token": "hunter2", "site": "https://u:hunter2@host"}
    cloud.things["ports"][0] |= {"binding:profile": {"a": "hunter2"}}
    cloud.things["images"][0] |= {"direct_url": "swift://u:hunter2@store", "api_key": "hunter2"}
    cloud.things["volumes"][0] |= {"metadata": {"pin": "hunter2"}, "provider_id": "hunter2"}
    cloud.things["types"][0] |= {"extra_specs": {"array": "hunter2"}}
    path = tmp_path / "inventory.json"
    result = cli("inventory", "--os-cloud", "c", "-o", path, "--redact", "pin", "--format", "json")
    assert json.loads(result.stdout)["counts"]["flavors"] == 3
    assert "hunter2" not in path.read_text()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    (server,) = load_inventory([path]).all("server")
    assert server["metadata"] == {"db_password": "✱******", "links": "kept", "pin": "✱******"}


@pytest.mark.parametrize("fault", [reply(500), reply(json={"volumes": [{"id": "v", "size": "x"}]})])
def test_a_failure_leaves_the_old_file(cli, cloud, tmp_path, fault):
    path = tmp_path / "inventory.json"
    path.write_text("old")
    cloud.on("/volumes", fault)
    result = cli("inventory", "--os-cloud", "c", "-o", path)
    assert (result.exit_code, path.read_text(), list(tmp_path.iterdir())) == (2, "old", [path])
    assert result.stderr.startswith("--os-cloud stand-in: Cinder ")


def test_a_file_keeps_its_mode_and_a_link_stays_a_link(cli, cloud, tmp_path):
    real, link = tmp_path / "real.json", tmp_path / "link.json"
    real.touch()
    real.chmod(0o640)
    link.symlink_to(real)
    assert cli("inventory", "--os-cloud", "c", "-o", link).exit_code == 0
    assert link.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert load_inventory([real]).look("image", IMAGE, Caller())["size_bytes"] == 1024


def test_an_old_nova_gives_its_extra_specs_one_by_one(cli, cloud):
    cloud.newest = 53
    data = json.loads(cli("inventory", "--os-cloud", "c").stdout)
    assert data["apiVersion"] == "nova-admission/v2"
    assert data["flavors"] == sorted(cloud.things["flavors"], key=lambda flavor: flavor["id"])


def test_a_missing_folder_is_told_before_the_cloud_is_read(cli, cloud, tmp_path):
    result = cli("inventory", "--os-cloud", "c", "-o", tmp_path / "no" / "file.json")
    assert (result.exit_code, cloud.seen) == (2, [])
    assert "no such folder" in result.stderr


def test_a_server_in_a_cell_that_is_down_is_kept_with_its_details_unknown(cli, cloud, tmp_path):
    cloud.things["servers"].append({"id": "down", "status": "UNKNOWN", "tenant_id": "demo"})
    cloud.on("/os-server-groups", reply(500))
    path = tmp_path / "inventory.json"
    result = cli("inventory", "--os-cloud", "c", "-o", path)
    assert result.exit_code == 0
    assert "A cell is down, so Nova gave no details of 1 of 2 servers." in result.stderr
    loaded, caller = load_inventory([path]), Caller(project_id="demo")
    assert loaded.look("server", "down", caller) == {"id": "down", "project_id": "demo"}
    assert loaded.look("root-volume", "down", caller) == {}
    assert loaded.look("flavor-use", "10", caller) == {"in_use": True}
    assert loaded.look("flavor-use", "50", caller).kind == "unavailable"


def test_hidden_members_are_a_warning(cli, cloud):
    cloud.things["images"][0] |= {"visibility": "shared", "owner": "lab"}
    cloud.on("/members", reply(403))
    result = cli("inventory", "--os-cloud", "c")
    assert json.loads(result.stdout)["image_members"] == {IMAGE: [{"member_id": "service"}]}
    assert f"Glance hides the members of image {IMAGE}." in result.stderr


def test_a_cloud_without_neutron_has_no_list_of_networks(cli, cloud):
    del cloud.catalog["network"]
    result = cli("inventory", "--os-cloud", "c")
    assert json.loads(result.stdout).keys().isdisjoint(["networks", "ports", "security_groups"])
    assert "the catalog has no network service" in result.stderr


@pytest.mark.parametrize("where", ["/ports", "/security-groups", "/projects", "/os-server-groups"])
def test_a_list_that_fails_is_not_written_as_empty(cli, cloud, where):
    cloud.on(where, reply(500))
    result = cli("inventory", "--os-cloud", "c")
    assert (result.exit_code, result.stdout) == (2, "")


def test_keystones_projects_are_paged_and_never_cut_short(cli, cloud):
    first = {"projects": [cloud.things["projects"][0] | {"id": "a"}], "truncated": True}
    cloud.on("/projects$", reply(json=first | {"links": {"next": f"{cloud.url}/?marker=a"}}))
    data = json.loads(cli("inventory", "--os-cloud", "c").stdout)
    assert [project["id"] for project in data["projects"]] == ["a", "demo"]
    cloud.on("/projects$", reply(json=first))
    result = cli("inventory", "--os-cloud", "c")
    assert "cut its list of projects short" in result.stderr
    assert "projects" not in json.loads(result.stdout)


@pytest.mark.parametrize(
    ("listed", "default", "warning"),
    [
        (reply(json={"default_types": []}), "t", ""),
        (reply(406, json={}), "t", ""),
        (reply(403, json={}), None, "The default volume types are left out"),
        (
            reply(json={"default_types": [{"project_id": "service", "volume_type_id": "t"}]}),
            None,
            "a default volume type of its own",
        ),
    ],
)
def test_the_clouds_default_type_is_written_only_if_certain(cli, cloud, listed, default, warning):
    cloud.on("/types/default", reply(json={"volume_type": {"id": "t", "name": "fast"}}))
    cloud.on("/volume/v3/default-types", listed)
    result = cli("inventory", "--os-cloud", "c")
    assert json.loads(result.stdout).get("default_volume_type") == default
    assert warning in result.stderr
    assert bool(result.stderr) == bool(warning)
