"""Prove that nova-admission guards every endpoint of a service. Exit with 1 if it does not.

Run this with the Python of an environment that has nova-admission[openstack]:

    python prove_enforcement.py --os-cloud admission --service nova --service cinder

It tries each endpoint that the catalog has for those services, or else the URLs that you name.
It creates nothing: the calls that it sends are incomplete, so the service would refuse them too.
"""

import re
import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import click
import openstack.config
from keystoneauth1.exceptions import ClientException
from keystoneauth1.session import Session
from openstack.exceptions import ConfigException
from requests import Response

# A load balancer may spread calls over several controllers, of which only some are guarded.
ROUNDS = 10
# nova-admission refuses this under any policies. Only its faults have `violations`.
EMPTY_BOOT: dict[str, object] = {"server": {}}
# To judge this one, it must check the token with Keystone, which takes a working service account.
UNKNOWN_FLAVOR: dict[str, object] = {"server": {"name": "proof", "flavorRef": "no-such-flavor"}}


def call(
    session: Session, url: str, body: dict[str, object] | None = None, **more: str
) -> Response:
    method = "GET" if body is None else "POST"
    headers = {"Connection": "close", **more}  # so that a load balancer chooses anew
    return session.request(url, method, json=body, headers=headers, raise_exc=False, redirect=False)


def describe(answer: Response) -> str:
    return f"{answer.status_code} {' '.join(answer.text.split())[:200]}"


def nova_problem(session: Session, endpoint: str) -> str | None:
    """Why this endpoint is not known to be guarded, or None."""
    root = re.sub(r"/v2(\.1)?(/.*)?$", "", endpoint.rstrip("/"))
    answer = call(session, f"{root}/v2.1/flavors")
    if answer.status_code != 200 or '"flavors"' not in answer.text:
        return f"A read did not reach Nova: {describe(answer)}"
    for version in ("v2.1", "v2"):  # Nova has a pipeline for each, whichever the catalog names
        answer = call(session, f"{root}/{version}/servers", EMPTY_BOOT)
        is_turned_off = version == "v2" and answer.status_code == 404
        if not is_turned_off and (answer.status_code != 400 or '"violations"' not in answer.text):
            return (
                f"nova-admission did not refuse a bad boot at /{version}. It is not in front of "
                f"Nova there, or it is in a dry run. The answer was: {describe(answer)}"
            )
    answer = call(session, f"{root}/v2.1/servers", UNKNOWN_FLAVOR)
    if answer.status_code != 400:
        return f"A boot could not be judged. Check the service account: {describe(answer)}"
    return None


def create_problem(
    title: str, version: str, collection: str, operation: str, session: Session, endpoint: str
) -> str | None:
    """The same for Cinder and Neutron, where the policies need not refuse any call."""
    # A Cinder endpoint may end in a project's id, which the path then needs.
    root = endpoint.rstrip("/")
    url = (
        f"{root}/{collection}" if f"/{version}/" in f"{root}/" else f"{root}/{version}/{collection}"
    )
    answer = call(session, f"{url}?limit=1")
    if answer.status_code != 200 or f'"{collection}"' not in answer.text:
        return f"A read did not reach {title}: {describe(answer)}"
    answer = call(session, url, {}, **{"X-Admission-Proof": "refuse"})
    if answer.status_code != 400 or "X-Admission-Proof" not in answer.text:
        return (
            f"nova-admission did not refuse a call that asked for it. It is not in front of "
            f"{title} there, or it is in a dry run. The answer was: {describe(answer)}"
        )
    if f"{title}'s {operation}" not in answer.text:
        return (
            f"nova-admission did not read the call as {title}'s {operation}. Check the service's "
            f"name in the gateway or proxy, and --mount-point. The answer was: {describe(answer)}"
        )
    return None


class Service(NamedTuple):
    catalog_types: tuple[str, ...]
    problem: Callable[[Session, str], str | None]


SERVICES = {
    "nova": Service(("compute",), nova_problem),
    "cinder": Service(
        ("block-storage", "volumev3", "block-store", "volume"),
        partial(create_problem, "Cinder", "v3", "volumes", "volume-create"),
    ),
    "neutron": Service(
        ("network",),
        partial(create_problem, "Neutron", "v2.0", "networks", "network-create"),
    ),
}


def first_problem(service: Service, session: Session, endpoint: str) -> str | None:
    try:
        return next(filter(None, (service.problem(session, endpoint) for _ in range(ROUNDS))), None)
    except ClientException as error:
        return str(error)


@click.command(help=__doc__)
@click.option("--os-cloud", required=True, envvar="OS_CLOUD", help="A cloud of clouds.yaml.")
@click.option(
    "--service",
    "names",
    type=click.Choice(list(SERVICES)),
    multiple=True,
    default=["nova"],
    show_default=True,
    help="A service that must be guarded. Give it once for each.",
)
@click.argument("urls", nargs=-1, metavar="[URL]...")
def main(os_cloud: str, names: tuple[str, ...], urls: tuple[str, ...]) -> None:
    if urls and len(set(names)) > 1:
        raise click.UsageError("With URLs, give only the one --service that they belong to.")
    try:
        cloud = openstack.config.get_cloud_region(cloud=os_cloud, api_timeout=60)
        session = cloud.get_session()
        catalog = cloud.get_service_catalog()
    except (ClientException, ConfigException) as error:
        raise click.ClickException(f"Could not log in to {os_cloud}: {error}") from None
    region = cloud.get_region_name() or None
    problems: dict[str, str | None] = {}
    for name in names:
        service = SERVICES[name]
        # A catalog may list one service under several of its types, and clients use any of them.
        listed = (
            url
            for kind in service.catalog_types
            if catalog
            for url in catalog.get_urls(kind, interface=None, region_name=region)
        )
        endpoints = {url for url in urls or listed if url}
        if not endpoints:
            kind = service.catalog_types[0]
            raise click.ClickException(f"The catalog has no {kind} endpoint in this region.")
        problems |= {url: first_problem(service, session, url) for url in sorted(endpoints)}
    for url, text in problems.items():
        click.echo(f"NOT PROVEN  {url}: {text}" if text else f"enforcing   {url}")
    sys.exit(1 if any(problems.values()) else 0)


if __name__ == "__main__":
    main()
