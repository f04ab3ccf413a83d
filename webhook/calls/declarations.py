"""Finds what the kinds of resource declare, so that no list of them has to be kept."""

import pkgutil
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TypeVar

from webhook import resources
from webhook.services.registry import FOLDERS

_T = TypeVar("_T")


def declared(of_type: type[_T]) -> list[_T]:
    """Every value of this type at the top of a module of webhook.resources, or of a service's."""
    values = (value for module in _modules() for value in vars(module).values())
    return list({id(value): value for value in values if isinstance(value, of_type)}.values())


@cache
def _modules() -> list[ModuleType]:
    names = [each.name for each in pkgutil.walk_packages(resources.__path__, "webhook.resources.")]
    own = (f"webhook.services.{folder}.resources" for folder in FOLDERS)
    return [import_module(name) for name in (*names, *filter(find_spec, own))]
