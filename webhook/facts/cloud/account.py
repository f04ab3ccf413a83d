"""The service account's settings, from clouds.yaml or OS_* variables."""

import importlib.util
import json
import ssl
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from webhook.facts.cloud.endpoints import http_url
from webhook.model import Json, UserError

_RESOLVER = Path(__file__).with_name("resolve.py")


@dataclass(frozen=True)
class Account:
    """How to log in to a cloud and find its services. Mappings are by service type."""

    name: str
    auth_type: str
    auth: Mapping[str, Json] = field(repr=False)
    ca_file: str | None = None  # None: certificates are not checked
    cert_files: Sequence[str] = ()  # a client certificate, and its key if that is apart
    regions: Mapping[str, str] = field(default_factory=dict)
    interfaces: Mapping[str, Sequence[str]] = field(default_factory=dict)
    overrides: Mapping[str, str] = field(default_factory=dict)

    def interfaces_of(self, service: str) -> list[str]:
        return list(self.interfaces.get(service, ["public"]))

    def tls(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            if self.ca_file is None:
                context.check_hostname = False
                context.verify_mode = ssl.CERT_NONE
            elif Path(self.ca_file).is_dir():
                context.load_verify_locations(capath=self.ca_file)
            else:
                context.load_verify_locations(self.ca_file)
        except OSError as error:
            raise self.error(f"cannot use the CA bundle {self.ca_file}: {error}") from None
        if self.cert_files:
            certificate, *key = self.cert_files
            try:
                context.load_cert_chain(certificate, key[0] if key else None, password="")
            except OSError as error:
                files = " and ".join(self.cert_files)
                raise self.error(f"cannot use the client certificate {files}: {error}") from None
        return context

    def error(self, reason: str) -> UserError:
        return _error(self.name, reason)


def load_account(name: str, region: str | None = None, interface: str | None = None) -> Account:
    """Read and check the settings, with no word to the cloud. `envvars` names the OS_* ones."""
    if importlib.util.find_spec("openstack") is None:
        raise UserError("--os-cloud needs openstacksdk: pip install 'nova-admission[openstack]'")
    python = [sys.executable, "-P", "-X", "utf8"]  # clouds.yaml is UTF-8 in any locale
    command = [*python, str(_RESOLVER), name, region or "", interface or ""]
    child = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if child.returncode:
        raise _error(name, f"openstacksdk stopped with status {child.returncode}")
    settings = json.loads(child.stdout)
    if "error" in settings:
        raise _error(name, settings["error"])
    account = Account(name, **settings)
    urls = {f"the {kind} endpoint override": url for kind, url in account.overrides.items()}
    for setting, url in {"auth_url": account.auth.get("auth_url"), **urls}.items():
        if http_url(url) is None:
            raise account.error(f"{setting} must be an http or https URL, with no user or query")
    account.tls()
    return account


def _error(name: str, reason: str) -> UserError:
    return UserError(f"--os-cloud {name}: {reason.rstrip('.')}.")
