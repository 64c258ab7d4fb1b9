"""Opens a real window, has xdotool type at it, and prints what the devices made of each step."""

import json
import subprocess
import time

from sociolab.hardware.devices import Devices
from sociolab.hardware.keyboard import GRACE
from sociolab.stimuli.window import WindowDisplay
from sociolab.tasks.runtime.rigs import load_rig


def step(name, command, last):
    """No frame is drawn while xdotool types, so every key comes and goes between two of them."""
    before = time.perf_counter()
    subprocess.run(["xdotool", *command.split()], check=True)
    arrived, deadline = [], before + 30
    while time.perf_counter() < deadline:
        display.flip()
        arrived += devices.poll()
        if any([item.kind, item.code] == last for item in arrived):
            deadline = min(deadline, time.perf_counter() + 3 * GRACE)  # long enough for a double to show
    steps[name] = [(item.kind, item.code, item.time - before) for item in arrived]


def focus_is(number):
    return int(subprocess.check_output(["xdotool", "getwindowfocus", "-f"])) == number


steps = {}
with Devices(load_rig("mri-forp")) as devices, WindowDisplay(fullscreen=False, size=(200, 200)) as display:
    import pyglet

    devices.attach(display.window)
    ours = display.window.winHandle._window
    step("taps", "key --delay 10" + " 5 1" * 25 + " F1", ["operator", "f1"])
    step("held", "keydown 2 sleep 0.8 keyup 2", ["release", "2"])
    step("strangers", "key 84 t Escape", ["operator", "escape"])
    other = pyglet.window.Window(50, 50)
    other.activate()
    display.window.winHandle.switch_to()
    while devices._keyboard._focused:
        other.dispatch_events()
        display.flip()
    # To a window without the focus, xdotool sends events that pass the queues by.
    time.sleep(4 * GRACE)
    for _ in range(3):
        devices.poll()
    step("window only", f"key --window {ours} 3", ["release", "3"])
    step("elsewhere", "key s p Escape space 1 5", ["pulse", "5"])
    devices.take_focus()
    display.flip()
    steps["focus"] = focus_is(ours)
print(json.dumps(steps))
