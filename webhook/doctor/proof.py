"""Calls that prove from outside that an endpoint is guarded.

They change nothing even if they get through, since each is so incomplete that the service itself
refuses it. They do appear in the decision log.
"""

import re
import uuid
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

import aiohttp

from webhook.doctor.finding import Finding
from webhook.doctor.session import Session
from webhook.facts.cloud.api import USER_AGENT, describe, uses_proxy
from webhook.model import Json
from webhook.services.registry import SERVICES

# A load balancer may spread calls over several controllers, of which only some are guarded.
ROUNDS = 10
TIMEOUT_SECONDS = 60
# For a service other than Nova: its version, a collection, and the operation that adds to that.
_CREATES = {
    "cinder": ("v3", "volumes", "volume-create"),
    "neutron": ("v2.0", "networks", "network-create"),
}
PROVABLE = ("nova", *_CREATES)

_PROOF_HEADER = "X-Admission-Proof"


class _Reply(NamedTuple):
    status: int
    text: str
    has_passed_us: bool  # a proxy marks each answer to a call that it has judged

    def __str__(self) -> str:
        return f"{self.status} {' '.join(self.text.split())[:200]}"


class _NotProven(Exception):
    """Its arguments are the cause's code, the message and the fix."""


async def prove(session: Session, name: str, urls: Sequence[str]) -> AsyncIterator[Finding]:
    """Try the URLs, or else every endpoint of the service in the account's region."""
    service = SERVICES[name]
    region = session.account.regions.get(service.catalog_type)
    listed = (
        each.url
        for each in session.grant.catalog
        if each.service == service.catalog_type and (not region or each.region == region)
    )
    command = f"openstack endpoint list --service {service.catalog_type}"
    if not (endpoints := sorted(set(urls or listed))):
        message = f"The catalog has no {service.title} in this region."
        yield Finding("proof", "error", message, "no-endpoint", "To see its endpoints:", command)
    async with aiohttp.ClientSession(
        # A new connection for each call makes a load balancer choose anew.
        connector=aiohttp.TCPConnector(ssl=session.account.tls(), force_close=True),
        headers={
            "X-Auth-Token": session.grant.token,
            "Accept": "application/json",
            "User-Agent": USER_AGENT,
        },
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS),
        trust_env=uses_proxy(),
    ) as http:
        for url in endpoints:
            try:
                for _ in range(ROUNDS):
                    await (
                        _try_other(http, name, url) if name in _CREATES else _try_nova(http, url)
                    )
            except _NotProven as error:
                code, message, fix = error.args
                mend = _MENDS.get(code, command)
                yield Finding("proof", "error", f"{url}: {message}", code, fix, mend)
            else:
                yield Finding("proof", "ok", f"{url} is guarded, and enforcing.")


_MENDS = {
    "dry-run": "nova-admission status REPLICA...",
    "cannot-judge": "nova-admission status REPLICA...",
    "not-guarded": "openstack endpoint set --url GUARDED_URL ENDPOINT_ID",
}


async def _try_nova(http: aiohttp.ClientSession, endpoint: str) -> None:
    root = re.sub(r"/v2(\.1)?(/.*)?$", "", endpoint.rstrip("/"))
    await _read(http, "Nova", f"{root}/v2.1/flavors", "flavors")
    for version in ("v2.1", "v2"):  # Nova has a pipeline for each, whichever the catalog names
        # The webhook refuses this under any policies, and only its faults have `violations`.
        reply = await _call(http, f"{root}/{version}/servers", {"server": {}})
        is_turned_off = version == "v2" and reply.status == 404
        if not is_turned_off and (reply.status != 400 or '"violations"' not in reply.text):
            raise _not_refused(f"a bad boot at /{version}", "Nova", reply)
    # To judge this one it must check the token, which takes a working service account. A rule may
    # deny it with any status, and Nova refuses it because it has no image and no such flavor.
    unknown = f"proof-{uuid.uuid4()}"
    boot = {"server": {"name": unknown, "flavorRef": unknown}}
    reply = await _call(http, f"{root}/v2.1/servers", boot)
    if reply.status == 401 or reply.status >= 500:
        message = f"A boot could not be judged. Check the service account: {reply}"
        raise _NotProven("cannot-judge", message, "Ask the replicas behind it for the cause:")


async def _try_other(http: aiohttp.ClientSession, name: str, endpoint: str) -> None:
    """The policies need not refuse any call to Cinder or Neutron, so this asks for a refusal."""
    title, (version, collection, operation) = SERVICES[name].title, _CREATES[name]
    root = endpoint.rstrip("/")  # Cinder's may end in a project's id, which the path then needs
    url = f"{root if f'/{version}/' in f'{root}/' else f'{root}/{version}'}/{collection}"
    await _read(http, title, url, collection)
    reply = await _call(http, url, {}, {_PROOF_HEADER: "refuse"})
    if reply.status != 400 or _PROOF_HEADER not in reply.text:
        raise _not_refused("a call that asked for it", title, reply)
    if f"{title}'s {operation}" not in reply.text:
        message = f"nova-admission did not read the call as {title}'s {operation}: {reply}"
        fix = (
            "Mend the service's name in the gateway or in --upstream-service, or give "
            "--mount-point the endpoint's prefix. To see the endpoints:"
        )
        raise _NotProven("misread", message, fix)


def _not_refused(what: str, title: str, reply: _Reply) -> _NotProven:
    start = f"nova-admission did not refuse {what}."
    if reply.status >= 500:
        message = f"{start} It, or {title}, is failing. The answer was: {reply}"
        return _NotProven("cannot-judge", message, "Ask the replicas behind it for the cause:")
    if reply.has_passed_us:
        message = f"{start} It is in front of {title}, but in a dry run."
        fix = (
            "Delete the file of --dry-run-file, or restart without --dry-run. To find the replica:"
        )
        return _NotProven("dry-run", message, fix)
    message = (
        f"{start} It is not in front of {title} there, or a gateway asks a replica that is in a "
        f"dry run. The answer was: {reply}"
    )
    fix = "If `status` shows no dry run, mend the gateway, or point the endpoint at a guarded URL:"
    return _NotProven("not-guarded", message, fix)


async def _read(http: aiohttp.ClientSession, title: str, url: str, key: str) -> None:
    reply = await _call(http, f"{url}?limit=1")
    if reply.status != 200 or f'"{key}"' not in reply.text:
        fix = f"Give the URL at which users reach {title}. To see its endpoints:"
        raise _NotProven("unreachable", f"A read did not reach {title}: {reply}", fix)


async def _call(
    http: aiohttp.ClientSession, url: str, body: Json = None, headers: dict[str, str] | None = None
) -> _Reply:
    method = "GET" if body is None else "POST"
    try:
        async with http.request(
            method, url, json=body, headers=headers, allow_redirects=False
        ) as reply:
            text = (await reply.read()).decode(errors="replace")
            return _Reply(reply.status, text, "X-Admission-ID" in reply.headers)
    except (TimeoutError, aiohttp.ClientError) as error:
        fix = "Start what listens there, or mend the endpoint or `cacert`. To see the endpoints:"
        raise _NotProven("unreachable", f"There was no answer: {describe(error)}", fix) from None
