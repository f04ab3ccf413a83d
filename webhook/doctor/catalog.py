"""Whether the catalog leads to each service that the rules need, and whether it answers there."""

import shlex
from collections.abc import AsyncIterator

from webhook.doctor.finding import Finding, Level
from webhook.doctor.login import curl
from webhook.doctor.needs import Needers
from webhook.doctor.session import NO_SUCH_ID, Session
from webhook.facts.cloud.view import LIVE
from webhook.resources.base.cloud import CloudError
from webhook.resources.resize_origin import RESIZE_ORIGIN

# For each service, a cheap read, and a key that its answer has.
_READS = {
    "identity": (("auth", "tokens"), {"nocatalog": ""}, "token"),
    "compute": (("flavors",), {"limit": "1"}, "flavors"),
    "image": (("images",), {"limit": "1"}, "images"),
    "block-storage": (("types",), {"limit": "1"}, "volume_types"),
    "network": (("networks",), {"limit": "1"}, "networks"),
    "placement": (("allocations", NO_SUCH_ID), {}, "allocations"),
}
_ALWAYS_NEEDED = ("identity", "compute")
# How bad it is if the cloud has no such service at all. No call can name a volume in a cloud
# without Cinder, and Placement only narrows down which flavor a revert restores.
_IF_ABSENT: dict[str, Level] = {"block-storage": "note", "placement": "note"}


async def check_catalog(session: Session, rules: Needers) -> AsyncIterator[Finding]:
    """Adds each service that answers to `session.working`."""
    grant = session.grant
    if grant.region_problem:
        message = (
            f"The catalog has several regions, and none is chosen: {', '.join(grant.regions)}."
        )
        flag = f"--os-region-name {shlex.quote(grant.regions[0])}"
        yield Finding("catalog", "error", message, "wrong-region", *_choose("region_name", flag))
        return
    for service in _READS:
        needers = rules.looking_up(
            [RESIZE_ORIGIN]
            if service == "placement"
            else [kind for kind, live in LIVE.items() if live.resource.service == service]
        )
        if service in _ALWAYS_NEEDED:
            level: Level = "error"
        elif needers:
            level = needers.level("warning" if service == "placement" else "error")
        else:
            continue
        is_listed = service in grant.endpoints
        found = await _try(session, service, level) if is_listed else _lack(session, service, level)
        if found.level == "ok":
            session.working.add(service)
        elif service not in _ALWAYS_NEEDED:
            found = found._replace(message=f"{found.message} It is used by {needers}.")
        yield found


def _lack(session: Session, service: str, level: Level) -> Finding:
    title, account = session.title(service), session.account
    listed = [each for each in session.grant.catalog if each.service == service]
    region = account.regions.get(service)
    here = [each for each in listed if not region or each.region == region]
    if listed and not here:
        regions = sorted({each.region for each in listed})
        message = (
            f"The catalog has no {title} in the region {region}, only in {', '.join(regions)}."
        )
        flag = f"--os-region-name {shlex.quote(regions[0])}"
        return Finding("catalog", level, message, "wrong-region", *_choose("region_name", flag))
    wanted, interfaces = account.interfaces_of(service), sorted({each.interface for each in here})
    if here and set(wanted).isdisjoint(interfaces):
        message = (
            f"The catalog has no {' or '.join(wanted)} endpoint of {title}, only "
            f"{' and '.join(interfaces)}."
        )
        flag = f"--os-interface {shlex.quote(interfaces[0])}"
        return Finding("catalog", level, message, "wrong-interface", *_choose("interface", flag))
    message = f"The catalog has no usable endpoint of {title}."
    words = ["openstack", "endpoint", "create", *(["--region", region] if region else [])]
    command = shlex.join([*words, service, wanted[0], "URL"])
    level = level if here else _IF_ABSENT.get(service, level)
    return Finding("catalog", level, message, "no-endpoint", "If the cloud has it, run:", command)


def _choose(setting: str, flag: str) -> tuple[str, str]:
    fix = f"Set `{setting}` in clouds.yaml and restart, or add the flag to your command:"
    return fix, f"nova-admission serve {flag}"


async def _try(session: Session, service: str, level: Level) -> Finding:
    path, query, key = _READS[service]
    title, root = session.title(service), str(session.root(service))
    own = {"X-Subject-Token": session.grant.token} if service == "identity" else None
    try:
        answer = await session.get(service, *path, headers=own, **query)
        if answer.status == 401:
            message = f"{title} at {root} does not accept a token that Keystone has just made."
            fix = (
                f"That {title} may belong to another cloud, or the [keystone_authtoken] section of "
                "its configuration is wrong. To see its endpoints:"
            )
            command = f"openstack endpoint list --service {service}"
            return Finding("catalog", level, message, "token-refused", fix, command)
        # A 403 is the service's own answer. The checks of permissions tell whether it matters.
        if key not in answer.data and not (answer.status == 403 and answer.data):
            raise CloudError(f"the answer, with status {answer.status}, is not {title}'s")
    except CloudError as error:
        message = f"{title} at {root} gives no usable answer: {error}."
        fix = (
            f"Start {title}, or mend its endpoint or `cacert`. If this host cannot reach that "
            "address, choose another with --os-interface. To try it:"
        )
        return Finding("catalog", level, message, "unreachable", fix, curl(session.account, root))
    return Finding("catalog", "ok", f"{title} answers at {root}.")
