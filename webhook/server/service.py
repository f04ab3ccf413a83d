"""All that `serve` settles and loads once, before any worker starts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from webhook.audit.log import DecisionLog
from webhook.compute import Redaction
from webhook.facts.inventory import Inventory
from webhook.judge import Judge
from webhook.policy import PolicySet
from webhook.server.limits import Limits
from webhook.server.reload import Watched
from webhook.server.tally import Tally
from webhook.server.trust import Trust

if TYPE_CHECKING:  # imported only by those who use them, to keep workers small
    from webhook.facts.cloud import Cloud
    from webhook.server.proxy import Proxy


@dataclass(frozen=True, kw_only=True)
class Service:
    policies: Watched[PolicySet]
    shadow: Watched[PolicySet] | None
    facts: "Watched[Inventory] | Cloud"
    proxy: "Proxy | None"
    redaction: Redaction
    gather_all: bool
    dry_run: bool
    open_log: Callable[[int], DecisionLog]  # by worker
    answer_unlogged: bool  # prefer availability when a record cannot be written
    trust: Trust
    trust_identity: bool
    accel_redirect: str | None
    limits: Limits
    reload_seconds: float  # 0: only on SIGHUP
    tallies: tuple[Tally, ...]  # one for each worker

    @property
    def watched(self) -> list[Watched[Any]]:
        parts = (self.policies, self.shadow, self.facts, self.trust.secrets, self.trust.tls)
        return [part for part in parts if isinstance(part, Watched)]

    def refresh(self, *, force: bool) -> list[Watched[Any]]:
        """Load again what has changed, and return those parts. Blocks."""
        return [part for part in self.watched if part.refresh(force=force)]

    def judge(self) -> Judge:
        """A judge of the sets that were loaded last."""
        shadow = self.shadow.state.value if self.shadow else None
        return Judge(self.policies.state.value, shadow, self.redaction, self.gather_all)
