"""The tables of a rig file, each checked by itself."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from .boxes import BOXES, OUTPUTS
from .codes import canonical
from .inputs import OPTION_ROLES, PAIR_ROLES

ROLES = (*PAIR_ROLES, *OPTION_ROLES)
SCANNERS = tuple(name for name in BOXES if name != "gamepad")


def as_codes(given: Any) -> tuple[Any, ...]:
    """One code or several; `5` is as good as `"5"`."""
    several = given if isinstance(given, list | tuple) else [given]
    return tuple(str(code) if type(code) is int else code for code in several)


Codes = Annotated[tuple[str, ...], BeforeValidator(as_codes)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class DisplaySettings(Section):
    screen: int = Field(0, ge=0, le=15)
    fullscreen: bool = True
    size: tuple[Annotated[int, Field(ge=200, le=8192)], Annotated[int, Field(ge=200, le=8192)]] = (1280, 720)
    mirror: Literal["none", "horizontal", "vertical", "both"] = "none"
    text_scale: float = Field(1.0, ge=0.5, le=2.0)


class Photodiode(Section):
    corner: Literal["top-left", "top-right", "bottom-left", "bottom-right"] = "bottom-right"
    size: float = Field(0.08, gt=0, le=0.3)
    shows: Literal["events", "sync"] = "events"


class Access(Section):
    refractory: float = Field(0.0, ge=0, le=2)
    hold: float = Field(0.0, ge=0, le=3)


class Connection(Section):
    """Where a device is plugged in. Keys that its kind of device has no use for are ignored."""

    device: str
    port: str = ""
    baud: int | None = Field(None, ge=50, le=12_000_000)
    stream: str = ""
    emulated: bool = False
    unplug: tuple[Annotated[float, Field(ge=0, le=86_400)], ...] = ()

    @classmethod
    def devices(cls) -> tuple[str, ...]:
        raise NotImplementedError

    @classmethod
    def defaults(cls, device: str) -> dict[str, Any]:
        raise NotImplementedError

    @model_validator(mode="before")
    @classmethod
    def _fill_in_what_the_device_implies(cls, values: Any) -> Any:
        if not isinstance(values, Mapping) or not isinstance(values.get("device"), str):
            return values
        device = values["device"].strip().lower()
        implied = cls.defaults(device) if device in cls.devices() else {}
        return {**implied, **values, "device": device, **({"emulated": True} if device == "emulated" else {})}

    @field_validator("device")
    @classmethod
    def _known_device(cls, device: str) -> str:
        if device not in cls.devices():
            raise ValueError(f"no device {device!r}; use one of: {', '.join(cls.devices())}")
        return device

    @field_validator("unplug")
    @classmethod
    def _scripted_fault(cls, times: tuple[float, ...], info: ValidationInfo) -> tuple[float, ...]:
        if times and not info.data.get("emulated"):
            raise ValueError("only an emulated device can be unplugged by script; add emulated = true")
        if list(times) != sorted(set(times)):
            raise ValueError(f"give rising times, out and in by turns, such as [20, 25]; got {list(times)}")
        return times


class Source(Connection):
    """A device that sends pulses or presses."""

    channel: int = Field(1, ge=1)
    silence: float | None = Field(None, gt=0)

    @field_validator("emulated")
    @classmethod
    def _has_emulator(cls, emulated: bool, info: ValidationInfo) -> bool:
        box = BOXES.get(info.data.get("device", ""))
        if emulated and box and box.driver == "keyboard":
            raise ValueError('this device is a keyboard: type its keys yourself, or set device = "emulated"')
        return emulated


class Scanner(Source):
    trigger: Codes
    tr: float = Field(ge=0.01)
    leading_pulses: int = Field(0, ge=0, le=10_000)
    pulses_per_volume: int = Field(1, ge=1, le=500)
    volumes_per_pulse: int = Field(1, ge=1, le=500)
    single_pulse: bool = False

    @property
    def pulse_interval(self) -> float:
        return self.tr * self.volumes_per_pulse / self.pulses_per_volume

    @classmethod
    def devices(cls) -> tuple[str, ...]:
        return SCANNERS

    @classmethod
    def defaults(cls, device: str) -> dict[str, Any]:
        box = BOXES[device]
        return {"baud": box.baud, **({"trigger": box.trigger} if box.trigger else {})}

    @field_validator("trigger")
    @classmethod
    def _can_be_sent(cls, codes: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        if not codes:
            raise ValueError("give the code that the scanner sends")
        box = BOXES.get(info.data.get("device", ""))
        return tuple(canonical(box.driver, code) for code in codes) if box else codes

    @field_validator("tr")
    @classmethod
    def _in_seconds(cls, tr: float) -> float:
        if tr > 30:
            raise ValueError(f"give the TR in seconds, 30 at most; got {tr:g}")
        return tr

    @model_validator(mode="after")
    def _one_ratio(self) -> Self:
        if self.pulses_per_volume > 1 and self.volumes_per_pulse > 1:
            raise ValueError("set pulses_per_volume or volumes_per_pulse, not both")
        return self


class Responses(Source):
    """A device with buttons. `on_scanner_line` is what `device = "scanner"` in a rig file comes to."""

    name: str = ""
    on_scanner_line: bool = False
    buttons: dict[str, Codes]
    labels: dict[str, str] = Field(default_factory=dict)

    @classmethod
    def devices(cls) -> tuple[str, ...]:
        return (*BOXES, "scanner")

    @classmethod
    def defaults(cls, device: str) -> dict[str, Any]:
        if device == "scanner":
            raise ValueError('device = "scanner" shares the scanner\'s line, but there is no [scanner] table')
        return {"baud": BOXES[device].baud, "buttons": BOXES[device].buttons, "labels": BOXES[device].labels}

    @field_validator("buttons")
    @classmethod
    def _one_meaning_each(
        cls, buttons: dict[str, tuple[str, ...]], info: ValidationInfo
    ) -> dict[str, tuple[str, ...]]:
        for role in buttons.keys() - ROLES:
            raise ValueError(f"no role {role!r}; write role = code, with the roles {', '.join(ROLES)}")
        if box := BOXES.get(info.data.get("device", "")):
            buttons = {role: tuple(canonical(box.driver, c) for c in buttons[role]) for role in buttons}
        for group in (PAIR_ROLES, OPTION_ROLES):
            meanings: dict[str, str] = {}
            for role in group:
                for code in buttons.get(role, ()):
                    if meanings.setdefault(code, role) != role:
                        raise ValueError(f"{code!r} is both {meanings[code]} and {role}")
        return {role: codes for role, codes in buttons.items() if codes}

    @field_validator("labels")
    @classmethod
    def _by_code(cls, labels: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        box = BOXES.get(info.data.get("device", ""))
        return {canonical(box.driver, code): text for code, text in labels.items()} if box else labels


class Markers(Connection):
    sends: Literal["events", "sync"] = "events"
    width: float = Field(0.01, ge=0.001, le=0.1)
    wait: float = Field(10.0, ge=0, le=600)

    @classmethod
    def devices(cls) -> tuple[str, ...]:
        return tuple(OUTPUTS)

    @classmethod
    def defaults(cls, device: str) -> dict[str, Any]:
        return {"stream": "sociolab"} if device == "lsl" else {"baud": OUTPUTS[device].baud}

    @field_validator("baud")
    @classmethod
    def _not_the_bootloader(cls, baud: int | None) -> int | None:
        if baud == 1200:
            raise ValueError("1200 baud puts an MMBT-S or an Arduino into its bootloader; use the box's rate")
        return baud
