"""`nova-admission serve`: the webhook itself."""

import os
import re
import signal
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import click

from webhook.audit.chain import read_key
from webhook.audit.log import DecisionLog
from webhook.bodies.redaction import Redaction, changed_redaction
from webhook.cli import deployment
from webhook.cli.deployment import upstream_service
from webhook.cli.serve_flags import serve_flags
from webhook.facts.inventory.loader_process import load_for_serving
from webhook.model import UserError
from webhook.policy import PolicySet, load, policy_files
from webhook.policy.revision import revision_files
from webhook.server.admission.checkup import Checkup
from webhook.server.admission.facts import CloudFacts, InventoryFacts
from webhook.server.admission.service import ServiceSetup
from webhook.server.events import send_events_to_stderr
from webhook.server.http.mount_point import MountPoints
from webhook.server.http.senders import SenderAuth
from webhook.server.http.tls import TlsFiles
from webhook.server.limits import Limits
from webhook.server.metrics.shared import SharedMetrics
from webhook.server.nova.microversions import NewestMicroversion, assume_latest_known
from webhook.server.processes.run import ListenAddress, run
from webhook.server.reload.policy_check import PolicyCheck
from webhook.server.reload.shared import SharedWatched
from webhook.server.reload.watched import Watched
from webhook.services.registry import DEFAULT_SERVICE

if TYPE_CHECKING:
    from webhook.facts.cloud import Cloud
    from webhook.reservations.desk import Desk
    from webhook.server.proxy import Proxy

# Flags that have no effect without another flag.
_NEEDS = {
    "tls_key": "tls_cert",
    "tls_client_ca": "tls_cert",
    "os_region_name": "os_cloud",
    "os_interface": "os_cloud",
    "upstream_service": "upstream",
}


@click.command("serve")
@serve_flags
def command(**values: Any) -> None:
    """Run the webhook, which tells gateways whether to allow each call.

    Decisions go to stdout, or to the folder that --log names. Everything else goes to stderr.
    SIGHUP reloads the files, and SIGTERM stops the service once it has answered the requests in
    flight.

    Each flag can also be set by an environment variable, such as NOVA_ADMISSION_DRY_RUN for
    --dry-run. Separate several paths in one variable with `:`.
    """
    flags = SimpleNamespace(**values)
    address = ListenAddress.resolve(flags.host, flags.port)
    _check_flags(flags)
    _check_exposure(flags, address)
    # A SIGHUP would kill the process until its handler is installed, so hold it back.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    service = _service(flags)
    send_events_to_stderr()
    run(service, address)


def _check_flags(flags: SimpleNamespace) -> None:
    for flag, needed in _NEEDS.items():
        if getattr(flags, flag) and not getattr(flags, needed):
            raise UserError(f"--{flag} needs --{needed}.".replace("_", "-"))
    if flags.inventory and flags.os_cloud:
        raise UserError("Give --inventory or --os-cloud, not both.")
    deployment.check_database_flags(flags)
    if flags.accel_redirect and not re.fullmatch(r"[@/][!-~]+", flags.accel_redirect):
        raise UserError("--accel-redirect takes an nginx location, such as @nova.")
    for source in (*flags.policies, *flags.shadow):
        if flags.log and source != "builtin" and _is_loaded_from(flags.log, Path(source)):
            raise UserError(f"--log {flags.log} is inside {source}, and would be read as policies.")


def _is_loaded_from(path: Path, folder: Path) -> bool:
    path, folder = path.resolve(), folder.resolve()
    return path.is_relative_to(folder) and not any(
        name.startswith(".") for name in path.relative_to(folder).parts
    )


def _check_exposure(flags: SimpleNamespace, address: ListenAddress) -> None:
    authenticates = flags.secret_file or flags.tls_client_ca
    if flags.trust_identity and not authenticates:
        raise UserError(
            "--trust-identity lets a sender say who is calling, so senders must "
            "authenticate: add --secret-file or --tls-client-ca."
        )
    if address.is_loopback:
        return
    if not (flags.inventory or flags.os_cloud):
        raise UserError(
            f"The built-in sample has public tokens, so it is served on loopback only. "
            f"To listen on {address.ip}, give --inventory or --os-cloud."
        )
    if not (authenticates or flags.allow_unauthenticated):
        raise UserError(
            f"Anyone who can reach {address.ip} could use this service. Authenticate senders "
            f"with --secret-file or --tls-client-ca, or give --allow-unauthenticated."
        )


def _service(flags: SimpleNamespace) -> ServiceSetup:
    redaction = changed_redaction(flags.redact, flags.no_redact)
    key = read_key(flags.log_key_file) if flags.log_key_file else None
    tls = TlsFiles(flags.tls_cert, flags.tls_key, flags.tls_client_ca) if flags.tls_cert else None
    policies = _policies("policies", flags.policies, flags.engine)
    shadow = _policies("shadow", flags.shadow, flags.engine) if flags.shadow else None
    cloud = _cloud(flags, redaction) if flags.os_cloud else None
    facts = CloudFacts(cloud) if cloud else _inventory(flags.inventory, redaction, flags.workers)
    mount_points = MountPoints(flags.mount_point, upstream_service(flags))
    return ServiceSetup(
        policies=policies,
        shadow=shadow,
        checks=tuple(
            PolicyCheck(
                part, facts.inventory, flags.inventory, redaction, _check_arguments(sources, flags)
            )
            for part, sources in ((policies, flags.policies), (shadow, flags.shadow))
            if part
        ),
        facts=facts,
        open_desk=_desk(flags, cloud, policies.state.value) if cloud else None,
        checkup=_checkup(flags, cloud, policies, shadow) if cloud else None,
        proxy=_proxy(flags, cloud, mount_points) if flags.upstream else None,
        mount_points=mount_points,
        newest_version=_newest_version(flags, cloud),
        keystone_uri=flags.www_authenticate_uri
        or (cloud.account.auth["auth_url"] if cloud else ""),
        redaction=redaction,
        gather_all=flags.gather == "all",
        dry_run=_dry_run(flags.dry_run, flags.dry_run_file),
        open_log=lambda worker: DecisionLog(
            flags.log,
            worker=worker,
            key=key,
            max_bytes=flags.log_max_bytes,
            host=flags.log_host,
            sync=flags.log_sync == "on",
        ),
        answer_unlogged=flags.on_log_failure == "answer",
        senders=SenderAuth(flags.secret_file, tls),
        trust_identity=flags.trust_identity,
        accel_redirect=flags.accel_redirect,
        limits=Limits(
            body_bytes=flags.max_body_bytes,
            in_flight=flags.max_in_flight,
            connections=flags.max_connections,
            client_seconds=flags.client_timeout,
            idle_seconds=flags.idle_timeout,
            drain_seconds=flags.drain_timeout,
        ),
        reload_seconds=flags.reload_interval,
        worker_metrics=tuple(SharedMetrics() for _ in range(flags.workers)),
    )


def _policies(name: str, sources: Sequence[str], engine: str | None) -> Watched[PolicySet]:
    return Watched(
        name,
        lambda: [*policy_files(sources), *revision_files(sources)],
        lambda: load(sources, engine),
        lambda loaded: loaded.schema_files,
    )


def _check_arguments(sources: Sequence[str], flags: SimpleNamespace) -> list[str]:
    values = {
        "policies": sources,
        "redact": flags.redact,
        "no-redact": flags.no_redact,
        "engine": [flags.engine] if flags.engine else [],
    }
    return [f"--{flag}={value}" for flag, given in values.items() for value in given]


def _dry_run(always: bool, switch: Path | None) -> Watched[bool]:
    files = [switch] if switch else []
    # os.path.exists gives False for a file that cannot be examined, so the service then enforces.
    # Path.exists would raise.
    return Watched("dry_run", lambda: files, lambda: always or any(map(os.path.exists, files)))


def _inventory(paths: Sequence[Path], redaction: Redaction, workers: int) -> InventoryFacts:
    watch = SharedWatched if workers > 1 else Watched
    inventory = watch("inventory", lambda: paths, lambda: load_for_serving(paths, redaction))
    return InventoryFacts(inventory)


def _cloud(flags: SimpleNamespace, redaction: Redaction) -> "Cloud":
    from webhook.facts.cloud import Cloud

    return Cloud.configure(
        flags.os_cloud,
        redaction,
        region=flags.os_region_name,
        interface=flags.os_interface,
        timeout=flags.lookup_timeout,
        cache_entries=flags.cache_entries,
        urls=deployment.upstream_urls(flags),
        max_in_flight=flags.max_in_flight,
        service_token_roles=deployment.service_token_roles(flags),
    )


def _desk(
    flags: SimpleNamespace, cloud: "Cloud", policies: PolicySet
) -> "Callable[[Callable[[float], None]], Desk]":
    from webhook.reservations.desk import Desk

    database = deployment.database(flags, cloud.account)
    if policies.needs_store:
        database.require_folder()
    return partial(Desk, database, flags.lease, flags.lookup_timeout)


def _checkup(
    flags: SimpleNamespace,
    cloud: "Cloud",
    policies: Watched[PolicySet],
    shadow: Watched[PolicySet] | None,
) -> Checkup | None:
    if not flags.doctor_interval:
        return None
    from webhook.doctor.examination import Deployment, examine

    guarded = [upstream_service(flags).name]
    return Checkup(
        lambda live, candidate: examine(Deployment(cloud, live, candidate, guarded)),
        policies,
        shadow,
        flags.doctor_interval,
    )


def _proxy(flags: SimpleNamespace, cloud: "Cloud | None", mount_points: MountPoints) -> "Proxy":
    from webhook.server.proxy import Proxy

    service = upstream_service(flags)
    return Proxy(
        flags.upstream,
        cloud,
        flags.upstream_timeout,
        service=service,
        key_is_opt_in=flags.local_disks_key == "opt-in",
        mount_point=mount_points.of(service.name),
    )


def _newest_version(flags: SimpleNamespace, cloud: "Cloud | None") -> NewestMicroversion:
    nova_url = flags.upstream if upstream_service(flags) is DEFAULT_SERVICE else None
    if not (cloud or nova_url):
        return assume_latest_known
    from webhook.server.nova.discovery import VersionDiscovery

    return VersionDiscovery(cloud, nova_url or "").newest
