"""One round of the checks that ask the cloud, each skipped if what it builds on has failed."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from webhook.doctor.catalog import check_catalog
from webhook.doctor.exceptions import Mention, check_exceptions, mentions_in
from webhook.doctor.finding import Finding
from webhook.doctor.login import check_account, failed_login
from webhook.doctor.microversions import check_microversions
from webhook.doctor.needs import Needers, needs_of
from webhook.doctor.permissions import check_permissions
from webhook.doctor.proof import prove
from webhook.doctor.session import Session
from webhook.facts.cloud import Cloud
from webhook.policy import PolicySet
from webhook.resources.base.cloud import CloudError


class Deployment(NamedTuple):
    cloud: Cloud  # it must be open
    policies: PolicySet
    shadow: PolicySet | None
    guarded: Collection[str]  # the services whose calls are known to come to the webhook


async def examine(
    deployment: Deployment, proofs: Mapping[str, Sequence[str]] | None = None
) -> AsyncIterator[Finding]:
    """`proofs` has the services to prove, each with its URLs, or with none for the catalog's."""
    cloud = deployment.cloud
    try:
        grant = await cloud.login.recent_grant()
    except CloudError as error:
        yield failed_login(cloud.account, error)
        return
    session = Session(cloud.account, cloud.services, grant)
    for finding in check_account(session, cloud.service_token_roles):
        yield finding
    if not grant.project_id:
        return
    rules, mentions = await asyncio.to_thread(_read_rules, deployment)  # requests go on meanwhile
    async for finding in check_catalog(session, rules):
        yield finding
    if "compute" in session.working:
        for finding in check_microversions(session, rules):
            yield finding
    for check in (
        check_permissions(session, rules, deployment.guarded),
        check_exceptions(session, mentions),
        *(prove(session, name, urls) for name, urls in (proofs or {}).items()),
    ):
        async for finding in check:
            yield finding


def _read_rules(deployment: Deployment) -> tuple[Needers, list[Mention]]:
    policies = deployment.policies
    return needs_of(policies, deployment.shadow), mentions_in(policies, datetime.now(UTC))
