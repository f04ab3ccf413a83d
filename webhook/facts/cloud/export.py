"""A whole cloud as the data of an inventory file."""

import asyncio

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.calls.declarations import declared
from webhook.facts.cloud.account import Account
from webhook.facts.cloud.services import Services
from webhook.facts.inventory.reader import API_VERSION, INCOMPLETE
from webhook.model import Json
from webhook.resources.base.cloud import CloudError
from webhook.resources.base.export import Export, Exporter

TIMEOUT_SECONDS = 120.0  # for one page
# The lists of which a service shows a member only a part, often without a word.
_OF_PROJECTS = (
    "flavors", "images", "servers", "server_groups", "volumes", "volume_types", "snapshots",
    "networks", "ports", "security_groups", "floating_ips",
)  # fmt: skip


def read_cloud(
    account: Account, redaction: Redaction = DEFAULT_REDACTION, timeout: float = TIMEOUT_SECONDS
) -> tuple[dict[str, Json], list[str]]:
    """The data, with no secret in it, and a sentence for each part that could not be seen."""

    async def read() -> Export:
        async with Services(account, timeout) as services:
            export = Export(services, redaction)
            if not (await services.login.grant()).is_admin:
                note = "The account is no admin, so other projects' things may be missing."
                export.lacks(note, *_OF_PROJECTS)
            for each in sorted(declared(Exporter), key=lambda each: each.order):
                await each.write(export)
            return export

    try:
        export = asyncio.run(read())
    except CloudError as error:
        raise account.error(str(error)) from None
    incomplete = {INCOMPLETE: export.incomplete} if export.incomplete else {}
    return {"apiVersion": API_VERSION, **incomplete, **export.data}, export.notes
