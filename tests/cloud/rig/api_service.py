"""What Glance, Cinder and Neutron share: a folder, database, common settings and web server."""

import configparser
import socket
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import waitress
import webob
from oslo_config import cfg
from paste import deploy

from .control import Checkpoint, Controlled
from .front import Front
from .shortcuts import take_shortcuts

# In memory, for all threads of the process. oslo.db would reopen a file for every query.
DATABASE = "file:database?mode=memory&cache=shared"
WAITING_REQUESTS = 16  # on one port; a request that is being judged waits for the lookups in it

# The API itself, which follows `keystonecontext` in the pipeline. It can be loaded only once, so
# the first pipeline has a filter that keeps it here, and later ones end in `api_factory`.
_kept = {}


def keeping_factory(global_conf):
    return lambda app: _kept.setdefault("api", app)


def api_factory(global_conf):
    return _kept["shared"]


class ApiService:
    def __init__(self, launch, name, service_type):
        self._launch, self._service_type = launch, service_type
        self._mount_point = urlsplit(launch.urls[service_type]).path
        self._worker = ThreadPoolExecutor(1)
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

    def write_paste(self, app_name, api):
        """The shipped api-paste.ini, for the service to load. Its pipelines end in `api`."""
        self._app_name, self._api = app_name, api
        return self._write_paste("api-paste.ini", {}, f"keeping {api}")

    def _write_paste(self, name, sections, ending):
        paste = configparser.ConfigParser(interpolation=None)
        paste.read(self.shipped / "api-paste.ini")
        paste.read_dict(sections)
        changed = {
            section: {
                key: value.replace(self._api, ending) if key.startswith("keystone") else value
                for key, value in paste[section].items()
            }
            for section in paste.sections()
        }
        ours = {
            "filter:keeping": {"paste.filter_factory": f"{__name__}:keeping_factory"},
            "app:kept": {"paste.app_factory": f"{__name__}:api_factory"},
        }
        return self.write_ini(name, changed, ours)

    def serve(self, app, page_size_option, around=lambda app: app, **commands):
        """Serve until stopped. `around` wraps the API, whichever pipeline leads to it."""
        checkpoint = Checkpoint(self.database)

        def reset():
            checkpoint.restore()
            cfg.CONF.clear_override(page_size_option)
            front.url = None

        def pipeline(sections, python_path):
            sys.path.insert(0, python_path)
            sys.modules.pop("nova_filter", None)  # this service may outlive an edit of the filter
            _kept["shared"] = self._in_turn(around(_kept["api"]))
            path = self._write_paste("other-paste.ini", sections, "kept")
            return self._serve_on_new_port(deploy.loadapp(f"config:{path}", self._app_name))

        controlled = Controlled(
            around(app),
            save=checkpoint.save,
            reset=reset,
            page_size=lambda items: cfg.CONF.set_override(page_size_option, items),
            front=lambda url: setattr(front, "url", url),
            pipeline=pipeline,
            backend=lambda: backend_url,
            **commands,
        )
        front = Front(self._in_turn(controlled), self._mount_point)
        backend_url = self._serve_on_new_port(self._in_turn(controlled))
        take_shortcuts()
        self._serve_on(self._launch.listener, front)

    def _in_turn(self, app):
        """SQLite has one writer, and a reset must not meet a request, so one thread runs `app`."""

        def answer(environ):
            status, headers, chunks = webob.Request(environ).call_application(app)
            return status, headers, b"".join(chunks)

        def waiting(environ, start_response):
            status, headers, body = self._worker.submit(answer, environ).result()
            start_response(status, headers)
            return [body]

        return waiting

    def _serve_on_new_port(self, app):
        listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._serve_on, args=(listener, app), daemon=True).start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}{self._mount_point}"

    def _serve_on(self, listener, app):
        waitress.serve(
            app, sockets=[listener], url_prefix=self._mount_point, threads=WAITING_REQUESTS
        )
