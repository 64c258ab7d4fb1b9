"""Keyboard layouts and X screens: a box's keys go by place, and a person's letters by what is printed."""

import subprocess
import sys
from types import SimpleNamespace

import pytest
from support import SOCIOLAB, virtual_screen
from window import running

from sociolab.hardware import keyboard
from sociolab.hardware.codes import KEYS
from sociolab.hardware.errors import DeviceError
from sociolab.hardware.key_names import PLACES, KeyNames, linux_layout, mac_layout, windows_layout
from sociolab.hardware.lines import Router
from sociolab.tasks.runtime.rigs import load_rig

# Virtual keys by scan code, as in Microsoft's US, German and French layouts.
US = {code: ord(place.upper()) for code, place in PLACES.items() if len(place) == 1} | {
    12: 189, 13: 187, 26: 219, 27: 221, 39: 186, 40: 222, 41: 192, 43: 220, 51: 188, 52: 190, 53: 191,
}  # fmt: skip
GERMAN = US | {21: 90, 44: 89, 12: 219, 13: 221, 26: 186, 27: 187, 39: 192, 41: 220, 43: 191, 53: 189}
FRENCH = US | {
    16: 65, 17: 90, 30: 81, 44: 87, 39: 77, 50: 188, 51: 190, 52: 191, 53: 223, 12: 219, 26: 221, 27: 186,
    40: 192, 41: 222,
}  # fmt: skip
LAYOUTS = {
    "linux": linux_layout(lambda _: 0),
    "win32": windows_layout(US.get),
    "darwin": mac_layout(lambda _: ""),
}


@pytest.mark.parametrize("system", LAYOUTS)
def test_every_name_that_a_rig_may_use_can_fire(system):
    assert {KeyNames(LAYOUTS[system], ()).of_number(number) for number in range(256)} >= set(KEYS)


def test_the_numbers_are_psychopy_s_but_for_its_slips(screen):
    code = (
        "from psychopy.hardware import keyboard as k; print([k.keyNamesLinux, k.keyNamesWin, k.keyNamesMac])"
    )
    tables = eval(subprocess.check_output([sys.executable, "-c", code], env=screen).splitlines()[-1])
    differing = [
        {ours[number] for number in ours if theirs.get(number, ours[number]) != ours[number]}
        for theirs, (ours, _) in zip(tables, LAYOUTS.values(), strict=True)
    ]
    assert differing == [{"grave", "return"}, {"rshift", "apostrophe", "grave"}, {"return"}]


def test_on_windows_boxes_go_by_place_and_letters_by_print():
    forp = KeyNames(windows_layout(GERMAN.get), {*"bygrt", "equal"})
    assert [forp.of_number(GERMAN[code]) for code in (21, 13)] == ["y", "equal"]
    assert forp.of_number(GERMAN[44]) != "y", "the key marked Y is not the box's"
    laptop = KeyNames(windows_layout(FRENCH.get), ())
    assert [laptop.of_number(FRENCH[code]) for code in (16, 39, 2)] == ["a", "m", "1"]
    assert laptop.of_number(FRENCH[50]) not in KEYS


def test_on_a_mac_letters_go_by_print_unless_they_are_not_latin():
    french = KeyNames(mac_layout(lambda code: {12: "a", 0: "q", 41: "m", 46: ","}.get(code, "")), ())
    assert [french.of_number(usage) for usage in (20, 4, 51, 30)] == ["a", "q", "m", "1"]
    assert KeyNames(mac_layout(lambda _: "ф"), ()).of_number(4) == "a"


def test_a_mac_that_will_not_list_its_keyboards_gets_the_advice(monkeypatch):
    def refuse(*_):
        raise RuntimeError("not permitted")

    hid = SimpleNamespace(get_keyboard_indices=refuse)
    monkeypatch.setitem(sys.modules, "psychtoolbox", SimpleNamespace(GetSecs=None, PsychHID=refuse, hid=hid))
    monkeypatch.setattr(keyboard, "active_layout", lambda _: LAYOUTS["darwin"])
    with pytest.raises(DeviceError, match=r"not permitted.*Input Monitoring"):
        keyboard.Keyboard(Router(load_rig("laptop").lines()[0], print), SimpleNamespace(winHandle=None))


def test_a_french_keyboard_and_a_box_on_a_second_x_screen(screen, tmp_path):
    (rig := tmp_path / "rig.toml").write_text(
        'display.screen = 1\nresponses.keyboard.buttons = { left = "a", right = "m", confirm = "space" }\n'
        'responses.box = { device = "forp-letters", buttons = { option1 = "w" } }'
    )
    with virtual_screen(320, 240, "-screen", "1", "400x300x24") as two:
        subprocess.run(["setxkbmap", "fr"], env=two, check=True)
        with running(
            [SOCIOLAB, "run", "prosocial", "--subject", "1", "--rig", rig], tmp_path / "data", two
        ) as task:
            assert task.wait_for("start")["display"]["size"] == [400, 300]
            task.wait_for("phase")
            task.key("24", "47", "25")  # marked A, M and Z; the last is in the place of a US W
            assert [task.wait_for("press")["roles"] for _ in range(3)] == [["left"], ["right"], ["option1"]]
