"""`doctor` names each mistake in a set-up on the real services, and no other."""

import asyncio
import dataclasses
import json
import subprocess

import pytest

from tests.cloud.deploying import ROOT, doctor
from tests.cloud.lookups import account, boot
from tests.cloud.rig.accounts import PASSWORD, PROJECTS
from tests.cloud.rig.processes import free_port
from tests.doctor.support import QUOTA, causes, problems, rules
from webhook.doctor.examination import Deployment, examine
from webhook.facts.cloud import Cloud
from webhook.policy import load

SMALL = "require: flavor.vcpus <= 8"
EVERYTHING = (
    QUOTA,
    "resource: server\nrequire: server.host != '' && server.key_name != 'old'",
    "resource: server\nrequire: server.flavor.extra_specs.size() < 9",
    "resource: server\nrequire: server.volume_backed && size(server.server_groups) < 2",
)


async def test_a_right_set_up_passes_every_check_of_the_pack_and_the_cookbook(networked_cloud):
    cloud = networked_cloud
    (network, *_) = cloud.call_service(
        "member", "network", "GET", "/v2.0/networks?name=private"
    ).json["networks"]
    boot(cloud, networks=[{"uuid": network["id"]}])
    policies = load(["builtin", ROOT / "examples/cookbook"])
    cloud.received("compute", "image", "block-storage", "network")
    async with Cloud(account(cloud, placement=True), timeout=120) as live:
        every = Deployment(live, policies, None, ["nova", "cinder", "neutron"])
        found = [each async for each in examine(every) if each.level != "ok"]
    # That recipe's project is an example, so this is the only true finding. No probe is left out.
    assert [(each.code, "spring-course" in each.message) for each in found] == [
        ("unknown-name", True)
    ]
    received = cloud.received("compute", "image", "block-storage", "network")
    assert {each.method for each in received} == {"GET"}


@pytest.mark.parametrize(
    ("change", "code", "command"),
    [
        ({"regions": {"compute": "Elsewhere"}}, "wrong-region", "--os-region-name RegionOne"),
        ({"interfaces": {"compute": ["admin"]}}, "wrong-interface", "--os-interface internal"),
    ],
)
async def test_a_wrong_choice_from_the_catalog(shared_cloud, change, code, command):
    (found,) = await problems(dataclasses.replace(account(shared_cloud), **change), rules(SMALL))
    assert (found.level, found.code) == ("error", code)
    assert found.command.endswith(command)


async def test_an_endpoint_of_another_service(shared_cloud):
    overrides = {"compute": shared_cloud.urls["network"]}
    wrong = dataclasses.replace(account(shared_cloud), overrides=overrides)
    assert causes(await problems(wrong, rules(SMALL))) == {("error", "unreachable")}


async def test_an_account_without_admin(cloud):
    found = await problems(
        account(cloud, "other"), rules(*EVERYTHING, "require: project.name != ''")
    )
    errors = [each for each in found if each.level == "error"]
    assert {each.code for each in errors} == {"no-admin-role"}
    assert all(each.command.endswith(f"--project {PROJECTS['other']} admin") for each in errors)
    text = " ".join(each.message for each in errors)
    for rule in ("validate_token", "get_project", "context_is_admin", "allow_all_filters"):
        assert rule in text
    assert causes(await problems(account(cloud, "operator"), rules(SMALL))) == {
        ("warning", "no-service-role")
    }


@pytest.mark.parametrize(
    "denied",
    [
        # Nova answers 200 without these, and drops the filter or the field.
        "servers:allow_all_filters os-extended-server-attributes servers:show:flavor-extra-specs",
        "servers:show os-volumes-attachments:index os-services:list os-aggregates:index "
        "servers:index:get_all_tenants limits:other_project os-keypairs:index os-migrations:index "
        "os-server-groups:show",
        "servers:detail:get_all_tenants os-flavor-extra-specs:index",
    ],
)
async def test_each_rule_that_novas_policy_denies_is_named_and_mended(cloud, denied, tmp_path):
    file = tmp_path / "policy.yaml"
    file.write_text("".join(f'"os_compute_api:{name}": "role:nobody"\n' for name in denied.split()))

    async def with_that_file():
        cloud.set_policy(json.loads("{" + ",".join(file.read_text().splitlines()) + "}"))
        return await problems(account(cloud), rules(*EVERYTHING))

    found = await with_that_file()
    assert [each.code for each in found] == ["no-permission"] * len(denied.split())
    for name in denied.split():
        assert any(f"os_compute_api:{name}. " in each.message for each in found), name
    for each in found:
        await asyncio.to_thread(
            subprocess.run, each.command.replace("/etc/nova", str(tmp_path)), shell=True, check=True
        )
    assert await with_that_file() == []


async def test_what_exceptions_name(cloud):
    user = cloud.call_service("admin", "identity", "GET", "/v3/users?name=member").json["users"][0]
    exception = f"""\
projects:
  - {PROJECTS["demo"]}
  - other
  - gone/../é
users: [{user["id"]}, reader]
when: >
  server.availability_zone in ['nova', 'mars'] || server.flavor.name == 'm1.huge'
  || server.flavor.id == '10' || project.name == 'demo' || project.name == 'Other'
  || 'part' in server.flavor.extra_specs
"""
    found = await problems(account(cloud), rules(QUOTA, exception=exception))
    named = {each.message.split("`")[1]: each for each in found}
    assert {text: each.code for text, each in named.items()} == {
        **dict.fromkeys(["other", "reader"], "name-for-id"),
        **dict.fromkeys(["gone/../é", "mars", "m1.huge", "Other"], "unknown-name"),
    }
    assert named["other"].fix.startswith(f"Write {PROJECTS['other']}.")
    assert named["other"].message.startswith("some.yaml:10: ")


def test_the_command_names_a_wrong_password_and_store_and_shows_no_secret(shared_cloud, tmp_path):
    (tmp_path / "clouds.yaml").write_text(
        shared_cloud.clouds_yaml.read_text().replace(PASSWORD, "not-this-one")
    )
    result = doctor(
        shared_cloud,
        f"--policies={ROOT / 'examples/cookbook/unique-names.yaml'}",
        "--format=json",
        OS_CLIENT_CONFIG_FILE=tmp_path / "clouds.yaml",
        NOVA_ADMISSION_DATABASE=f"mysql://admission:nor-this-one@127.0.0.1:{free_port()}/admission",
    )
    assert result.returncode == 1
    _, login, store = json.loads(result.stdout)["findings"]
    assert (login["code"], store["code"]) == ("login-refused", "store-failing")
    assert login["command"] == "openstack user set --domain default --password-prompt service"
    assert "this-one" not in result.stdout + result.stderr
