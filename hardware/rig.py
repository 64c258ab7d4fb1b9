"""A rig: the screen, scanner, buttons and marker lines of one room."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from .boxes import BOXES, GENERIC
from .codes import SERIAL_DRIVERS, label
from .inputs import NOTE_KEYS, OPERATOR_KEYS, STAND_IN_KEYS
from .lines import KEYBOARD, Line, Meaning
from .tables import (
    Access,
    Connection,
    DisplaySettings,
    Markers,
    Photodiode,
    Responses,
    Scanner,
    Section,
    Source,
)

__all__ = ["PRESETS", "Access", "DisplaySettings", "Markers", "Photodiode", "Responses", "Rig", "Scanner"]

PRESETS = Path(__file__).with_name("presets")


class Rig(Section):
    """One room, as a rig file describes it. `source` is that file, for messages."""

    name: str = "laptop"
    source: str = ""
    display: DisplaySettings = Field(default_factory=DisplaySettings)
    scanner: Scanner | None = None
    responses: dict[str, Responses] = Field(max_length=16)
    markers: dict[str, Markers] = Field(default_factory=dict, max_length=16)
    photodiode: Photodiode | None = None
    speaker: str = ""
    access: Access = Field(default_factory=Access)
    notes: list[str] = Field(default_factory=list, max_length=len(NOTE_KEYS))
    lsl_scope: Literal["computer", "network"] = "computer"

    @property
    def roles(self) -> set[str]:
        """The roles that some button has."""
        return {role for device in self.responses.values() for role in device.buttons}

    @property
    def emulated(self) -> bool:
        return any(device.emulated for device in self.connections().values())

    @property
    def has_markers(self) -> bool:
        return any(output.sends == "events" for output in self.markers.values())

    @property
    def has_sync(self) -> bool:
        return any(output.sends == "sync" for output in self.markers.values())

    @property
    def box_keys(self) -> set[str]:
        """The keys of boxes and scanners that pose as a keyboard."""
        return {code for code, meaning in self.lines()[0].meanings.items() if meaning.device != KEYBOARD}

    def button_name(self, role: str) -> str:
        """What instructions call the button for a role, on the device that the participant holds."""
        able = [device for device in self.responses.values() if role in device.buttons]
        held = min(able, key=lambda device: (device.emulated, device.device == "keyboard"))
        if held.emulated and STAND_IN_KEYS[role] in self.stand_in_keys():
            return label("keyboard", STAND_IN_KEYS[role])
        return button_label(held, held.buttons[role][0])

    def stand_in_keys(self) -> dict[str, tuple[str, str]]:
        """The free keys that press an emulated button, each with its device and code."""
        taken = self.lines()[0].meanings
        return {
            STAND_IN_KEYS[role]: (name, codes[0])
            for name, device in reversed(self.responses.items())  # so that the first device has the key
            for role, codes in device.buttons.items()
            if device.emulated and STAND_IN_KEYS[role] not in taken
        }

    def connections(self) -> dict[str, Connection]:
        """Every device, by the name that the operator sees."""
        return {**({"scanner": self.scanner} if self.scanner else {}), **self.responses, **self.markers}

    def table_of(self, name: str) -> str:
        if name == "scanner":
            return name
        return f"markers.{name}" if name in self.markers else f"responses.{name}"

    def lines(self) -> list[Line]:
        """The cables and streams that bring input, the keyboard first, and what each code on them means."""
        operator = {key: Meaning("operator", KEYBOARD, anywhere=key in NOTE_KEYS) for key in OPERATOR_KEYS}
        lines = {("keyboard", ""): Line("keyboard", [KEYBOARD], operator)}
        for name, source in self.connections().items():
            if not isinstance(source, Source):
                continue
            route, own = _route(name, source), _line(source)
            line = lines.setdefault(route, own)
            if route[0] == "port" and (line.driver, line.baud) != (own.driver, own.baud):
                raise ValueError(
                    f"{self.table_of(name)}: shares a port with {self.table_of(line.names[0])}, "
                    "so it needs the same device and baud"
                )
            if name not in line.names:
                line.names.append(name)
            for code, meaning in _meanings(name, source, self._is_box(name, source)).items():
                if line.meanings.setdefault(code, meaning) is not meaning:
                    raise ValueError(self._clash(code, meaning, line.meanings[code]))
        return list(lines.values())

    def _is_box(self, name: str, source: Source) -> bool:
        """Whether its keys may be a box's. With a plain keyboard as the scanner's line, any key may."""
        typed_trigger = self.scanner is not None and self.scanner.device == "keyboard"
        return name != KEYBOARD or source.device != "keyboard" or (typed_trigger and len(self.responses) == 1)

    def _clash(self, code: str, new: Meaning, old: Meaning) -> str:
        key = "scanner.trigger" if new.kind == "pulse" else f"{self.table_of(new.device)}.buttons"
        taken = {"pulse": "the scanner's trigger", "operator": "an operator key"}
        other = taken.get(old.kind, f"a button of {self.table_of(old.device)}")
        return f"{key}: {code!r} is also {other}, and the two could not be told apart; change one of them"

    @model_validator(mode="before")
    @classmethod
    def _fill_in_responses(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        values = _without_removed(values, ("scanner", "photodiode"))
        for group in ("responses", "markers"):
            if isinstance(devices := values.get(group), Mapping):
                if isinstance(devices.get("device"), str):
                    raise ValueError(f"{group}: give each device a name of your own, as in [{group}.box]")
                values[group] = _without_removed(devices, tuple(devices))
            elif isinstance(devices, list):
                raise ValueError(f"{group}: write one table for each device, as in [{group}.box]")
        scanner = None
        if values.get("scanner") is not None:
            try:
                scanner = Scanner.model_validate(values["scanner"])
            except ValueError:
                return {**values, "responses": {}}  # the field's own check names the key
        responses = values.get("responses") or _usual_responses(scanner)
        if isinstance(responses, Mapping):
            responses = {name: _join_scanner(name, table, scanner) for name, table in responses.items()}
            responses = _spare_taken_keys(responses, scanner)
        return {**values, "responses": responses}

    @model_validator(mode="after")
    def _devices_fit_together(self) -> Self:
        for name in self.markers.keys() & {*self.responses, KEYBOARD} | {"scanner"} & {
            *self.responses,
            *self.markers,
        }:
            raise ValueError(f"the name {name!r} is taken by another device; choose another for its table")
        users: dict[tuple[str, str], str] = {}
        for name, device in self.connections().items():
            if device.device == "lsl" and not device.emulated and not device.stream:
                raise ValueError(f"{self.table_of(name)}.stream: give the name of the LSL stream")
            if device.device == "lsl" and device.emulated and self.lsl_scope == "network":
                raise ValueError('lsl_scope: emulated streams stay on this computer; use "computer"')
            first = users.setdefault(_route(name, device), name)
            if first != name and name in self.markers:
                key = "stream" if device.device == "lsl" else "port"
                raise ValueError(
                    f"{self.table_of(name)}.{key}: {self.table_of(first)} uses it too; "
                    f"a marker output needs a {key} of its own"
                )
        if self.access.hold and not any(line.releases for line in self.lines() if self._answers_on(line)):
            raise ValueError("access.hold: none of these response devices reports when a button is released")
        self.lines()
        return self

    def _answers_on(self, line: Line) -> bool:
        return any(name in self.responses for name in line.names)


def button_label(device: Responses, code: str) -> str:
    return device.labels.get(code) or label(BOXES[device.device].driver, code)


def _without_removed(tables: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    """`name = false` takes away a table that came with `extends`."""
    return {key: table for key, table in tables.items() if not (key in keys and table is False)}


def _usual_responses(scanner: Scanner | None) -> dict[str, Any]:
    if scanner is None or scanner.device in GENERIC:
        return {KEYBOARD: {}}
    return {"box": {"device": "scanner"}, KEYBOARD: {"buttons": {"confirm": "space"}}}


def _join_scanner(name: str, table: Any, scanner: Scanner | None) -> Any:
    if not isinstance(table, Mapping):
        return table
    if name == KEYBOARD:
        return {"device": "keyboard", **table}
    if scanner is None or table.get("device") != "scanner":
        return table
    shared = {key: getattr(scanner, key) for key in Source.model_fields}
    for key in table.keys() & shared.keys() - {"device"}:
        raise ValueError(f"responses.{name}.{key}: this device is on the scanner's line; set scanner.{key}")
    return {**table, **shared, "on_scanner_line": True}


def _spare_taken_keys(responses: dict[str, Any], scanner: Scanner | None) -> dict[str, Any]:
    """The laptop's usual keys give way to a trigger or a box that also comes in as a keyboard."""
    keyboard = responses.get(KEYBOARD)
    if not isinstance(keyboard, Mapping) or "buttons" in keyboard or keyboard["device"] != "keyboard":
        return responses
    taken = set(scanner.trigger if scanner and BOXES[scanner.device].driver == "keyboard" else ())
    for name in responses.keys() - {KEYBOARD}:
        with suppress(ValueError):  # the field's own check names the key
            other = Responses.model_validate(responses[name])
            if BOXES[other.device].driver == "keyboard":
                taken.update(*other.buttons.values())
    usual = BOXES["keyboard"].buttons
    left_over = {role: [key for key in keys if key not in taken] for role, keys in usual.items()}
    return {**responses, KEYBOARD: {**keyboard, "buttons": left_over}}


def _route(name: str, device: Connection) -> tuple[str, str]:
    """Two devices with the same route are on one cable or stream."""
    owner = "scanner" if isinstance(device, Responses) and device.on_scanner_line else name
    driver = BOXES[device.device].driver if isinstance(device, Source) else device.device
    if driver == "keyboard":
        return "keyboard", ""
    if device.emulated or driver == "gamepad":
        return "own", owner
    if driver == "lsl":
        return "lsl", f"{device.stream}/{device.channel if isinstance(device, Source) else 1}"
    return ("port", _one_name(device.port)) if device.port else ("own", owner)


def _one_name(port: str) -> str:
    """The same for every spelling of a port. On Windows, `realpath` would open it."""
    return os.path.realpath(port) if port.startswith("/") else port.upper().removeprefix("\\\\.\\")


def _line(source: Source) -> Line:
    driver = BOXES[source.device].driver
    pad_name = source.name if isinstance(source, Responses) else ""
    address = source.port if driver in SERIAL_DRIVERS else source.stream if driver == "lsl" else pad_name
    return Line(
        driver,
        [],
        {},
        address,
        source.baud or 0,
        source.channel,
        source.silence,
        source.emulated,
        source.unplug,
    )


def _meanings(name: str, source: Source, anywhere: bool) -> dict[str, Meaning]:
    if isinstance(source, Scanner):
        return {code: Meaning("pulse", name, (), anywhere) for code in source.trigger}
    assert isinstance(source, Responses)
    buttons = source.buttons
    return {
        code: Meaning("press", name, tuple(role for role in buttons if code in buttons[role]), anywhere)
        for codes in buttons.values()
        for code in codes
    }
