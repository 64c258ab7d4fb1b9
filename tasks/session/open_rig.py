"""The window and devices, which stay open from one run to the next while the rig is the same."""

import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ...hardware.clock import Clock, RealClock
from ...hardware.inputs import Input
from ...hardware.rig import Rig
from ..operator.live_view import operator_view

if TYPE_CHECKING:
    from ...hardware.devices import Devices
    from ...stimuli.window import WindowDisplay
    from ..operator.remote import RemoteLink


class OpenRig:
    """
    Parameters
    ----------
    console
        The folder of a console that watches, in place of the terminal's live view.

    Attributes
    ----------
    interrupts
        The operator's input from signals and from the console.
    """

    def __init__(self, console: Path | None = None) -> None:
        self.clock, self.interrupts = RealClock(), deque[Input]()
        self.link: RemoteLink | None = None
        self._console = console
        self._whole, self._parts = ExitStack(), ExitStack()
        self._opened_for: tuple[Rig, Path | None] | None = None

    def __enter__(self) -> Self:
        if self._console:
            from ..operator.remote import RemoteLink

            self.link = self._whole.enter_context(RemoteLink(self._console, self.interrupts))
        self._whole.callback(self.close)
        return self

    def __exit__(self, *_: object) -> None:
        self._whole.close()

    def close(self) -> None:
        """The next run opens them again."""
        self._opened_for = None
        self._parts.close()

    @contextmanager
    def for_run(
        self, rig: Rig, font: Path | None, recordings: Path
    ) -> Iterator[tuple["WindowDisplay", "Devices", Callable[[bytes], None]]]:
        """The window, the devices, and what hears the log's lines."""
        if fresh := self._opened_for != (rig, font):
            self.close()
            self._open_devices(rig, recordings)
        with nullcontext(self.link.listener) if self.link else operator_view() as watch:
            if fresh:
                self._open_window(rig, font)
            with _signals_as_keys(self.interrupts, self.clock):
                yield self._window, self._devices, watch
            self._window.clear()

    def _open_devices(self, rig: Rig, recordings: Path) -> None:
        from ...hardware.devices import Devices

        self._parts.enter_context(_outliving_the_terminal())
        self._devices = self._parts.enter_context(Devices(rig, recordings))

    def _open_window(self, rig: Rig, font: Path | None) -> None:
        from wakepy import keep

        from ...stimuli.window import WindowDisplay

        self._parts.enter_context(keep.presenting(on_fail="pass"))
        window = WindowDisplay(
            **rig.display.model_dump(),
            font=font,
            speaker=rig.speaker,
            photodiode=(rig.photodiode.corner, rig.photodiode.size) if rig.photodiode else None,
            copy=self.link.screen if self.link else None,
        )
        self._window = self._parts.enter_context(window)
        self._devices.attach(window.window)
        self._opened_for = (rig, font)


def _outliving_the_terminal() -> AbstractContextManager[None]:
    """Neither closing the terminal nor a stray Ctrl-Z may end a scan. Child processes inherit this."""
    if sys.platform == "win32":
        stray = [signal.SIGBREAK]  # Windows ends a process with its console, whatever it asks
    else:
        stray = [signal.SIGHUP, signal.SIGTSTP, signal.SIGQUIT]
    return _handling(stray, signal.SIG_IGN)


def _signals_as_keys(keys: deque[Input], clock: Clock) -> AbstractContextManager[None]:
    """Ctrl-C in the terminal counts as Escape, so it too needs confirming. SIGTERM ends the run cleanly."""
    codes = {signal.SIGINT: "escape", signal.SIGTERM: "terminate"}

    def handle(number: int, _: object) -> None:
        keys.append(Input("operator", clock.now(), "terminal", codes[signal.Signals(number)]))

    return _handling(codes, handle)


@contextmanager
def _handling(numbers: Iterable[signal.Signals], handler: Any) -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
