"""The flags of `serve`, some of which `doctor` has too. Each has a NOVA_ADMISSION_* variable."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from webhook.audit.log import DEFAULT_MAX_BYTES
from webhook.cli import options
from webhook.model.limits import LEASE_SECONDS, MAX_LEASE_SECONDS
from webhook.server.http.senders import SECRET
from webhook.server.limits import DEFAULT_LIMITS
from webhook.services.registry import SERVICES


class _Seconds(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        seconds = super().convert(value, param, ctx)
        if math.isnan(seconds):  # NaN passes every check of a range
            self.fail(f"{value} is not a number of seconds.", param, ctx)
        return seconds


_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_COUNT = click.IntRange(min=1)
_SECONDS = _Seconds(min=0, min_open=True, max=86400)


def _variable(flag: str) -> dict[str, Any]:
    name = flag.removeprefix("--").replace("-", "_").upper()
    return {"envvar": f"NOVA_ADMISSION_{name}"}


def _flag(
    flag: str, metavar: str | None, meaning: str, kind: Any = str, default: Any = None, **more: Any
) -> Callable[[options.F], options.F]:
    if default is not None:
        more.update(default=default, show_default=True)
    more.update({"is_flag": True} if kind is bool else {"type": kind})
    return click.option(flag, metavar=metavar, help=meaning, **_variable(flag), **more)


def _choice(*words: str) -> click.Choice[str]:
    return click.Choice(words, case_sensitive=False)


_DEPLOYMENT_FLAGS: list[Callable[[Any], Any]] = [
    options.policies(type=click.Path(), **_variable("--policies")),
    options.engine(**_variable("--engine")),
    _flag("--shadow", "DIR", "Also judge by this candidate set, and log where it differs.",
          click.Path(), multiple=True),
    _flag("--os-cloud", "NAME", "A cloud of clouds.yaml to ask, or `envvars` for OS_* variables."),
    _flag("--os-region-name", "NAME", "The cloud's region."),
    _flag("--os-interface", None, "The cloud's endpoints.", _choice("public", "internal", "admin")),
    _flag("--service-token-roles", "ROLES", "Roles, joined by commas, of which a service token "
          "needs one.", default="service"),
    _flag("--lookup-timeout", "SECONDS", "The time allowed for all the lookups of one request.",
          _SECONDS, 5.0),
    _flag("--database", "URL", "The store of reservations, which all replicas must share: "
          "mysql://USER:PASSWORD@HOST/DATABASE or sqlite:////PATH/FILE.  [default: a SQLite file "
          "in the temporary folder]"),
    _flag("--database-file", "FILE", "Read that URL from a file, to keep its password private.",
          _FILE),
    _flag("--upstream", "URL", "Be an inline proxy in front of this API."),
    _flag("--upstream-service", None, "The service that --upstream is.  [default: nova]",
          _choice(*SERVICES)),
]  # fmt: skip
_FLAGS: list[Callable[[Any], Any]] = [
    _flag("--dry-run", None, "Allow everything, and log what would have been refused.", bool),
    _flag("--dry-run-file", "FILE", "Be in a dry run for as long as this file exists.",
          click.Path(path_type=Path)),
    _flag("--reload-interval", "SECONDS", "How often to look for changed files. With 0, they are "
          "reloaded only on SIGHUP.",
          _Seconds(min=0, max=86400), 0.5),
    options.inventory(**_variable("--inventory")),
    _flag("--cache-entries", "N", "Tokens that a worker caches.", click.IntRange(min=0), 10_000),
    _flag("--gather", None, "`all` also looks up what no rule reads, for a later replay.",
          _choice("needed", "all"), "needed"),
    _flag("--doctor-interval", "SECONDS", "How often to run `doctor`'s checks. 0 turns them off.",
          _Seconds(min=0, max=86400), 300.0),
    _flag("--lease", "SECONDS", "How long an allowed call counts if the cloud never shows it.",
          click.IntRange(1, MAX_LEASE_SECONDS), LEASE_SECONDS),
    _flag("--host", "HOST", "The address to listen on.", default="127.0.0.1"),
    _flag("--port", "N", "The port; 0 takes a free one.", click.IntRange(0, 65535), 8080),
    _flag("--workers", "N", "Processes that share the port.", click.IntRange(1, 256), 1),
    _flag("--mount-point", "[SERVICE=]PATH", "The prefix of a service's paths, such as "
          "/os-compute. Without SERVICE it is the upstream's, or else Nova's.", multiple=True),
    _flag("--www-authenticate-uri", "URL", "The Keystone that a 401 names; else the cloud's."),
    _flag("--upstream-timeout", "SECONDS", "How long it may keep silent.", _SECONDS, 120.0),
    _flag("--local-disks-key", None, "The proxy shows `local_disks` on marked flavors, or only to "
          "clients that send `admission 1.1`.", _choice("marked", "opt-in"), "marked"),
    _flag("--accel-redirect", "@NAME", "For nginx: an allow on /v1/forward names this location."),
    _flag("--tls-cert", "FILE", "Serve HTTPS with this PEM certificate chain.", _FILE),
    _flag("--tls-key", "FILE", "Its private key.", _FILE),
    _flag("--tls-client-ca", "FILE", "Senders must show a certificate from this authority.", _FILE),
    _flag("--secret-file", "FILE", f"Senders must give a line of this file in {SECRET}.", _FILE),
    _flag("--allow-unauthenticated", None, "Listen beyond loopback, for any sender.", bool),
    _flag("--trust-identity", None, "Believe senders' identity headers and `caller`.", bool),
    _flag("--log", "DIR", "Write decisions here, not to stdout.",
          click.Path(file_okay=False, path_type=Path)),
    _flag("--log-host", "NAME", "This server's name in the log.  [default: the host name]"),
    _flag("--log-key-file", "FILE", "Key the log's hash chain with this secret.", _FILE),
    _flag("--log-max-bytes", "N", "Start a new log file at this size.", _COUNT, DEFAULT_MAX_BYTES),
    _flag("--log-sync", None, "Answer once the record is on disk. `off` is faster, but a power cut "
          "can then lose answered decisions.", _choice("on", "off"), "on"),
    _flag("--on-log-failure", None, "If a decision cannot be logged: 503, or answer anyway.",
          _choice("refuse", "answer"), "refuse"),
    _flag("--redact", "PATTERN", "Also mask the values of keys that match this.", multiple=True),
    _flag("--no-redact", "PATTERN", "Stop masking by this default pattern.", multiple=True),
    _flag("--max-body-bytes", "N", "A larger body is a 413.", _COUNT, DEFAULT_LIMITS.body_bytes),
    _flag("--max-in-flight", "N", "Requests that one worker takes at once. More get 503.",
          _COUNT, DEFAULT_LIMITS.in_flight),
    _flag("--max-connections", "N", "Connections that one worker keeps open. The longest unused "
          "is closed to make room.",
          _COUNT, DEFAULT_LIMITS.connections),
    _flag("--client-timeout", "SECONDS", "The time allowed for a client's headers, and again for "
          "its body.",
          _SECONDS, DEFAULT_LIMITS.client_seconds),
    _flag("--idle-timeout", "SECONDS", "An unused connection is closed after this.",
          _SECONDS, DEFAULT_LIMITS.idle_seconds),
    _flag("--drain-timeout", "SECONDS", "How long requests may take to finish after SIGTERM.",
          _SECONDS, DEFAULT_LIMITS.drain_seconds),
]  # fmt: skip


def deployment_flags(function: options.F) -> options.F:
    """Those that say which rules are served, with which cloud and store."""
    return _with(_DEPLOYMENT_FLAGS, function)


def serve_flags(function: options.F) -> options.F:
    return _with([*_DEPLOYMENT_FLAGS, *_FLAGS], function)


def _with(flags: list[Callable[[Any], Any]], function: options.F) -> options.F:
    for flag in reversed(flags):
        function = flag(function)
    return function
