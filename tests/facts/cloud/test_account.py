"""Settings from clouds.yaml and OS_* variables, and TLS."""

import importlib.util
import os
import ssl
import subprocess
import sys
from dataclasses import replace

import pytest
import trustme

from tests.facts.cloud.asking import ask
from tests.facts.cloud.stand_in import PASSWORD, running_stand_in
from webhook.facts.cloud import Account, Cloud, load_account
from webhook.model import UserError

CLOUDS = """\
clouds:
  prod:
    auth:
      auth_url: https://keystone.example:5000
      username: admission
      password: hunter2
      project_name: service
      domain_name: Default
    regions: [north, south]
    image_interface: public
    block_storage_endpoint_override: https://cinder.example/v3/%(project_id)s
"""


@pytest.fixture(autouse=True)
def clouds_yaml(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))
    return tmp_path / "clouds.yaml"


def test_clouds_yaml_loads_as_windows_saves_it_in_any_locale(clouds_yaml, monkeypatch):
    clouds_yaml.write_bytes(CLOUDS.replace("\n", "\r\n").encode("utf-8-sig"))
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("PYTHONUTF8", "0")
    account = load_account("prod", "south", "internal")
    assert (account.auth["password"], account.auth["user_domain_name"]) == ("hunter2", "Default")
    assert account.regions["compute"] == "south"
    assert (account.interfaces["compute"], account.interfaces["image"]) == (
        ["internal"],
        ["public"],
    )
    assert account.overrides == {"block-storage": "https://cinder.example/v3/%(project_id)s"}
    assert account.tls().verify_mode == ssl.CERT_REQUIRED
    assert "hunter2" not in repr(account)


def test_the_first_of_several_regions_is_not_taken_for_granted(clouds_yaml):
    clouds_yaml.write_text(CLOUDS)
    with pytest.raises(UserError, match=r"regions \(north, south\)\. Choose .* --os-region-name"):
        load_account("prod")


def test_an_unknown_cloud_is_told_the_known_ones(clouds_yaml):
    clouds_yaml.write_text(CLOUDS)
    with pytest.raises(UserError, match=r"--os-cloud prd: .* has no such cloud\. It has: prod\."):
        load_account("prd")


def test_broken_yaml_is_located_and_not_quoted(clouds_yaml):
    clouds_yaml.write_text(CLOUDS.replace("hunter2", "hunter2: x"))
    with pytest.raises(UserError, match=r"clouds\.yaml:6:24: this is not valid YAML") as raised:
        load_account("prod")
    assert "hunter2" not in str(raised.value)


def test_a_missing_ca_bundle_is_named(tmp_path):
    with pytest.raises(UserError, match=r"cannot use the CA bundle .*/ca\.pem"):
        Account("prod", "password", {}, ca_file=str(tmp_path / "ca.pem")).tls()


def test_without_openstacksdk_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"pip install 'nova-admission\[openstack\]'"):
        load_account("prod")


async def test_variables_give_a_ca_and_a_client_certificate(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trustme.CA().cert_pem.write_to_path(tmp_path / "stranger.pem")
    client = authority.issue_cert("admission")
    client.cert_chain_pems[0].write_to_path(tmp_path / "client.pem")
    client.private_key_pem.write_to_path(tmp_path / "client.key")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.verify_mode = ssl.CERT_REQUIRED
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.configure_trust(tls)
    with running_stand_in(tls) as stand_in:
        files = {"cacert": "ca.pem", "cert": "client.pem", "key": "client.key"}
        settings = stand_in.auth | {name: str(tmp_path / file) for name, file in files.items()}
        for name, value in (settings | {"auth_type": "v3password"}).items():
            monkeypatch.setenv(f"OS_{name.upper()}", value)
        account = load_account("envvars")
        async with Cloud(account, timeout=60) as cloud:
            assert (await ask(cloud, "member", "flavor", "10"))["id"] == "10"
        assert PASSWORD.encode() in stand_in.seen[0].body

        stand_in.seen.clear()
        distrusting = replace(account, ca_file=str(tmp_path / "stranger.pem"))
        async with Cloud(distrusting, timeout=60) as cloud:
            assert (await ask(cloud, "member", "flavor", "10")).status == 503
        assert not stand_in.seen


def test_a_worker_does_not_carry_openstacksdk():
    code = "import sys, webhook.facts.cloud; print('openstack' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
