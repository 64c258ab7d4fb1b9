"""SDL's virtual pads, through the real driver."""

import sys

import pytest
from cables import brief, gather, rig_of

from sociolab.hardware.codes import PAD_AXES, PAD_BUTTONS
from sociolab.hardware.devices import Devices
from sociolab.hardware.emulators.pad import VirtualPad
from sociolab.hardware.errors import DeviceError
from sociolab.hardware.gamepads import Gamepads, Pad
from sociolab.hardware.lines import Router
from sociolab.hardware.sdl import sdl2, start_sdl


@pytest.fixture
def plug_in():
    start_sdl()
    yield lambda name: VirtualPad(name, lambda report: None)
    sdl2.SDL_Quit()


def read_pad(wanted):
    arrived = []
    pad = Pad(Router(rig_of(responses={"pad": {"device": "gamepad"}}).lines()[1], arrived.append), wanted)
    gamepads = Gamepads([pad])
    gamepads.connect(pad)
    return gamepads, arrived


def test_our_names_are_sdls_own():
    assert [sdl2.SDL_GameControllerGetButtonFromString(name.encode()) for name in PAD_BUTTONS] == [*range(15)]
    for name, (axis, _) in PAD_AXES.items():
        own = name.replace("stick_left", "x").replace("stick_right", "x").replace("stick_up", "y")
        assert sdl2.SDL_GameControllerGetAxisFromString(own.replace("stick_down", "y").encode()) == axis


@pytest.mark.skipif(sys.platform != "linux", reason="SDL has other IDs for pads elsewhere")
def test_a_nintendo_pad_s_buttons_go_by_their_places(plug_in):
    """Linux numbers a pad's south, east, north and west buttons from 0."""
    switch_pro = sdl2.SDL_JoystickGetGUIDFromString(b"030000007e0500000920000011810000")
    mapping = sdl2.SDL_GameControllerMappingForGUID(switch_pro).decode().split(",")
    assert {"a:b0", "b:b1", "y:b2", "x:b3"} <= set(mapping)


def test_of_two_pads_only_the_named_one_is_read_even_after_it_is_unplugged(plug_in):
    spare, patient = plug_in("spare"), plug_in("patient")
    with pytest.raises(DeviceError, match=r"spare.* and .*patient.* are connected"):
        read_pad("")
    with pytest.raises(DeviceError, match=r"no free gamepad has 'F310' in its name. Connected: .*spare"):
        read_pad("F310")
    gamepads, arrived = read_pad("PATIENT")
    steps = [
        lambda: spare.move("dpleft", True), lambda: patient.move("a", True), patient.unplug,
        lambda: spare.move("a", True), patient.replug, lambda: patient.move("dpright", True),
    ]  # fmt: skip
    for step in steps:
        step()
        gamepads.poll()
    assert [item.kind for item in arrived] == ["press", "release", "lost", "restored", "press"]
    assert (arrived[0].roles, arrived[-1].roles) == (("confirm",), ("right",))


def test_a_stick_that_trembles_at_the_threshold_presses_once(plug_in):
    pad = plug_in("patient")
    gamepads, arrived = read_pad("patient")
    for travel in (0, 0.3, 0.59, 0.62, 0.55, 0.65, 0.45, 0.7, -0.9, -0.39):
        sdl2.SDL_JoystickSetVirtualAxis(pad.joystick, 0, int(travel * 32767))
        gamepads.poll()
    moves = [(kind, f"leftstick_{side}") for side in ("right", "left") for kind in ("press", "release")]
    assert brief(arrived) == moves


def test_a_missing_pad_stops_the_start_with_advice():
    rig = rig_of(responses={"pad": {"device": "gamepad", "name": "no such make"}})
    with pytest.raises(DeviceError, match=r"room.toml: responses.pad.name: no .*gamepad"), Devices(rig):
        pass


def test_every_control_of_the_emulated_pad_and_a_scripted_unplugging():
    codes = [code for code in (*PAD_BUTTONS, *PAD_AXES) if code != "guide"]  # SDL holds that one down
    pad = {"device": "gamepad", "emulated": True, "buttons": {"confirm": codes}, "unplug": [0, 0.1]}
    with Devices(rig_of(responses={"pad": pad})) as devices:
        assert [item.kind for item in gather(devices, "restored")] == ["lost", "restored"]
        for code in codes:
            devices.emulators["pad"].tap(code)
        arrived = gather(devices, "release", len(codes))
        assert devices.reports_release("pad")
    assert brief(arrived) == [(kind, code) for code in codes for kind in ("press", "release")]
