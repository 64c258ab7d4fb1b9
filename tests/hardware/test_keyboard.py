"""Real X key events, in a real PsychoPy window."""

import json
import subprocess
import sys
from itertools import pairwise
from pathlib import Path


def test_keys_through_a_real_window(screen):
    probe = [sys.executable, Path(__file__).with_name("keyboard_probe.py")]
    done = subprocess.run(probe, env=screen, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    steps = json.loads(done.stdout.splitlines()[-1])
    seen = {name: [(kind, code) for kind, code, _ in steps[name]] for name in steps if name != "focus"}

    # 5 ms taps between two frames: each is caught once, with a time of its own.
    assert seen["taps"] == [("pulse", "5"), ("press", "1"), ("release", "1")] * 25 + [("operator", "f1")]
    times = [time for kind, _, time in steps["taps"] if kind == "pulse"]
    assert times[0] > 0
    assert all(later > earlier for earlier, later in pairwise(times))
    assert times[-1] - times[0] > 0.1

    assert seen["held"] == [("press", "2"), ("release", "2")], "no auto-repeat"
    assert seen["strangers"] == [("unknown", "num_5"), ("unknown", "t"), ("operator", "escape")]
    assert [pair for pair in seen["window only"] if pair[0] != "restored"] == [
        ("press", "3"),
        ("release", "3"),
    ]
    assert "to the nearest frame" in dict(seen["window only"])["restored"]
    assert seen["elsewhere"] == [
        *[("unknown", "a key in another window")] * 4,
        ("press", "1"),
        ("release", "1"),
        ("pulse", "5"),
    ]
    assert steps["focus"]
