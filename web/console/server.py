"""Serving the console to this computer's own browser, and to nothing else."""

import hashlib
import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from pydantic import ConfigDict, ValidationError, validate_call
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from typer import get_app_dir

from ...protocols.errors import InputError
from ...tasks.session.lock import InUseError, lock_session
from .desk import Desk

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 100_000
REQUESTS = (
    "overview",
    "person",
    "add",
    "start",
    "check",
    "enter",
    "skip",
    "note",
    "live",
    "command",
    "screen",
    "dismiss",
)
FILES = {
    "": ("console.html", "text/html"),
    "console.css": ("console.css", "text/css"),
    "console.js": ("console.js", "text/javascript"),
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src blob: data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def console_app(desk: Desk, host: str, token: str, stop: Callable[[], None]) -> Starlette:
    """The page's files are no secret. Every request needs the token, in a header that no form can send."""
    turn = threading.Lock()
    handlers = {name: validate_call(config=ConfigDict(strict=True))(getattr(desk, name)) for name in REQUESTS}

    def refuse(status: int, message: str) -> Response:
        return JSONResponse({"error": message}, status, HEADERS)

    def answer(name: str, arguments: dict[str, object]) -> Response:
        try:
            with turn:
                reply = handlers["dismiss" if name == "quit" else name](**arguments)
        except ValidationError as error:
            return refuse(400, f"this request is not understood: {error.errors()[0]['msg']}")
        except (InputError, OSError) as error:
            return refuse(409, str(error))
        if name == "quit":
            stop()
        if isinstance(reply, bytes):
            return Response(reply, headers=HEADERS, media_type="image/png")
        return JSONResponse(reply, headers=HEADERS)

    async def page(request: Request) -> Response:
        # Another site can make its own name point here, but not send ours as the host.
        if request.headers.get("host") != host or request.path_params["file"] not in FILES:
            return refuse(404, "there is no such page")
        name, kind = FILES[request.path_params["file"]]
        return Response(Path(__file__).with_name(name).read_bytes(), headers=HEADERS, media_type=kind)

    async def ask(request: Request) -> Response:
        headers, name = request.headers, request.path_params["name"]
        known = secrets.compare_digest(headers.get("authorization", "").encode(), f"Bearer {token}".encode())
        if not known or headers.get("host") != host or headers.get("origin") not in (None, f"http://{host}"):
            return refuse(403, "open the console again from its shortcut")
        if name not in (*REQUESTS, "quit"):
            return refuse(404, "there is no such request")
        if not 0 < int(headers.get("content-length", 0)) <= MAX_REQUEST_BYTES:
            return refuse(413, f"a request holds 1 to {MAX_REQUEST_BYTES:,} bytes")
        try:
            arguments = dict(await request.json())
        except (ValueError, TypeError, RecursionError):
            return refuse(400, "a request is a JSON object")
        return await run_in_threadpool(answer, name, arguments)

    return Starlette(routes=[Route("/api/{name}", ask, methods=["POST"]), Route("/{file:path}", page)])


def serve_console(desk: Desk, browser: bool, say: Callable[[str], None]) -> None:
    """Serve until the page says to quit. If this study's console is running, only open its page again."""
    root = desk.study.root.resolve()
    kept = Path(get_app_dir("sociolab")) / f"console-{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}"

    def show(address: str) -> None:
        say(f"The console is at {address}")
        if browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    try:
        with lock_session(root / "console"), socket.create_server((LOOPBACK, 0)) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            host, token = f"{LOOPBACK}:{listener.getsockname()[1]}", secrets.token_urlsafe(32)
            address = f"http://{host}/#{token}"
            app = console_app(desk, host, token, lambda: setattr(server, "should_exit", True))
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, lifespan="off"))
            _keep_privately(kept, address)
            try:
                show(address)
                with suppress(KeyboardInterrupt):
                    server.run([listener])
            finally:
                kept.unlink(missing_ok=True)
                desk.close()
    except InUseError:
        show(kept.read_text("utf-8"))


def _keep_privately(path: Path, address: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.touch(0o600)
    path.write_text(address, "utf-8")
