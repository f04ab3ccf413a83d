"""From a catalog's URLs, in all their shapes, to the root of a service's API."""

import re

from yarl import URL

from webhook.model import Json
from webhook.resources.base.ids import item_url

_VERSIONS = {
    "identity": "v3",
    "compute": "v2.1",
    "image": "v2",
    "block-storage": "v3",
    "network": "v2.0",
}
_VERSIONED = re.compile(r"(?P<root>.*)/v\d(?:\.\d+)?(?P<project>/[^/]+)?")


def http_url(text: Json) -> URL | None:
    """The URL, if it is one that a path can be added to."""
    try:
        url = URL(text.strip())
    except (AttributeError, TypeError, ValueError):
        return None
    plain = not (url.raw_user or url.raw_password or url.raw_query_string or url.raw_fragment)
    return url if plain and url.scheme in ("http", "https") and url.raw_host else None


def service_root(endpoint: URL) -> URL:
    """The endpoint without its version and project."""
    path = endpoint.raw_path.rstrip("/")
    match = _VERSIONED.fullmatch(path)
    return endpoint.with_path(match["root"] if match else path, encoded=True)


def api_root(service: str, endpoint: URL, project_id: str = "") -> URL:
    """Where a token of this project finds the service's API.

    What follows the version is a project: the service account's own, or a template for one.
    """
    if service == "placement":  # its paths have no version
        return endpoint
    match = _VERSIONED.fullmatch(endpoint.raw_path.rstrip("/"))
    # Cinder before Yoga needs the project, and later ones accept it.
    takes_project = bool(match["project"]) if match else service == "block-storage"
    root = service_root(endpoint) / _VERSIONS[service]
    return item_url(root, project_id) if takes_project and project_id else root
