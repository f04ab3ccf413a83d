import pytest

from webhook.calls import read
from webhook.calls.envelope import (
    caller_from_headers,
    from_document,
    from_envelope,
    parse_json,
    to_envelope,
)
from webhook.model import Call, Caller, Gap, UserError

HEAD = {"method": "POST", "path": "/v2.1/servers"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_parses_however_it_was_saved(encoding):
    assert parse_json('\r\n{"a": "é"}\r\n'.encode(encoding)) == {"a": "é"}


@pytest.mark.parametrize(
    ("raw", "cause"), [(b" ", "is empty"), (b"{", "line 1, column 2"), (b"[" * 5000, "nested")]
)
def test_a_file_that_does_not_parse(raw, cause):
    with pytest.raises(UserError, match=cause):
        parse_json(raw)


@pytest.mark.parametrize("body", [None, {"a": [1]}, b"{ raw", b"\xff"])
def test_a_call_survives_an_envelope(body):
    fault = Gap("refused", 503, "Too busy.")
    call = Call("PUT", "/a?b", {"accept": "c"}, body, Caller("u", roles=("r",)), fault)
    assert from_envelope(to_envelope(call), trust_caller=True) == call


def test_an_envelope_names_its_service_and_its_call():
    named = HEAD | {"headers": {}, "service": "mogan", "call_id": "a-1", "dry_run": True}
    call = from_envelope(named)
    assert (call.service, call.id, call.dry_run) == ("mogan", "a-1", True)
    assert to_envelope(call) == named
    request = read(call)
    assert request.service == "mogan"
    assert read(request.call) == request == read(call._replace(id="", dry_run=False))


def test_a_sender_who_is_not_trusted_names_no_caller_and_no_fault():
    call = from_envelope(HEAD | {"caller": {"roles": ["admin"]}, "fault": {"status": 200}})
    assert (call.caller, call.fault) == (None, None)


def test_headers_are_folded():
    call = from_envelope(HEAD | {"headers": {"X-A": "1", "x-a": ["2", "3"], "X-Auth-Token": "t"}})
    assert (call.headers["x-a"], call.token) == ("1,2,3", "t")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([], "is a JSON object"),
        ({"method": "POST"}, "needs a method and a path"),
        (HEAD | {"headers": []}, "headers must be an object"),
        (HEAD | {"headers": {"X-OpenStack-Nova-API-Version": 2.1}}, "must be a string"),
        (HEAD | {"body_base64": "!"}, "must be a base64 string"),
        (HEAD | {"body_base64": "", "body": {}}, "not both"),
        (HEAD | {"caller": {"role": ["admin"]}}, "Did you mean roles"),
        (HEAD | {"caller": {"roles": "admin"}}, "must be a list of strings"),
        (
            HEAD | {"fault": {"kind": "invalid", "status": 200, "message": ""}},
            "a 4xx or 503 status",
        ),
        (HEAD | {"service": "glance"}, "service must be one of nova, "),
        (HEAD | {"service": ["nova"]}, "service must be one of nova, "),
        (HEAD | {"call_id": 7}, "call_id must be a string"),
        (HEAD | {"call_id": "a" * 129}, "at most 128"),
        (HEAD | {"dry_run": "false"}, "true or false"),
        ({"resize": {}}, "which server it is for"),
        ({"extra_specs": {}}, "in an envelope"),
    ],
)
def test_what_is_no_call_says_why(data, cause):
    with pytest.raises(UserError, match=cause):
        from_document(data)


@pytest.mark.parametrize(
    ("payload", "service", "operation"),
    [
        ({"server": {"flavorRef": "1"}}, "nova", "boot"),
        ({"server": {"flavor_uuid": "1"}}, "mogan", "boot"),
        ({"flavor": {}}, "nova", "flavor-create"),
        ({"name": "a", "resources": {}}, "mogan", "flavor-create"),
        ({"resize": {"flavorRef": "1"}}, "nova", "resize"),
        ({"metadata": {}}, "nova", "server-metadata"),
    ],
)
def test_a_bare_payload_is_placed(payload, service, operation):
    request = read(from_document(payload, server="s"))
    assert (request.service, request.operation, request.fault) == (service, operation, None)


def test_a_bare_unshelve_may_name_a_zone():
    assert read(from_document({"unshelve": None}, server="s")).microversion >= 77


def test_identity_headers():
    headers = {"x-user-id": "u", "x-project-id": "p", "x-roles": "Admin, reader,"}
    assert caller_from_headers(headers) == Caller("u", "p", roles=("admin", "reader"))
    assert caller_from_headers(headers | {"x-identity-status": "Invalid"}) is None
    assert caller_from_headers({}) is None
