"""What became of an allowed write, which the decision log and the reservations must learn."""

from collections.abc import Awaitable, Callable, Mapping

from webhook.audit.responses import NovaResponse, nova_response


class Outcome:
    """Holds the service's own answer to the call that was judged, never one that we made up."""

    def __init__(
        self,
        decision_id: str,
        on_response: Callable[[NovaResponse], Awaitable[object]],
        on_unsent: Callable[[], Awaitable[object]],
    ) -> None:
        self.may_be_sent = False  # so the service may have acted, whether or not it answers
        self._decision_id = decision_id  # "" for a read, and once the outcome is reported
        self._on_response = on_response
        self._on_unsent = on_unsent
        self._response: NovaResponse | None = None

    def answered(self, status: int, headers: Mapping[str, str]) -> None:
        if self._decision_id:
            self._response = nova_response(self._decision_id, status, headers.get("Location", ""))

    async def report(self) -> None:
        """Call it before the client gets any answer, since the client may retry at once."""
        if not self._decision_id:
            return
        self._decision_id = ""
        if self._response:
            await self._on_response(self._response)
        elif not self.may_be_sent:
            await self._on_unsent()
