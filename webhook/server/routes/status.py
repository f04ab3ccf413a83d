"""The handlers that report on the service: probes, policies, metrics and the OpenAPI document."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files

import orjson
from aiohttp import web

from webhook import __version__
from webhook.calls.catalog import OPERATIONS
from webhook.model import READ
from webhook.server.admission.checkup import setup_report
from webhook.server.admission.controller import AdmissionController
from webhook.server.admission.reserver import Reserver
from webhook.server.admission.service import ServiceSetup
from webhook.server.http.responses import fault_response, json_response
from webhook.server.metrics.series import (
    CONTENT_TYPE,
    LOG_FAILING,
    SERVING,
    STORE_FAILING,
    MetricsReport,
)
from webhook.server.metrics.shared import Key

_FIRST_CHECK_SECONDS = 0.5  # how long a probe waits for a new worker to reach the store
_NOT_FOR_USERS = (
    "The proxy's port is open to the cloud's users, so it shows its policies only to a sender "
    "that authenticates. Start it with --secret-file or --tls-client-ca."
)


class StatusRoutes:
    def __init__(
        self,
        service: ServiceSetup,
        controller: AdmissionController,
        reserver: Reserver,
        update_metrics: Callable[[], None],
    ) -> None:
        self.draining = False
        self._service = service
        self._controller = controller
        self._reserver = reserver
        self._update_metrics = update_metrics

    async def health(self, *_: object) -> web.Response:
        return json_response({"status": "ok"})

    async def readiness(self, *_: object) -> web.Response:
        if self.draining:
            return fault_response(503, "The admission service is stopping.")
        self._update_metrics()
        service, dry_run = self._service, self._controller.dry_run
        needs_log = not (service.answer_unlogged or dry_run)
        workers = [dict(worker.items()) for worker in service.worker_metrics]
        if needs_log and any(worker.get(LOG_FAILING) for worker in workers):
            return fault_response(503, "The admission service cannot write its decision log.")
        policies = self._controller.judge.policies
        serving = {worker.get(SERVING) for worker in workers}
        return json_response(
            {
                "status": "ready",
                "policy_set": policies.hash,
                "revision": policies.revision,
                "reloading": len(serving - {None, 0}) > 1,
                "dry_run": dry_run,
                **await self._store(workers),
                # What is wrong in the cloud is wrong for every replica, so each stays ready.
                **({"setup": setup_report(workers, policies)} if service.checkup else {}),
            }
        )

    async def _store(self, workers: list[dict[Key, float]]) -> dict[str, object]:
        """A failing store leaves the service ready, since most calls do not need it."""
        desk = self._reserver.desk
        if not (desk and self._reserver.is_needed):
            return {}
        with suppress(TimeoutError):
            async with asyncio.timeout(_FIRST_CHECK_SECONDS):
                await self._reserver.checked.wait()
        is_failing = any(worker.get(STORE_FAILING) for worker in workers)
        return {"store": desk.store_id, "store_failing": is_failing or not desk.store_id}

    async def policies(self, *_: object) -> web.Response:
        if self._service.is_open_to_users:
            return fault_response(403, _NOT_FOR_USERS)
        judge = self._controller.judge
        return json_response(
            {
                **judge.policies.describe(),
                "shadow": judge.shadow.describe() if judge.shadow else None,
                "dry_run": self._controller.dry_run,
                "reload": {part.name: part.status() for part in self._service.watched},
            }
        )

    async def metrics(self, *_: object) -> web.Response:
        self._update_metrics()
        service, policies = self._service, self._controller.judge.policies
        report = MetricsReport(service.worker_metrics, policies, dry_run=self._controller.dry_run)
        return web.Response(body=report.text(), headers={"Content-Type": CONTENT_TYPE})

    async def openapi(self, *_: object) -> web.Response:
        document = orjson.loads(files(__package__).joinpath("openapi.json").read_bytes())
        document["info"]["version"] = __version__
        verdict = document["components"]["schemas"]["Verdict"]["properties"]
        verdict["operation"]["enum"] = [*OPERATIONS, READ]
        return json_response(document)
