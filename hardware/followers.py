"""Following a port or stream in a thread: read until it goes, say so, and take it up when it returns."""

import time
from abc import ABC, abstractmethod
from contextlib import suppress

from .errors import DeviceError
from .lines import RETRY, Router
from .parsers import XID_MODE, new_parser
from .ports import open_port, write_now


class Follower(ABC):
    """`connect` raises `DeviceError`, and `read` any `OSError`, when the device is not there."""

    def __init__(self, router: Router, address: str) -> None:
        self.router, self.address = router, address
        self.releases = router.line.releases
        self.silence = router.line.silence

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    def read(self) -> bool:
        """Wait briefly for data and route it. Gives whether any came."""

    @abstractmethod
    def disconnect(self) -> None: ...

    def follow(self, connected: bool) -> None:
        while True:
            if connected:
                try:
                    self._read_while_there()
                except OSError as error:
                    self.router.state("lost", f"{self.address} has gone ({error})")
                with suppress(OSError):
                    self.disconnect()
            time.sleep(RETRY)
            try:
                self.connect()
            except OSError:
                connected = False
            else:
                connected = True
                self.router.state("restored", f"{self.address} is back")

    def _read_while_there(self) -> None:
        heard, silent = time.perf_counter(), False
        while True:
            if self.read():
                if silent:
                    self.router.state("restored", f"{self.address} is sending again")
                heard, silent = time.perf_counter(), False
            elif self.silence and not silent and time.perf_counter() - heard > self.silence:
                silent = True
                self.router.state("silent", f"nothing from {self.address} for {self.silence:g} s")


class SerialFollower(Follower):
    def connect(self) -> None:
        self._port = open_port(self.address, self.router.line.baud, RETRY)
        self._parser = new_parser(self.router)
        if self.router.line.driver == "xid":
            try:
                write_now(self._port, XID_MODE)
            except OSError as error:
                self._port.close()
                raise DeviceError(f"{self.address} cannot be set to XID mode ({error})", "port") from None

    def read(self) -> bool:
        first = self._port.read(1)
        arrived = time.perf_counter()
        self._parser.feed(first, arrived)
        if first and (waiting := self._port.in_waiting):
            self._parser.feed(self._port.read(waiting), time.perf_counter())
        return bool(first)

    def disconnect(self) -> None:
        self._port.close()  # at once: while we hold it, Linux gives the replugged device another name
