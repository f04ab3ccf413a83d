"""The key pair that a boot or a rebuild gives a server."""

from webhook.model.gap import NotFound, NotRecorded
from webhook.model.masks import is_masked
from webhook.resources.key_pair import KEY_PAIR
from webhook.variables.lookups import GapError, Lookups


def stored_key_name(sent: str, lookups: Lookups) -> str:
    """The name of the caller's key pair that Nova's database may find for `sent`.

    A database usually ignores case and accents, so `OLD` gets the key pair `old`. The name stays
    as it was sent if no such key pair is known, as in an older log, which lacks this lookup.
    """
    if not sent or is_masked(sent):
        return sent
    try:
        return lookups.get(KEY_PAIR, f"{lookups.caller().user_id}/{sent}")["name"]
    except GapError as error:
        if isinstance(error.gap, NotFound | NotRecorded):
            return sent
        raise
