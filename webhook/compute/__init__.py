"""What a call to Nova or Mogan means, and the facts that rules need about it."""

from webhook.compute.gathering import EVERYTHING, gather
from webhook.compute.reading import read
from webhook.compute.redaction import DEFAULT_REDACTION, NO_REDACTION, Redaction

__all__ = ["DEFAULT_REDACTION", "EVERYTHING", "NO_REDACTION", "Redaction", "gather", "read"]
