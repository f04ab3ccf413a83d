import json

import pytest

from tests.calls.support import action, boot, call, facts, image, mapping
from webhook.calls import read
from webhook.model import Gap
from webhook.model.limits import MAX_BODY_DEPTH, MAX_COLLECTION_ITEMS, MAX_DISKS, MAX_EXTRA_SPECS

TOO_MANY = {f"key{n}": 1 for n in range(MAX_EXTRA_SPECS + 1)}


def with_hint(raw):
    return call("POST", "/v2.1/servers", b'{"server": {"flavorRef": "10"}, "hint": %s}' % raw)


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "needs a JSON body"),
        (b"null", "needs a JSON body"),
        (b'"hunter2"', "must be a JSON object"),
        (b"[]", "must be an object"),
        (b'{\n "server": }', "not valid JSON: Expecting value at line 2, column 12"),
        (b'{"server": "\xff"}', "not UTF-8 text (at byte 12)"),
        (b"[" * 100_000, "nested more than 32 levels"),
        (b"[" * 500 + b"]" * 500, "nested more than 32 levels"),
        (b"[%s]" % (b"9" * 5000), "too many digits"),
        (json.dumps([0] * (MAX_COLLECTION_ITEMS + 1)).encode(), "more than 1000 items"),
        (json.dumps([[0] * 1000] * 5).encode(), "more than 5000 values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_body_that_cannot_be_read(raw, cause):
    request = read(call("POST", "/v2.1/servers", raw))
    assert (request.operation, request.fault.kind, request.fault.status) == ("boot", "invalid", 400)
    assert cause in request.fault.message
    assert "hunter2" not in repr(request)


def test_a_body_at_the_limits_is_read():
    depth = MAX_BODY_DEPTH - 1
    assert read(with_hint(b"[" * depth + b"]" * depth)).fault is None
    assert read(with_hint(json.dumps([0] * MAX_COLLECTION_ITEMS).encode())).fault is None
    assert read(boot(*[mapping("blank")] * MAX_DISKS)).fault is None
    most = dict(list(TOO_MANY.items())[1:])
    assert read(call("POST", "/v1/flavors", {"resources": most})).fault is None


@pytest.mark.parametrize(
    ("raw", "value"),
    [
        (b"NaN", "nan"),
        (b"-1e999", "-inf"),
        (b"1e30", 1e30),
        (b"9223372036854775807", 2**63 - 1),
        (b"9223372036854775808", "9223372036854775808"),
        (b"123456789012345678901234567890", "123456789012345678901234567890"),
        (rb'"a\u0000b"', "a\ufffdb"),
        (rb'{"\ud800": "\udc00 \ud83d\ude00"}', {"\ufffd": "\ufffd \U0001f600"}),
        (b'{"a": 1, "a": 2}', {"a": 2}),
    ],
)
def test_values_that_nova_takes_are_made_safe(raw, value):
    request = read(with_hint(raw))
    assert (request.fault, request.body["hint"]) == (None, value)


def test_a_byte_order_mark_changes_nothing():
    assert read(boot()._replace(body=b"\xef\xbb\xbf" + boot().body)) == read(boot())


@pytest.mark.parametrize(
    ("sent", "field", "problem"),
    [
        (call("POST", "/v2.1/servers", {"server": {}}), "server.flavorRef", "is required"),
        (boot(flavorRef=None), "server.flavorRef", "must be a string or a number"),
        (boot(max_count="0"), "server.max_count", "must be a whole number, 1 or more"),
        (boot(metadata={"a": 1}), "server.metadata.a", "must be a string"),
        (
            call("POST", "/v2.1/flavors/10/os-extra_specs", {"extra_specs": TOO_MANY}),
            "extra_specs",
            "must have at most 256 keys",
        ),
        (
            call("POST", "/v1/flavors", {"resources": TOO_MANY}),
            "resources",
            "must have at most 256 keys",
        ),
        (boot(networks="some"), "server.networks", "must be a list"),
        (
            boot(mapping("blank"), mapping("blank", "Volume")),
            "server.block_device_mapping_v2[1].destination_type",
            "must be one of local, volume",
        ),
        (
            boot(*[mapping("blank")] * (MAX_DISKS + 1)),
            "server.block_device_mapping_v2",
            "must have at most 128 items",
        ),
        (
            boot(mapping("blank"), block_device_mapping=[{}]),
            "server.block_device_mapping",
            "cannot be used with block_device_mapping_v2",
        ),
        (action("s", {"resize": None}), "resize", "must be an object"),
        (
            call("POST", "/v2.1/flavors", {"flavor": {"disk": -1}}),
            "flavor.disk",
            "must be a whole number, 0 or more",
        ),
        (call("PATCH", "/v1/flavors/f", [{"op": "add"}]), "[0].path", "is required"),
    ],
)
def test_a_wrong_type_is_named(sent, field, problem):
    assert read(sent).fault == Gap("invalid", 400, f"The field {field} {problem}.", field)


def test_a_field_that_no_rule_knows_is_left_for_nova():
    found = facts(boot(imageRef=image(1), new_feature={"a": [1]}))
    assert found.values["request"]["body"]["server"]["new_feature"] == {"a": [1]}


@pytest.mark.parametrize("body", [None, b"{", {}, [], {"os-stop": None, "resize": {}}])
def test_an_action_that_cannot_be_read_is_refused_whatever_the_rules(body):
    assert read(action("s", body)).fault.kind == "refused"


def test_other_actions_keep_their_key():
    request = read(action("s", {"os-stop": None}))
    assert (request.operation, request.action, request.fault) == ("stop", "os-stop", None)


def test_a_body_over_the_limit_cannot_hide_a_resize():
    too_large = Gap("invalid", 413, "The body is too large.")
    assert read(action("s", None)._replace(fault=too_large)).fault[:2] == ("refused", 413)
    assert read(boot()._replace(body=None, fault=too_large)).fault == too_large
    assert read(call("GET", "/v2.1/servers")._replace(fault=too_large)).fault is None


def test_a_delete_ignores_its_body():
    request = read(call("DELETE", "/v2.1/flavors/10", b"not JSON"))
    assert (request.fault, request.body) == (None, {})
