"""The product, with its lookups in the test cloud: what it says of a call, and what it predicts."""

import asyncio
import contextlib
import json
from typing import NamedTuple

from webhook.calls import gather
from webhook.facts.cloud import Cloud
from webhook.judge import Judge
from webhook.model import Call
from webhook.model.facts import OF_KIND, OF_SUBJECT
from webhook.policy import load
from webhook.policy.choices import cases


class Prediction(NamedTuple):
    """One way that a call can turn out for one thing."""

    kind: str  # the name of its variable
    thing: dict
    usage: dict


class Product:
    def __init__(self, cloud, facts, judge, run):
        self._cloud, self._facts, self._judge, self._run = cloud, facts, judge, run

    def judge(self, step):
        """The verdict, and a function that gives the predictions. Call that before sending it."""
        headers = {name.lower(): value for name, value in step.headers.items()}
        headers |= {"x-auth-token": self._cloud.token(step.who), "content-type": "application/json"}
        body = step.body if isinstance(step.body, bytes | None) else json.dumps(step.body).encode()
        call = Call(step.method, step.target, headers, body, service=step.service)
        view = self._facts.view(call)
        decision = self._run(self._judge.judge_live(call, view))
        return decision.verdict, lambda: self._run(_predict(call, decision.request, view))


async def _predict(call, request, view):
    """What `resource` rules see after the call, under each choice that the cloud has."""
    reads = ("server", "volume", "security_group", "usage")
    kinds = {OF_KIND + kind for kind in ("server", "volume", "security-group")}
    needs = frozenset(OF_SUBJECT + name for name in reads) | kinds
    while True:
        facts = gather(request, view.identify(call.token), needs, view)
        if not await view.fetch():
            break
    found = []
    for subject in facts.subjects:
        choices = tuple(choice for choice in subject.after.choices if choice.options)
        for case in cases(subject.after._replace(choices=choices), reads):
            name = subject.kind.replace("-", "_")
            found.append(Prediction(name, case.values.get(name, {}), case.values.get("usage", {})))
    return found


@contextlib.contextmanager
def running_product(cloud, account, policy_sources):
    """Nothing in its cache expires, so a fact that is wrongly cached shows."""
    with asyncio.Runner() as runner:
        facts = Cloud(account, timeout=120, clock=lambda: 0)
        runner.run(facts.__aenter__())
        try:
            yield Product(cloud, facts, Judge(load(policy_sources)), runner.run)
        finally:
            runner.run(facts.__aexit__())
