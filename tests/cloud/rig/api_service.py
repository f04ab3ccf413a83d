"""What Glance, Cinder and Neutron share: a folder, database, common settings and web server."""

import configparser
import sqlite3
import sys
from pathlib import Path
from urllib.parse import urlsplit

import waitress
from oslo_config import cfg

from .control import Checkpoint, Controlled
from .shortcuts import take_shortcuts

# In memory, for all threads of the process. oslo.db would reopen a file for every query.
DATABASE = "file:database?mode=memory&cache=shared"


class ApiService:
    def __init__(self, launch, name, service_type):
        self._launch, self._service_type = launch, service_type
        self.shipped = Path(sys.prefix, "etc", name)  # the files that come with the service
        self.folder = launch.folder / name
        self.folder.mkdir()
        self.database = sqlite3.connect(DATABASE, uri=True, check_same_thread=False)

    def write_ini(self, name, *layers):
        ini = configparser.ConfigParser(interpolation=None)
        for sections in layers:
            ini.read_dict(sections)
        with (self.folder / name).open("w") as file:
            ini.write(file)
        return str(self.folder / name)

    def write_config(self, name, sections):
        common = {
            "DEFAULT": {"use_stderr": True, "transport_url": "fake:/", "state_path": self.folder},
            "database": {"connection": f"sqlite:///{DATABASE}&uri=true"},
            "oslo_concurrency": {"lock_path": self.folder},
            "oslo_messaging_notifications": {"driver": "noop"},
            "keystone_authtoken": self._launch.authtoken(self._service_type),
        }
        return self.write_ini(name, common, sections)

    def serve(self, app, page_size_option, **commands):
        """Serve until stopped."""
        checkpoint = Checkpoint(self.database)

        def reset():
            checkpoint.restore()
            cfg.CONF.clear_override(page_size_option)

        def page_size(items):
            cfg.CONF.set_override(page_size_option, items)

        take_shortcuts()
        waitress.serve(
            Controlled(app, save=checkpoint.save, reset=reset, page_size=page_size, **commands),
            sockets=[self._launch.listener],
            url_prefix=urlsplit(self._launch.urls[self._service_type]).path,
            threads=1,  # SQLite has one writer, and a reset must not meet a request
        )
