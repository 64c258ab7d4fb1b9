"""The Firefox that people install, driven by WebDriver BiDi, with the calls of Playwright's that we use."""

import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from websockets.sync.client import connect

KEYS = {"ArrowLeft": "\ue012", "ArrowRight": "\ue014", "Space": " ", "Enter": "\ue006"}


class FirefoxPage:
    def __init__(self, socket: Any) -> None:
        self._socket, self.keyboard = socket, self
        self._send("session.new", capabilities={})
        # The first tab lacks the focus, and so may not go to full screen.
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def goto(self, url: str) -> None:
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, code: str, arg: object = None) -> Any:
        expression = f"({code})({json.dumps(arg)})" if code.startswith("(") else code
        target = {"context": self._context}
        reply = self._send("script.evaluate", expression=expression, target=target, awaitPromise=True)
        return reply["result"].get("value")

    def wait_for_function(self, code: str, arg: object = None) -> SimpleNamespace:
        deadline = time.monotonic() + 120
        while not (value := self.evaluate(code, arg)):
            assert time.monotonic() < deadline, self.inner_text("body")
            time.sleep(0.02)
        return SimpleNamespace(json_value=lambda: value)

    def inner_text(self, selector: str) -> str:
        return self.evaluate(f"document.querySelector('{selector}').innerText")

    def click(self, selector: str) -> None:
        box = json.loads(
            self.evaluate(f"JSON.stringify(document.querySelector('{selector}').getBoundingClientRect())")
        )
        move = {"type": "pointerMove", "x": int(box["x"]) + 20, "y": int(box["y"]) + 20}
        self._act("pointer", move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0})

    def press(self, key: str) -> None:
        self._act("key", *({"type": move, "value": KEYS.get(key, key)} for move in ("keyDown", "keyUp")))

    def _act(self, kind: str, *actions: dict[str, Any]) -> None:
        source = {"type": kind, "id": kind, "actions": actions}
        self._send("input.performActions", context=self._context, actions=[source])

    def _send(self, method: str, **params: object) -> Any:
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self._socket.recv())
        assert reply["type"] == "success", reply
        return reply["result"]


@contextmanager
def firefox_page() -> Iterator[FirefoxPage]:
    program = shutil.which("firefox-esr") or "firefox"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            try:
                address = next(line.split()[-1] for line in process.stderr if "BiDi listening" in line)
                with connect(f"{address}/session", proxy=None, ping_interval=None) as socket:
                    yield FirefoxPage(socket)
            finally:
                process.terminate()
