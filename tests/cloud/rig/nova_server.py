"""Serve real Nova behind keystonemiddleware."""

# Importing this package sets up eventlet, which has to happen before any other import.
import nova.tests.functional  # noqa: F401  # isort: skip
from . import loopback  # noqa: F401  # isort: skip

import logging
import os
import socket
import sys

import eventlet
import eventlet.wsgi

from . import nova_rows
from .control import Controlled
from .launch import Launch
from .nova_cell import Cell
from .nova_seeding import add_seed
from .shortcuts import take_shortcuts


def serve(listener, app):
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    eventlet.wsgi.server(
        listener,
        app,
        environ={"wsgi.input_terminated": True},  # or Nova takes a chunked body to be empty
        log=logging.getLogger("http"),
        log_output=False,
    )


def main(launch):
    cell = Cell()
    cell.start(launch.service_login(), os.environ["MARIADB_SOCKET"])
    authtoken = {"filter:authtoken": launch.authtoken("compute")}
    app = cell.load_api(authtoken)
    take_shortcuts()
    add_seed(cell, app, launch.token("admin"))

    def serve_pipeline(sections, python_path):
        """Serve the same Nova on one more port, with other paste filters."""
        sys.path.insert(0, python_path)
        sys.modules.pop("nova_filter", None)  # this Nova may outlive an edit of the filter
        listener = eventlet.listen(("127.0.0.1", 0), reuse_port=False)
        eventlet.spawn(serve, listener, cell.load_api(authtoken | sections))
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    controlled = Controlled(
        app,
        truth=cell.describe_servers,
        settle=cell.await_idle,
        restart=cell.restart_host,
        save=cell.save_state,
        reset=cell.reset,
        policy=cell.set_policy,
        page_size=cell.set_page_size,
        offload_time=cell.set_offload_time,
        reclaim_time=cell.set_reclaim_time,
        service_token=cell.send_service_token,
        zones=cell.add_zones,
        pipeline=serve_pipeline,
        **nova_rows.commands(cell),
    )
    serve(launch.listener, controlled)


if __name__ == "__main__":
    main(Launch.from_command_line())
