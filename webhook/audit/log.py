"""The writer of the decision log."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from webhook.audit import policy_store
from webhook.audit.chain_writer import ChainWriter
from webhook.audit.folder import Folder
from webhook.audit.format import DECISION_FILES, RESPONSE_FILES
from webhook.audit.responses import NovaResponse
from webhook.audit.stream import Stream
from webhook.audit.writer import to_record
from webhook.model import READ, Decision, UserError
from webhook.policy import PolicySet

DEFAULT_MAX_BYTES = 128 * 1024 * 1024  # of one file
STDOUT = 1

# Container runtimes rotate stdout at about 10 MB, so a stream repeats its policy sets this often.
_STREAM_SECTION_BYTES = 4 * 1024 * 1024


class LogError(UserError):
    """A record or a policy set could not be written. A later call may succeed."""


class DecisionLog:
    """One worker's records, in files under `directory` or, with None, on stdout.

    Create it in the process that will write, and write records from one thread only. `keep` may be
    called from any thread.
    """

    def __init__(
        self,
        directory: Path | None,
        *,
        worker: int = 0,
        key: bytes | None = None,
        max_bytes: int = DEFAULT_MAX_BYTES,
        host: str = "",
    ) -> None:
        self._directory, self._worker, self._key = directory, worker, key
        self._host = host or socket.gethostname()
        self._max_bytes = max_bytes if directory else _STREAM_SECTION_BYTES
        self._stored: set[str] = set()  # hashes of the policy sets that this section can rely on
        self._in_use: tuple[PolicySet, PolicySet | None] | None = None
        self._failed = False
        self._responses: ChainWriter | None = None
        self._response_folder: Folder | None = None
        try:
            self._sink = self._folder(directory, DECISION_FILES) if directory else Stream(STDOUT)
            self._decisions = ChainWriter(self._sink, key, self._max_bytes, self._keep_again)
        except OSError as error:
            raise self._error(error) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._sink.close()
        if self._response_folder:
            self._response_folder.close()

    @property
    def head(self) -> str:
        """The last decision as CHAIN:SEQ:HASH, which `verify --head` takes; "" before the first."""
        return self._decisions.head

    @property
    def response_head(self) -> str:
        return self._responses.head if self._responses else ""

    def keep(self, policies: PolicySet) -> None:
        """Store a policy set under its hash, for replay, unless it is there."""
        try:
            if self._directory:
                policy_store.store_file(self._directory, policies)
            elif policies.hash not in self._stored:
                self._sink.write(policy_store.to_line(policies))
        except OSError as error:
            raise self._error(error) from error
        self._stored.add(policies.hash)

    def is_writable(self) -> bool:
        """False from a failed write until the log takes data again. It writes no record."""
        if self._failed:
            try:
                self._sink.probe()
            except OSError:
                return False
            self._failed = False
        return True

    def begin_group(self) -> None:
        """Until `end_group`, decisions cost fewer system calls. Each is still written at once."""
        self._decisions.begin_group()

    def end_group(self) -> None:
        self._decisions.end_group()

    @contextmanager
    def together(self) -> Iterator[None]:
        self.begin_group()
        try:
            yield
        finally:
            self.end_group()

    def write(
        self,
        decision: Decision,
        policies: PolicySet,
        shadow: PolicySet | None = None,
        *,
        dry_run: bool = False,
    ) -> None:
        """Return once the record is with the OS. A LogError leaves the chain unchanged."""
        if decision.request.operation == READ:
            return
        self._in_use = policies, shadow
        self._keep_in_use()
        record = to_record(decision, policies, self._host, dry_run=dry_run)
        try:
            self._decisions.append(record, decision.time.date())
        except OSError as error:
            raise self._error(error) from error
        self._failed = False

    def write_response(self, response: NovaResponse) -> None:
        """Responses have their own chain and folder, so the log's files hold only decisions."""
        try:
            if self._responses is None:
                if self._directory and not self._response_folder:
                    folder = self._directory / RESPONSE_FILES
                    self._response_folder = self._folder(folder, RESPONSE_FILES)
                sink = self._response_folder or self._sink
                self._responses = ChainWriter(sink, self._key, self._max_bytes)
            self._responses.append(response.to_record(self._host), response.time.date())
        except OSError as error:
            raise self._error(error) from error

    def _folder(self, directory: Path, prefix: str) -> Folder:
        return Folder(directory, prefix, self._host, self._worker)

    def _keep_again(self) -> None:
        """Stored sets may be deleted along with older records."""
        self._stored.clear()
        self._keep_in_use()

    def _keep_in_use(self) -> None:
        assert self._in_use
        policies, shadow = self._in_use
        if policies.hash not in self._stored:
            self.keep(policies)
        if shadow and shadow.hash not in self._stored:
            with suppress(LogError):  # the verdict replays without it
                self.keep(shadow)

    def _error(self, error: OSError) -> LogError:
        self._failed = True
        place = error.filename or self._directory or "standard output"
        return LogError(f"The decision log cannot be written: {place}: {error.strerror or error}.")
