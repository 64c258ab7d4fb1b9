"""Lab Streaming Layer: keeping it on this computer unless asked, and following a stream."""

import math
import time
from functools import cache
from typing import Any

from .errors import DeviceError
from .followers import Follower
from .lines import RETRY, InOrder, Router, clock_offset

THIS_COMPUTER = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
MachineAddresses = {127.0.0.1}
[lab]
KnownPeers = {127.0.0.1}
[log]
level = -3
"""
SEARCH = 5.0  # seconds to look for a stream, and without an answer before it counts as gone
ROLL_CALL = 0.7  # seconds until every stream has answered a first search
SAMPLED_SILENCE = 2.0
PLAUSIBLE_DELAY = 5.0


@cache
def load_lsl(scope: str) -> Any:
    """pylsl. liblsl reads its settings once, at the first use in a process."""
    import pylsl

    if scope == "computer":
        pylsl.set_config_content(THIS_COMPUTER)
    return pylsl


class LslFollower(Follower):
    """Each sample of a marker stream is a press. A sampled channel holds a press while it is not zero."""

    def __init__(self, router: Router, address: str, scope: str) -> None:
        super().__init__(router, address)
        self._scope = scope
        self._lsl = load_lsl(scope)
        self._resolver = self._lsl.ContinuousResolver(forget_after=SEARCH)
        self._all_heard = time.perf_counter() + (0 if router.line.emulated else ROLL_CALL)
        self._gone: dict[str, float] = {}
        self._odd_clock, self._order = False, InOrder()

    def connect(self) -> None:
        deadline = time.perf_counter() + SEARCH
        while not (found := self._candidates()):
            if time.perf_counter() > deadline:
                raise DeviceError(self._not_found(), "stream")
            time.sleep(0.02)
        info = found[0]
        if (channel := self.router.line.channel) > info.channel_count():
            raise DeviceError(
                f"{self.address!r} has {info.channel_count()} channel(s), not {channel}", "channel"
            )
        self._uid = info.uid()
        # Left to recover by itself, an inlet would hide that its source had died.
        self._inlet = self._lsl.StreamInlet(info, recover=False)
        try:
            self._correction = self._inlet.time_correction(SEARCH)  # the first one takes half a second
            self._inlet.open_stream(SEARCH)
        except RuntimeError:
            raise DeviceError(
                f"{self.address!r} is listed but does not answer; check the firewall", "stream"
            ) from None
        time.sleep(max(0.0, self._all_heard - time.perf_counter()))
        if len(found := self._candidates()) > 1:
            hosts = ", ".join(sorted(stream.hostname() for stream in found))
            raise DeviceError(
                f"{len(found)} streams are called {self.address!r} (on {hosts}); rename or stop all but one",
                "stream",
            )
        self.releases = info.nominal_srate() > 0
        self.silence = self.router.line.silence or (SAMPLED_SILENCE if self.releases else None)
        self._level: str | None = None
        self._looked, self._last_believed = time.perf_counter(), math.inf

    def read(self) -> bool:
        try:
            sample, stamp = self._inlet.pull_sample(RETRY)
            if sample is None:
                self._check_still_listed()
                return False
            arrived = time.perf_counter()
            self._correction = self._inlet.time_correction(SEARCH)  # kept up to date in the background
            more, stamps = self._inlet.pull_chunk(0.0) if self.releases else ([], [])
        except UnicodeDecodeError:
            self.router.noise("garbage", "a marker that is not UTF-8", time.perf_counter())
            return True
        except RuntimeError:
            self._gone[self._uid] = time.perf_counter()
            raise OSError("the stream's source closed") from None
        for values, their_time in zip([sample, *more], [stamp, *stamps], strict=True):
            self._route(_code(values[self.router.line.channel - 1]), their_time, arrived)
        return True

    def disconnect(self) -> None:
        del self._inlet

    def _route(self, code: str, stamp: float, arrived: float) -> None:
        if not self.releases:
            if code != "0" or code in self.router.line.meanings:
                self.router.tap(code, self._our_time(stamp, arrived))
        elif code != self._level:
            # A level that is already high when we connect is no edge.
            if self._level is not None:
                moment = self._our_time(stamp, arrived)
                self.router.release(self._level, moment)
                if code != "0":
                    self.router.press(code, moment)
            self._level = code

    def _our_time(self, stamp: float, arrived: float) -> float:
        moment: float = stamp + self._correction + clock_offset(self._lsl.local_clock)
        # Once the source's clock has proved right, an old stamp means only that this computer stalled.
        if min(arrived, self._last_believed) - PLAUSIBLE_DELAY < moment < arrived + PLAUSIBLE_DELAY:
            self._last_believed = moment
            return self._order.keep(stamp, min(moment, time.perf_counter()))
        if not self._odd_clock:
            self._odd_clock = True
            self.router.noise(
                "garbage", "time stamps that are not on LSL's clock; arrival times are used", arrived
            )
        return arrived

    def _check_still_listed(self) -> None:
        """A pulled cable or a frozen program closes nothing, and a marker stream is quiet anyway."""
        if time.perf_counter() - self._looked > 1:
            self._looked = time.perf_counter()
            if not any(stream.uid() == self._uid for stream in self._resolver.results()):
                raise OSError(f"no answer for {SEARCH:g} s")

    def _candidates(self) -> list[Any]:
        # The resolver goes on listing a dead stream for a while.
        self._gone = {uid: when for uid, when in self._gone.items() if time.perf_counter() - when < SEARCH}
        listed = self._resolver.results()
        return [
            stream for stream in listed if stream.name() == self.address and stream.uid() not in self._gone
        ]

    def _not_found(self) -> str:
        others = ", ".join(sorted({repr(stream.name()) for stream in self._resolver.results()})) or "none"
        where = (
            '; for one on another computer, set lsl_scope = "network"' if self._scope == "computer" else ""
        )
        return (
            f"no LSL stream {self.address!r}. Start the program that sends it{where}. Streams found: {others}"
        )


def _code(value: str | float) -> str:
    if isinstance(value, str):
        return value.strip()
    return str(round(value)) if math.isfinite(value) else "0"
