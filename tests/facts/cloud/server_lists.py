"""Nova's filters and pages of servers, for the stand-in. tests/cloud/test_usage.py has the real."""

from aiohttp import web

from webhook.resources.server import GONE

MAX_LIMIT = 1000


def page_servers(stand_in):
    """From now on, lists of servers and a project's count follow from `things["servers"]`."""

    async def page(request):
        query, servers = request.query, stand_in.things["servers"]
        start = [None, *(each["id"] for each in servers)].index(query.get("marker"))
        limit = int(query.get("limit", MAX_LIMIT))
        listed = [each for each in servers[start:] if _passes(each, query)][:limit]
        if not request.path.endswith("/detail"):
            listed = [{"id": each["id"], "name": each["name"]} for each in listed]
        shown = {"servers": listed}
        if len(listed) == limit:
            shown["servers_links"] = [{"rel": "next", "href": f"/?marker={listed[-1]['id']}"}]
        return web.json_response(shown)

    async def limits(request):
        count = sum(_passes(each, request.query) for each in stand_in.things["servers"])
        return web.json_response({"limits": {"absolute": {"totalInstancesUsed": count}}})

    stand_in.on("GET .*/servers(/detail)?[?]", page)
    stand_in.on("GET .*/limits", limits)


def _passes(server, query):
    is_gone, since = server["status"] in GONE, query.get("changes-since", "")
    return (
        (is_gone if "deleted" in query else bool(since) or not is_gone)
        and server.get("updated", "") >= since
        and query.get("tenant_id", server["tenant_id"]) == server["tenant_id"]
        and query.get("name", "") in server["name"]
        and server["status"] in query.getall("status", [server["status"]])
    )
