"""No call breaks the reader, leaks a secret, or reads differently when it is replayed."""

import copy
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.calls.invariants import check
from tests.calls.support import (
    SAMPLE,
    image,
    mapping,
    metal,
    of_the_call,
    server,
    snapshot,
    volume,
)
from webhook.bodies.values import clean, loads
from webhook.calls import DEFAULT_REDACTION, read
from webhook.model import Call

ADMIN = SAMPLE.tokens["demo-admin"]
ACTION = f"/v2.1/servers/{server(1)}/action"
SERVER = {"name": "vm", "metadata": {"a": "b"}, "availability_zone": "az1:h", "max_count": "2"}
CALLS = [
    ("POST", "/v2.1/servers", {"server": SERVER | {"flavorRef": "6", "imageRef": image(5)}}),
    (
        "POST",
        "/v2/servers",
        {
            "server": {
                "flavorRef": "6",
                "networks": [{"uuid": "a", "port": None, "fixed_ip": "10.0.0.1"}],
                "block_device_mapping_v2": [
                    mapping("image", uuid=image(2), index=0, volume_size=9, volume_type="a"),
                    mapping("snapshot", uuid=snapshot(1), device_name="vdb", no_device=0),
                    mapping("blank", "local", guest_format="swap", volume_size="1"),
                ],
            }
        },
    ),
    (
        "POST",
        "/v2.1/servers",
        {
            "server": {
                "flavorRef": 2,
                "block_device_mapping": [
                    {"device_name": "vda", "volume_id": volume(1), "virtual_name": "a"}
                ],
            }
        },
    ),
    ("POST", ACTION, {"resize": {"flavorRef": "3"}}),
    ("POST", ACTION, {"rebuild": {"imageRef": image(1), "metadata": {"a": "b"}}}),
    ("POST", ACTION, {"rescue": {"rescue_image_ref": image(1)}}),
    ("POST", ACTION, {"unshelve": {"availability_zone": "az2"}}),
    ("PUT", f"/v2.1/servers/{server(1)}/metadata", {"metadata": {"a": "b"}}),
    ("PUT", f"/v2.1/servers/{server(1)}/metadata/a", {"meta": {"a": "b"}}),
    (
        "POST",
        "/v2.1/flavors",
        {"flavor": {"id": 1, "name": "f", "ram": 1, "disk": 1, "swap": 1, "rxtx_factor": 1}},
    ),
    ("PUT", "/v2.1/flavors/2", {"flavor": {"description": "d"}}),
    ("POST", "/v2.1/flavors/2/os-extra_specs", {"extra_specs": {"resources:VCPU": 1}}),
    ("PUT", "/v2.1/flavors/2/os-extra_specs/a", {"a": "b"}),
    ("POST", "/v2.1/flavors/2/action", {"addTenantAccess": {"tenant": "p"}}),
    ("POST", "/v1/flavors", {"name": "m", "resources": {"CUSTOM_A": 1}, "disabled": False}),
    ("PATCH", f"/v1/flavors/{metal(1)}", [{"op": "add", "path": "/name", "value": "n"}]),
    (
        "POST",
        "/v1/servers",
        {"server": SERVER | {"flavor_uuid": metal(1), "networks": [{"net_id": "a"}]}},
    ),
]

texts = st.text(st.sampled_from("a0-/ \n\0\ud800é*"), max_size=5)
scalars = st.one_of(
    texts,
    st.sampled_from([None, True, False, 0, -1, 2**63 - 1, 2**63, -(2**63), 10**30, "9" * 30]),
    st.floats(),
)
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2)
)


def places(value):
    """Each (container, key) within a body."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def send(method, path, body):
    headers = {"openstack-api-version": "compute latest"}
    return check(Call(method, path, headers, json.dumps(body).encode()), SAMPLE, ADMIN)


def test_the_calls_that_are_spoilt_below_are_sound():
    for sent in CALLS:
        request, facts = send(*sent)
        assert (request.fault, of_the_call(facts.gaps)) == (None, set())


def test_each_field_with_each_wrong_type():
    wrong = [None, True, -1, 1.5, float("nan"), 2**63 - 1, 10**30, "", "\0\ud800", [], [[]], {}]
    for method, path, body in copy.deepcopy(CALLS):
        for container, key in list(places(body)):
            kept = container[key]
            for container[key] in wrong:
                send(method, path, body)
            container[key] = kept


@settings(max_examples=200)
@given(st.sampled_from(CALLS), st.lists(st.tuples(st.integers(0, 99), values), max_size=3))
def test_any_values_in_any_fields(sent, changes):
    method, path, body = copy.deepcopy(sent)
    for number, value in changes:
        found = list(places(body))
        container, key = found[number % len(found)]
        container[key] = copy.deepcopy(value)
    send(method, path, body)


PIECES = [
    *("/", "/v2.1", "/v2", "/v1", "/compute", "/servers", "/flavors", "/2", "/action", "/metadata"),
    *("/os-extra_specs", "/os-console-auth-tokens", "/os-hosts", "/reboot", "/..", "http://h"),
    *("%2F", "%0A", "%00", "%ff", "%", "\0", "\udcff", "?", "#", "&", ";", "_method=", "delete"),
]


@settings(max_examples=300)
@given(
    st.sampled_from(["GET", "POST", "PUT", "DELETE", "patch", "\0"]),
    st.lists(st.sampled_from(PIECES), max_size=7).map("".join),
    st.sampled_from(["", "a;version=2/x", "a;version=2.1/x", "version=2/,version=2.1/"]),
    st.binary(max_size=4),
)
def test_any_path(method, path, accept, body):
    headers = {"accept": accept, "openstack-api-version": "compute 2.80"}
    check(Call(method, path, headers, body), SAMPLE, ADMIN)


@given(st.sampled_from(CALLS), st.integers(0, 99), st.sampled_from(["adminPass", "DB_Password"]))
def test_a_secret_survives_nowhere(sent, number, key):
    method, path, body = copy.deepcopy(sent)
    objects = [container for container, _ in places(body) if isinstance(container, dict)]
    objects[number % len(objects)][key] = "hunter2"
    assert "hunter2" not in repr(send(method, path, body))


@given(values)
def test_the_quick_parser_agrees_with_pythons(value):
    raw = json.dumps(value).encode()
    assert repr(loads(raw)) == repr(json.loads(raw))


@given(values)
def test_cleaning_twice_changes_nothing(value):
    once = clean({"a": value, "password": value}, DEFAULT_REDACTION)
    assert clean(once, DEFAULT_REDACTION) == once


@given(values)
def test_bytes_and_parsed_json_read_alike(value):
    parsed = Call("POST", "/v2.1/os-keypairs", {}, {"keypair": value})
    assert read(parsed) == read(parsed._replace(body=json.dumps(parsed.body).encode()))
