"""The requests of one round of checks. All are GETs with the service account's token."""

import shlex
from collections.abc import Mapping
from typing import NamedTuple

from yarl import URL

from webhook.facts.cloud.account import Account
from webhook.facts.cloud.endpoints import api_root
from webhook.facts.cloud.grant import Grant
from webhook.facts.cloud.services import Services
from webhook.model import Json
from webhook.resources.base.cloud import SERVER_LISTS, CloudError
from webhook.resources.base.ids import item_url

NO_SUCH_ID = "00000000-0000-4000-8000-000000000000"


class Answer(NamedTuple):
    status: int
    data: Mapping[str, Json]  # empty unless the answer is a JSON object

    @property
    def is_refused(self) -> bool:
        return self.status in (401, 403)

    def items(self, key: str) -> list[Json]:
        listed = self.data.get(key) if self.status == 200 else None
        return (
            [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
        )


class Session:
    """It asks one thing at a time, so it takes at most one connection from the lookups."""

    def __init__(self, account: Account, services: Services, grant: Grant) -> None:
        self.account, self.services, self.grant = account, services, grant
        self.working: set[str] = set()  # the services that are known to answer
        self._answers: dict[tuple[str, URL], Answer] = {}

    def root(self, service: str) -> URL:
        service = "compute" if service == SERVER_LISTS else service
        return api_root(service, self.grant.endpoints[service], self.grant.project_id)

    def title(self, service: str) -> str:
        return self.services.apis[service].name

    async def get(
        self, service: str, *path: str, headers: Mapping[str, str] | None = None, **query: str
    ) -> Answer:
        """Each URL is asked once. Raises CloudError if there is no answer, or a 5xx."""
        url = self.root(service)
        for segment in path:
            url = item_url(url, segment)
        url = url.with_query(query)
        if (service, url) not in self._answers:
            sent = {"X-Auth-Token": self.grant.token, **(headers or {})}
            status, data = await self.services.apis[service].probe(url, sent)
            if status >= 500:
                raise CloudError(f"{self.title(service)} answered {status}", f"GET {url}")
            self._answers[service, url] = Answer(status, data if isinstance(data, dict) else {})
        return self._answers[service, url]

    def role_command(self, role: str) -> str:
        user, project = self.grant.user_id, self.grant.project_id
        return shlex.join(["openstack", "role", "add", "--user", user, "--project", project, role])
