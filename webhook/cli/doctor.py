"""`nova-admission doctor`: check a deployment against the rules that it serves."""

import asyncio
import dataclasses
import os
import sys
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import click

from webhook.cli import deployment, options
from webhook.cli.serve_flags import deployment_flags
from webhook.doctor.defaults import check_defaults
from webhook.doctor.examination import Deployment, examine
from webhook.doctor.finding import Finding
from webhook.doctor.proof import PROVABLE
from webhook.doctor.store import check_store
from webhook.facts.cloud import Cloud, load_account
from webhook.facts.cloud.endpoints import http_url
from webhook.model import UserError
from webhook.policy import load
from webhook.server.events import send_events_to_stderr
from webhook.services.registry import DEFAULT_SERVICE

_INDENT = " " * 9


@click.command("doctor")
@click.argument("urls", metavar="[URL]...", nargs=-1)
@deployment_flags
@click.option(
    "--prove",
    multiple=True,
    type=click.Choice(PROVABLE, case_sensitive=False),
    help="Also prove that each endpoint of this service is guarded; may be repeated.",
)
@click.option("--strict", is_flag=True, help="Exit 1 for a warning too.")
@options.output_format()
def command(**values: Any) -> None:
    """Check the account, the cloud and the store against the rules. Exit 1 if one is wrong.

    Give it the flags that `serve` has, or the same NOVA_ADMISSION_* variables. With URLs, it also
    proves that they are guarded. They are Nova's, unless --prove names another service.
    """
    flags = SimpleNamespace(**values)
    if not (name := flags.os_cloud or os.environ.get("OS_CLOUD")):
        raise UserError("Name the cloud to check with --os-cloud, or with OS_CLOUD.")
    deployment.check_database_flags(flags)
    proofs = _proofs(flags.prove, flags.urls)
    for url in filter(None, (*flags.urls, flags.upstream)):
        if not http_url(url):
            raise UserError("Give each URL as http://HOST or https://HOST, with no user or query.")
    policies = load(flags.policies, flags.engine)
    shadow = load(flags.shadow, flags.engine) if flags.shadow else None
    account = load_account(name, flags.os_region_name, flags.os_interface)
    overrides = {**account.overrides, **deployment.upstream_urls(flags)}
    database = deployment.database(flags, account)
    cloud = Cloud(
        dataclasses.replace(account, overrides=overrides),
        timeout=flags.lookup_timeout,
        service_token_roles=deployment.service_token_roles(flags),
    )
    guarded = {*proofs, deployment.upstream_service(flags).name}
    send_events_to_stderr()
    findings = [
        Finding("rules", "ok", f"The set {policies.hash}, from {', '.join(flags.policies)}."),
        *asyncio.run(_examine(Deployment(cloud, policies, shadow, guarded), proofs)),
        check_store(database, policies, flags.lookup_timeout),
    ]
    is_proxy = bool(flags.upstream) and deployment.upstream_service(flags) is DEFAULT_SERVICE
    findings += check_defaults(policies, is_proxy=is_proxy)
    levels = [finding.level for finding in findings]
    errors, warnings = levels.count("error"), levels.count("warning")
    if flags.output == "json":
        listed = [finding._asdict() for finding in findings]
        options.echo_json({"errors": errors, "warnings": warnings, "findings": listed})
    else:
        for finding in findings:
            click.echo("\n".join(map(options.printable, _lines(finding))))
        click.echo(
            f"{errors} error{'s' * (errors != 1)}, {warnings} warning{'s' * (warnings != 1)}"
        )
    sys.exit(1 if errors or (warnings and flags.strict) else 0)


def _proofs(services: Sequence[str], urls: Sequence[str]) -> dict[str, Sequence[str]]:
    if urls and len(set(services)) > 1:
        raise UserError("With URLs, give --prove only for the one service that they belong to.")
    return dict.fromkeys(services or (PROVABLE[:1] if urls else ()), urls)


async def _examine(examined: Deployment, proofs: Mapping[str, Sequence[str]]) -> list[Finding]:
    async with examined.cloud:
        return [finding async for finding in examine(examined, proofs)]


def _lines(finding: Finding) -> list[str]:
    if not finding.is_problem:
        return [f"{finding.level:<9}{finding.check}: {finding.message}"]
    first = f"{finding.level.upper():<9}{finding.check}: {finding.message} [{finding.code}]"
    return [first, _INDENT + finding.fix, f"{_INDENT}  {finding.command}"]
