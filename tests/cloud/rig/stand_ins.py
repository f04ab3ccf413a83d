"""The read-only part of the Glance and Cinder APIs, over the seed.

Like the real ones, they need a token, hide other projects' things and page their lists.
"""

from urllib.parse import urlencode

import webob.dec

from . import seed

PAGE_SIZE = 5  # small, so that a reader who ignores `next` misses something
OWNER_KEYS = ("owner", "os-vol-tenant-attr:tenant_id", "os-extended-snapshot-attributes:project_id")
CINDER = {"volumes": seed.VOLUMES, "snapshots": seed.SNAPSHOTS}


@webob.dec.wsgify
def versions(request):
    """Version discovery, which needs no token. Any other path is not found."""
    match request.path_info.strip("/").split("/"):
        case ["image"] | ["image", "versions"]:
            return _version("v2.16", f"{request.host_url}/image/v2/")
        case ["volume"] | ["volume", "v3"]:
            url = f"{request.host_url}/volume/v3/"
            return _version("v3.0", url, min_version="3.0", version="3.70")
    return _not_found()


@webob.dec.wsgify
def resources(request):
    """Runs behind keystonemiddleware."""
    match request.method, request.path_info.removesuffix("/detail").strip("/").split("/"):
        case "GET", ["image", "v2", "images"]:
            page, query = _page(request, _visible(request, seed.IMAGES))
            more = {"next": f"/v2/images?{query}"} if query else {}
            return webob.Response(json={"images": page, **more})
        case "GET", ["image", "v2", "images", id_]:
            found = _find(request, seed.IMAGES, id_)
            return webob.Response(json=found) if found else _not_found()
        case "GET", ["volume", "v3", *_, kind] if kind in CINDER:
            return _cinder_list(request, kind)
        case "GET", ["volume", "v3", *_, kind, id_] if kind in CINDER:
            found = _find(request, CINDER[kind], id_)
            return webob.Response(json={kind[:-1]: found}) if found else _not_found()
    return _not_found()


def _version(name, url, **more):
    version = {"id": name, "status": "CURRENT", "links": [{"rel": "self", "href": url}], **more}
    return webob.Response(json={"versions": [version]})


def _not_found():
    return webob.Response(status=404, json={"itemNotFound": {"code": 404, "message": "Not found."}})


def _is_own(request, item):
    return any(item.get(key) == request.headers.get("X-Project-Id") for key in OWNER_KEYS)


def _visible(request, items):
    if "admin" in request.headers["X-Roles"].split(","):
        return items
    return [item for item in items if item.get("visibility") == "public" or _is_own(request, item)]


def _find(request, items, id_):
    return next((item for item in _visible(request, items) if item["id"] == id_), None)


def _cinder_list(request, kind):
    items = _visible(request, CINDER[kind])
    if "all_tenants" not in request.GET:
        items = [item for item in items if _is_own(request, item)]
    page, query = _page(request, items)
    links = [{"rel": "next", "href": f"{request.path_url}?{query}"}]
    return webob.Response(json={kind: page} | ({f"{kind}_links": links} if query else {}))


def _page(request, items):
    """The page that was asked for, and the query for the next one, if there is one."""
    for key in set(request.GET) & {"id", "name", "visibility"}:
        wanted = request.GET[key].removeprefix("in:").split(",")
        items = [item for item in items if item.get(key) in wanted or wanted == ["all"]]
    if request.GET.get("os_hidden", "").lower() == "true":
        items = []
    ids = [item["id"] for item in items]
    start = ids.index(request.GET["marker"]) + 1 if "marker" in request.GET else 0
    end = start + min(int(request.GET.get("limit", PAGE_SIZE)), PAGE_SIZE)
    query = urlencode({**request.GET, "marker": ids[end - 1]}) if end < len(ids) else ""
    return items[start:end], query
