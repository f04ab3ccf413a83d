"""A small HTTP load generator for loopback. At a fixed rate it never sleeps: give it a core."""

import itertools
import select
import socket
import time
from collections import deque
from collections.abc import Iterable

_PATIENCE = 30  # seconds without an answer


def post(path: str, body: bytes) -> bytes:
    head = f"POST {path} HTTP/1.1\r\nHost: bench\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def drive(
    port: int, requests: Iterable[bytes], count: int, *, rate: float = 0, connections: int = 16
) -> list[float]:
    """Send `count` requests over kept-alive connections, and give each one's latency in seconds.

    At a `rate`, latency counts from when a request was due, so a stall delays all those behind it
    and shows in full. Without one, each connection sends as soon as it has its answer.
    """
    links = [socket.create_connection(("127.0.0.1", port)) for _ in range(connections)]
    by_number = {link.fileno(): link for link in links}
    poller = select.epoll()
    for link in links:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        poller.register(link, select.EPOLLIN)
    idle, cycle = deque(links), itertools.cycle(requests)
    waiting: dict[int, tuple[float, bytes]] = {}
    latencies: list[float] = []
    sent, start = 0, time.perf_counter()
    heard = start
    try:
        while len(latencies) < count:
            now = time.perf_counter()
            while idle and sent < count and (due := start + sent / rate if rate else now) <= now:
                link = idle.popleft()
                waiting[link.fileno()] = due, b""
                link.sendall(next(cycle))
                sent += 1
            for number, _ in poller.poll(0 if rate else 1):
                if not (data := by_number[number].recv(1 << 16)):
                    raise ConnectionError("the server closed a connection")
                due, answer = waiting[number]
                heard = time.perf_counter()
                if _is_whole(answer := answer + data):
                    latencies.append(heard - due)
                    idle.append(by_number[number])
                else:
                    waiting[number] = due, answer
            if now - heard > _PATIENCE:
                raise TimeoutError("the server stopped answering")
    finally:
        for link in links:
            link.close()
        poller.close()
    return latencies


def _is_whole(answer: bytes) -> bool:
    head, found, body = answer.partition(b"\r\n\r\n")
    if not found:
        return False
    if not head.startswith(b"HTTP/1.1 200"):
        raise ValueError(f"unexpected answer: {answer[:300]!r}")
    length = head.partition(b"Content-Length: ")[2].partition(b"\r")[0]
    return len(body) >= int(length) if length else body.endswith(b"0\r\n\r\n")
