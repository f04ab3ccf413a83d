"""Judge the calls of one turn of the event loop together, which takes a third less CPU."""

import asyncio

from webhook.judge import Judge
from webhook.model import Call, Decision, Source

MAX_BATCH = 32  # calls; each holds one of the --max-in-flight places while it waits


class Batch:
    """Collects calls until the event loop's next turn, and then decides on them all."""

    def __init__(self, judge: Judge, source: Source) -> None:
        self._judge = judge
        self._source = source
        self._calls: list[Call] = []
        self._futures: list[asyncio.Future[Decision]] = []
        self.has_run = False
        self._loop = asyncio.get_running_loop()
        self._loop.call_soon(self._run)

    def accepts(self, judge: Judge) -> bool:
        return judge is self._judge and len(self._calls) < MAX_BATCH

    def add(self, call: Call) -> asyncio.Future[Decision]:
        self._calls.append(call)
        self._futures.append(future := self._loop.create_future())
        return future

    def _run(self) -> None:
        self.has_run = True
        self._decide(self._calls, self._futures)

    def _decide(self, calls: list[Call], futures: list[asyncio.Future[Decision]]) -> None:
        try:
            decisions = self._judge.judge_all(calls, self._source)
        except Exception as error:
            if len(calls) > 1:  # try each alone, so that only the call that hit the bug fails
                for call, future in zip(calls, futures, strict=True):
                    self._decide([call], [future])
            elif not futures[0].cancelled():
                futures[0].set_exception(error)
            return
        for future, decision in zip(futures, decisions, strict=True):
            if not future.cancelled():
                future.set_result(decision)
