"""The playground's routes, and the guard that keeps other users and other sites away."""

import asyncio
import hmac
import re
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from webhook.bodies.values import clean_text
from webhook.calls.envelope import caller_from_json
from webhook.facts.inventory import Inventory
from webhook.model import Json, UserError
from webhook.tools.playground.start import starting_point
from webhook.tools.playground.trial import Trials

HOST = "127.0.0.1"
KEY_HEADER = "X-Playground-Key"
MAX_QUESTION_BYTES = 16 * 1024 * 1024  # every policy file goes with each question

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
# Any port, for an SSH tunnel. Any other name may be a site that has pointed its DNS at loopback.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_WRONG_KEY = (
    "This address lacks the playground's key, which changes at each start. Paste the whole "
    "address that the command printed into this tab. Any text that you typed is kept."
)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def make_app(
    source: str, inventory: Inventory, key: str, engine: str | None = None
) -> web.Application:
    """`source` is a folder, a file or "builtin". It is read again whenever the page is loaded.

    Every user of the machine can reach a loopback port, so the routes that show policies and
    facts answer only a request that holds `key`.
    """
    trials = Trials(inventory, engine)
    worker = ThreadPoolExecutor(max_workers=1)  # the CEL parser serves one thread at a time
    solver = ThreadPoolExecutor(max_workers=1)  # it only waits for a child process

    def require_key(request: web.Request) -> None:
        given = request.headers.get(KEY_HEADER, "").encode(errors="surrogateescape")
        if not hmac.compare_digest(given, key.encode()):
            raise web.HTTPForbidden(text=_WRONG_KEY)

    async def respond(work: Callable[[], Json]) -> web.Response:
        try:
            return web.json_response(await asyncio.wrap_future(worker.submit(work)))
        except (UserError, OSError) as error:
            return web.Response(status=400, text=clean_text(str(error)))

    async def start(request: web.Request) -> web.Response:
        require_key(request)
        return await respond(lambda: starting_point(source, inventory))

    async def trial(request: web.Request) -> web.Response:
        require_key(request)
        if request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="Send application/json.")
        try:
            question = await request.json()
        except (ValueError, LookupError, RecursionError):
            question = None
        match question:
            case {
                "files": dict(files),
                "request": str(text),
                "facts": str(facts),
                "caller": who,
            } if all(isinstance(content, str) for content in files.values()):
                server = str(question.get("server") or "")
                return await respond(
                    lambda: trials.answer(files, text, facts, caller_from_json(who), server)
                )
        raise web.HTTPBadRequest(text="Send a JSON object with files, request, facts and caller.")

    async def solve(request: web.Request) -> web.Response:
        require_key(request)
        return web.json_response({"found": await asyncio.wrap_future(solver.submit(trials.solve))})

    async def stop(_: web.Application) -> None:
        for executor in (worker, solver):
            executor.shutdown(wait=False, cancel_futures=True)

    app = web.Application(middlewares=[_guard], client_max_size=MAX_QUESTION_BYTES)
    app.router.add_get("/start", start)
    app.router.add_post("/try", trial)
    app.router.add_post("/solve", solve)
    for path in _STATIC.iterdir():
        if path.suffix in _TYPES:
            app.router.add_get("/" + path.name.removesuffix("index.html"), _static(path))
    app.on_cleanup.append(stop)
    return app


async def run(app: web.Application, port: int, on_ready: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    stopped = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    try:
        try:
            await web.TCPSite(runner, HOST, port).start()
        except OSError as error:
            reason = str(error.strerror).rpartition(": ")[2]
            raise UserError(f"Cannot listen on port {port}: {reason}. Try --port 0.") from None
        on_ready(f"http://{HOST}:{runner.addresses[0][1]}/")
        await stopped.wait()
    finally:
        await runner.cleanup()


def _static(path: Path) -> Handler:
    content = path.read_text(encoding="utf-8")

    async def handler(_: web.Request) -> web.Response:
        return web.Response(text=content, content_type=_TYPES[path.suffix])

    return handler


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    host = request.headers.get("Host", "")
    own = f"http://{host}"
    if not _LOOPBACK.fullmatch(host) or request.headers.get("Origin", own) != own:
        raise web.HTTPForbidden(text=f"The playground answers only its own page, on {HOST}.")
    response = await handler(request)
    response.headers.update(_HEADERS)
    return response
