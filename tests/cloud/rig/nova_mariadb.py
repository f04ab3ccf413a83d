"""Put Nova's databases on MariaDB. Nova's own test fixtures can only make them on SQLite."""

import pymysql
from nova import context, objects
from nova.db import migration
from nova.db.api import api as api_db
from nova.db.main import api as main_db
from nova.test import CONF
from oslo_utils import uuidutils

API_DATABASE = "nova_api"
CELL_DATABASES = {"cell0": "nova_cell0", "cell1": "nova"}


def create_databases(socket):
    """Do what an installer does with nova-manage. Returns the cell mappings, by name."""

    def url(name):
        return f"mysql+pymysql://root@/{name}?unix_socket={socket}&charset=utf8"

    with pymysql.connect(unix_socket=socket, user="root") as server:
        for name in (API_DATABASE, *CELL_DATABASES.values()):
            server.cursor().execute(f"CREATE DATABASE {name}")
    CONF.set_override("connection", url(API_DATABASE), group="api_database")
    CONF.set_override("connection", url(CELL_DATABASES["cell1"]), group="database")
    api_db.configure(CONF)
    main_db.configure(CONF)
    migration.db_sync(database="api")

    admin, cells = context.get_admin_context(), {}
    for name, database in CELL_DATABASES.items():
        cells[name] = objects.CellMapping(
            admin,
            uuid=objects.CellMapping.CELL0_UUID if name == "cell0" else uuidutils.generate_uuid(),
            name=name,
            transport_url="fake://nowhere/",
            database_connection=url(database),
        )
        cells[name].create()
        with context.target_cell(admin, cells[name]) as in_cell:
            migration.db_sync(database="main", context=in_cell)
    return cells


class MariaDBCheckpoint:
    """A copy of the rows that a database held when it was last saved."""

    def __init__(self, engine):
        self._engine = engine

    def save(self):
        with self._engine.begin() as database:
            run = database.exec_driver_sql
            self._rows = {
                table: [tuple(row) for row in run(f"SELECT * FROM {table}")]
                for table in run("SHOW TABLES").scalars().all()
            }
            self._checksums = self._checksums_in(database)

    def restore(self):
        with self._engine.begin() as database:
            run = database.exec_driver_sql
            run("SET foreign_key_checks = 0")
            for table, checksum in self._checksums_in(database).items():
                if checksum != self._checksums[table]:
                    run(f"DELETE FROM {table}")
                    if rows := self._rows[table]:
                        run(
                            f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(rows[0]))})", rows
                        )
            run("SET foreign_key_checks = 1")

    def _checksums_in(self, database):
        found = database.exec_driver_sql(f"CHECKSUM TABLE {', '.join(self._rows)}")
        return {name.partition(".")[2]: checksum for name, checksum in found}
