"""Authentication of senders (gateways and filters), by shared secret or client certificate."""

import hmac
import ssl
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from webhook.documents import read_text
from webhook.model import UserError
from webhook.server.watched import Watched

SECRET = "X-Admission-Secret"


class TlsFiles(NamedTuple):
    cert: Path
    key: Path | None = None  # None when the certificate's file holds it
    client_ca: Path | None = None


class SenderAuth:
    """When both a secret and a client CA are configured, a sender may use either."""

    def __init__(self, secret_file: Path | None = None, tls: TlsFiles | None = None) -> None:
        self.secrets = (
            Watched("secret", lambda: [secret_file], lambda: _read_secrets(secret_file))
            if secret_file
            else None
        )
        self.tls = tls and Watched("tls", lambda: filter(None, tls), lambda: _tls_context(tls))
        self._certificates = bool(tls and tls.client_ca)
        self.credentials = [f"the secret in {SECRET}"] if secret_file else []
        if self._certificates:
            self.credentials.append("a client certificate")

    def accepts(self, request: web.BaseRequest) -> bool:
        if not self.credentials:
            return True
        if self.secrets:
            given = request.headers.get(SECRET, "").encode(errors="surrogateescape")
            if any(hmac.compare_digest(given, secret) for secret in self.secrets.state.value):
                return True
        return self._certificates and bool(request.get_extra_info("peercert"))

    def listener_context(self) -> ssl.SSLContext | None:
        """A context that hands each new connection to the certificates that were loaded last."""
        if not (tls := self.tls):
            return None

        def use_newest(connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
            connection.context = tls.state.value

        tls.state.value.sni_callback = use_newest
        return tls.state.value


def _read_secrets(path: Path) -> list[bytes]:
    """One secret on each line, so that the old and the new both work during a rotation."""
    secrets = [line.strip().encode() for line in read_text(path).splitlines() if line.strip()]
    if not secrets:
        raise UserError(f"{path}: holds no secret. Make one with: openssl rand -hex 32")
    return secrets


def _tls_context(files: TlsFiles) -> ssl.SSLContext:
    def no_passphrase() -> str:
        raise UserError(f"{files.key or files.cert}: the key is encrypted; give a plain one.")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)  # trusts no authority until it is told to
    try:
        context.load_cert_chain(files.cert, files.key, no_passphrase)
    except OSError as error:
        names = " and ".join(str(path) for path in (files.cert, files.key) if path)
        raise UserError(f"{names}: not a PEM certificate with its key ({error})") from error
    if files.client_ca:
        try:
            context.load_verify_locations(files.client_ca)
        except OSError as error:
            raise UserError(f"{files.client_ca}: not a PEM certificate ({error})") from error
        context.verify_mode = ssl.CERT_OPTIONAL  # probes have none; `accepts` requires one
    return context
