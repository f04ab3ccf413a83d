"""Run the checks in this process."""

from tests.support.policies import document, policy
from webhook.doctor.examination import Deployment, examine
from webhook.facts.cloud import Cloud
from webhook.policy import load_texts

QUOTA = "resource: server\nrequire: usage.servers <= 10"


def rules(*texts, exception=None):
    """A set with the rules team/r1, team/r2..., and an Exception to them with these lines."""
    files = {"team.yaml": policy(*texts)}
    if exception:
        head = "name: some\nrules: [team]\nreason: A test.\nexpires: 2999-01-01\n"
        files["some.yaml"] = document("Exception", head + exception)
    return load_texts(files)


async def problems(account, policies, shadow=None, guarded=("nova",)):
    async with Cloud(account, timeout=120) as cloud:
        found = examine(Deployment(cloud, policies, shadow, guarded))
        return [finding async for finding in found if finding.is_problem]


def causes(findings):
    return {(finding.level, finding.code) for finding in findings}
