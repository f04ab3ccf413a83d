"""Where the store is, and how to connect to it. No text made here holds its password."""

import hashlib
import os
import stat
import tempfile
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy import URL, Engine, event
from sqlalchemy.exc import ArgumentError

from webhook.model import UserError

CONNECTIONS = 4  # of one worker
_RECYCLE_SECONDS = 60  # shorter than the idle timeout of a load balancer before the database
_MARIADB = ("mysql", "mariadb", "mysql+pymysql", "mariadb+pymysql")
# What a MariaDB URL may have after its `?`. With any other, the driver would fail as it connects.
_OPTIONS = (
    *("unix_socket", "read_default_file", "read_default_group", "ssl_ca", "ssl_cert", "ssl_key"),
    *("ssl_check_hostname", "ssl_verify_cert", "ssl_verify_identity"),
)
# These are usual in OpenStack's own URLs, and mean nothing for a store of bytes and ASCII.
_IGNORED_OPTIONS = ("charset", "binary_prefix", "plugin")
_FORMS = (
    "Write sqlite:////PATH/FILE or mysql://USER:PASSWORD@HOST/DATABASE. "
    "In a password, write @ as %40 and % as %25."
)


@dataclass(frozen=True)
class Database:
    url: URL = field(repr=False)
    is_default: bool = False

    @classmethod
    def at(cls, text: str) -> "Database":
        try:
            url = sqlalchemy.make_url(text.strip())
        except (ArgumentError, ValueError):
            raise UserError(f"The database's URL cannot be read. {_FORMS}") from None
        if url.drivername not in ("sqlite", *_MARIADB):
            raise UserError(f"The database must be SQLite or MariaDB. {_FORMS}")
        if url.drivername != "sqlite" and text.count("@") > 1:
            raise UserError(f"The database's URL has more than one @. {_FORMS}")
        if url.database in (None, "", ":memory:") or (url.drivername == "sqlite" and url.host):
            raise UserError(f"The database's URL names no file or database. {_FORMS}")
        if url.drivername == "sqlite":
            if url.query:
                raise UserError(f"The URL of a SQLite file takes no options. {_FORMS}")
            return cls(url)
        url = url.difference_update_query(_IGNORED_OPTIONS)
        if not all(key in _OPTIONS and isinstance(url.query[key], str) for key in url.query):
            raise UserError(
                f"The database's URL may have only these options, each once: {', '.join(_OPTIONS)}."
            )
        return cls(url.set(drivername="mysql+pymysql"))

    @classmethod
    def default(cls, cloud: str) -> "Database":
        """A file that all of this user's servers for one cloud share, with no set-up."""
        name = hashlib.sha256(cloud.encode()).hexdigest()[:12]
        return cls(URL.create("sqlite", database=f"reservations-{name}.sqlite"), is_default=True)

    @property
    def is_sqlite(self) -> bool:
        return self.url.drivername == "sqlite"

    def __str__(self) -> str:
        url = self.url
        if self.is_sqlite:
            return "the default SQLite file" if self.is_default else f"SQLite at {url.database}"
        port = f":{url.port}" if url.port else ""
        return f"MariaDB at {url.host or 'localhost'}{port}/{url.database}"

    def require_folder(self) -> None:
        """A file that cannot be made is a mistake in the set-up, and no outage that will pass."""
        advice = "Give --database a file in a folder that can be written, or a MariaDB URL."
        try:
            if self.is_sqlite and not os.access(folder := self._path().parent, os.W_OK):
                raise PermissionError(f"{folder} is missing or cannot be written")
        except OSError as error:
            raise UserError(f"The reservation store has no place: {error}. {advice}") from None

    def _path(self) -> Path:
        return (_private_folder() if self.is_default else Path()) / str(self.url.database)

    def engine(self, timeout: float) -> Engine:
        """Nothing connects yet. Raises OSError if the default file has no safe place."""
        url = self.url.set(database=str(self._path())) if self.is_sqlite else self.url
        waits = dict.fromkeys(("connect_timeout", "read_timeout", "write_timeout"), ceil(timeout))
        # The driver would write a password in Latin-1, and MariaDB's own clients write UTF-8.
        login = {"password": url.password.encode()} if url.password else {}
        engine = sqlalchemy.create_engine(
            url,
            connect_args={"timeout": timeout} if self.is_sqlite else {**waits, **login},
            pool_size=CONNECTIONS,
            pool_recycle=_RECYCLE_SECONDS,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
        )
        if self.is_sqlite:
            event.listen(engine, "connect", _use_write_ahead_log)
        return engine


def _use_write_ahead_log(connection: Any, _: object) -> None:
    """Readers then never wait, and a commit survives a killed process without a sync."""
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")


def _private_folder() -> Path:
    folder = Path(tempfile.gettempdir()) / f"nova-admission-{os.geteuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.geteuid() or found.st_mode != stat.S_IFDIR | 0o700:
        raise PermissionError(f"{folder} is not a folder of this user's alone")
    return folder
