import fnmatch
import json
import re
from urllib.parse import urlsplit

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.calls.support import action, boot, call, facts
from webhook.bodies.redaction import changed_redaction
from webhook.calls import DEFAULT_REDACTION, NO_REDACTION, Redaction, read
from webhook.model.masks import is_masked
from webhook.resources.flavor import read_flavor
from webhook.resources.image import read_image
from webhook.resources.server import read_server
from webhook.resources.volume import read_volume


@pytest.mark.parametrize(
    "sent",
    [
        boot(adminPass="hunter2"),
        boot(user_data="hunter2"),
        boot(userData="hunter2", metadata={"user-data": "hunter2"}),
        boot(personality=[{"path": "/etc/a", "contents": "hunter2"}]),
        boot(metadata={"DB_PASSWORD ": "hunter2", "root_pass": "hunter2", "apiKey": "hunter2"}),
        boot(description="see postgres://app:hunter2@db/x", tags=["redis://:hunter2@cache"]),
        boot(metadata={"dsn": "mysql://zoë:hunter2@db"}),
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
    assert (body["user_data"], body["adminPass"]) == ("✱***", "✱###")
    assert body["personality"] == [{"path": "✱*"}]


SECRET_KEYS = """
    rootpass dbPass DBPASS db2pass standbypass telecomPass password_bypass rootpw db_pw bindPW
    encryption_key encryptionKey DISK-ENCRYPTION-KEY encryption_key_hex decrypt_key luks_key
    signing_key master_key storage_account_key license_key tls.key privkey wifi_psk hw:password
    tokenizer_api_key authtoken secretaryPassword rapidapi_key secret_id tokens
"""
PLAIN_KEYS = """
    key_name public_key ssh_key sort_key bypass BYPASS cache_bypass cacheBypass compass overpass
    pci_passthrough pci_passthrough:alias resources1:CUSTOM_HSM_TOKEN hw:tpm_secret_security
    hw_ephemeral_encryption_secret_uuid cinder_encryption_key_id img_signature_key_type
    tokenizer TOKENIZERS_PARALLELISM hfTokeniser secretary passwordless_sudo max_tokens token_ttl
    passwordPolicy accessibility_keyboard
"""


def test_secret_keys_are_told_from_those_that_resemble_them():
    hidden = filter(DEFAULT_REDACTION.hides, (SECRET_KEYS + PLAIN_KEYS).split())
    assert list(hidden) == SECRET_KEYS.split()


@pytest.mark.parametrize("key", ["bypass", "tokenizer", "hw:tpm_secret_security"])
def test_an_operator_can_hide_any_key_by_name(key):
    assert changed_redaction([key], []).hides(key)


@pytest.mark.parametrize(
    ("pattern", "key"),
    [("adminPass", "adminPass"), ("pass", "pass"), ("*[-_.: ]pass", "db_pass"), ("*pwd", "pwd")],
)
def test_no_other_pattern_hides_what_no_redact_reveals(pattern, key):
    assert not changed_redaction([], [pattern]).hides(key)


@pytest.mark.parametrize(
    ("sent", "shown"),
    [
        ("postgres://app:abc@db/x?to=a@b", "postgres://app:✱**@db/x?to=a@b"),
        ("amqp://me@corp:a@b:c@mq:5672/", "amqp://me@corp:✱****@mq:5672/"),
        ("s3://id:a/b+c#d@bucket", "s3://id:✱****#*@bucket"),
        ("a://u:12@h and b://v:3@i", "a://u:✱*@h and b://v:✱@i"),
        ("jdbc:mysql://db/x?user=a&password=bc&z=1", "jdbc:mysql://db/x?user=a&password=✱*&z=1"),
        ("https://host:8443/@me", None),
        ("https://[::1]:8443/@me", None),
        ("ssh://git@host:22/repo", None),
        ("http://host:80 or me@example.com", None),
    ],
)
def test_only_the_secrets_of_a_url_are_masked(sent, shown):
    sent_call = boot(metadata={"link": sent})
    assert read(sent_call).body["server"]["metadata"]["link"] == (shown or sent)
    assert read(sent_call, NO_REDACTION).body["server"]["metadata"]["link"] == sent
    assert read_image({"id": "i", "link": sent})["properties"]["link"] == (shown or sent)


# Each secret is made up, and is joined here so that no scanner takes it for a real one.
@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("Server=x;User Id=sa;Password=", "my p&ss#1", ";Encrypt=yes"),
        ("Driver={ODBC};PWD={", "a;b}}c", "};UID=sa"),
        ("Server=x; Password = '", "a;''b", "'"),
        ("AccountName=a;AccountKey=", "YWJj+/==", ";EndpointSuffix=core"),
        ("host=db password=", "hunter2", " dbname=app"),
        ("export OS_PASSWORD=", "hunter2", "\nexport A=b"),
        ('{"user": "a", "apiKey": "', 'a\\"b', '"}'),
        ("user: a\npassword: ", "hunter2", "\n"),
        ("mysql --password ", "hunter2", " app"),
        ("https://swift/v1/a?temp_url_sig=", "abcdef", "&temp_url_expires=1"),
        ("app:", "hunter2", "@tcp(db:3306)/app"),
        ("jdbc:oracle:thin:scott/", "tiger", "@db:1521:x"),
        ("root:$6$", "salt$" + "aB3./" * 9, ":19000"),
        ("-----BEGIN RSA PRIVATE KEY-----\n", "MIIE\nab-c", "\n-----END RSA PRIVATE KEY-----"),
        ("-----BEGIN PRIVATE KEY----- ", "MIIE", ""),
        ("https://ghp_", "aB3" * 12, "@github.com/a"),
        ("glpat-", "aB3" * 7, ""),
        ("use xoxb-", "1234-5678-abcdef", " here"),
        ("AKIA", "ABCD2345" * 2, ""),
        ("sk_live_", "aB3" * 8, ""),
        ("gAAAAA", "aB3_-" * 30, ""),
        ("eyJ", "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln", ""),
        ("Authorization: Basic ", "YTpi", ""),
        ("Bearer ", "aB3" * 8, ""),
    ],
)
def test_a_secret_of_a_known_shape_is_masked_under_any_key(before, secret, after):
    text = before + secret + after
    shown = before + "✱" + re.sub("[^?#]", "*", secret[1:]) + after
    sent = boot(metadata={"db": text}, description=text, tags=[text])
    body = read(sent).body["server"]
    server = read_server({"id": "s", "name": text, "metadata": {"db": text}})
    assert {body["metadata"]["db"], body["description"], *body["tags"]} == {shown}
    assert {server["name"], server["metadata"]["db"]} == {shown}
    assert read(sent, NO_REDACTION).body["server"]["description"] == text


@pytest.mark.parametrize(
    "text",
    [
        "tokenizer=bert;bypass=1;secret=true",
        "Forgot your password: ask the help desk",
        "arn:aws:secretsmanager:eu-west-1:1:secret:db",
        "sk-production-database-server-frankfurt-01",
        "ASIA-PACIFIC",
        "Bearer of bad news",
        "-----BEGIN CERTIFICATE-----\nMIIE\n-----END CERTIFICATE-----",
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB me@host",
        '[{"encryption_secret_uuid": "aaaaaaaa", "boot_index": 0}]',
    ],
)
def test_ordinary_text_is_not_masked(text):
    assert DEFAULT_REDACTION.mask_secrets(text) == text


def test_a_body_with_too_many_possible_secrets_is_refused():
    request = read(boot(description="pw=a;" * 2500))
    assert request.body == {}
    assert "more than 2500 texts or parts of texts" in request.fault.message


URL_PIECES = ["a://", "a://u:", "?token=", ";pw=", *'@@//:?#&1b* "']
URLS = st.lists(st.sampled_from(URL_PIECES), max_size=12).map("".join)


@given(URLS)
def test_masking_a_url_keeps_its_size_and_marks_what_it_changes(text):
    once = DEFAULT_REDACTION.mask_secrets(text)
    assert (len(once), is_masked(once)) == (len(text), once != text)


@given(URLS)
@example("a://u:b/50?@h/10")
@example("a://h/;pw=/50?&/10")
def test_a_masked_flavor_ref_never_names_another_flavor(text):
    sent, masked = (
        urlsplit(url).path.rpartition("/")[2]
        for url in (text, DEFAULT_REDACTION.mask_secrets(text))
    )
    assert masked in (sent, "") or "*" in masked or is_masked(masked)


def test_a_url_cannot_mask_part_of_an_images_mapping():
    disks = [{"a": "x://u:"}, {"destination_type": "local"}, {"b": "@h?pw="}, {"c": 1}]
    mapping = json.dumps(disks, separators=(",", ":"))
    assert DEFAULT_REDACTION.mask_secrets(mapping) == mapping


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
        {"pin_code": "✱*", "token": "ab", "secret": "✱*"},
        {"pin_code": "12", "token": "ab", "secret": "cd"},
    ]


def test_no_secret_is_left_in_a_fact():
    secret = {"admin_password": "hunter2"}
    made = [
        read_flavor({"id": "f", "extra_specs": {"nested": [secret], **secret}}),
        read_image({"id": "i", "locations": [{"url": "s3://a:hunter2@b"}], **secret}),
        read_volume({"id": "v", "volume_image_metadata": secret}),
        read_server({"id": "s", "metadata": secret, "flavor": {"vcpus": 1, "extra_specs": secret}}),
    ]
    assert "hunter2" not in repr(made)
    assert repr(made).count("'admin_password': '✱******'") == 5


def test_the_cache_of_keys_stays_bounded():
    redaction = DEFAULT_REDACTION.adding([])
    for batch in range(6):
        read(boot(metadata={f"{batch}-{number}": "" for number in range(900)}), redaction)
    read(boot(metadata={"k" * 65: ""}), redaction)
    assert 0 < len(redaction.plain_keys) <= 4096
    assert max(map(len, redaction.plain_keys)) <= 64


def test_a_secret_in_an_images_mapping_hides_no_other_part_of_it():
    disks = [{"connection_info": "hunter2", "tag": "pw=a"}, {"destination_type": "local"}]
    sent = json.dumps(disks, separators=(",", ":"))
    shown = read_image({"id": "i", "block_device_mapping": sent})["properties"]
    assert json.loads(shown["block_device_mapping"]) == [
        {"connection_info": "✱******", "tag": "pw=✱"},
        {"destination_type": "local"},
    ]
