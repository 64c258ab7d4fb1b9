"""Trials that cannot be taken at face value, and why."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from .reader import Event, Log, TrialKey, decision_of

FASTEST_ANSWER = 0.1  # seconds; a quicker press was on its way before the screen could be seen
NOTICEABLE_LOSS = 0.1
NEAR = 1.0  # seconds between typing or noise and an answer that it may have caused
REPEATS = 3  # presses of the answering button in the second before, ahead of the screen
AUTOPILOT, STUCK = "autopilot", "stuck"


class TrialFlags(NamedTuple):
    """
    Attributes
    ----------
    spoiled
        The answer is not the participant's own, or the trial was not shown as planned.
    caveats
        Worth knowing, though the answer counts.
    """

    spoiled: dict[TrialKey, str]
    caveats: dict[TrialKey, str]


def shown_phases(log: Log) -> list[Event]:
    """Phase events, each with its end, its answer, and whether it showed an outcome or was cut off."""
    phases: list[Event] = []
    pressed: dict[tuple[str, str], list[float]] = {}
    latest, decided = log.header["time"], None
    for event in log.events:
        kind = event["event"]
        if kind == "phase":
            if phases:
                phases[-1].update(end=event["time"], planned_end=event["planned"])
            phases.append({**event, "outcome": decided == (event.get("block"), event.get("trial"))})
            decided = None
        elif kind == "trial":
            decided = (event["block"], event["trial"])
        elif kind == "response" and phases:
            phases[-1].update(role=event["role"], response_time=round(event["response_time"], 4))
        elif kind == "press" and phases:
            times = pressed.setdefault((event["device"], event["code"]), [])
            times.append(event["time"])
            if event["rejected"] is None:
                run_up = times[-REPEATS - 1 :]
                repeating = (
                    len(run_up) > REPEATS
                    and run_up[-1] - run_up[0] < NEAR
                    and run_up[-2] < phases[-1]["time"]
                )
                phases[-1].update(press=event, repeating=repeating)
            elif event["rejected"] == STUCK:
                phases[-1]["stuck"] = event["code"]
        elif kind == "interrupted":
            for phase in phases[max(0, len(phases) - event["phases"]) :]:
                phase["cut"] = True
        if kind != "zero" and event["time"] > latest:
            latest = event["time"]
    if phases:
        phases[-1]["end"] = latest
    return phases


def flag_trials(log: Log, phases: list[Event]) -> TrialFlags:
    flags, decision = TrialFlags({}, {}), decision_of(log.header).phase
    modelled = {decision, *log.header["protocol"].get("design", {}).get("phases", ())}
    strays: dict[str, list[float]] = {}  # by keyboard; "" is noise on a line
    for event in log.of("unknown", "garbage"):
        if event.get("elsewhere") or (event["event"] == "garbage" and "flood" in event["code"]):
            strays.setdefault(event.get("elsewhere", ""), []).append(event["time"])
    for times in strays.values():
        times.sort()
    for phase in phases:
        key = (phase.get("block", 0), phase.get("trial", 0))
        if key not in log.trials or phase.get("cut"):
            continue
        reasons = [*_of_answer(phase, strays)] if phase["name"] == decision else []
        if phase["name"] in modelled or phase["outcome"]:
            reasons += _of_showing(phase)
        if reasons:
            flags.spoiled.setdefault(key, reasons[0])
        if phase.get("press", {}).get("elsewhere"):
            flags.caveats[key] = "answered while another window was in front"
    if phases and (key := (phases[-1].get("block", 0), phases[-1].get("trial", 0))) in log.trials:
        flags.caveats[key] = f"cut off during {phases[-1]['name']}"
    return flags


def _of_answer(phase: Event, strays: dict[str, list[float]]) -> Iterator[str]:
    press = phase.get("press")
    if press and press["device"] == AUTOPILOT:
        return
    if "stuck" in phase:
        yield f"button {phase['stuck']} was stuck"
    if phase.get("response_time", FASTEST_ANSWER) < FASTEST_ANSWER:
        yield f"answered in {phase['response_time'] * 1000:.0f} ms"
    if press and phase["repeating"]:
        yield f"button {press['code']} was repeating before the screen came"
    for keyboard, times in strays.items():
        if press:
            near = press.get("elsewhere", "") == keyboard and _any_within(
                times, press["time"] - NEAR, press["time"] + NEAR
            )
        else:  # the participant's own press may have been taken for a stray one
            near = _any_within(times, phase["time"], phase["end"])
        if near:
            yield "keys were typed in another window" if keyboard else "the line was full of noise"


def _of_showing(phase: Event) -> Iterator[str]:
    if "planned_end" in phase and "role" not in phase:
        planned, shown = phase["planned_end"] - phase["planned"], phase["end"] - phase["time"]
        if planned - shown > max(NOTICEABLE_LOSS, planned / 2):
            yield f"{phase['name']} was shown for {shown * 1000:.0f} of {planned * 1000:.0f} ms"


def _any_within(times: list[float], start: float, end: float) -> bool:
    return bisect_left(times, start) < bisect_left(times, end)
