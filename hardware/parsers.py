"""The bytes of each serial protocol, read and written. How they are split makes no difference."""

from collections.abc import Callable
from typing import Protocol

from .codes import FORP_BITS, Driver, byte_code, code_byte
from .lines import Router

XID_MODE = b"c10"  # another program may have left the box speaking ASCII or E-Prime's protocol
XID_SIZE = 6
XID_START = ord("k")
XID_PRESSED = 0x10
XID_NO_SUCH_PORT = 0x0C
XID_PATIENCE = 0.1  # seconds for the rest of a packet; a USB adapter can hold it for 16 ms


class Parser(Protocol):
    def feed(self, data: bytes, moment: float) -> None: ...


class Encoder(Protocol):
    def encode(self, code: str, pressed: bool, moment: float) -> bytes: ...


class AsciiParser:
    """One byte for each press or pulse."""

    def __init__(self, router: Router) -> None:
        self._router = router

    def feed(self, data: bytes, moment: float) -> None:
        for byte in data:
            code = byte_code(byte)
            if len(code) == 1 or code in self._router.line.meanings:
                self._router.tap(code, moment)
            elif byte not in b"\r\n":
                self._router.noise("garbage", code, moment)


class BitwiseParser:
    """The fORP's state byte, sent whenever a button or the trigger changes."""

    def __init__(self, router: Router) -> None:
        self._router = router
        self._state = 0

    def feed(self, data: bytes, moment: float) -> None:
        for byte in data:
            if byte > sum(FORP_BITS.values()):
                self._router.noise("garbage", byte_code(byte), moment)
                continue
            changed, self._state = byte ^ self._state, byte
            for code, bit in FORP_BITS.items():
                if changed & bit:
                    (self._router.press if byte & bit else self._router.release)(code, moment)


class XidParser:
    """Cedrus packets: `k`, an info byte, and a 32-bit timer in ms. Each is timed by its first byte.

    There is no checksum. A packet that lost a byte shows in the timer's top byte, which changes only
    every 4.7 hours; the parser then moves on one byte at a time, and so keeps the next whole packet.
    """

    def __init__(self, router: Router) -> None:
        self._router = router
        self._bytes = bytearray()
        self._times: list[float] = []
        self._timer_top: int | None = None

    def feed(self, data: bytes, moment: float) -> None:
        if self._times and moment - self._times[-1] > XID_PATIENCE:
            self._discard(len(self._bytes))
        for byte in data:
            self._bytes.append(byte)
            self._times.append(moment)
            while self._bytes and not self._could_be_packet():
                self._discard(1)
            if len(self._bytes) == XID_SIZE:
                self._deliver()

    def _could_be_packet(self) -> bool:
        start, *rest = self._bytes
        if start != XID_START or (rest and rest[0] & XID_NO_SUCH_PORT):
            return False
        if len(self._bytes) < XID_SIZE or self._timer_top is None:
            return True
        if rest[-1] in (0, self._timer_top, self._timer_top + 1):
            return True
        self._timer_top = None  # it may be the remembered one that was corrupt
        return False

    def _deliver(self) -> None:
        info, moment, self._timer_top = self._bytes[1], self._times[0], self._bytes[-1]
        port, key = info & 0x03, info >> 5 or 8
        code = f"{port}:{key}" if port else str(key)
        self._bytes.clear()
        self._times.clear()
        (self._router.press if info & XID_PRESSED else self._router.release)(code, moment)

    def _discard(self, count: int) -> None:
        self._router.noise("garbage", " ".join(map(byte_code, self._bytes[:count])), self._times[0])
        del self._bytes[:count], self._times[:count]


class AsciiEncoder:
    def encode(self, code: str, pressed: bool, moment: float) -> bytes:
        return bytes([code_byte(code)]) if pressed else b""


class BitwiseEncoder:
    def __init__(self) -> None:
        self._state = 0

    def encode(self, code: str, pressed: bool, moment: float) -> bytes:
        self._state = self._state | FORP_BITS[code] if pressed else self._state & ~FORP_BITS[code]
        return bytes([self._state])


class XidEncoder:
    def encode(self, code: str, pressed: bool, moment: float) -> bytes:
        port, _, key = code.rpartition(":")
        info = int(key) % 8 << 5 | XID_PRESSED * pressed | int(port or 0)
        return bytes([XID_START, info]) + (int(moment * 1000) % 2**32).to_bytes(4, "little")


def new_parser(router: Router) -> Parser:
    kinds: dict[str, Callable[[Router], Parser]] = {
        "ascii": AsciiParser,
        "bitwise": BitwiseParser,
        "xid": XidParser,
    }
    return kinds[router.line.driver](router)


def new_encoder(driver: Driver) -> Encoder:
    encoders: dict[str, Encoder] = {"ascii": AsciiEncoder(), "bitwise": BitwiseEncoder(), "xid": XidEncoder()}
    return encoders[driver]
