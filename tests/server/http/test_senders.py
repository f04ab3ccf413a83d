"""Secrets, TLS, client certificates, and what an authenticated sender may say."""

import signal
import ssl
from contextlib import ExitStack, closing

import pytest
import trustme

from tests.facts.cloud.stand_in import running_stand_in
from tests.server.lab import ADMIN, MEMBER, NEW_FLAVOR, envelope, head, save, serve_lab
from tests.support.serving import Answer, wait_for

SENDER = {"X-Admission-Secret": "first"}
AS_ADMIN = {"X-User-Id": "u", "X-Project-Id": "lab", "X-Roles": "reader,Admin"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def server(folder):
    (folder / "secret").write_bytes(b"\xef\xbb\xbffirst\r\n\r\n second \r\n")
    with serve_lab(folder, "--secret-file", folder / "secret", "--trust-identity") as server:
        yield server


def create(server, headers, **options):
    return server.call("POST", "/v1/flavor-create", NEW_FLAVOR, headers, **options).status


@pytest.mark.parametrize(
    ("secret", "status"),
    [("first", 200), ("second", 200), ("", 401), ("firs", 401), ("FIRST", 401), (b"\xff", 401)],
)
def test_a_sender_needs_a_line_of_the_secret_file(server, secret, status):
    assert create(server, {**ADMIN, "X-Admission-Secret": secret}) == status


def test_only_probes_and_metrics_need_no_authentication(server):
    before = len(server.decisions())
    for path in ("/v1/boot", "/v1/resize/a", "/v1/review", "/v1/forward", "/v1/forward/v2.1/a"):
        assert "X-Admission-Secret" in server.call("POST", path, {}, AS_ADMIN).fault["message"]
    assert server.call("GET", "/v1/policies").status == 401
    assert server.call("GET", "/v1/policies", None, SENDER).status == 200
    for path in ("/healthz", "/readyz", "/metrics", "/openapi.json"):
        assert server.call("GET", path).status == 200
    assert len(server.decisions()) == before
    assert server.metric("refusals_total", reason="unproven") >= 5


def test_an_authenticated_sender_may_say_who_is_calling(server):
    assert create(server, {**SENDER, **MEMBER, **AS_ADMIN}) == 200
    assert create(server, {**SENDER, **ADMIN, **AS_ADMIN, "X-Roles": "member"}) == 403
    assert create(server, {**SENDER, **MEMBER}) == 403
    for claim in ({"caller": {"user_id": "u", "roles": ["admin"]}}, {"headers": AS_ADMIN}):
        call = envelope(NEW_FLAVOR, path="/v2.1/flavors", **claim)
        assert server.call("POST", "/v1/review", call, SENDER).json["allowed"] is True
        assert server.call("POST", "/v1/review", call).status == 401


def test_a_secret_can_be_changed_while_serving_and_is_never_written(server, folder):
    save(folder / "secret", "first\nthe-third\n")
    wait_for(lambda: create(server, {**ADMIN, "X-Admission-Secret": "the-third"}) == 200)
    assert create(server, {**ADMIN, "X-Admission-Secret": "second"}) == 401
    save(folder / "secret", "\n")
    wait_for(lambda: server.metric("reload_failing", source="secret"))
    assert [create(server, ADMIN), create(server, {**ADMIN, **SENDER})] == [401, 200]
    assert "the-third" not in server.stdout() + server.stderr()


def test_a_proxys_users_need_no_secret_and_are_never_believed(tmp_path):
    (tmp_path / "secret").write_text("first")
    flags = ["--secret-file", tmp_path / "secret", "--trust-identity"]
    with running_stand_in() as nova, serve_lab(tmp_path, *flags, "--upstream", nova.url) as server:
        for sender in ({}, SENDER):
            headers = {**sender, **MEMBER, **AS_ADMIN}
            assert server.call("POST", "/v2.1/flavors", NEW_FLAVOR, headers).status == 403
        for path in ("/metrics", "/v1/policies"):
            assert [server.call("GET", path, None, h).status for h in ({}, SENDER)] == [401, 200]


def test_a_proxy_without_a_secret_shows_its_policies_to_nobody(tmp_path):
    with running_stand_in() as nova, serve_lab(tmp_path, "--upstream", nova.url) as server:
        for path in ("/v1/policies", "/v1/policies?a"):
            answer = server.call("GET", path, None, ADMIN)
            assert (answer.status, b"lab/small" in answer.body) == (403, False)
            assert "--secret-file" in answer.fault["message"]


def client(server_authority, own_authority=None):
    context = ssl.create_default_context()
    server_authority.configure_trust(context)
    if own_authority:
        own_authority.issue_cert("gateway.example").configure_cert(context)
    return context


def test_client_certificates_and_their_renewal(tmp_path):
    def install(authority):
        pem = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
        save(tmp_path / "server.pem", pem.bytes().decode())
        save(tmp_path / "ca.pem", authority.cert_pem.bytes().decode())

    def attempt(context):
        try:
            return create(server, ADMIN, tls=context)
        except OSError:
            return "cut off"

    ours, other = trustme.CA(), trustme.CA()
    install(ours)
    flags = ["--tls-cert", tmp_path / "server.pem", "--tls-client-ca", tmp_path / "ca.pem"]
    with serve_lab(tmp_path, *flags) as server:
        assert server.url.startswith("https://")
        assert attempt(client(ours, ours)) == 200
        assert attempt(client(ours)) == 401
        assert attempt(client(ours, other)) == "cut off"
        assert attempt(None) == "cut off"
        assert server.call("GET", "/readyz", tls=client(ours)).status == 200
        # Authentication alone does not make identity headers count.
        assert create(server, {**MEMBER, **AS_ADMIN}, tls=client(ours, ours)) == 403

        install(other)
        wait_for(lambda: attempt(client(other, other)) == 200)
        assert attempt(client(other, ours)) == "cut off"
        assert attempt(client(other)) == 401


class Gateway:
    """A client that keeps its connection open, and offers its last session when it reconnects."""

    def __init__(self, server, context, version):
        context.maximum_version = version
        self._server, self._context, self._session, self.link = server, context, None, None

    def connect(self):
        self.close()
        self.link = self._context.wrap_socket(
            self._server.connect(), server_hostname="127.0.0.1", session=self._session
        )

    def ask(self, *, reconnect=False):
        try:
            if reconnect:
                self.connect()
            self.link.sendall(b"GET /v1/policies HTTP/1.1\r\nHost: lab\r\n\r\n")
            status = Answer.read(self.link).status
        except OSError:
            return "cut off"
        self._session = self.link.session
        return status

    def close(self):
        if self.link:
            self.link.close()


def test_a_certificate_that_expires_loses_its_open_connection_and_its_session(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, time\nnow = time.time\n"
        f"time.time = lambda: now() + 1e11 * os.path.exists({str(tmp_path / 'later')!r})\n"
    )
    ours = trustme.CA()
    ours.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "tls.pem")
    ours.cert_pem.write_to_path(tmp_path / "ca.pem")
    flags = ["--tls-cert", tmp_path / "tls.pem", "--tls-client-ca", tmp_path / "ca.pem"]
    with (
        serve_lab(tmp_path, *flags, env={"PYTHONPATH": str(tmp_path)}) as server,
        closing(Gateway(server, client(ours, ours), ssl.TLSVersion.TLSv1_3)) as gateway,
    ):
        assert gateway.ask(reconnect=True) == 200
        (tmp_path / "later").touch()
        wait_for(lambda: gateway.ask() == "cut off")
        assert gateway.ask(reconnect=True) == "cut off"


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_removed_ca_loses_its_open_connections_and_its_sessions(tmp_path, version, workers):
    def trust(*authorities):
        save(tmp_path / "ca.pem", "".join(each.cert_pem.bytes().decode() for each in authorities))

    def reload():
        before = len(reloads())
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: len(reloads()) == before + workers)

    def reloads():
        return [event for event in server.events("reloaded") if event["source"] == "tls"]

    kept, removed = trustme.CA(), trustme.CA()
    kept.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "tls.pem")
    trust(kept, removed)
    flags = ["--tls-cert", tmp_path / "tls.pem", "--tls-client-ca", tmp_path / "ca.pem"]
    flags += ["--workers", workers, "--reload-interval", 0, "--client-timeout", 3600]
    with serve_lab(tmp_path, *flags) as server, ExitStack() as stack:
        idle, resuming, slow, busy, probe = (
            stack.enter_context(closing(Gateway(server, client(kept, authority), version)))
            for authority in (removed, removed, removed, kept, None)
        )
        for gateway in (idle, resuming, resuming, slow, busy):
            assert gateway.ask(reconnect=True) == 200
        assert resuming.link.session_reused
        assert probe.ask(reconnect=True) == 401

        trust(removed, kept, trustme.CA())  # adding a CA disturbs nobody
        reload()
        assert [idle.ask(), resuming.ask(), busy.ask()] == [200, 200, 200]

        slow.link.sendall(b"GET /v1/policies HTTP/1.1\r\n")
        busy.link.sendall(head(2, extra="Expect: 100-continue\r\n"))
        assert b"100 Continue" in busy.link.recv(100)
        trust(kept)
        reload()
        assert [idle.ask(), resuming.ask(reconnect=True)] == ["cut off", "cut off"]
        assert slow.link.recv(100) == b""
        busy.link.sendall(b"{}")
        answer = Answer.read(busy.link)
        assert (answer.status, answer.headers["Connection"]) == (400, "close")
        assert [busy.ask(reconnect=True), probe.ask()] == [200, 401]
