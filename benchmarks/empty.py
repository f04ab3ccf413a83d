"""An aiohttp handler that does nothing, on uvloop: the ceiling for any service built on them."""

import asyncio

import uvloop
from aiohttp import web


async def _handle(request: web.BaseRequest) -> web.Response:
    await request.read()
    return web.Response(body=b"{}", content_type="application/json")


async def _serve() -> None:
    server = web.Server(_handle, access_log=None)
    await asyncio.get_running_loop().create_server(server, "127.0.0.1", 0)
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(_serve())
