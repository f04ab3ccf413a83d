"""The routes to which a gateway sends a copy of each call, and what it tells us by its choice.

A gateway passes on any header that its client sends, and the client also chooses the end of the
path. Only the start of the path is surely the gateway's. So that part names the service, and says
whether the gateway sets the header with the call's id. On the other routes the header is ignored.
It also says whether the sender can apply defaults, as the paste filter can and no gateway does.
"""

import re
from typing import NamedTuple

from aiohttp import web

from webhook.model import UserError
from webhook.services.registry import DEFAULT_SERVICE, SERVICES
from webhook.services.service import Service

CALL_ID = "X-Admission-Call-ID"

# A placeholder that a gateway left unfilled, such as %UNIQUE_ID%, would be one id for all calls.
_RANDOM_ID = re.compile(r"[\w-]{16,128}", re.ASCII)


class ForwardRoute(NamedTuple):
    path: str
    service: str  # "" on /v1/forward, where the call's path tells whose it is
    has_id: bool
    can_patch: bool = False

    @property
    def api(self) -> Service:
        return SERVICES.get(self.service, DEFAULT_SERVICE)

    def method_and_path(self, request: web.BaseRequest, target: str) -> tuple[str, str]:
        """Those of the call that the request stands for. Raises UserError."""
        method, path = request.method, target[len(self.path) :]
        if path.partition("?")[0] in ("", "/"):
            # If a header comes twice, one value is the gateway's and one the client's, and there
            # is no telling which. Joining them with a space makes the check below refuse both.
            method = ", ".join(request.headers.getall("X-Forwarded-Method", [method]))
            path = ", ".join(request.headers.getall("X-Forwarded-Uri", [path]))
            if not method.isalpha() or " " in path or not path.partition("?")[0]:
                raise UserError(
                    f"Name the {self.api.title} call: put its path after {self.path}, "
                    "or send one X-Forwarded-Uri and one X-Forwarded-Method."
                )
        return method, path

    def call_id(self, request: web.BaseRequest) -> str:
        """The id that the gateway made for the call, or "". Raises UserError."""
        if not self.has_id:
            return ""
        given = ",".join(request.headers.getall(CALL_ID, []))
        if not _RANDOM_ID.fullmatch(given):
            raise UserError(
                f"On {self.path}, the gateway must send one {CALL_ID}: a random id "
                "of 16 to 128 letters, digits, - and _."
            )
        return given


FORWARD_ROUTES = (
    ForwardRoute("/v1/forward", "", has_id=False),
    *(ForwardRoute(f"/v1/{name}/forward", name, has_id=False) for name in SERVICES),
    *(ForwardRoute(f"/v1/{name}/with-id/forward", name, has_id=True) for name in SERVICES),
    ForwardRoute(
        f"/v1/{DEFAULT_SERVICE.name}/with-patch/forward",
        DEFAULT_SERVICE.name,
        has_id=True,
        can_patch=True,
    ),
)
