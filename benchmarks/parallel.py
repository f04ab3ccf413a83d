"""Bursts of parallel calls to real Nova, with reservations in SQLite, MariaDB and Galera.

    python -m benchmarks.parallel [--store galera] [--rounds N]

Two replicas of two workers stand behind HAProxy. With Galera, each writes to another of its three
nodes, which is the hardest case. It needs tests/cloud/setup.sh and Debian's galera-4. It exits 1 if
a rule is broken.
"""

import argparse
import contextlib
import getpass
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tests.cloud.parallel import SERVERS, Project, boot, gateway, replicas
from tests.cloud.rig.cloud import Cloud, running_cloud
from tests.cloud.rig.mariadb import query, running_mariadb
from tests.cloud.rig.processes import free_port, installed
from tests.support.serving import wait_for

STORES = ("sqlite", "mariadb", "galera")
BOOTS = 50


@contextlib.contextmanager
def galera(folder: Path) -> Iterator[list[Path]]:
    """The sockets of three nodes."""
    # A new node gets its data from an rsync daemon, which cannot write as root.
    user = "nobody" if os.geteuid() == 0 else getpass.getuser()
    ports = [free_port() for _ in range(3)]
    with contextlib.ExitStack() as stack:
        sockets: list[Path] = []
        for port in ports:
            peers = f"127.0.0.1:{ports[0]}" if sockets else ""
            provider = f"gmcast.listen_addr=tcp://127.0.0.1:{port};gcache.size=16M"
            options = (
                *("--wsrep-on", "--binlog-format=ROW", "--innodb-autoinc-lock-mode=2"),
                f"--wsrep-provider={installed('/usr/lib/galera/libgalera_smm.so')}",
                f"--wsrep-provider-options={provider};ist.recv_addr=127.0.0.1:{free_port()}",
                f"--wsrep-cluster-address=gcomm://{peers}",
                f"--wsrep-node-address=127.0.0.1:{port}",
                f"--wsrep-sst-receive-address=127.0.0.1:{free_port()}",
            )
            node = running_mariadb(folder / f"{port}.log", *options, user=user)
            sockets.append(stack.enter_context(node))
        for socket in sockets:
            wait_for(lambda: _is_in_cluster(socket), "Galera")  # noqa: B023
        yield sockets


def _is_in_cluster(socket: Path) -> bool:
    status = dict(query(socket, "SHOW STATUS LIKE 'wsrep_%'"))
    return bool(status["wsrep_cluster_size"] == "3" and status["wsrep_ready"] == "ON")


@contextlib.contextmanager
def databases(store: str, folder: Path) -> Iterator[list[str | None]]:
    """A URL for each replica."""
    if store == "sqlite":
        yield [None, None]
        return
    with contextlib.ExitStack() as stack:
        if store == "galera":
            sockets = stack.enter_context(galera(folder))[:2]
        else:
            sockets = [stack.enter_context(running_mariadb(folder / "mariadb.log"))] * 2
        query(sockets[0], "CREATE DATABASE admission")
        yield [f"mysql://root@localhost/admission?unix_socket={socket}" for socket in sockets]


def measure(cloud: Cloud, store: str, folder: Path, rounds: int) -> bool:
    cloud.reset()
    with (
        databases(store, folder) as urls,
        replicas(cloud, folder, urls) as webhooks,
        gateway("haproxy", cloud, webhooks, folder) as url,
    ):
        project = Project(cloud, url)
        project.burst([boot(f"vm-{number}") for number in range(BOOTS)])
        made = len(project.servers())
        mixed = Counter[int]()
        for (_, status), count in project.mixed_bursts(seed=2, rounds=rounds).items():
            mixed[status] += count

        def total(name: str, **labels: str) -> float:
            return sum(float(each.metric(name, **labels)) for each in webhooks)

        cells = (
            store,
            made,
            f"{sum(n for status, n in mixed.items() if status < 300)} of {mixed.total()}",
            f"{total('reservations_total', result='retried'):.0f}",
            f"{total('store_failures_total'):.0f}",
            f"{total('store_seconds_sum') / total('store_seconds_count') * 1000:.0f} ms",
        )
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    return bool(made == SERVERS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", choices=STORES, action="append", help="by default, all")
    parser.add_argument("--rounds", type=int, default=5, help="of mixed calls")
    given = parser.parse_args()
    columns = f"Store | Servers from {BOOTS} boots | Mixed calls done | Lost races | Store failures"
    print(f"| {columns} | Mean time in the store |\n{'|---' * 6}|")
    with tempfile.TemporaryDirectory() as name, running_cloud(Path(name)) as cloud:
        held = [
            measure(cloud, store, Path(tempfile.mkdtemp(dir=name)), given.rounds)
            for store in given.store or STORES
        ]
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
