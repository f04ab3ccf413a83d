"""What a call means, and the facts that rules need about it."""

from webhook.bodies.redaction import DEFAULT_REDACTION, NO_REDACTION, Redaction
from webhook.calls.gathering import EVERYTHING, gather
from webhook.calls.reading import read

__all__ = ["DEFAULT_REDACTION", "EVERYTHING", "NO_REDACTION", "Redaction", "gather", "read"]
