"""Slow, greedy and broken clients, and that they leave room for the others."""

import json
import socket
from contextlib import ExitStack
from http.client import parse_headers
from threading import Thread

import pytest

from tests.facts.cloud.stand_in import running_stand_in
from tests.server.lab import MEMBER, REQUEST_ID, SERVER, boot, boots, head, serve_lab
from tests.support.serving import Answer, wait_for

LARGE = json.dumps(boot("8")).encode()
WHOLE = head(len(LARGE)) + LARGE
CHUNKED = head(None) + b"%x\r\n%b\r\n0\r\n\r\n" % (len(LARGE), LARGE)
PROBE = b"GET /healthz HTTP/1.1\r\nHost: lab\r\n\r\n"
WIDE_HEADER = b"Wide: %b\r\n" % (b"a" * 16000)


def is_closed(link):
    try:
        return link.recv(100) == b""
    except ConnectionResetError:
        return True


def next_status(answers):
    """Read one answer from a buffered stream, which may hold the following ones too."""
    status = int(answers.readline().split()[1])
    answers.read(int(parse_headers(answers)["Content-Length"]))
    return status


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    """A server whose timeouts never come, so that only another limit can end a request."""
    flags = ["--client-timeout", 3600, "--idle-timeout", 3600, "--max-in-flight", 4]
    with serve_lab(tmp_path_factory.mktemp("lab"), *flags, "--max-connections", 12) as server:
        yield server


def test_too_many_requests_in_flight_are_refused_until_there_is_room(tmp_path, cli):
    flags = ["--max-in-flight", 2, "--client-timeout", 3600, "--log", tmp_path / "log"]
    with serve_lab(tmp_path, *flags) as server:
        with server.connect() as first, server.connect() as second:
            for link in (first, second):
                link.sendall(head(len(LARGE)))
            wait_for(lambda: server.metric("in_flight") == 2)
            for path in ("/v1/review", "/v1/boot"):
                answer = server.call("POST", path, boot("1"), MEMBER)
                assert (answer.fault["code"], answer.headers["Retry-After"]) == (503, "1")
            assert server.decisions()[-1]["id"] == answer.headers[REQUEST_ID]
            assert server.metric("refusals_total", reason="overloaded") == 2
            assert server.call("GET", "/v1/forward/v2.1/servers").status == 200
            first.sendall(LARGE)
            assert Answer.read(first).status == 400
            assert boots(server, "1")
        wait_for(lambda: server.metric("in_flight") == 0, "a lost client's place to be freed")
    assert cli("replay", tmp_path / "log", "--fail-on-change").exit_code == 0


def test_slow_and_idle_clients_are_cut_off(tmp_path):
    with serve_lab(tmp_path, "--client-timeout", 1, "--idle-timeout", 2) as server:
        silent, half_head, half_body, idle, deaf = links = [server.connect() for _ in range(5)]
        half_head.sendall(head(100)[:30])
        half_body.sendall(head(100) + b"{")
        idle.sendall(head(len(LARGE)) + LARGE)
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        deaf.sendall(b"GET /openapi.json HTTP/1.1\r\nHost: lab\r\n\r\n" * 1000)
        assert Answer.read(idle).status == 400
        assert Answer.read(half_body).fault["code"] == 408
        assert all(map(is_closed, (silent, half_head, idle)))
        wait_for(lambda: server.metric("refusals_total", reason="slow") >= 4)
        for link in links:
            link.close()


def test_a_half_sent_pipelined_request_is_cut_off_and_an_idle_connection_is_not(tmp_path):
    flags = ["--client-timeout", 1, "--idle-timeout", 3600]
    with serve_lab(tmp_path, *flags) as server, ExitStack() as stack:

        def answered(*pieces):
            link = stack.enter_context(server.connect())
            for piece in pieces:
                link.sendall(piece)
                server.call("GET", "/healthz")  # by now it has read the piece
            assert Answer.read(link).status in (200, 400)
            return link

        requests = (WHOLE, CHUNKED, PROBE)
        idle = [answered(whole) for whole in requests]
        idle += [answered(whole[:-cut], whole[-cut:]) for whole in requests for cut in (1, 3)]
        stalled = [answered(whole + WHOLE[:cut]) for whole in requests for cut in (1, 24)]
        stalled += [answered(whole[:-3], whole[-3:] + WHOLE[:30]) for whole in requests]
        assert all(map(is_closed, stalled))
        for link in idle:
            link.sendall(PROBE)
            assert Answer.read(link).status == 200


@pytest.mark.parametrize("first", [WHOLE, CHUNKED], ids=["sized", "chunked"])
@pytest.mark.parametrize("count", [40, 3000])
def test_requests_pipelined_behind_a_late_body_are_all_answered_in_order(patient, first, count):
    with patient.connect() as link, link.makefile("rb") as answers:
        link.sendall(first[:-5])
        wait_for(lambda: patient.metric("in_flight") == 1)
        pair = PROBE + PROBE.replace(b"/healthz", b"/nowhere")
        sender = Thread(target=link.sendall, args=[first[-5:] + pair * (count // 2)])
        sender.start()
        statuses = [next_status(answers) for _ in range(count + 1)]
        sender.join()
    assert statuses == [400] + [200, 404] * (count // 2)


@pytest.mark.parametrize(
    "bad",
    [
        b"GET / HTTP/1.1\r\nHost: lab\r\nX-Auth-Token: s3cret\0\r\n\r\n",
        b"GET / HTTP/1.1\nX-Auth-Token: s3cret\n\n",
        b"\x16\x03\x01 s3cret",
        head(2, extra="Transfer-Encoding: chunked\r\n"),
        PROBE[:-2] + b"A: s3cret\r\n" * 200 + b"\r\n",
        PROBE[:-2] + WIDE_HEADER * 5 + b"\r\n",
    ],
    ids=["NUL", "bare LF", "TLS", "two lengths", "many headers", "large head"],
)
def test_what_is_not_http_gets_a_fault_after_the_answers_before_it(patient, bad):
    with patient.connect() as link, link.makefile("rb") as answers:
        link.sendall(PROBE + bad)
        assert next_status(answers) == 200
        assert answers.readline().split()[1] == b"400"
        body = answers.read(int(parse_headers(answers)["Content-Length"]))
    assert "not valid HTTP" in json.loads(body)["badRequest"]["message"]
    assert "s3cret" not in body.decode() + patient.stderr()
    assert not patient.events("internal_error")


def test_a_body_of_many_tiny_chunks_is_read_whole(patient):
    chunks = b"".join(b"1;note=a\r\n%c\r\n" % byte for byte in LARGE + b" " * 30_000)
    with patient.connect() as link:
        for _ in range(2):
            link.sendall(head(None) + chunks + b"0\r\nTrailer: a\r\n\r\n\r\n")
            assert "4 vCPUs" in Answer.read(link).fault["message"]


def test_a_body_so_large_that_reading_pauses_is_answered_and_so_is_the_next(tmp_path):
    body = LARGE + b" " * 4_000_000
    with serve_lab(tmp_path, "--max-body-bytes", len(body)) as server, server.connect() as link:
        for _ in range(2):
            link.sendall(head(len(body)) + body)
            assert "4 vCPUs" in Answer.read(link).fault["message"]


@pytest.mark.parametrize(
    "chunk", [b"zz\r\n", b"2\r\n{}xx", b"2\r\n{}\r\n-1\r\n", b"0\r\nno colon\r\n\r\n"]
)
def test_a_malformed_chunk_gets_a_400_without_a_wait(patient, chunk):
    with patient.connect() as link:
        link.sendall(head(None))
        wait_for(lambda: patient.metric("in_flight") == 1)
        link.sendall(chunk)
        assert "wrongly framed" in Answer.read(link).fault["message"]
        assert is_closed(link)
    assert all(event["level"] != "error" for event in patient.events())


@pytest.mark.parametrize("start", [head(0)[:-2], CHUNKED[:-2]], ids=["headers", "trailers"])
def test_headers_that_never_end_are_refused_at_the_limit(patient, start):
    with patient.connect() as link:
        link.sendall(start)
        patient.call("GET", "/healthz")
        link.sendall(WIDE_HEADER * 4 + WIDE_HEADER[:2000])
        assert Answer.read(link).fault["code"] == 400


def test_the_limit_on_headers_is_for_each_request(patient):
    with patient.connect() as link:
        for _ in range(3):
            link.sendall(PROBE[:-2] + WIDE_HEADER * 4 + b"\r\n")
            assert Answer.read(link).status == 200


def test_a_new_connection_beyond_the_limit_replaces_the_longest_unused(patient):
    with ExitStack() as stack:
        working = stack.enter_context(patient.connect())
        working.sendall(head(len(LARGE)))
        wait_for(lambda: patient.metric("in_flight") == 1)
        stalled = [stack.enter_context(patient.connect()) for _ in range(20)]
        assert boots(patient, "1")
        assert all(map(is_closed, stalled[:10]))
        working.sendall(LARGE)
        assert Answer.read(working).status == 400


def test_slow_bodies_give_up_their_places_to_a_whole_request(patient):
    with ExitStack() as stack:
        slow = [stack.enter_context(patient.connect()) for _ in range(4)]
        for count, link in enumerate(slow, 1):
            link.sendall(head(len(LARGE)))
            wait_for(lambda count=count: patient.metric("in_flight") == count)
        assert boots(patient, "1")
        assert Answer.read(slow[0]).fault["code"] == 503
        slow[1].sendall(LARGE)
        assert Answer.read(slow[1]).status == 400


def test_calls_that_hang_in_the_proxied_nova_leave_room_for_others(tmp_path):
    flags = ["--max-in-flight", 3]
    with (
        running_stand_in() as nova,
        serve_lab(tmp_path, *flags, "--upstream", nova.url) as server,
        ExitStack() as stack,
    ):
        released = nova.hold("os-volume_attachments")
        links = [stack.enter_context(server.connect()) for _ in range(3)]
        for number, link in enumerate(links):
            link.sendall(
                PROBE.replace(b"/healthz", b"/v2.1/servers/%d/os-volume_attachments" % number)
            )
        wait_for(lambda: nova.count("os-volume_attachments") == 3)
        one_more = server.call("GET", f"/v2.1/servers/{SERVER}/os-volume_attachments")
        assert (one_more.fault["code"], one_more.headers["Retry-After"]) == (503, "1")
        nova.tokens["member-token"] = nova.tokens["member"]
        assert server.call("POST", "/v2.1/servers", boot("1"), MEMBER).status == 202
        assert boots(server, "1")
        released.set()
        wait_for(lambda: server.metric("in_flight") == 0)
