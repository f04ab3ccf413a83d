"""The service's routes: which handler gets a request, and who may send it."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

from aiohttp import web

from webhook.server.admission.controller import AdmissionController
from webhook.server.admission.service import ServiceSetup
from webhook.server.http.calls import target_of
from webhook.server.http.capacity import Capacity
from webhook.server.http.responses import fault_response
from webhook.server.routes.admission import RESIZE, AdmissionRoutes
from webhook.server.routes.forwarding import FORWARD_ROUTES
from webhook.server.routes.status import StatusRoutes
from webhook.services.registry import DEFAULT_SERVICE
from webhook.services.service import Service


class ServiceRoute(NamedTuple):
    handler: Callable[[web.BaseRequest, str], Awaitable[web.StreamResponse]]  # given the target
    methods: tuple[str, ...] = ()  # empty for any method
    judges: bool = False  # its response admits or refuses a call to a service
    public: bool = False  # the sender need not authenticate
    forwards: bool = False  # a gateway sends it copies of its calls
    api: Service = DEFAULT_SERVICE  # whose shape its faults have


class Router:
    """The request handler of one worker."""

    def __init__(
        self,
        service: ServiceSetup,
        controller: AdmissionController,
        capacity: Capacity,
        admission: AdmissionRoutes,
        status: StatusRoutes,
    ) -> None:
        self.api = service.proxy.service if service.proxy else DEFAULT_SERVICE  # the port's own
        self._senders = service.senders
        self._controller = controller
        self._capacity = capacity
        self._admission = admission
        uri = quote(service.keystone_uri, safe="%/:[]")
        self._challenge = f'Keystone uri="{uri}"' if uri else 'Keystone realm="compute"'
        get, post = ("GET", "HEAD"), ("POST",)
        self._forwards = {
            each.path: ServiceRoute(
                partial(admission.forward, each), judges=True, forwards=True, api=each.api
            )
            for each in FORWARD_ROUTES
        }
        self._resize = ServiceRoute(admission.resize, post, judges=True)
        self._proxy = (
            ServiceRoute(admission.proxy, judges=True, public=True) if service.proxy else None
        )
        boot, flavor_create = (
            ServiceRoute(partial(admission.payload, path), post, judges=True)
            for path in ("/v2.1/servers", "/v2.1/flavors")
        )
        self._routes = {
            **self._forwards,
            "/v1/review": ServiceRoute(admission.review, post, judges=True),
            "/v1/response": ServiceRoute(admission.response, post),
            "/v1/boot": boot,
            "/v1/flavor-create": flavor_create,
            "/v1/policies": ServiceRoute(status.policies, get),
            "/healthz": ServiceRoute(status.health, get, public=True),
            "/readyz": ServiceRoute(status.readiness, get, public=True),
            "/openapi.json": ServiceRoute(status.openapi, get, public=True),
            # A proxy's port is open to every user of the cloud.
            "/metrics": ServiceRoute(status.metrics, get, public=not service.proxy),
        }

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        response = await self._dispatch(request)
        if response.status == 401 and not response.prepared:
            response.headers.setdefault("WWW-Authenticate", self._challenge)
        return response

    async def _dispatch(self, request: web.BaseRequest) -> web.StreamResponse:
        target = target_of(request)
        if not (route := self._routes.get(target) or self._find(target.partition("?")[0])):
            return fault_response(404, "There is no such route. GET /openapi.json lists them.")
        if route.methods and request.method not in route.methods:
            response = fault_response(405, f"This route takes {' or '.join(route.methods)}.")
            response.headers["Allow"] = ", ".join(route.methods)
            return response
        self._capacity.judging += route.judges
        try:
            if route.public or self._senders.accepts(request):
                return await route.handler(request, target)
            message = f"The sender must show {' or '.join(self._senders.credentials)}."
            if not route.judges:
                return fault_response(401, message)
            refusal = self._controller.refuse("unproven", 401, message)
        except Exception as error:
            # A dry run turns the refusal below into an allow, which only a gateway can act on.
            if not route.judges or route is self._proxy:
                raise  # the HTTP server reports it, and answers 503
            refusal = self._controller.fail(error)
        finally:
            self._capacity.judging -= route.judges
        if route.forwards:
            return self._admission.for_gateway(refusal, route.api)
        return refusal.as_status()

    def _find(self, path: str) -> ServiceRoute | None:
        start, word, _ = path.partition("/forward/")
        if word and (route := self._forwards.get(f"{start}/forward")):
            return route
        if path.startswith(RESIZE) and (server := path[len(RESIZE) :]) and "/" not in server:
            return self._resize
        return self._routes.get(path, self._proxy)
