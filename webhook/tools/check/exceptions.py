"""Exceptions that cannot exempt whom they name."""

from collections.abc import Iterator

from webhook.calls import Redaction
from webhook.facts.inventory import Inventory
from webhook.policy.exemptions import Exemption
from webhook.resources.project import PROJECT
from webhook.tools.check import expressions
from webhook.tools.check.finding import LintFinding
from webhook.tools.check.references import parts_of


def findings(
    exception: Exemption, inventory: Inventory, redaction: Redaction
) -> Iterator[LintFinding]:
    callers = inventory.tokens.values()
    projects = {caller.project_id: caller.project_name for caller in callers}
    projects |= {each["id"]: str(each.get("name", "")) for each in inventory.all(PROJECT)}
    users = {caller.user_id: caller.user_name for caller in callers}
    for key, names in (("projects", projects), ("users", users)):
        for index, given in enumerate(exception.document.data.get(key, ())):
            ids = [id_ for id_, name in names.items() if name.lower() == given.lower()]
            if ids and given not in names:
                message = f"{given} is a name, and {key} takes ids"
                hint = f"Write {' or '.join(ids)}."
                yield LintFinding("name-for-id", exception.document, (key, index), message, hint)
    if exception.when:
        yield from expressions.of_parts(parts_of(*exception.when, {}), redaction, is_nova=False)
