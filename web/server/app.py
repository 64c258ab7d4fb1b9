"""Serving a study to its participants. No address is kept, and nothing that was recorded can be read."""

import asyncio
import gzip
import hashlib
import re
import socket
import time
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import asynccontextmanager, suppress
from multiprocessing import get_context
from pathlib import PurePath
from typing import Any, TypeVar

import uvicorn
from pydantic import Field, ValidationError
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from ...protocols.errors import InputError
from ...protocols.study.study import Study
from ..site.build import site_files
from . import clerk
from .intake import Chunk, Sent, TooLargeError, Word
from .roster import Roster, Seat, TurnedAwayError, sole_writer

MAX_REQUEST_BYTES, UPLOAD_SECONDS = 2_000_000, 60
PERSON_RATE, ARRIVAL_RATE = (10, 200), (5, 1000)  # a second, and at once
TIDY_SECONDS = 60
SLICE = 2**18
HEADERS = {
    # Pyodide needs eval, to link NumPy. Nothing can be asked of another site.
    "Content-Security-Policy": "default-src 'self'; script-src 'self' 'unsafe-eval'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    # With these two, a browser gives its finest clock.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".json": "application/json"}
Done = TypeVar("Done")


class Arrival(Sent):
    recruitment_id: Word = ""
    given: dict[Word, Word] = Field(default={}, max_length=8)
    returning: bool = False


class Delivery(Sent):
    visit: Word
    chunks: list[Chunk] = Field(default=[], max_length=1000)


class RefusedError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Allowance:
    def __init__(self, per_second: float, at_once: float) -> None:
        self._per_second, self._at_once = per_second, at_once
        self._left, self._since = at_once, time.monotonic()

    def spend(self, what: str) -> None:
        now = time.monotonic()
        self._left, self._since = min(self._at_once, self._left + (now - self._since) * self._per_second), now
        if self._left < 1:
            raise RefusedError(429, f"more than {self._per_second} {what} a second; try again shortly")
        self._left -= 1


class StudyServer:
    def __init__(self, study: Study, files: Mapping[str, bytes], say: Callable[[str], None]) -> None:
        self._study, self._say = study, say
        self._files = {
            name: (own, f'W/"{hashlib.sha256(own).hexdigest()[:24]}"') for name, own in files.items()
        }
        self._packed = {
            name: gzip.compress(own, 6) for name, own in files.items() if PurePath(name).suffix in TYPES
        }
        self._roster = Roster(study, notes := list[str]())
        self._tell(notes)
        self._arrivals, self._allowances = Allowance(*ARRIVAL_RATE), dict[str, Allowance]()
        # Apart, so that a crowd at the door delays nobody's save.
        self._savers, self._door = ThreadPoolExecutor(16), ThreadPoolExecutor(1)
        self._clerk = self._new_clerk()
        self._untidy = {seat.subject: seat for seat in self._roster.seats if seat.open_visit}
        self._tables_stale = bool(self._roster.seats)  # the last server may have been killed

    def app(self) -> Starlette:
        routes = [Route("/api/{name}", self._ask, methods=["POST"]), Route("/{file:path}", self._file)]
        return Starlette(routes=routes, lifespan=self._lifespan)

    async def _file(self, request: Request) -> Response:
        if (name := request.path_params["file"] or "index.html") not in self._files:
            return JSONResponse({"error": "there is no such page"}, 404, HEADERS)
        content, tag = self._files[name]
        headers = {**HEADERS, "ETag": tag, "Vary": "Accept-Encoding"}
        if request.headers.get("if-none-match") == tag:
            return Response(status_code=304, headers=headers)
        if name in self._packed and "gzip" in request.headers.get("accept-encoding", ""):
            content, headers["Content-Encoding"] = self._packed[name], "gzip"
        headers["Content-Length"] = str(len(content))
        kind = TYPES.get(PurePath(name).suffix, "application/octet-stream")
        return StreamingResponse(_slices(content), headers=headers, media_type=kind)

    async def _ask(self, request: Request) -> Response:
        def refuse(status: int, error: object, **more: str) -> Response:
            return JSONResponse({"error": str(error), **more}, status, HEADERS)

        try:
            return JSONResponse(await self._answer(request), headers=HEADERS)
        except RefusedError as error:
            return refuse(error.status, error)
        except TurnedAwayError as error:
            return refuse(403, error, word=error.word)
        except ValidationError as error:
            return refuse(400, f"this request is not understood: {error.errors()[0]['msg']}")
        except InputError as error:
            return refuse(413 if isinstance(error, TooLargeError) else 400, error)
        except (TimeoutError, ClientDisconnect):
            return refuse(408, "the request did not arrive whole")
        except (OSError, BrokenProcessPool) as error:
            self._say(f"Cannot save, so participants' browsers keep their answers for now: {error}")
            return refuse(503, "the server cannot save just now")

    async def _answer(self, request: Request) -> dict[str, Any]:
        name, loop = request.path_params["name"], asyncio.get_running_loop()
        if name not in ("enter", "save", "finish"):
            raise RefusedError(404, "there is no such request")
        if not (key := re.fullmatch(r"Bearer ([0-9a-f]{32,64})", request.headers.get("authorization", ""))):
            raise RefusedError(401, "a request needs the browser's key")
        if (seat := self._roster.find(key[1])) is None:
            self._arrivals.spend("new participants")
            arrival = Arrival.model_validate_json(await _body(request)) if name == "enter" else None
            if arrival is None or arrival.returning:
                raise RefusedError(403, "the server has no record for this browser")
            admit = self._roster.admit
            seat = await loop.run_in_executor(
                self._door, admit, key[1], arrival.recruitment_id, arrival.given
            )
        self._allowances.setdefault(seat.subject, Allowance(*PERSON_RATE)).spend("requests")
        if name == "enter":
            return seat.standing()
        delivery = Delivery.model_validate_json(await _body(request))
        if name == "finish":
            return await self._finish(seat, delivery.visit)
        self._untidy[seat.subject] = seat
        return await loop.run_in_executor(self._savers, self._save, key[1], seat, delivery)

    def _save(self, key: str, seat: Seat, delivery: Delivery) -> dict[str, Any]:
        with seat.lock:
            if self._roster.find(key) is not seat or delivery.visit != seat.open_visit:
                raise RefusedError(409, "this visit is not open")
            return {"lines": {chunk.log: seat.logs.add(delivery.visit, chunk) for chunk in delivery.chunks}}

    async def _finish(self, seat: Seat, visit: str) -> dict[str, Any]:
        if visit == seat.open_visit:
            outcome, notes = await self._clerk_does(clerk.judge, seat.subject, visit)
            if outcome == "unfinished":
                raise RefusedError(409, "the server does not have every step of this visit")
            if await asyncio.get_running_loop().run_in_executor(self._savers, seat.close, visit, outcome):
                self._tables_stale = True
                self._untidy.pop(seat.subject, None)
                self._tell([f"sub-{seat.subject} has {outcome} visit {visit}.", *notes])
        return seat.ending()

    @asynccontextmanager
    async def _lifespan(self, _: Starlette) -> AsyncIterator[None]:
        async def keep_tidy() -> None:
            while True:
                await asyncio.sleep(TIDY_SECONDS)
                await self._tidy(time.time() - 60 * self._study.file.online.abandon_minutes)

        self._clerk.submit(int)  # starts it, so that it reads the study as it is now
        tidying = asyncio.create_task(keep_tidy())
        yield
        tidying.cancel()
        await self._tidy(float("inf"))
        self._clerk.shutdown()

    async def _tidy(self, quiet_since: float) -> None:
        """Give drop-outs their events too, and bring the tables up to date."""
        gone = [subject for subject, seat in self._untidy.items() if seat.heard < quiet_since]
        if gone or self._tables_stale:
            self._tables_stale = False
            self._untidy = {subject: seat for subject, seat in self._untidy.items() if subject not in gone}
            with suppress(BrokenProcessPool):
                self._tell(await self._clerk_does(clerk.tidy, gone))

    async def _clerk_does(self, work: Callable[..., Done], *arguments: object) -> Done:
        asked = self._clerk
        try:
            return await asyncio.wrap_future(asked.submit(work, *arguments))
        except BrokenProcessPool:
            self._clerk = self._new_clerk() if self._clerk is asked else self._clerk
            raise

    def _new_clerk(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(
            1, get_context("spawn"), clerk.start, (self._study.path, self._study.rehearsal)
        )

    def _tell(self, lines: list[str]) -> None:
        for line in lines:
            self._say(line)


async def _slices(content: bytes) -> AsyncIterator[memoryview]:
    """So that a slow line does not hold a copy of the whole file in memory."""
    for start in range(0, len(content), SLICE):
        yield memoryview(content)[start : start + SLICE]


async def _body(request: Request) -> bytes:
    body = bytearray()
    async with asyncio.timeout(UPLOAD_SECONDS):
        async for part in request.stream():
            body += part
            if len(body) > MAX_REQUEST_BYTES:
                raise TooLargeError(f"a request may hold {MAX_REQUEST_BYTES:,} bytes at most")
    return bytes(body)


def serve_study(study: Study, host: str, port: int, say: Callable[[str], None]) -> None:
    def say_if_heard(line: str) -> None:
        with suppress(OSError):  # the terminal may have been closed
            say(line)

    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with sole_writer(study):
        app = StudyServer(study, site_files(study, "server"), say_if_heard).app()
        try:
            listener = socket.create_server((host, port), family=family, backlog=2048)
        except OSError as error:
            raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
        with listener, suppress(KeyboardInterrupt):
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            config = uvicorn.Config(
                app, log_config=None, access_log=False, proxy_headers=False, server_header=False,
                ws="none", timeout_keep_alive=30, timeout_graceful_shutdown=10,
            )  # fmt: skip
            shown = f"[{host}]" if ":" in host else host
            say(f"The study is at http://{shown}:{listener.getsockname()[1]}/")
            uvicorn.Server(config).run([listener])
