"""Real ptys for device tests, and waiting for what comes through them."""

import os
import select
import time

from support import raw_pty

from sociolab.hardware.rig import Rig

PATIENCE = 30


class Cable:
    """A pty behind a fixed name, which can be pulled out and plugged in again."""

    def __init__(self, path):
        self.port = str(path)
        self._path, self.far = path, None
        self.plug()

    def plug(self):
        self.far, self._near = raw_pty()
        self._path.symlink_to(os.ttyname(self._near))

    def pull(self):
        if self.far is not None:
            self._path.unlink()
            os.close(self.far)
            os.close(self._near)
            self.far = None

    def stop_taking(self):
        import termios

        termios.tcflow(self._near, termios.TCOOFF)

    def write(self, data):
        while data:
            data = data[os.write(self.far, data) :]

    def read(self, count, patience=PATIENCE):
        data = b""
        while len(data) < count and select.select([self.far], [], [], patience)[0]:
            data += os.read(self.far, count - len(data))
        return data


def rig_of(**tables):
    return Rig.model_validate({"source": "room.toml", **tables})


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)


def gather(devices, kind, count=1):
    """Everything that arrives until `count` inputs of a kind have."""
    arrived = []
    eventually(lambda: arrived.extend(devices.poll()) or sum(item.kind == kind for item in arrived) >= count)
    return arrived


def brief(inputs):
    return [(item.kind, item.code) for item in inputs]
