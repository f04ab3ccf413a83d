"""A paste filter that makes the rig's Nova log as it does under uWSGI with `debug = true`."""

import functools
import logging

from oslo_config import cfg
from oslo_log import formatters


@functools.cache  # Nova loads the pipeline once for each API version
def start_logging(text_log, json_log):
    logger = logging.getLogger("nova.api")
    logger.setLevel(logging.DEBUG)
    for path, formatter in (
        (text_log, formatters.ContextFormatter(datefmt="%Y-%m-%d %H:%M:%S", config=cfg.CONF)),
        (json_log, formatters.JSONFormatter(datefmt="%Y-%m-%d %H:%M:%S")),
    ):
        handler = logging.FileHandler(path, encoding="utf-8")
        handler.setFormatter(formatter)
        logger.addHandler(handler)


def filter_factory(_global_conf, text_log, json_log):
    start_logging(text_log, json_log)

    def wrap(app):
        def without_eventlet(environ, start_response):
            environ.pop("eventlet.input", None)  # else Nova leaves its access log to eventlet
            return app(environ, start_response)

        return without_eventlet

    return wrap
