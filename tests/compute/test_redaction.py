import fnmatch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.compute.support import action, boot, call, facts
from webhook.compute import DEFAULT_REDACTION, NO_REDACTION, Redaction, read, resources


@pytest.mark.parametrize(
    "sent",
    [
        boot(adminPass="hunter2"),
        boot(user_data="hunter2"),
        boot(userData="hunter2", metadata={"user-data": "hunter2"}),
        boot(personality=[{"path": "/etc/a", "contents": "hunter2"}]),
        boot(metadata={"DB_PASSWORD ": "hunter2", "root_pass": "hunter2", "apiKey": "hunter2"}),
        boot(block_device_mapping=[{"connection_info": "hunter2"}]),
        boot(metadata={"password": ["hunter2"]}),
        action("s", {"changePassword": {"adminPass": "hunter2"}}),
        action("s", {"evacuate": {"adminPass": "hunter2"}, "second": None}),
        action("s", b'{"rescue": {"adminPass": "hunter2"'),
        call("PUT", "/v2.1/servers/s/metadata/token", {"meta": {"token": "hunter2"}}),
        call("PUT", "/v2.1/flavors/1/os-extra_specs/a:secret", {"a:secret": "hunter2"}),
        call("PATCH", "/v1/servers/s", [{"op": "add", "path": "/a/password", "value": "hunter2"}]),
        call("POST", "/v2.1/os-keypairs?token=hunter2", x_auth_token="hunter2", cookie="hunter2"),
        call("POST", "/nowhere?token=hunter2&_method=PUT"),
        call("POST", "https://user:hunter2@nova.example.com/v2.1/os-keypairs"),
        call("DELETE", "/v2.1/os-console-auth-tokens/hunter2"),
    ],
)
def test_no_secret_is_left_in_a_request(sent):
    assert "hunter2" not in repr(read(sent))


def test_presence_and_size_are_kept():
    body = read(boot(user_data="abcd", adminPass=1234, personality=[{"path": "/a"}])).body["server"]
    assert (body["user_data"], body["adminPass"]) == ("****", "****")
    assert body["personality"] == [{"path": "**"}]


@pytest.mark.parametrize(
    "key", ["key_name", "pci_passthrough:alias", "bypass", "resources1:CUSTOM_HSM_TOKEN"]
)
def test_keys_that_only_resemble_secrets_are_kept(key):
    assert not DEFAULT_REDACTION.hides(key)


@given(st.text("ab*?[]!", max_size=6), st.text("ab[]!", max_size=3))
def test_patterns_match_as_a_shells_do(pattern, key):
    assert Redaction((pattern,)).hides(key) == fnmatch.fnmatchcase(key, pattern)


def test_a_mogan_class_keeps_its_amount():
    classes = {"CUSTOM_TOKEN": 2, "top-secret-node": 1}
    flavor = facts(call("POST", "/v1/flavors", {"resources": classes})).values["flavor"]
    assert flavor["resources"] == classes


def test_operators_can_change_the_list():
    changed = DEFAULT_REDACTION.adding(["PIN*"]).without(["*TOKEN*"])
    sent = boot(metadata={"pin_code": "12", "token": "ab", "secret": "cd"})
    shown = [read(sent, each).body["server"]["metadata"] for each in (changed, NO_REDACTION)]
    assert shown == [
        {"pin_code": "**", "token": "ab", "secret": "**"},
        {"pin_code": "12", "token": "ab", "secret": "cd"},
    ]


def test_no_secret_is_left_in_a_fact():
    secret = {"admin_password": "hunter2"}
    made = [
        resources.flavor({"id": "f", "extra_specs": {"nested": [secret], **secret}}),
        resources.image({"id": "i", "locations": [{"url": "s3://a:hunter2@b"}], **secret}),
        resources.volume({"id": "v", "volume_image_metadata": secret}),
        resources.server(
            {"id": "s", "metadata": secret, "flavor": {"vcpus": 1, "extra_specs": secret}}
        ),
    ]
    assert "hunter2" not in repr(made)
    assert repr(made).count("'admin_password': '*******'") == 5


def test_the_cache_of_keys_stays_bounded():
    redaction = DEFAULT_REDACTION.adding([])
    for batch in range(6):
        read(boot(metadata={f"{batch}-{number}": "" for number in range(900)}), redaction)
    read(boot(metadata={"k" * 65: ""}), redaction)
    assert 0 < len(redaction.plain_keys) <= 4096
    assert max(map(len, redaction.plain_keys)) <= 64
