"""Each route of a real process, with good input and bad."""

import gzip
import json
from urllib.parse import unquote

import pytest

from tests.server.lab import (
    ADMIN,
    MEMBER,
    NEW_FLAVOR,
    REQUEST_ID,
    SERVER,
    boot,
    envelope,
    head,
    serve_lab,
)
from tests.support.serving import Answer
from webhook.model.limits import MAX_BODY_BYTES

ACTION = f"/v2.1/servers/{SERVER}/action"
TOO_BIG = {
    "rule": "lab/small",
    "message": "The limit is 4 vCPUs.",
    "hint": "Choose a smaller flavor.",
    "field": "",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve_lab(tmp_path_factory.mktemp("lab"), "--accel-redirect", "@nova") as server:
        yield server


def record_of(server, answer):
    (record,) = [r for r in server.decisions() if r["id"] == answer.headers[REQUEST_ID]]
    return record


@pytest.mark.parametrize(
    ("path", "operation", "payload"),
    [
        ("/v1/boot", "boot", boot),
        ("/v1/boot?_method=GET", "boot", boot),
        ("/v1/forward/v2.1/servers", "boot", boot),
        ("/v1/forward//v2.1%2Fservers", "boot", boot),
        ("http://lab/v1/forward/v2.1/servers", "boot", boot),
        (f"/v1/resize/{SERVER}", "resize", lambda flavor: {"resize": {"flavorRef": flavor}}),
        (f"/v1/forward{ACTION}", "resize", lambda flavor: {"resize": {"flavorRef": flavor}}),
    ],
)
def test_an_allow_is_200_with_the_verdict_and_a_denial_is_novas_fault(
    server, path, operation, payload
):
    allowed = server.call("POST", path, payload("1"), MEMBER)
    assert allowed.status == 200
    assert allowed.json == {
        "allowed": True,
        "status": 200,
        "operation": operation,
        "violations": [],
        "warnings": [],
        "exceptions": [],
        "id": allowed.headers[REQUEST_ID],
        "policy_set": server.events("serving")[0]["policy_set"],
    }
    denied = server.call("POST", path, payload("8"), MEMBER)
    assert (denied.status, list(denied.json)) == (400, ["badRequest"])
    assert denied.fault["violations"] == [TOO_BIG]
    assert TOO_BIG["message"] in denied.fault["message"]
    assert TOO_BIG["hint"] in denied.fault["message"]
    assert [record_of(server, answer)["allowed"] for answer in (allowed, denied)] == [True, False]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (ADMIN, 200),
        ({"X-Storage-Token": "admin-token"}, 200),
        (MEMBER, 403),
        ({**MEMBER, "X-Storage-Token": "admin-token"}, 403),
        ({**MEMBER, "X-Roles": "admin", "X-Project-Id": "lab", "X-User-Id": "m"}, 403),
        ({}, 401),
        ({"X-Auth-Token": b"\xff\xfe"}, 401),
        ([*ADMIN.items(), *MEMBER.items()], 401),
        ([*MEMBER.items(), ("x-auth-token", "admin-token")], 401),
        ({**ADMIN, "X_Auth_Token": "member-token"}, 400),
        ({"X-Storage-Token": "admin-token", "X-Auth_Token": "member-token"}, 400),
        ({**ADMIN, "OpenStack_API_Version": "compute 2.90"}, 400),
        ({**ADMIN, "My_Own_Header": "1"}, 200),
    ],
)
@pytest.mark.parametrize("path", ["/v1/flavor-create", "/v1/forward/v2.1/flavors"])
def test_one_token_says_who_is_calling(server, path, headers, status):
    assert server.call("POST", path, NEW_FLAVOR, headers).status == status


@pytest.mark.parametrize("kind", ["application/x-www-form-urlencoded", "text/xml", "a;version=2/"])
def test_a_short_route_takes_json_whatever_the_content_type(server, kind):
    headers = {**MEMBER, "Content-Type": kind}
    assert server.call("POST", "/v1/boot", boot("1"), headers).status == 200
    assert server.call("POST", "/v1/boot", boot("8"), headers).fault["violations"] == [TOO_BIG]


@pytest.mark.parametrize(
    ("target", "body"),
    [
        (SERVER, {"reboot": {"type": "SOFT"}}),
        (SERVER, {"Resize": {"flavorRef": "8"}}),
        (SERVER, boot("8")),
        (f"{SERVER}%2Fmetadata", {"resize": {"flavorRef": "8"}}),
    ],
)
def test_the_resize_route_allows_nothing_but_a_resize(server, target, body):
    assert 400 <= server.call("POST", f"/v1/resize/{target}", body, MEMBER).fault["code"] < 500


@pytest.mark.parametrize("path", ["/v1/forward", "/v1/forward/", "/v1/forward?a=b"])
def test_forwarded_headers_name_the_call_when_the_url_does_not(server, path):
    headers = {**MEMBER, "X-Forwarded-Method": "post", "X-Forwarded-Uri": "/v2.1/servers"}
    assert server.call("GET", path, boot("1"), headers).json["operation"] == "boot"
    assert server.call("GET", path, boot("8"), headers).fault["violations"] == [TOO_BIG]
    assert server.call("GET", path, None, headers).status == 400  # the gateway left out the body


def test_forwarded_headers_are_ignored_when_the_url_has_a_path(server):
    forged = {**MEMBER, "X-Forwarded-Method": "GET", "X-Forwarded-Uri": "/v2.1/limits"}
    assert server.call("POST", "/v1/forward/v2.1/servers", boot("8"), forged).status == 400


@pytest.mark.parametrize(
    "headers",
    [
        [],
        [("X-Forwarded-Uri", "")],
        [("X-Forwarded-Uri", "/v2.1/limits?a=, /v2.1/servers")],
        [("X-Forwarded-Uri", "/v2.1/servers"), ("X-Forwarded-Method", "GET,POST")],
        [("X-Forwarded-Uri", "/v2.1/servers"), ("X-Forwarded-Method", "")],
        [("X-Forwarded-Uri", "/v2.1/limits?a="), ("X-Forwarded-Uri", "/v2.1/servers")],
        [("X-Forwarded-Uri", "/v2.1/servers"), *[("X-Forwarded-Method", "GET")] * 2],
    ],
)
def test_a_call_that_is_not_named_once_is_refused(server, headers):
    assert "X-Forwarded-Uri" in server.call("GET", "/v1/forward", None, headers).fault["message"]


def test_the_query_reaches_the_reader(server):
    path = "/v1/forward/v2.1/flavors/1"
    assert server.call("GET", path, None, MEMBER).status == 200
    assert server.call("GET", f"{path}?_method=DELETE", None, MEMBER).status == 403


@pytest.mark.parametrize("path", ["/v1/forward/", "/v1/forward/v2.1/servers/detail"])
def test_a_read_passes_with_no_token_and_no_record(server, path):
    before = len(server.decisions())
    assert server.call("GET", path).json["operation"] == "read"
    assert server.call("HEAD", path).status == 200
    assert len(server.decisions()) == before


def test_only_an_allow_on_the_forward_route_redirects_nginx(server):
    def redirect(path, flavor):
        return server.call("POST", path, boot(flavor), MEMBER).headers["X-Accel-Redirect"]

    assert redirect("/v1/forward/v2.1/servers", "1") == "@nova"
    assert redirect("/v1/forward/v2.1/servers", "8") is None
    assert redirect("/v1/boot", "1") is None


def test_a_review_is_200_either_way(server):
    answer = server.call("POST", "/v1/review", envelope(boot("8")))
    assert (answer.status, answer.json["allowed"], answer.json["status"]) == (200, False, 400)
    assert answer.json["violations"] == [TOO_BIG]
    assert answer.json["id"] == record_of(server, answer)["id"]
    assert server.call("POST", "/v1/review", envelope(boot("1"))).json["allowed"] is True


@pytest.mark.parametrize("body", [b"", b"{", b"[]", {}, boot(), {"method": "POST", "path": 7}])
def test_a_review_of_no_envelope_is_400(server, body):
    assert server.call("POST", "/v1/review", body).fault["code"] == 400


def test_an_envelopes_caller_is_not_believed(server):
    claim = envelope(NEW_FLAVOR, path="/v2.1/flavors", caller={"roles": ["admin"]})
    assert server.call("POST", "/v1/review", claim).json["status"] == 403


def test_a_warning_allows_and_its_text_stays_inside_one_header(server):
    text = "a\r\nSet-Cookie: b | 100% \u00e9\u2603"
    answer = server.call("POST", "/v1/boot", boot(metadata={"note": text, "note2": "c"}), MEMBER)
    assert (answer.status, answer.headers["Set-Cookie"]) == (200, None)
    first, second = answer.json["warnings"]
    assert "Set-Cookie: b | 100% \u00e9\u2603" in first["message"]
    parts = [unquote(part) for part in answer.headers["X-Admission-Warning"].split(" | ")]
    assert parts == [f"lab/noted: {first['message']}", f"lab/noted: {second['message']}"]


def test_the_warning_header_is_bounded(server):
    notes = {f"note{number}": "\u2603" * 255 for number in range(15)}
    header = server.call("POST", "/v1/boot", boot(metadata=notes), MEMBER).headers[
        "X-Admission-Warning"
    ]
    assert 1990 < len(header) <= 2000
    assert header.endswith("...")


def test_a_failed_audit_rule_shows_in_the_log_and_the_metrics_alone(server):
    answer = server.call("POST", "/v1/boot", boot(name="watched"), MEMBER)
    assert (answer.status, answer.json["warnings"]) == (200, [])
    assert "A watched name." in json.dumps(record_of(server, answer))
    assert server.metric("rule_outcomes_total", rule="lab/watched", mode="audit") == 1


def test_a_compressed_body_is_not_inflated(server):
    packed = gzip.compress(json.dumps(boot("1")).encode())
    headers = {**MEMBER, "Content-Encoding": "gzip"}
    assert server.call("POST", "/v1/forward/v2.1/servers", packed, headers).status == 400
    assert server.call("POST", "/v1/forward/v2.1/servers", boot("1"), headers).status == 200


def test_a_partial_body_is_refused(server):
    def status(mark):
        headers = {**MEMBER, "x-envoy-auth-partial-body": mark}
        return server.call("POST", "/v1/forward/v2.1/servers", boot("1"), headers).status

    assert [status("true"), status("false,true"), status("false")] == [413, 413, 200]


@pytest.mark.parametrize("path", ["/v1/boot", "/v1/forward/v2.1/servers", f"/v1/forward{ACTION}"])
def test_a_body_over_the_limit_is_a_logged_413(server, path):
    answer = server.call("POST", path, b" " * (MAX_BODY_BYTES + 1), MEMBER)
    assert list(answer.json) == ["overLimit"]
    assert str(MAX_BODY_BYTES) in answer.fault["message"]
    assert record_of(server, answer)["status"] == 413


@pytest.mark.parametrize(("size", "status"), [(MAX_BODY_BYTES, 200), (MAX_BODY_BYTES + 1, 413)])
def test_a_chunked_body_meets_the_same_limit(server, size, status):
    body = json.dumps(boot("1")).encode().ljust(size)
    chunks = [body[start : start + 5000] for start in range(0, size, 5000)]
    with server.connect() as link:
        link.sendall(head(None) + b"".join(b"%x\r\n%b\r\n" % (len(c), c) for c in [*chunks, b""]))
        assert Answer.read(link).status == status


def test_a_body_is_invited_only_if_it_would_fit(server):
    body, expect = json.dumps(boot("1")).encode(), "Expect: 100-continue\r\n"
    with server.connect() as link:
        link.sendall(head(len(body), extra=expect))
        assert link.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        link.sendall(body)
        assert Answer.read(link).status == 200
        link.sendall(head(10**9, extra=expect))
        assert link.recv(100).startswith(b"HTTP/1.1 413 ")


@pytest.mark.parametrize("protocol", ["h2c", "websocket"])
def test_an_offer_to_upgrade_hides_no_body(server, protocol):
    headers = {**MEMBER, "Connection": "Upgrade", "Upgrade": protocol}
    answer = server.call("POST", "/v1/forward/v2.1/servers", boot("8"), headers)
    assert answer.fault["violations"] == [TOO_BIG]


def test_unknown_routes_and_methods_get_novas_faults(server):
    for path in ("/", "/v1/boot/", "/v1/resize/", "/v1/resize/a/b", "/v1/forwarding", "/v2.1"):
        assert list(server.call("POST", path, {}).json) == ["itemNotFound"]
    answer = server.call("GET", "/v1/boot")
    assert (answer.fault["code"], answer.headers["Allow"]) == (405, "POST")


@pytest.mark.parametrize(
    "request_bytes",
    [
        b"\x16\x03\x01 member-token\r\n\r\n",
        b"POST /v1/boot HTTP/1.1\r\nHost: lab\r\nX-Auth-Token : member-token\r\n\r\n",
        head(2, extra="Transfer-Encoding: chunked\r\n"),
        head(2, extra="Content-Length: 3\r\n"),
        head(-1),
        head(0, extra=f"Long: {'a' * 17000}\r\n"),
        head(0, extra="Many: a\r\n" * 200),
        head(0, extra=f"Wide: {'a' * 14000}\r\n" * 5),
        head(None) + b"zz\r\n",
        b"POST http://[::1/v1/boot HTTP/1.1\r\nHost: lab\r\n\r\n",
        b"POST http://lab:port/v1/boot HTTP/1.1\r\nHost: lab\r\n\r\n",
    ],
    ids=range(11),
)
def test_broken_http_gets_a_fault_that_quotes_none_of_it(server, request_bytes):
    with server.connect() as link:
        link.sendall(request_bytes)
        answer = Answer.read(link)
    assert list(answer.json) == ["badRequest"]
    assert "member-token" not in answer.body.decode() + server.stderr()


def test_reports(server):
    start = server.events("serving")[0]
    assert (start["engine"], start["facts"], start["rules"]) == ("native", "inventory", 4)
    assert server.call("GET", "/healthz").json == {"status": "ok"}
    assert server.call("GET", "/readyz").json["policy_set"] == start["policy_set"]
    described = server.call("GET", "/v1/policies").json
    assert described["policy_set"] == start["policy_set"]
    assert {name: part["ok"] for name, part in described["reload"].items()} == {
        "policies": True,
        "inventory": True,
        "dry_run": True,
    }


def test_metrics_count_decisions_and_hold_no_text_of_a_caller(server):
    def counts():
        return [
            server.metric("decisions_total", operation="boot", verdict="denied"),
            server.metric("rule_outcomes_total", rule="lab/small", result="failed"),
            server.metric("decision_seconds_count"),
        ]

    before = counts()
    server.call("POST", "/v1/boot", boot("8", name="unique"), MEMBER)
    server.call("POST", f"/v1/forward{ACTION}", {"unique": {}}, MEMBER)
    assert [after - earlier for after, earlier in zip(counts(), before, strict=True)] == [1, 1, 2]
    assert b"unique" not in server.call("GET", "/metrics").body


def test_no_secret_is_written_and_stderr_is_all_json(server):
    server.call("POST", "/v1/boot", boot("8", adminPass="hunter2"), MEMBER)
    for secret in ("hunter2", "member-token"):
        assert secret not in server.stdout() + server.stderr()
    assert len(server.events()) == len(server.stderr().splitlines())
    assert server.events("internal_error") == []
