"""What every paradigm's protocol has, and what it must be able to do."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, groupby, zip_longest
from pathlib import Path
from string import Formatter
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field

from .design import DesignSettings
from .markers import PhaseMarker, check_columns, marker_codes
from .participant import Participant
from .settings import Language, Settings, one_of
from .timing import LONGEST, SHORTEST, Mode, Timing, Timings
from .trials import Answer, Branch, Column, Decision, Trial

MAX_TRIALS = 5_000
BUTTON_FIELDS = ("left", "right", "confirm", "option1", "option2", "option3", "option4")
Count = Annotated[int, Field(ge=1, le=500, strict=True)]
Probability = Annotated[float, Field(ge=0, le=1)]
Item = TypeVar("Item")
Columns = Mapping[str, NDArray[Any]]
Objections = Iterator[tuple[NDArray[np.bool_], Callable[[int], str]]]


def check_fields(text: str, names: Sequence[str] = ()) -> str:
    allowed = (*names, *BUTTON_FIELDS)
    for _, name, form, conversion in Formatter().parse(text):
        if name is not None and (name not in allowed or form or conversion):
            raise ValueError(f"this text cannot hold {{{name}}}; {one_of(name, allowed)}")
    return text


def fields(*names: str) -> AfterValidator:
    """Marks a text that may hold these {fields}, beside the names of the buttons."""
    return AfterValidator(lambda text: check_fields(text, names))


Wording = Annotated[str, fields()]


class ComponentText(Settings):
    """The words around questions, quizzes and consent."""

    choose: Wording = "{left}, {right}: move          {confirm}: answer"
    choose_several: Wording = "Choose all that apply.   {left}, {right}: move   {confirm}: choose"
    enter: Wording = "Type your answer, or spell it with {left} and {right}."
    done: Wording = "Continue"
    back: Wording = "Back"
    skip: Wording = "Skip"
    out_of_range: Annotated[str, fields("min", "max")] = "Please give a number from {min} to {max}."
    correct: Wording = "That is right."
    incorrect: Wording = "Not quite. Please try again."
    failed: Wording = "Not quite. Please ask the researcher."
    agree: Wording = "I agree"
    decline: Wording = "I do not agree"
    declined: Wording = "You have not agreed, so the study ends here.\nPlease tell the researcher."
    printed: Annotated[str, fields("item")] = "Statement {item} on your printed form"
    split: Wording = "How would you like to share points between yourself and another person?"
    own_share: Wording = "You get"
    other_share: Wording = "The other person gets"


class Text(Settings):
    """What the runtime itself says to the participant. A paradigm adds its own texts."""

    instructions: list[Wording] = Field(default_factory=list)
    proceed: Wording = "Press {confirm} to continue"
    turn_page: Wording = "{left}: back          {confirm}: continue"
    practice: Wording = "First, some practice.\nNothing that you earn here counts."
    ready: Wording = "The task is about to begin."
    scanner: Wording = "Waiting for the scanner.\nPlease keep still."
    rest: Wording = "Take a short break."
    run_over: Wording = "Well done. This part is over.\nPlease wait."
    thanks: Wording = "Thank you!"
    too_slow: Wording = "Too slow"
    confirm_exit: Wording = "Press Escape again to stop"
    buttons: dict[str, str] = Field(default_factory=dict)  # translations of the rig's button names
    components: ComponentText = Field(default_factory=ComponentText)


class Protocol(Settings):
    """One paradigm's settings and rules. A subclass adds its settings, `columns` and `schedule`.

    Attributes
    ----------
    decision_phase
        The phase in which an option is picked. Its response time is the trial's.
    later_decisions
        Any that follow it within a trial, in order: a second choice, or a rating.
    kept_for_a_session
        Settings that a session keeps as it began, even if a later release or file says otherwise. Their
        defaults in the class are what logs that lack them were played with.
    name
        The built-in's name or the file's stem; its letters and digits are the BIDS task label.
    paradigm
        A built-in paradigm, or the path of a lab's own script.
    images
        A lab's own pictures, in place of the generated ones.
    font
        A font file, for scripts that DejaVu Sans does not cover.
    language
        A code such as `de`. Built-in texts that the file leaves as they are come in that language.
    final_screen
        Seconds until the last screen goes by itself.
    markers
        For any phase, its marker code, and what the trial's conditions and outcome add to it.
    """

    columns: ClassVar[tuple[Column, ...]]
    decision_phase: ClassVar[str] = "choice"
    later_decisions: ClassVar[tuple[Decision, ...]] = ()
    kept_for_a_session: ClassVar[tuple[str, ...]] = ()

    name: Annotated[str, Field(pattern="[A-Za-z0-9]", max_length=60)]
    paradigm: str
    images: Path | None = None
    font: Path | None = None
    language: Language = "en"
    final_screen: Annotated[float, Field(ge=SHORTEST, le=LONGEST)] = 8.0
    timing: Timings[Timing]
    design: DesignSettings = DesignSettings()
    markers: dict[str, PhaseMarker] = Field(default_factory=dict, max_length=100)
    text: Text = Text()

    def schedule(self, participant: Participant) -> list[Trial]:
        """Every trial of a session that counts, in order. It must not depend on the timing."""
        raise NotImplementedError

    def practice(self, participant: Participant) -> list[Trial]:
        """The practice trials, as block 0."""
        return []

    def balanced(self, trials: Sequence[Trial]) -> list[Trial]:
        """The same trials, ordered so that stopping early leaves the conditions as even as can be."""
        return list(trials)

    def runs(self, trials: Sequence[Trial], mode: Mode) -> list[list[Trial]]:
        """Share whole blocks among the runs, as evenly as they go."""
        blocks = blocks_of(trials)
        shares = np.array_split(np.arange(len(blocks)), self.timing[mode].runs)
        return [[trial for index in share for trial in blocks[index]] for share in shares]

    @property
    def answer_column(self) -> str:
        return next((column.name for column in self.columns if column.answer), "choice")

    @property
    def decisions(self) -> tuple[Decision, ...]:
        return Decision(self.answer_column, self.decision_phase, "response_time"), *self.later_decisions

    def column(self, name: str) -> Column:
        """A column's declaration. One that has none holds any label."""
        return next((column for column in self.columns if column.name == name), Column(name, ""))

    def deadline(self, phase: str, mode: Mode = "behavioural") -> float:
        """The seconds that a phase allows for an answer; infinite if it is self-paced."""
        duration = getattr(self.timing[mode], phase, None)
        return duration.max if duration else np.inf

    def answers(self, trial: Trial, row: Mapping[str, Any]) -> dict[str, Answer]:
        """By phase, what to answer so that this trial leaves this row. A rating that it lacks is left out."""
        cells = {name: cell for name, cell in row.items() if cell is not None and cell == cell}
        answers = {}
        branch = Branch("choice", trial.options, trial.then) if trial.options else None
        for number, decision in enumerate(self.decisions):
            seconds = cells.get(decision.time or "")
            if branch and (number == 0 or branch.column == decision.column):
                # A branch's options may put numbers in its column, in place of their labels.
                cell, labels = cells.get(branch.column), branch.labels
                left = [branch.options[label].get(branch.column, label) for label in labels]
                place = left.index(cell) if cell in left else None
                label = None if place is None else labels[place]
                answers[decision.phase] = Answer(label, place, seconds)
                branch = None if label is None else branch.then.get(label)
            elif (value := cells.get(decision.column)) is not None or number == 0:
                scale = self.column(decision.column).scale
                answers[decision.phase] = Answer(
                    value, scale.index(value) if value in scale else None, seconds
                )
        return answers

    @property
    def options_by_block(self) -> list[set[str]]:
        """The labels that each block of a session offers."""
        blocks = blocks_of(self.schedule(Participant.named("1")))
        return [{label for trial in block for label in trial.options} for block in blocks]

    def impossible_rows(self, columns: Columns) -> Objections:
        """Rows of a trial table whose cells are possible one by one and not together, and why.

        An empty cell is "" among labels, and NaN among numbers.
        """
        yield from ()

    def own_rows(self, columns: Columns) -> NDArray[np.bool_]:
        """The rows of a trial table in which the participant is to answer, rather than to watch."""
        return np.ones(len(columns[self.answer_column]), bool)

    def better_choices(self, columns: Columns) -> tuple[NDArray[np.float64], float] | None:
        """For screening: 1 where the better option was chosen, 0 where not, and NaN where none is better.

        With it comes the share that guessing would give. By default a numeric column `correct` says.
        """
        if "correct" not in columns or columns["correct"].dtype.kind != "f":
            return None
        return columns["correct"], 1 / max(2, *map(len, self.options_by_block))

    def session_runs(self, participant: Participant, mode: Mode, balanced: bool = False) -> list[list[Trial]]:
        trials = self.schedule(participant)
        return self.runs(self.balanced(trials) if balanced else trials, mode)

    @property
    def timed_phases(self) -> list[str]:
        return [name for name in type(self.timing.fmri).model_fields if name not in Timing.model_fields]

    @property
    def marker_codes(self) -> dict[str, int]:
        return marker_codes(self.timed_phases, self.markers)

    @property
    def task_label(self) -> str:
        return "".join(letter for letter in self.name if letter.isascii() and letter.isalnum())

    def check_markers(self) -> None:
        check_columns(self.markers, (column.name for column in self.columns))
        marker_codes(self.timed_phases, self.markers)

    def check_playable(self) -> None:
        """Raise ValueError for settings that are fine one by one and impossible together."""
        trials = self.schedule(Participant.named("1"))
        if len(trials) > MAX_TRIALS:
            raise ValueError(
                f"a session may have {MAX_TRIALS:,} trials at most, and this has {len(trials):,}"
            )
        blocks = len(blocks_of(trials))
        for mode, timing in self.timing:
            if timing.runs > blocks:
                raise ValueError(
                    f"timing.{mode}.runs: {timing.runs} runs cannot share {blocks} block(s); "
                    f"add timing.{mode}.runs = {blocks}, even if you do not use that timing"
                )


def blocks_of(trials: Sequence[Trial]) -> list[list[Trial]]:
    return [list(block) for _, block in groupby(trials, key=lambda trial: trial.block)]


def exact_counts(shares: Mapping[Item, float], count: int, random: np.random.Generator) -> list[Item]:
    """`count` values in random order, each as often as its share says; rounding is random."""
    values = list(shares)
    edges = np.floor(np.cumsum([shares[value] * count for value in values]).round(9) + random.random())
    indices = np.searchsorted(edges, np.arange(count), side="right").clip(max=len(values) - 1)
    return [values[index] for index in random.permutation(indices).tolist()]


def take_turns(items: Sequence[Item], kind: Callable[[Item], object]) -> list[Item]:
    """Reorder so that each kind comes once before any comes twice."""
    queues: dict[object, list[Item]] = {}
    for item in items:
        queues.setdefault(kind(item), []).append(item)
    return [item for item in chain.from_iterable(zip_longest(*queues.values())) if item is not None]
