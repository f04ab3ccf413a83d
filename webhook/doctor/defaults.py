"""Whether the set's defaults can take effect."""

from collections.abc import Iterator

from webhook.doctor.finding import Finding
from webhook.policy import PolicySet


def check_defaults(policies: PolicySet, *, is_proxy: bool) -> Iterator[Finding]:
    """A gateway and the paste filter use the same flags, so only a proxy is known to apply them."""
    if not (names := ", ".join(each.name for each in policies.filling.live if each.mode == "deny")):
        return
    if is_proxy:
        yield Finding("defaults", "ok", f"The proxy fills in {names}.")
    else:
        message = (
            f"Only Nova's proxy and this release's paste filter fill in {names}. "
            "Behind a gateway, defaults do nothing, and the rules judge each boot as it was sent."
        )
        yield Finding("defaults", "note", message)
