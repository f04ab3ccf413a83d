"""Work on Nova's rows of servers, for what its API cannot do or would take too long over."""

import uuid
from datetime import UTC, datetime, timedelta
from unittest import mock

from nova import context, objects
from nova.db.api import api as api_db
from nova.db.api import models as api_models
from nova.db.main import api as main_db
from nova.db.main import models

# What a listing reads of a server.
IN_CELL = (
    models.Instance,
    models.InstanceExtra,
    models.InstanceInfoCache,
    models.InstanceSystemMetadata,
    models.BlockDeviceMapping,
)
IN_API = (api_models.InstanceMapping, api_models.RequestSpec)


def commands(cell):
    def in_cell(name="cell1"):
        return context.target_cell(context.get_admin_context(), cell.cell_mappings[name])

    def cell_database():
        with in_cell() as ctxt:
            return main_db.get_engine(context=ctxt).begin()

    def copy_server(server, count, seconds):
        now = _now()
        times = {
            str(uuid.uuid4()): now - timedelta(seconds=seconds * (count - n) / count)
            for n in range(count)
        }
        for begin, kinds in ((cell_database, IN_CELL), (api_db.get_engine().begin, IN_API)):
            with begin() as database:
                for kind in kinds:
                    _copy_rows(database, kind.__table__, server, times)
        return list(times)

    def stamp_server(server, seconds, **columns):
        table = models.Instance.__table__
        when = None if seconds is None else _now() - timedelta(seconds=seconds)
        with cell_database() as database:
            row = table.update().where(table.c.uuid == server)
            database.execute(row.values(updated_at=when, **columns))

    def archive():
        for name in cell.cell_mappings:
            with in_cell(name) as ctxt:
                _, archived, _ = main_db.archive_deleted_rows(ctxt, max_rows=100_000)
            objects.InstanceMappingList.destroy_bulk(context.get_admin_context(), archived)

    def lose_next_build():
        """The message to the conductor is lost, so the server stays a build request."""
        patch = mock.patch(
            "nova.conductor.api.ComputeTaskAPI.schedule_and_build_instances",
            lambda *args, **kwargs: patch.stop(),
        )
        patch.start()

    return {each.__name__: each for each in (copy_server, stamp_server, archive, lose_next_build)}


def _now():
    return datetime.now(UTC).replace(tzinfo=None)


def _copy_rows(database, table, server, times):
    key = table.c.instance_uuid if "instance_uuid" in table.c else table.c.uuid
    originals = database.execute(table.select().where(key == server)).mappings().all()
    copies = []
    for copy, when in times.items():
        for original in originals:
            row = {
                name: value.replace(server, copy) if isinstance(value, str) else value
                for name, value in original.items()
                if name != "id"
            }
            if "uuid" in row and key.name != "uuid":  # a disk's own id
                row["uuid"] = str(uuid.uuid4())
            copies.append(row | {"created_at": when, "updated_at": when})
    database.execute(table.insert(), copies)
