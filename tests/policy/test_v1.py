"""A document of `apiVersion: nova-admission/v1` keeps its meaning."""

import json

import pytest

from tests.calls.examples import WEB, act, booting, on
from tests.calls.support import SAMPLE, call
from webhook.judge import Judge
from webhook.model import LoadError
from webhook.policy import load_texts, restore

ADMIN = SAMPLE.identify("demo-admin")
CALLS = {
    "boot": booting(),
    "stop": act(WEB, "os-stop"),
    "server-delete": on(WEB, "DELETE"),
    "other": call("POST", "/v2.1/os-hypervisors", {}),
}


def text(version, kind, **keys):
    return f"---\n{json.dumps({'apiVersion': f'nova-admission/{version}', 'kind': kind, **keys})}\n"


def policy(version, operations=("any",), when="true", **keys):
    rule = {"id": "r", "operations": operations, "when": when, "require": "false"}
    return text(version, "Policy", name="p", rules=[rule | {"message": "${operation}"}], **keys)


def denied(*texts):
    """The calls that are denied, each with the value of `operation` in the message."""
    policies = load_texts({"p.yaml": "".join(texts)})
    assert restore(policies.snapshot()).hash == policies.hash
    verdicts = (
        Judge(policies).judge(c._replace(caller=ADMIN), SAMPLE).verdict for c in CALLS.values()
    )
    return {each.operation: each.violations[0].message for each in verdicts if not each.allowed}


def test_other_selects_every_finer_name_in_v1_and_only_itself_in_v2():
    assert denied(policy("v1", ["other"])) == dict.fromkeys(CALLS.keys() - {"boot"}, "other")
    assert denied(policy("v2", ["other"])) == {"other": "other"}
    assert denied(policy("v2")) == {name: name for name in CALLS}


@pytest.mark.parametrize(
    ("when", "names"),
    [
        ("operation == 'boot'", {"boot"}),
        ("operation != 'boot'", {"stop", "server-delete", "other"}),
        ("'other' == operation", {"stop", "server-delete", "other"}),
        ("operation in ['boot', 'other']", set(CALLS)),
        ("operation in params.names", {"boot"}),
        ("operation.startsWith('s')", set()),
        ("[1].exists(operation, operation == 1)", set(CALLS)),
        ("request.operation == 'stop'", {"stop"}),
        ("request.operation in params.names", {"boot", "stop"}),
        ("request.?operation.orValue('') == 'stop' && has(request.operation)", {"stop"}),
    ],
)
def test_expressions_read_the_names_that_they_did(when, names):
    assert denied(policy("v1", when=when, params={"names": ["boot", "stop"]})).keys() == names


def test_each_document_of_a_set_is_read_by_its_own_version():
    shared = text("v1", "Shared", name="s", variables={"unnamed": "operation == 'other'"})
    exception = {"name": "e", "rules": ["p"], "reason": "Why.", "expires": "2099-01-01"}
    exempt = text("v1", "Exception", when="request.operation == 'stop'", **exception)
    found = denied(shared, policy("v2", when="shared.unnamed"), exempt)
    assert found == {"server-delete": "server-delete", "other": "other"}


@pytest.mark.parametrize(
    ("version", "when", "message", "hint"),
    [
        ("v1", "operation == 'stop'", "operation is never 'stop'", "request.operation?"),
        ("v1", "request.operation == 'stpo'", "operation is never 'stpo'", "stop"),
        ("v2", "request.operation == 'stop'", "request has no field operation", ""),
    ],
)
def test_a_mistake_is_shown_at_its_place(version, when, message, hint):
    written = policy(version, when=when)
    with pytest.raises(LoadError) as caught:
        load_texts({"p.yaml": written})
    (found,) = caught.value.diagnostics
    assert (found.message, hint in found.hint) == (message, True)
    assert 0 < found.column - 1 - written.splitlines()[1].index(when) < len(when)


@pytest.mark.parametrize(("version", "key"), [("v1", "request_operation"), ("v2", "operation")])
@pytest.mark.parametrize(("name", "code"), [("stop", 0), ("start", 1)])
def test_a_test_can_expect_the_calls_name(cli, tmp_path, version, key, name, code):
    case = {"name": "c", "server": WEB, "request": {"os-stop": None}, "expect": {key: name}}
    written = policy(version, ["boot"]) + text(version, "Test", name="t", cases=[case])
    (tmp_path / "p.yaml").write_text(written)
    assert cli("test", tmp_path).exit_code == code


def test_a_param_need_fit_its_format_only_from_v2():
    keys = {"params": {"at": ["10.0.0.1"]}, "param_schemas": {"at": {"items": {"format": "ipv4"}}}}
    config = text("v1", "Config", policy="p", params={"at": ["gateway"]})
    assert "boot" in denied(policy("v1", **keys), config)
    with pytest.raises(LoadError, match="ipv4"):
        denied(policy("v2", **keys), config)
