"""Prove that nova-admission guards every compute endpoint. Exit with 1 if it does not.

Run this with the Python of an environment that has nova-admission[openstack]:

    python prove_enforcement.py --os-cloud admission

It tries each compute endpoint of the catalog, or else the URLs that you name.
It creates nothing: the boots that it sends are incomplete, so Nova would refuse them too.
"""

import re
import sys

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


def call(session: Session, url: str, body: dict[str, object] | None = None) -> Response:
    method = "GET" if body is None else "POST"
    headers = {"Connection": "close"}  # so that a load balancer chooses anew
    return session.request(url, method, json=body, headers=headers, raise_exc=False, redirect=False)


def describe(answer: Response) -> str:
    return f"{answer.status_code} {' '.join(answer.text.split())[:200]}"


def problem(session: Session, endpoint: str) -> str | None:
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


def first_problem(session: Session, endpoint: str) -> str | None:
    try:
        return next(filter(None, (problem(session, endpoint) for _ in range(ROUNDS))), None)
    except ClientException as error:
        return str(error)


@click.command(help=__doc__)
@click.option("--os-cloud", required=True, envvar="OS_CLOUD", help="A cloud of clouds.yaml.")
@click.argument("urls", nargs=-1, metavar="[URL]...")
def main(os_cloud: str, urls: tuple[str, ...]) -> None:
    try:
        cloud = openstack.config.get_cloud_region(cloud=os_cloud, api_timeout=60)
        session = cloud.get_session()
        catalog = cloud.get_service_catalog()
    except (ClientException, ConfigException) as error:
        raise click.ClickException(f"Could not log in to {os_cloud}: {error}") from None
    region = cloud.get_region_name() or None
    listed = catalog.get_urls("compute", interface=None, region_name=region) if catalog else ()
    endpoints = {url for url in urls or listed if url}
    if not endpoints:
        raise click.ClickException("The catalog has no compute endpoint in this region.")
    problems = {url: first_problem(session, url) for url in sorted(endpoints)}
    for url, text in problems.items():
        click.echo(f"NOT PROVEN  {url}: {text}" if text else f"enforcing   {url}")
    sys.exit(1 if any(problems.values()) else 0)


if __name__ == "__main__":
    main()
