"""Print the writes of every extension that comes with Neutron, as JSON: [method, path] each.

It runs in Neutron's environment. A cloud loads only some of the plug-ins, so the extensions are
asked for their resources with a stand-in for each plug-in.
"""

import json
import pkgutil
from importlib import import_module
from unittest import mock

from neutron import extensions
from neutron.common import config
from neutron.pecan_wsgi.startup import RESOURCES

_PREFIXES = {"QOS": "/qos", "METERING": "/metering", "LOGGING": "/log"}  # which plug-ins declare
_HANDLERS = {"create": ("POST", ""), "update": ("PUT", "/*"), "delete": ("DELETE", "/*")}


def plugin(alias=""):
    return mock.MagicMock(path_prefix=_PREFIXES.get(alias, ""))


def writes_of(resource):
    parent = f"/{resource.parent['collection_name']}/*" if resource.parent else ""
    path = f"{resource.path_prefix}{parent}/{resource.collection}".strip("/")
    controller = resource.controller.controller
    for handler, (method, end) in _HANDLERS.items():
        if hasattr(controller, handler):
            yield method, path + end
    for action, method in resource.member_actions.items():
        yield method, f"{path}/*/{action}"
    for action, method in resource.collection_actions.items():
        yield method, f"{path}/{action}"
    for method in resource.collection_methods.values():
        yield method, path


def writes():
    for collection in RESOURCES.values():
        yield from ((method, collection + end) for method, end in _HANDLERS.values())
    for module in pkgutil.iter_modules(extensions.__path__):
        loaded = import_module(f"{extensions.__name__}.{module.name}")
        if extension := getattr(loaded, module.name.capitalize(), None):
            for resource in extension().get_resources():
                yield from writes_of(resource)


if __name__ == "__main__":
    config.register_common_config_options()
    plugins = mock.patch("neutron_lib.plugins.directory.get_plugin", plugin)
    with plugins, mock.patch("neutron_lib.rpc.get_notifier"):
        print(json.dumps(sorted({each for each in writes() if each[0] != "GET"})))
