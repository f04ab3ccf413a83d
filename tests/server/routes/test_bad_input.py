"""Whatever is sent to the shipped pack gets a verdict or a Nova-shaped 4xx."""

import pytest
import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st
from schemathesis.specs.openapi import checks

from tests.support.serving import Answer, serve

ADMIN = {"X-Auth-Token": "demo-admin"}
ROUTES = [
    "/v1/boot",
    "/v1/flavor-create",
    "/v1/resize/x",
    "/v1/review",
    "/v1/forward/v2.1/servers",
    "/v1/forward/v2/servers/x/action",
    "/v1/forward/v2.1/flavors/1/os-extra_specs",
    "/v1/forward/v1/flavors",
]
KEYS = """server flavor resize name flavorRef imageRef block_device_mapping_v2 block_device_mapping
boot_index uuid source_type destination_type volume_size metadata max_count disk ram vcpus swap
local_disks extra_specs method path headers body body_base64 caller""".split()  # noqa: SIM905

texts = st.text(st.characters(), max_size=6) | st.sampled_from(["1", "\0", "\ud800", "POST", "/"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(10**40) | st.floats() | texts,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(KEYS) | texts, inner, max_size=4)
    ),
    max_leaves=8,
)
fields = st.dictionaries(st.sampled_from(KEYS), values, max_size=4)
payloads = st.builds(
    lambda key, more: {key: {"name": "a", "flavorRef": "1", "ram": 1, "vcpus": 1, **more}},
    st.sampled_from(["server", "flavor", "resize", "extra_specs"]),
    fields,
)
wire_bytes = st.binary(max_size=12).map(lambda raw: bytes(b for b in raw if b > 32 and b != 127))
paths = st.lists(
    st.sampled_from([b"/v2.1", b"/servers", b"/flavors", b"/", b"/%", b"%00", b"?_method=", b"#"])
    | wire_bytes,
    max_size=5,
).map(b"".join)


@pytest.fixture(scope="module")
def server():
    with serve() as server:
        yield server


def assert_sound(answer):
    assert answer.headers["Content-Type"] == "application/json"
    assert answer.headers["X-OpenStack-Request-ID"].startswith("req-")
    if answer.status == 200:
        assert answer.json["status"] < 500
        assert answer.json["allowed"] == (not answer.json["violations"])
    else:
        assert 400 <= answer.status < 500
        request_id = answer.headers["X-Compute-Request-Id"]
        assert request_id == answer.headers["X-OpenStack-Request-ID"]
        assert answer.fault["message"].endswith(f" Request ID: {request_id}")


def test_the_sample_and_the_engine_are_announced(server):
    assert "sample" in server.events("sample_inventory")[0]["message"]
    start = server.events("serving")[0]
    assert (start["facts"], start["engine"]) == ("sample", "native")
    assert start["url"] == f"http://127.0.0.1:{server.port}"


@settings(max_examples=150)
@given(st.sampled_from(ROUTES), payloads | values | st.binary(max_size=20))
def test_any_body(server, route, body):
    assert_sound(server.call("POST", route, body, ADMIN))


@settings(max_examples=60)
@given(payloads, fields)
def test_any_envelope(server, body, damage):
    envelope = {"method": "POST", "path": "/v2.1/servers", "body": body, **damage}
    assert_sound(server.call("POST", "/v1/review", envelope))


@settings(max_examples=150)
@given(
    st.sampled_from([b"/v1/forward", b"/v1/resize/", b"/"]),
    paths,
    st.sampled_from([b"X-Forwarded-Uri", b"X-Forwarded-Method", b"X-Auth-Token", b"Content-Type"])
    | st.sampled_from([b"Accept", b"OpenStack-API-Version", b"X-OpenStack-Nova-API-Version"]),
    paths,
)
def test_any_path_and_header(server, route, path, name, value):
    with server.connect() as link:
        line = b"POST %b%b HTTP/1.1\r\nHost: a\r\n%b: %b\r\n" % (route, path, name, value)
        link.sendall(line + b"Content-Length: 2\r\n\r\n{}")
        assert_sound(Answer.read(link))


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b'{"server": ',
        b'{"server": 7}',
        b'{"server": {"name": "a", "flavorRef": "no such flavor"}}',
        b'{"server": {"name": "a", "flavorRef": "1\\u0000"}}',
        b'{"server": {"name": "a", "flavorRef": "\\ud800"}}',
        b'{"server": {"name": "a", "flavorRef": NaN}}',
        b'{"server": {"name": "a", "flavorRef": %b}}' % (b"9" * 5000),
        b'{"server": {"name": "a", "flavorRef": "1", "flavorRef": "no such flavor"}}',
        b'{"server": %b}' % (b"[" * 100_000 + b"]" * 100_000),
        b'{"server": {"flavorRef": "1", "networks": [%b0]}}' % (b"0," * 100_000),
    ],
    ids=range(11),
)
def test_a_boot_that_cannot_be_judged_is_refused(server, body):
    answer = server.call("POST", "/v1/boot", body, ADMIN)
    assert 400 <= answer.fault["code"] < 500
    if body:
        wrapped = b'{"method": "POST", "path": "/v2.1/servers", "body": %b}' % body
        review = server.call("POST", "/v1/review", wrapped)
        assert_sound(review)
        assert not review.json.get("allowed")


@pytest.mark.slow
def test_the_service_answers_as_its_openapi_document_says(server):
    schema = schemathesis.openapi.from_dict(server.call("GET", "/openapi.json").json)
    schema.validate()
    operations = [result.ok() for result in schema.get_all_operations()]
    documented = {operation.path for operation in operations}
    assert documented == {
        *("/v1/forward", "/v1/forward/{path}", "/v1/boot", "/v1/resize/{server_id}"),
        *("/v1/{service}/forward", "/v1/{service}/forward/{path}"),
        *("/v1/{service}/with-id/forward", "/v1/{service}/with-id/forward/{path}"),
        "/v1/nova/with-patch/forward",
        *("/v1/flavor-create", "/v1/review", "/v1/response", "/v1/policies"),
        *("/healthz", "/readyz", "/metrics", "/openapi.json"),
    }
    conformance = [
        schemathesis.checks.not_a_server_error,
        checks.status_code_conformance,
        checks.content_type_conformance,
        checks.response_headers_conformance,
        checks.response_schema_conformance,
    ]
    for operation in operations:

        @settings(max_examples=5)
        @given(operation.as_strategy())
        def conforms(case):
            case.call_and_validate(base_url=server.url, checks=conformance)

        conforms()
