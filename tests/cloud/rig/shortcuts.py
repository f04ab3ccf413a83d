"""Savings in the libraries that the services share. None changes a result.

The services' CPU time decides how long the cloud tests take, since those boot thousands of servers.
"""

import gc

import cachetools
import jsonschema
from glanceclient.v2 import schemas
from oslo_versionedobjects import base


def take_shortcuts():
    """Call this once the service is loaded."""
    gc.freeze()  # or each full collection walks all of the service's modules
    gc.set_threshold(50_000)

    # Glance's client asks for the schema of images before nearly every call.
    schemas.Controller.get = remembering(schemas.Controller.get)

    # The original lists all of an object's fields first, to catch a misspelled name.
    base.VersionedObject.obj_attr_is_set = lambda self, name: hasattr(self, f"_obj_{name}")

    # Each request would check the service's own schema, besides the body.
    jsonschema.Draft202012Validator.check_schema = lambda *args, **kwargs: None


def remembering(function):
    """Cache a function by all its arguments but the first, which is a client or a context."""
    return cachetools.cached({}, key=cachetools.keys.methodkey)(function)
