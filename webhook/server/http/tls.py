"""The service's TLS certificate, and the CAs whose client certificates it accepts."""

import re
import ssl
from pathlib import Path
from typing import NamedTuple

from webhook.model import UserError

Authorities = frozenset[bytes]  # CA certificates, each as its base64 text

_PEM_CERTIFICATE = re.compile(rb"-----BEGIN [A-Z0-9 ]*CERTIFICATE-----(.*?)-----END", re.DOTALL)


class TlsFiles(NamedTuple):
    cert: Path
    key: Path | None = None  # None when the certificate's file holds it
    client_ca: Path | None = None


class TlsSettings(NamedTuple):
    context: ssl.SSLContext
    authorities: Authorities  # compared after a reload, to see whether one was removed


def load_tls(files: TlsFiles) -> TlsSettings:
    def no_passphrase() -> str:
        raise UserError(f"{files.key or files.cert}: the key is encrypted; give a plain one.")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)  # trusts no authority until it is told to
    try:
        context.load_cert_chain(files.cert, files.key, no_passphrase)
    except OSError as error:
        names = " and ".join(str(path) for path in (files.cert, files.key) if path)
        raise UserError(f"{names}: not a PEM certificate with its key ({error})") from error
    if not files.client_ca:
        return TlsSettings(context, frozenset())
    try:
        context.load_verify_locations(files.client_ca)
        # `get_ca_certs` would leave out a gateway's own self-signed certificate.
        certificates = _PEM_CERTIFICATE.findall(files.client_ca.read_bytes())
    except OSError as error:
        raise UserError(f"{files.client_ca}: not a PEM certificate ({error})") from error
    # Health probes have no certificate, so the routes that need one ask for it themselves.
    context.verify_mode = ssl.CERT_OPTIONAL
    return TlsSettings(context, frozenset(b"".join(text.split()) for text in certificates))
