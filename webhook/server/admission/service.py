"""The settings and loaded files of `serve`, which every worker inherits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from webhook.audit.log import DecisionLog
from webhook.calls import Redaction
from webhook.judge import Judge
from webhook.policy import PolicySet
from webhook.server.admission.checkup import Checkup
from webhook.server.admission.facts import FactProvider
from webhook.server.http.mount_point import MountPoints
from webhook.server.http.senders import SenderAuth
from webhook.server.limits import Limits
from webhook.server.metrics.shared import SharedMetrics
from webhook.server.nova.microversions import NewestMicroversion
from webhook.server.reload.policy_check import PolicyCheck
from webhook.server.reload.watched import RETRY_SECONDS, Watched

if TYPE_CHECKING:  # a worker that needs neither is smaller without these imports
    from webhook.reservations.desk import Desk
    from webhook.server.proxy import Proxy


@dataclass(frozen=True, kw_only=True)
class ServiceSetup:
    policies: Watched[PolicySet]
    shadow: Watched[PolicySet] | None
    checks: tuple[PolicyCheck, ...]  # one for each of those sets
    facts: FactProvider
    # Only with a live cloud. It takes a function that is told how long each use of the store took.
    open_desk: "Callable[[Callable[[float], None]], Desk] | None"
    checkup: Checkup | None  # only with a live cloud
    proxy: "Proxy | None"
    mount_points: MountPoints
    newest_version: NewestMicroversion
    keystone_uri: str  # for WWW-Authenticate; "" if it is not known
    redaction: Redaction
    gather_all: bool  # also look up the facts that no rule reads, for a later replay
    dry_run: Watched[bool]
    open_log: Callable[[int], DecisionLog]  # given the worker's number
    answer_unlogged: bool  # give the verdict even when its record cannot be written
    senders: SenderAuth
    trust_identity: bool
    accel_redirect: str | None
    limits: Limits
    reload_seconds: float  # 0: only on SIGHUP
    worker_metrics: tuple[SharedMetrics, ...]  # one for each worker

    @property
    def watched(self) -> list[Watched[Any]]:
        senders = self.senders
        parts = (self.policies, self.shadow, *self.facts.watched(), senders.secrets, senders.tls)
        return [part for part in (*parts, self.dry_run) if part]

    @property
    def is_open_to_users(self) -> bool:
        """Whether the cloud's users can reach its own routes, as on a proxy with no secret."""
        return bool(self.proxy and not self.senders.credentials)

    def refresh(self, *, force: bool) -> list[Watched[Any]]:
        """Reload what is due, and return the parts whose state changed. Blocks."""
        polling = self.reload_seconds > 0
        return [part for part in self.watched if part.refresh(force=force, polling=polling)]

    def seconds_between_refreshes(self) -> float:
        """Even without polling, `refresh` has to run so that a failed reload is tried again."""
        return self.reload_seconds or RETRY_SECONDS

    def judge(self) -> Judge:
        """A judge of the sets that were loaded last."""
        shadow = self.shadow.state.value if self.shadow else None
        return Judge(self.policies.state.value, shadow, self.redaction, self.gather_all)
