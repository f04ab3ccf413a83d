"""The tables that hold reservations, in SQLite or MariaDB. Every method blocks.

No lock is held while a call is judged, so a worker that stalls or dies holds nobody up. Instead,
each scope has a version. A call reads the versions with the reservations, and its write takes
effect only if they are still the same. Otherwise it reads and is judged again. This also works
across the nodes of a Galera cluster, which share no locks but refuse the second of two writes to
one row.

All times are by the database's clock, so the replicas' clocks do not matter.
"""

import hashlib
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Double,
    Engine,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    inspect,
    literal_column,
    select,
)
from sqlalchemy.exc import DBAPIError, IntegrityError, SQLAlchemyError
from sqlalchemy.schema import CreateIndex, CreateTable

from webhook.reservations.database import Database
from webhook.reservations.reservation import Claims, Reservation, Scopes, Snapshot, Update

_T = TypeVar("_T")

FORMAT = 1  # of the tables and of the claims in them

_LINGER_SECONDS = 7 * 86400  # how long a claim is kept that no later call has seen the end of
_SPARE_SECONDS = 300  # a row is kept this much longer, for calls whose lookups began before its end
_SCOPE_SECONDS = 3600  # how long a scope's version is kept; far longer than any call takes
_RACES = ((1020,), (1213,))  # MariaDB's errors for a row that has changed, and for a deadlock
_TRIES = 10  # of a transaction that needs no version
_PAUSE_SECONDS = 0.01  # before the second try; each later pause is longer

_SECONDS = Double[float]()  # since 1970, with a fraction
_SQLITE_NOW = "(julianday('now') - 2440587.5) * 86400"
_MARIADB_NOW = "@@timestamp"

_METADATA = MetaData()
_STORE = Table(
    "nova_admission_store",
    _METADATA,
    Column("id", Integer, primary_key=True, autoincrement=False),  # there is one row
    Column("format", Integer, nullable=False),
    Column("uuid", String(36), nullable=False),  # by which replicas tell that they share it
    Column("checked_at", _SECONDS, nullable=False),
)
_SCOPES = Table(
    "nova_admission_scopes",
    _METADATA,
    Column("scope", String(32), primary_key=True),
    Column("version", String(32), nullable=False),
    Column("kept_until", _SECONDS, nullable=False, index=True),
)
_RESERVATIONS = Table(
    "nova_admission_reservations",
    _METADATA,
    Column("id", String(64), primary_key=True),
    Column("scope", String(32), primary_key=True, index=True),
    Column("operation", String(64), nullable=False),
    Column("call_key", String(64), nullable=False),
    Column("claims", LargeBinary(2**32 - 1), nullable=False),
    Column("has_ended", Boolean, nullable=False),  # the service has answered that it is done
    Column("server_id", String(36), nullable=False),
    Column("made_at", _SECONDS, nullable=False),
    Column("expires_at", _SECONDS, nullable=False),
    Column("kept_until", _SECONDS, nullable=False, index=True),
)


class StoreError(Exception):
    """The store did not do what it was asked. The text is for the operator."""


class _LostRace(Exception):
    pass


class Store:
    """Use it in one process only. Any of its threads may call it."""

    def __init__(self, database: Database, timeout: float) -> None:
        self._database, self._timeout = database, timeout
        self._engine: Engine | None = None
        self._opening = threading.Lock()
        now = _SQLITE_NOW if database.is_sqlite else _MARIADB_NOW
        self._now = literal_column(now, _SECONDS)

    def close(self) -> None:
        engine, self._engine = self._engine, None
        if engine:
            engine.dispose()

    def check(self) -> str:
        """Prove that it can be written, and delete what has expired. Returns the store's id."""
        store_id = self._until_done(_identify)
        with suppress(_LostRace), self._transaction() as connection:  # another worker is doing it
            connection.execute(_STORE.update().values(checked_at=self._now))
            ended = self._now - _SPARE_SECONDS
            for table in (_RESERVATIONS, _SCOPES):
                connection.execute(table.delete().where(table.c.kept_until < ended))
        return store_id

    def read(self, scopes: Scopes, facts_began: float) -> Snapshot:
        """`facts_began` is the `time.monotonic()` at which the reader began its lookups."""
        return self._until_done(lambda connection: self._read(connection, scopes, facts_began))

    def _read(self, connection: Connection, scopes: Scopes, facts_began: float) -> Snapshot:
        keys = {_key(scope): scope for scope in scopes.guarded | scopes.watched}
        guarded = _SCOPES.c.scope.in_([*map(_key, scopes.guarded)])
        # The versions come first. A write between the queries then only makes ours fail.
        found = connection.execute(select(_SCOPES).where(guarded)).all()
        now = connection.execute(select(self._now)).scalar_one()
        facts_at = now - (time.monotonic() - facts_began)
        table = _RESERVATIONS.c
        wanted = select(_RESERVATIONS).where(table.scope.in_(keys), table.kept_until >= facts_at)
        rows = connection.execute(wanted.order_by(table.expires_at, table.id)).all()
        reservations = []
        for row in rows:
            claims, scope = Claims.from_bytes(row.claims), keys[row.scope]
            if row.has_ended:
                claims.end()
            reservations.append(
                Reservation(
                    row.id, scope, row.operation, row.call_key, claims,
                    row.made_at, row.expires_at, row.made_at < facts_at, row.expires_at < facts_at,
                    len(row.claims), row.server_id,
                )
            )  # fmt: skip
        versions = dict.fromkeys(scopes.guarded) | {keys[row.scope]: row.version for row in found}
        return Snapshot(now, versions, reservations)

    def write(self, snapshot: Snapshot, update: Update) -> bool:
        """False, with nothing written, if any of the snapshot's scopes has been written since."""
        table = _RESERVATIONS.c
        added, changed, removed = update
        try:
            with self._transaction() as connection:
                for scope in sorted(snapshot.versions):
                    _advance(connection, _key(scope), snapshot.versions[scope], snapshot.now)
                if removed:
                    connection.execute(_RESERVATIONS.delete().where(table.id.in_(removed)))
                for each in changed:
                    row = table.id == each.id, table.scope == _key(each.scope)
                    connection.execute(_RESERVATIONS.update().where(*row), _changing(each))
                if added:
                    connection.execute(_RESERVATIONS.insert(), [*map(_new_row, added)])
        except _LostRace:
            return False
        return True

    def release(self, decision_id: str) -> bool:
        """Delete a call's reservation. Returns whether it had one."""
        delete = _RESERVATIONS.delete().where(_RESERVATIONS.c.id == decision_id)
        return self._until_done(lambda connection: connection.execute(delete).rowcount > 0)

    def end(self, decision_id: str, server_id: str) -> None:
        """Note that a call has taken effect, and which server it made."""
        row = _RESERVATIONS.update().where(_RESERVATIONS.c.id == decision_id)
        update = row.values(has_ended=True, server_id=server_id)
        self._until_done(lambda connection: connection.execute(update))

    def _until_done(self, work: Callable[[Connection], _T]) -> _T:
        """Galera may abort any transaction, even one that only reads, for another node's sake."""
        for tries in range(_TRIES):
            time.sleep(tries * _PAUSE_SECONDS)
            with suppress(_LostRace), self._transaction() as connection:
                return work(connection)
        raise StoreError(f"{self._database}: it aborted {_TRIES} transactions in a row")

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            with self._opened().begin() as connection:
                yield connection
        except (SQLAlchemyError, OSError, ValueError) as error:  # the last, for a URL's option
            cause = error.orig if isinstance(error, DBAPIError) else error
            if isinstance(error, IntegrityError) or (cause and cause.args[:1] in _RACES):
                raise _LostRace from None
            self.close()  # the next use makes the tables again, in case they are what is missing
            raise StoreError(f"{self._database}: {cause}") from None

    def _opened(self) -> Engine:
        with self._opening:
            if self._engine is None:
                engine = self._database.engine(self._timeout)
                _create_tables(engine)
                self._engine = engine
            return self._engine


def _create_tables(engine: Engine) -> None:
    """Replicas that start together may all do this at once.

    Galera holds up every node for a CREATE, even one that does nothing, so look first.
    """
    there = inspect(engine).get_table_names()

    def create(table: Table) -> None:
        with engine.begin() as connection:
            connection.execute(CreateTable(table, if_not_exists=True))
            for index in table.indexes:
                connection.execute(CreateIndex(index, if_not_exists=True))

    if _STORE.name not in there:
        create(_STORE)
    with engine.begin() as connection:
        _identify(connection)
    for table in (_SCOPES, _RESERVATIONS):
        if table.name not in there:
            create(table)


def _identify(connection: Connection) -> str:
    """The store's id, which the first to ask makes up."""
    query = select(_STORE.c.format, _STORE.c.uuid)
    if not (row := connection.execute(query).first()):
        first = {"id": 1, "format": FORMAT, "uuid": str(uuid.uuid4()), "checked_at": 0}
        connection.execute(_STORE.insert(), first)
        row = connection.execute(query).one()
    if row.format != FORMAT:
        raise StoreError(
            f"The reservation store has format {row.format}, and this release reads format "
            f"{FORMAT}. Upgrade nova-admission, or give it another database."
        )
    return str(row.uuid)


def _key(scope: str) -> str:
    """A digest, since a scope may hold any text and a database may ignore its case."""
    return hashlib.sha256(scope.encode()).hexdigest()[:32]


def _advance(connection: Connection, key: str, version: str | None, now: float) -> None:
    values = {"version": uuid.uuid4().hex, "kept_until": now + _SCOPE_SECONDS}
    if version is None:
        connection.execute(_SCOPES.insert(), {"scope": key, **values})
        return
    same = _SCOPES.update().where(_SCOPES.c.scope == key, _SCOPES.c.version == version)
    if not connection.execute(same.values(values)).rowcount:
        raise _LostRace


def _changing(reservation: Reservation) -> dict[str, object]:
    lingers = any(claim.lingers and not claim.settled for claim in reservation.claims)
    return {
        "claims": reservation.claims.to_bytes(),
        "expires_at": reservation.expires_at,
        "kept_until": reservation.expires_at + lingers * _LINGER_SECONDS,
    }


def _new_row(reservation: Reservation) -> dict[str, object]:
    return _changing(reservation) | {
        "id": reservation.id,
        "scope": _key(reservation.scope),
        "operation": reservation.operation,
        "call_key": reservation.call_key,
        "made_at": reservation.made_at,
        "has_ended": False,
        "server_id": "",
    }
