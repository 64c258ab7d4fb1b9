"""PySDL2 for gamepads alone. With no window of SDL's own, each system's events need a pump from us."""

import ctypes
import sys
import warnings

from .errors import DeviceError

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # it announces which SDL it found
    import sdl2

__all__ = ["hear_system", "sdl2", "start_sdl"]

DISCOVERY = 0.3  # seconds for macOS to announce the pads that are already plugged in
HINTS = (
    b"SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS",  # the task's window is in another process
    b"SDL_JOYSTICK_THREAD",  # without it, an Xbox pad on Windows opens but its buttons stay silent
    b"SDL_NO_SIGNAL_HANDLERS",
)

if sys.platform == "darwin":
    _foundation = ctypes.CDLL("/System/Library/Frameworks/CoreFoundation.framework/CoreFoundation")
    _default_mode = ctypes.c_void_p.in_dll(_foundation, "kCFRunLoopDefaultMode")


def hear_system(seconds: float = 0.0) -> None:
    """macOS reports Xbox and PlayStation pads only while the main thread's run loop turns."""
    if sys.platform == "darwin":
        _foundation.CFRunLoopRunInMode(_default_mode, ctypes.c_double(seconds), ctypes.c_bool(False))


def start_sdl() -> None:
    for hint in HINTS:
        sdl2.SDL_SetHint(hint, b"1")
    # Otherwise a Nintendo pad's buttons go by their letters, and X, our left, is the top one.
    sdl2.SDL_SetHintWithPriority(b"SDL_GAMECONTROLLER_USE_BUTTON_LABELS", b"0", sdl2.SDL_HINT_OVERRIDE)
    if sdl2.SDL_Init(sdl2.SDL_INIT_GAMECONTROLLER):
        raise DeviceError(f"SDL cannot read gamepads here: {sdl2.SDL_GetError().decode()}")
    hear_system(DISCOVERY)
    sdl2.SDL_PumpEvents()
