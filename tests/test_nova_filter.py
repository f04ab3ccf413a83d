"""The paste filter against a webhook that misbehaves. tests/cloud runs it inside real Nova."""

import ast
import contextlib
import http.server
import io
import itertools
import json
import socket
import ssl
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme

from webhook import nova_filter
from webhook.calls import read
from webhook.model import READ, Call

ALLOW = b'{"allowed": true}'
DENIAL = b'{"badRequest": {"code": 400, "message": "No."}}'
BODY = b'{"server": {"name": "web"}}'


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.asked.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        self.wfile.write(self.server.answer)


def answer(status, body, *headers):
    lines = [f"HTTP/1.1 {status} -", f"Content-Length: {len(body)}", *headers, "", ""]
    return "\r\n".join(lines).encode() + body


@contextlib.contextmanager
def listening(tls=None):
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        server.asked, server.answer = [], answer(200, ALLOW, "X-OpenStack-Request-ID: req-1")
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def webhook():
    with listening() as server:
        yield server


def context(**more):
    known = {"user_id": "ann", "project_id": "p1", "project_name": "läb", "roles": ["a", "b"]}
    return SimpleNamespace(**{"global_request_id": None, **known, **more})


def build(**options):
    """The filter around a Nova that answers with the body it read."""

    def nova(environ, start_response):
        start_response("202 Accepted", [("From", "nova")])
        return [environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))]

    return nova_filter.filter_factory({}, **{k: str(v) for k, v in options.items()})(nova)


def call(app, body=BODY, **more):
    environ = {
        "REQUEST_METHOD": "POST",
        "SCRIPT_NAME": "/v2.1",
        "PATH_INFO": "/servers",
        "CONTENT_TYPE": "application/json",
        "CONTENT_LENGTH": str(len(body)),
        "wsgi.input": io.BytesIO(body),
        "nova.context": context(),
        **more,
    }
    seen = SimpleNamespace()

    def start_response(status, headers):
        seen.status, seen.headers = int(status[:3]), dict(headers)

    seen.body = b"".join(app(environ, start_response))
    return seen


def assert_refused_for_an_outage(result):
    assert (result.status, result.headers["Retry-After"]) == (503, "1")
    message = json.loads(result.body)["serviceUnavailable"]["message"]
    assert "not available" in message
    assert message.endswith(f" Request ID: {result.headers['X-Compute-Request-Id']}")


def test_it_is_one_file_for_old_pythons_and_needs_only_the_standard_library():
    tree = ast.parse(Path(nova_filter.__file__).read_text(), feature_version=(3, 7))
    nodes = list(ast.walk(tree))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [one.name for node in nodes if isinstance(node, ast.Import) for one in node.names]
    assert {module.partition(".")[0] for module in modules} <= sys.stdlib_module_names


def test_an_allowed_body_is_still_there_for_nova(webhook):
    result = call(build(url=webhook.url))
    assert (result.status, result.headers, result.body) == (202, {"From": "nova"}, BODY)
    assert webhook.asked[0].body == BODY


def test_a_denial_is_passed_on(webhook):
    webhook.answer = answer(400, DENIAL, "X-OpenStack-Request-ID: req-2")
    result = call(build(url=webhook.url))
    assert (result.status, result.body) == (400, DENIAL)
    assert result.headers["X-OpenStack-Request-ID"] == "req-2"


def test_identity_comes_from_novas_context_alone(webhook):
    forged = {"HTTP_X_ROLES": "admin", "HTTP_OPENSTACK_SYSTEM_SCOPE": "all"}
    call(build(url=webhook.url), HTTP_X_AUTH_TOKEN="t", **forged)
    sent = webhook.asked[0].headers
    assert (sent["X-User-Id"], sent["X-Project-Id"], sent["X-Roles"]) == ("ann", "p1", "a,b")
    assert sent["X-Project-Name"].encode("latin-1").decode() == "läb"
    assert sent["X-Auth-Token"] == "t"  # for lookups
    assert "OpenStack-System-Scope" not in sent


@pytest.mark.parametrize(
    ("environ", "target"),
    [
        ({"SCRIPT_NAME": "/compute/v2"}, "/v2/servers"),
        ({"PATH_INFO": "/%73ervers?\n\xff"}, "/v2.1/%2573ervers%3F%0A%FF"),
        ({"QUERY_STRING": "_method=a%20b&c=\xe9 #"}, "/v2.1/servers?_method=a%20b&c=%E9%20%23"),
    ],
)
def test_the_path_is_the_one_that_nova_routes_on(webhook, environ, target):
    call(build(url=f"{webhook.url}/admission/"), REQUEST_METHOD="PUT", **environ)
    (asked,) = webhook.asked
    assert asked.path == "/admission/v1/nova/with-patch/forward"
    assert asked.headers["X-Forwarded-Method"] == "PUT"
    assert asked.headers["X-Forwarded-Uri"] == target


@pytest.mark.parametrize(
    ("method", "query", "asks"),
    [
        ("GET", "name=x", 0),
        ("HEAD", "", 0),
        ("GET", "_method=DELETE", 1),
        ("HEAD", "%5Fmethod=DELETE", 1),
        ("DELETE", "", 1),
    ],
)
def test_only_plain_reads_skip_the_webhook(webhook, method, query, asks):
    call(build(url=webhook.url), b"", REQUEST_METHOD=method, QUERY_STRING=query)
    assert len(webhook.asked) == asks


def test_it_never_skips_a_call_that_the_webhook_takes_for_a_write():
    methods = ("GET", "HEAD", "OPTIONS", "POST", "get")
    prefixes = ("", "/", "/0a1b", "/x")
    paths = ["/servers", "/flavors/1", "/os-hosts", "/os-hosts/h", "/os-hosts/a\nb//reboot"]
    paths += [f"/os-hosts/h/{action}" for action in ("reboot", "shutdown\n", "startup/")]
    queries = ("", "a=b", "_method=DELETE", "a;_method=put", "%5Fmethod=DELETE&_method")
    skipped = 0
    for method, prefix, path, query in itertools.product(methods, prefixes, paths, queries):
        environ = {"REQUEST_METHOD": method, "SCRIPT_NAME": "/v2.1", "QUERY_STRING": query}
        environ["PATH_INFO"] = prefix + path
        if nova_filter._only_reads(environ):
            target = nova_filter._call_headers(environ)["X-Forwarded-Uri"].decode()
            assert read(Call(method, target, {})).operation == READ, (method, target)
            skipped += 1
    assert skipped == 2 * 4 * 4 * 2


@pytest.mark.parametrize("action", ["associate", "disassociate", "disassociate_all"])
def test_nor_does_it_skip_a_get_that_changes_cinders_qos_specs(action):
    path = f"/qos-specs/x/{action}"
    assert read(Call("GET", f"/v3{path}", {}, service="cinder")).operation != READ
    assert not nova_filter._only_reads({"REQUEST_METHOD": "GET", "PATH_INFO": path})


@pytest.mark.parametrize(
    ("environ", "version"),
    [
        ({}, "2.1"),
        ({"HTTP_OPENSTACK_API_VERSION": "compute 2.5, volume 3.1, Compute 2.60 "}, "2.60"),
        ({"HTTP_X_OPENSTACK_NOVA_API_VERSION": "2.9"}, "2.9"),
        ({"HTTP_OPENSTACK_API_VERSION": "compute 2.6\r\nSet-Cookie: a"}, None),
        ({"HTTP_OPENSTACK_API_VERSION": "compute 2.60", "SCRIPT_NAME": "/v2"}, None),
    ],
)
def test_its_own_fault_has_novas_id_and_the_requests_microversion(webhook, environ, version):
    webhook.answer = b""
    result = call(build(url=webhook.url), **environ, **{"openstack.request_id": "req-nova"})
    assert result.headers["X-OpenStack-Request-ID"] == "req-nova"
    assert result.headers.get("X-OpenStack-Nova-API-Version") == version


@pytest.mark.parametrize(
    ("environ", "body"),
    [
        ({"CONTENT_LENGTH": "", "wsgi.input_terminated": True}, BODY),
        ({"CONTENT_LENGTH": "", "HTTP_TRANSFER_ENCODING": "chunked"}, BODY),
        ({"CONTENT_LENGTH": "-1"}, b""),
        ({"CONTENT_LENGTH": "4"}, BODY[:4]),
        ({"CONTENT_LENGTH": "4000"}, BODY),
    ],
)
def test_nova_reads_exactly_what_was_judged(webhook, environ, body):
    assert call(build(url=webhook.url), **environ).body == webhook.asked[0].body == body


def test_a_body_that_webob_has_read_is_read_again(webhook):
    stream = io.BytesIO(BODY)
    stream.read()
    environ = {"wsgi.input": stream, "webob.is_body_seekable": True}
    assert call(build(url=webhook.url), **environ).body == webhook.asked[0].body == BODY


def test_an_endless_body_is_refused(webhook):
    endless = SimpleNamespace(read=lambda size: b" " * min(size, 65536))
    environ = {"wsgi.input": endless, "CONTENT_LENGTH": "", "wsgi.input_terminated": True}
    assert call(build(url=webhook.url), **environ).status == 413
    assert webhook.asked == []


@pytest.mark.parametrize(("before", "after"), [(None, "req-1"), ("req-heat", "req-heat")])
def test_the_decisions_id_is_novas_global_id_unless_it_has_one(webhook, before, after):
    nova_context = context(global_request_id=before)
    call(build(url=webhook.url), **{"nova.context": nova_context})
    assert nova_context.global_request_id == after


@pytest.mark.parametrize(
    "nonsense",
    [
        b"",
        b"not HTTP\r\n",
        answer(200, b"<html>Welcome</html>"),
        answer(200, b'{"allowed": "false"}'),
        answer(200, b"[true]"),
        answer(200, b"\xff"),
        answer(200, ALLOW)[:-3],
        answer(204, b""),
        answer(302, DENIAL, "Location: /elsewhere"),
        answer(502, b"Bad Gateway"),
    ],
)
def test_anything_but_a_verdict_is_a_refusal(webhook, nonsense):
    webhook.answer = nonsense
    assert_refused_for_an_outage(call(build(url=webhook.url)))


@pytest.mark.parametrize("listens", [False, True], ids=["down", "hanging"])
def test_no_answer_is_a_refusal(listens, caplog):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        app = build(url=f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05)
        assert_refused_for_an_outage(call(app))
    assert ("timed out" if listens else "refused") in caplog.text


def test_before_the_auth_context_it_refuses_and_says_why(webhook, caplog):
    assert_refused_for_an_outage(call(build(url=webhook.url), **{"nova.context": None}))
    assert "after keystonecontext" in caplog.text


def test_a_line_break_in_a_value_makes_no_header(webhook):
    call(build(url=webhook.url), **{"nova.context": context(project_name="x\r\nX-Domain-Id: d")})
    assert "X-Domain-Id" not in webhook.asked[0].headers


def test_proxy_variables_are_ignored(webhook, monkeypatch):
    with listening() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        call(build(url=webhook.url))
    assert (len(webhook.asked), proxy.asked) == (1, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_secret_is_the_files_first_line_and_follows_the_file(webhook, tmp_path, encoding):
    secret = tmp_path / "secret"
    secret.write_bytes("\r\n one \r\ntwo\r\n".encode(encoding))
    app = build(url=webhook.url, secret_file=secret)
    call(app)
    secret.write_text("two")
    call(app)
    assert [asked.headers["X-Admission-Secret"] for asked in webhook.asked] == ["one", "two"]
    secret.unlink()
    assert_refused_for_an_outage(call(app))


def test_tls_checks_the_webhook_and_shows_a_client_certificate(tmp_path):
    authority, ca_file, cert_file = trustme.CA(), tmp_path / "ca.pem", tmp_path / "nova.pem"
    authority.cert_pem.write_to_path(ca_file)
    authority.issue_cert("nova.example").private_key_and_cert_chain_pem.write_to_path(cert_file)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.verify_mode = ssl.CERT_REQUIRED
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.configure_trust(tls)
    with listening(tls) as webhook:
        assert call(build(url=webhook.url, ca_file=ca_file, cert_file=cert_file)).status == 202
        assert_refused_for_an_outage(call(build(url=webhook.url, ca_file=ca_file)))
        assert_refused_for_an_outage(call(build(url=webhook.url, cert_file=cert_file)))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"url": ""}, "url must be"),
        ({"url": "127.0.0.1:8080"}, "url must be"),
        ({"url": "http://127.0.0.1:eighty"}, "eighty"),
        ({"timout": "3"}, "unknown option timout"),
        ({"service": "glance"}, "service must be one of nova, cinder, neutron"),
        ({"timeout": "soon"}, "timeout must be"),
        ({"timeout": "0"}, "timeout must be"),
        ({"timeout": "inf"}, "timeout must be"),
        ({"secret_file": "no-such-file"}, "no-such-file"),
        ({"secret_file": "/dev/null"}, "holds no secret"),
        ({"ca_file": "ca.pem"}, "need an https url"),
        ({"url": "https://127.0.0.1", "ca_file": "no-ca.pem"}, "cannot load no-ca.pem"),
        ({"url": "https://127.0.0.1", "key_file": "key.pem"}, "key_file needs cert_file"),
    ],
)
def test_a_wrong_option_stops_novas_start(options, words):
    with pytest.raises(ValueError, match=f"admission filter in api-paste.ini: .*{words}"):
        build(**{"url": "http://127.0.0.1:8080", **options})


@pytest.mark.parametrize("first_says", [b"", answer(503, DENIAL), answer(200, b"<html>")])
def test_the_next_url_is_asked_when_one_gives_no_verdict(webhook, first_says):
    with listening() as first:
        first.answer = first_says
        app = build(url=f"{first.url} {webhook.url}")
        assert call(app).status == 202
        first.answer = answer(400, DENIAL)
        assert call(app).status == 400
    assert len(webhook.asked) == 1


def test_every_replica_is_sent_the_same_id_which_no_client_can_choose(webhook):
    with listening() as first:
        first.answer = b""
        app = build(url=f"{first.url} {webhook.url}")
        for _ in range(2):
            call(app, HTTP_X_ADMISSION_CALL_ID="the-clients-own-choice")
    ids = [[one.headers["X-Admission-Call-ID"] for one in each.asked] for each in (first, webhook)]
    assert ids[0] == ids[1]
    assert len(set(ids[0])) == 2


def test_a_refusal_is_reported_before_the_client_has_it_though_the_judge_has_gone(webhook):
    webhook.answer = answer(204, b"")

    def nova(environ, start_response):
        judge.answer = b""
        start_response("409 Conflict", [])
        return []

    def start_response(status, headers):
        reports.extend(json.loads(asked.body) for asked in webhook.asked)

    reports = []
    with listening() as judge:
        judge.answer = answer(200, b'{"allowed": true, "id": "req-7"}')
        app = nova_filter.filter_factory({}, url=f"{judge.url} {webhook.url}")(nova)
        call(lambda environ, _: app(environ, start_response))
    assert reports == [{"id": "req-7", "status": 409, "location": ""}]


@pytest.mark.parametrize(
    ("service", "key"), [("cinder", "serviceUnavailable"), ("neutron", "NeutronError")]
)
def test_in_another_service_it_names_that_one_and_fails_in_its_shape(webhook, service, key):
    app = build(url=webhook.url, service=service)
    inside = {f"{service}.context": context(), "nova.context": None}
    assert call(app, **inside).status == 202
    assert webhook.asked[0].path == f"/v1/{service}/with-id/forward"
    webhook.answer = b""
    outage = call(app, **inside)
    assert "not available" in json.loads(outage.body)[key]["message"]
    assert "X-OpenStack-Nova-API-Version" not in outage.headers


@pytest.mark.parametrize(("service", "user"), [("nova", "ann"), ("cinder", None)])
def test_in_cinder_it_must_be_named_so_and_come_after_the_caller(webhook, caplog, service, user):
    inside = {"cinder.context": context(user_id=user), "nova.context": None}
    assert_refused_for_an_outage(call(build(url=webhook.url, service=service), **inside))
    assert f"finds no caller of {service}" in caplog.text
    assert webhook.asked == []
