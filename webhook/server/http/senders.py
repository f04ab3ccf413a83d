"""Authentication of senders (gateways and filters), by shared secret or client certificate."""

import hmac
from pathlib import Path

from aiohttp import web

from webhook.documents import read_text
from webhook.model import UserError
from webhook.server.http.tls import TlsFiles, load_tls
from webhook.server.reload.watched import Watched

SECRET = "X-Admission-Secret"


class SenderAuth:
    """When both a secret and a client CA are configured, a sender may use either."""

    def __init__(self, secret_file: Path | None = None, tls: TlsFiles | None = None) -> None:
        self.secrets = (
            Watched("secret", lambda: [secret_file], lambda: _read_secrets(secret_file))
            if secret_file
            else None
        )
        self.tls = tls and Watched("tls", lambda: filter(None, tls), lambda: load_tls(tls))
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


def _read_secrets(path: Path) -> list[bytes]:
    """One secret on each line, so that the old and the new both work during a rotation."""
    secrets = [line.strip().encode() for line in read_text(path).splitlines() if line.strip()]
    if not secrets:
        raise UserError(f"{path}: holds no secret. Make one with: openssl rand -hex 32")
    return secrets
