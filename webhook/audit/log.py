"""The writer of the decision log."""

import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from webhook.audit import policy_store
from webhook.audit.chain_writer import ChainWriter, NewRecord
from webhook.audit.disk import sync_path
from webhook.audit.folder import Folder
from webhook.audit.format import DECISION_FILES, POLICY_FOLDER, RESPONSE_FILES
from webhook.audit.group_commit import GroupCommit
from webhook.audit.responses import NovaResponse
from webhook.audit.stream import Stream
from webhook.audit.writer import dumps, to_record
from webhook.calls.workload import in_thread
from webhook.model import READ, Decision, UserError
from webhook.policy import PolicySet

DEFAULT_MAX_BYTES = 128 * 1024 * 1024  # of one file
STDOUT = 1

# Container runtimes rotate stdout at about 10 MB, so a stream repeats its policy sets this often.
_STREAM_SECTION_BYTES = 4 * 1024 * 1024
_FEW_SUBJECTS = 4  # the record of a call on more is made in a thread, as it sums up all of them


class LogError(UserError):
    """A record or a policy set could not be written or synced. A later call may succeed."""


class DecisionLog:
    """One worker's records, in files under `directory` or, with None, on stdout.

    Create it in the process that will write, and write records from one thread only. `keep` may be
    called from any thread.

    `write` hands a record to the operating system, and `commit` also waits until it is on disk.
    With `sync=False` nothing waits for the disk.
    """

    def __init__(
        self,
        directory: Path | None,
        *,
        worker: int = 0,
        key: bytes | None = None,
        max_bytes: int = DEFAULT_MAX_BYTES,
        host: str = "",
        sync: bool = True,
    ) -> None:
        self._directory, self._worker, self._key = directory, worker, key
        self._host = host or socket.gethostname()
        self._max_bytes = max_bytes if directory else _STREAM_SECTION_BYTES
        self._stored: set[str] = set()  # hashes of the policy sets that this section can rely on
        # The enforced and the shadow set of each record that is about to be written.
        self._in_use: set[tuple[PolicySet, PolicySet | None]] = set()
        self._sync = sync
        self._failed = False
        self._to_close = ExitStack()
        self._commits: dict[ChainWriter, GroupCommit] = {}
        self._responses: ChainWriter | None = None
        self._response_folder: Folder | None = None
        try:
            self._sink = self._folder(directory, DECISION_FILES) if directory else Stream(STDOUT)
            self._to_close.callback(self._sink.close)
            self._decisions = self._open_chain(self._sink, self._keep_again)
        except OSError as error:
            raise self._error(error) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Sync what was written without a commit, and release the files."""
        try:
            self._to_close.close()
        except OSError as error:
            raise self._error(error) from error

    @property
    def head(self) -> str:
        """The last committed decision as CHAIN:SEQ:HASH, for `verify --head`; else ""."""
        return self._decisions.head

    @property
    def response_head(self) -> str:
        return self._responses.head if self._responses else ""

    def keep(self, policies: PolicySet) -> None:
        """Store a policy set under its hash, for replay, unless it is there."""
        try:
            if self._directory:
                policy_store.store_file(self._directory, policies)
                if policies.hash not in self._stored:  # another worker may be about to sync it
                    sync_path(self._directory / POLICY_FOLDER)
            elif policies.hash not in self._stored:
                self._sink.write([policy_store.to_line(policies)])
        except OSError as error:
            raise self._error(error) from error
        self._stored.add(policies.hash)

    def is_writable(self) -> bool:
        """False from a failed write or sync until the log takes data again. It writes no record."""
        if self._failed:
            try:
                self._sink.probe(sync=self._sync)
            except OSError:
                return False
            self._failed = False
        return True

    async def commit(
        self,
        decision: Decision,
        policies: PolicySet,
        shadow: PolicySet | None = None,
        *,
        dry_run: bool = False,
    ) -> None:
        """Write the record and return once it is on disk, or raise LogError."""
        if decision.request.operation != READ:  # a read has no record, so it waits for none
            if len(decision.facts.subjects) > _FEW_SUBJECTS:
                record = await in_thread(self._record_of, decision, policies, dry_run)
            else:
                record = self._record_of(decision, policies, dry_run)
            self._use(policies, shadow)
            await self._commit(self._decisions, record)
            self._failed = False

    async def commit_response(self, response: NovaResponse) -> None:
        """Write Nova's response and return once it is on disk, or raise LogError."""
        record = NewRecord(dumps(response.to_record(self._host)), response.time.date())
        await self._commit(self._responses or self._open_responses(), record)

    def write(
        self,
        decision: Decision,
        policies: PolicySet,
        shadow: PolicySet | None = None,
        *,
        dry_run: bool = False,
    ) -> None:
        """Return once the record is with the OS. A LogError leaves the chain unchanged."""
        if decision.request.operation != READ:
            self._use(policies, shadow)
            try:
                self._decisions.append([self._record_of(decision, policies, dry_run)])
            except OSError as error:
                raise self._error(error) from error

    def _record_of(self, decision: Decision, policies: PolicySet, dry_run: bool) -> NewRecord:
        record = to_record(decision, policies, self._host, dry_run=dry_run)
        return NewRecord(dumps(record), decision.time.date())

    def _use(self, policies: PolicySet, shadow: PolicySet | None) -> None:
        """Store the sets of the record that comes next."""
        if not self._commits[self._decisions].unwritten:
            self._in_use.clear()
        self._in_use.add((policies, shadow))
        self._keep_unless_stored(policies, shadow)

    def _open_responses(self) -> ChainWriter:
        """Responses have their own chain and folder, so the log's files hold only decisions."""
        try:
            if self._directory and not self._response_folder:
                folder = self._directory / RESPONSE_FILES
                self._response_folder = self._folder(folder, RESPONSE_FILES)
                self._to_close.callback(self._response_folder.close)
            self._responses = self._open_chain(self._response_folder or self._sink)
        except OSError as error:
            raise self._error(error) from error
        return self._responses

    def _open_chain(
        self, sink: Folder | Stream, on_new_section: Callable[[], None] = lambda: None
    ) -> ChainWriter:
        chain = ChainWriter(sink, self._key, self._max_bytes, on_new_section, sync=self._sync)
        self._commits[chain] = GroupCommit(chain)
        self._to_close.callback(chain.close)
        self._to_close.callback(self._commits[chain].close)
        return chain

    async def _commit(self, chain: ChainWriter, record: NewRecord) -> None:
        try:
            await self._commits[chain].add(record)
        except OSError as error:
            raise self._error(error) from error

    def _folder(self, directory: Path, prefix: str) -> Folder:
        return Folder(directory, prefix, self._host, self._worker)

    def _keep_again(self) -> None:
        """Stored sets may be deleted along with older records."""
        self._stored.clear()
        for policies, shadow in self._in_use:
            self._keep_unless_stored(policies, shadow)

    def _keep_unless_stored(self, policies: PolicySet, shadow: PolicySet | None) -> None:
        if policies.hash not in self._stored:
            self.keep(policies)
        if shadow and shadow.hash not in self._stored:
            with suppress(LogError):  # the verdict replays without it
                self.keep(shadow)

    def _error(self, error: OSError) -> LogError:
        self._failed = True
        place = error.filename or self._directory or "standard output"
        return LogError(f"The decision log cannot be written: {place}: {error.strerror or error}.")
