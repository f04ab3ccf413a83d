"""Put questions to a Cloud in the rounds that `Judge.judge_live` makes."""

import asyncio

from webhook.model import Call, Gap


async def ask_all(cloud, token, questions, *, method="POST", headers=None):
    """The caller and the answers to (kind, key) pairs, as one request would get them."""
    sent = ({} if token is None else {"x-auth-token": token}) | (headers or {})
    view = cloud.view(Call(method, "/v2.1/servers", sent))
    while True:
        caller = view.identify(token)
        answers = [caller if isinstance(caller, Gap) else view.look(*q, caller) for q in questions]
        if not await view.fetch():
            return caller, answers


async def ask(cloud, token, kind, key, **how):
    return (await ask_all(cloud, token, [(kind, key)], **how))[1][0]


async def identify(cloud, token, **how):
    return (await ask_all(cloud, token, [], **how))[0]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110  (it changes in another thread)
            await asyncio.sleep(0.005)
