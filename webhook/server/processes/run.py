"""Open the port, say what is serving, and run one worker or several."""

import ipaddress
import os
import resource
import signal
import socket
from contextlib import suppress
from typing import NamedTuple

from webhook import __version__
from webhook.model import UserError
from webhook.server.admission.service import ServiceSetup
from webhook.server.events import events
from webhook.server.limits import BACKLOG
from webhook.server.processes.reloader import report_dry_run
from webhook.server.processes.supervisor import Supervisor
from webhook.server.processes.worker import SIGNALS, run_worker


class ListenAddress(NamedTuple):
    family: socket.AddressFamily
    ip: str
    port: int

    @classmethod
    def resolve(cls, host: str, port: int) -> "ListenAddress":
        """The address that a name stands for; the IPv4 one if it has both."""
        try:
            found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            raise UserError(f"--host {host!r} is no address or known name: {error}") from error
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        return cls(family, str(address[0]), port)

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.ip).is_loopback

    def __str__(self) -> str:
        return f"[{self.ip}]:{self.port}" if ":" in self.ip else f"{self.ip}:{self.port}"


def run(service: ServiceSetup, address: ListenAddress) -> None:
    """Serve until SIGTERM or SIGINT."""
    _allow_many_connections()
    for check in service.checks:
        check.report_at_start()
    with _listen(address) as listener:
        bound = address._replace(port=listener.getsockname()[1])
        if len(service.worker_metrics) > 1:
            Supervisor(service, listener).run(lambda: _announce(service, bound))
        else:
            signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)  # until the worker has its handlers
            run_worker(service, listener, lambda: _announce(service, bound))
    events.info("stopped")


def _listen(address: ListenAddress) -> socket.socket:
    try:
        return socket.create_server(
            (address.ip, address.port),
            family=address.family,
            backlog=BACKLOG,
            dualstack_ipv6=address.ip == "::",
        )
    except (OSError, ValueError) as error:
        number = getattr(error, "errno", None)
        reason = os.strerror(number) if number else error
        raise UserError(f"Cannot listen on {address}: {reason}.") from error


def _allow_many_connections() -> None:
    """The usual soft limit of 1024 open files is soon reached by gateways' idle connections."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def _announce(service: ServiceSetup, address: ListenAddress) -> None:
    policies = service.policies.state.value
    if service.facts.name == "sample":
        events.warning(
            "sample_inventory",
            message="Using the built-in sample inventory and its demo tokens, on loopback only. "
            "Give --inventory or --os-cloud for a real cloud.",
        )
    if service.dry_run.state.value:
        report_dry_run()
    service.facts.report_warnings()
    events.info(
        "serving",
        url=f"{'https' if service.senders.tls else 'http'}://{address}",
        port=address.port,
        engine=policies.engine,
        facts=service.facts.name,
        rules=len(policies.rules),
        policy_set=policies.hash,
        revision=policies.revision,
        workers=len(service.worker_metrics),
        version=__version__,
        pid=os.getpid(),
    )
