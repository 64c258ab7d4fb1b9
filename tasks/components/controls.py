"""The state of a question while it is being answered, for each type of question.

Left and right move a cursor over the question's places, and confirm takes the place under it. A click goes
straight to a place. Nothing is chosen at first, so leaning on a button answers nothing.
"""

from string import ascii_lowercase, digits
from typing import Any

from ...hardware.inputs import BACKSPACE, ENTER, TYPING
from ...protocols.questions import MAX_CHARACTERS, Answer, Question
from ...stimuli import questions as screens
from ...stimuli.screen import Box, Screen
from ..runtime import Response, Task

MOVES = {"left": -1, "up": -1, "right": 1, "down": 1}
DONE, SKIP = "done", "skip"


class Control:
    """A subclass lays out its `places`, draws them in `body`, and says what taking one does."""

    more_roles: tuple[str, ...] = ("up", "down")
    hint = "choose"

    def __init__(self, task: Task[Any], question: Question, progress: float | None) -> None:
        self.question, self.say, self.words = question, task.say, task.protocol.text.components
        self._crossed_arrows = task.crossed_arrows
        self.answer: Answer = None
        self.cursor: int | None = None
        self.places = self.lay_out()
        self.buttons = [DONE, SKIP] if question.optional else [DONE]
        self._frame = screens.frame(
            self.say(question.text), self.say(getattr(self.words, self.hint)), progress
        )
        self.stops = [*map(_place, range(len(self.places))), *self.buttons]
        self.targets = dict(zip(self.stops, [*self.places, *screens.buttons(len(self.buttons))], strict=True))
        self.begin()

    def lay_out(self) -> list[Box]:
        raise NotImplementedError

    def begin(self) -> None:
        """Set up the state before the first screen."""

    def body(self) -> Screen:
        raise NotImplementedError

    def pick(self, place: int, clicked: bool) -> bool:
        """Take a place. Gives whether that answers the question."""
        raise NotImplementedError

    def finish(self) -> bool:
        """Set `answer`, and give whether there is one."""
        raise NotImplementedError

    def presses(self, answer: Answer) -> list[str]:
        """The clicks that give this answer."""
        known = [str(value).casefold() for value in self.question.values]
        wanted = answer if isinstance(answer, list) else [answer]
        return [*(_place(known.index(str(value).casefold())) for value in wanted), DONE]

    @property
    def place(self) -> int | None:
        """The cursor, unless it is on a button."""
        return self.cursor if self.cursor is not None and self.cursor < len(self.places) else None

    def move(self, step: int) -> None:
        count = len(self.stops)
        self.cursor = (0 if step > 0 else count - 1) if self.cursor is None else (self.cursor + step) % count

    def take(self, response: Response) -> bool:
        """Act on a press or click. Gives whether the question is over."""
        if response.role in MOVES:
            self.move(MOVES[response.role])
            return False
        clicked = response.role in self.targets
        stop = response.role if clicked else None if self.cursor is None else self.stops[self.cursor]
        if stop in (None, SKIP):
            return stop == SKIP
        return self.finish() if stop == DONE else self.pick(self.stops.index(str(stop)), clicked)

    def screen(self) -> Screen:
        on_button = None if self.cursor is None or self.place is not None else self.cursor - len(self.places)
        labels = [self.say(getattr(self.words, button)) for button in self.buttons]
        return *self._frame, *self.body(), *screens.cards(screens.buttons(len(labels)), labels, on_button)


class Chooser(Control):
    def lay_out(self) -> list[Box]:
        self.labels = [self.say(option.label) for option in self.question.options]
        if self.question.type != "split":
            return screens.option_cards(self.labels)
        self.labels = [label.replace("/", "\n\n") for label in self.labels]
        return screens.split_cards(len(self.labels))

    def body(self) -> Screen:
        cards = screens.cards(
            self.places, self.labels, self.place, [] if self.place is None else [self.place]
        )
        if self.question.type != "split":
            return cards
        return *screens.split_names(self.say(self.words.own_share), self.say(self.words.other_share)), *cards

    def move(self, step: int) -> None:
        """Confirm is this question's Done, so the cursor passes that button by."""
        if self.cursor is None:
            # In a row the first press points at an end. In a list it steps in from outside.
            in_a_row = len({place.at[1] for place in self.places}) == 1 and not self._crossed_arrows
            self.cursor = len(self.places) - 1 if (step > 0) == in_a_row else 0
            return
        super().move(step)
        if self.stops[self.cursor] == DONE:
            super().move(step)

    def pick(self, place: int, clicked: bool) -> bool:
        self.cursor = place
        return not clicked and self.finish()

    def finish(self) -> bool:
        if self.place is not None:
            self.answer = self.question.values[self.place]
        return self.place is not None


class Slider(Chooser):
    more_roles = ()

    def lay_out(self) -> list[Box]:
        self.values = self.question.values
        self.labels = [self.say(anchor) for anchor in self.question.anchors]
        return screens.scale_steps(len(self.values))

    def body(self) -> Screen:
        value = "" if self.place is None else str(self.values[self.place])
        return screens.rating(len(self.places), self.labels, self.place, value)

    def move(self, step: int) -> None:
        """From the middle, and not round the ends. Skip lies beyond the right one."""
        last = len(self.places) - 1
        if self.cursor is None:
            self.cursor = (last + (step > 0)) // 2
        elif self.place is None:
            self.cursor = last if step < 0 else self.cursor
        elif self.place + step > last and SKIP in self.buttons:
            self.cursor = self.stops.index(SKIP)
        else:
            self.cursor = min(max(self.place + step, 0), last)


class MultipleChooser(Control):
    hint = "choose_several"

    def lay_out(self) -> list[Box]:
        self.labels = [self.say(option.label) for option in self.question.options]
        return screens.option_cards(self.labels)

    def begin(self) -> None:
        self.chosen: set[int] = set()

    def body(self) -> Screen:
        return screens.cards(self.places, self.labels, self.place, self.chosen)

    def pick(self, place: int, clicked: bool) -> bool:
        self.cursor, self.chosen = place, self.chosen ^ {place}
        return False

    def finish(self) -> bool:
        if self.chosen:
            self.answer = [self.question.values[place] for place in sorted(self.chosen)]
        return bool(self.chosen)


class Entry(Control):
    """Typed on the keyboard, or spelt on the keys on screen."""

    more_roles = (TYPING,)
    hint = "enter"

    def lay_out(self) -> list[Box]:
        negative = self.question.min is None or self.question.min < 0
        number = [*digits, ".", *"-" * negative]
        self.keys = [
            *(number if self.question.type == "number" else [*ascii_lowercase, *digits, *".,- "]),
            BACKSPACE,
        ]
        return screens.key_cards(len(self.keys))

    def begin(self) -> None:
        self.text, self.problem, self.cursor = "", "", self.stops.index(DONE)

    def body(self) -> Screen:
        labels = [{BACKSPACE: "←", " ": "_"}.get(key, key) for key in self.keys]
        return *screens.entry(self.text, self.problem), *screens.cards(self.places, labels, self.place)

    def take(self, response: Response) -> bool:
        if response.role != TYPING:
            return super().take(response)
        if response.text == ENTER or (response.text, self.question.type) == (" ", "number"):
            return super().take(response._replace(role="confirm"))
        self.cursor = self.stops.index(DONE)
        self._write(response.text)
        return False

    def pick(self, place: int, clicked: bool) -> bool:
        self.cursor = self.stops.index(DONE) if clicked else place
        self._write(self.keys[place])
        return False

    def finish(self) -> bool:
        try:
            self.answer = self.question.read(self.text)
        except ValueError:
            low, high = ("…" if end is None else f"{end:g}" for end in (self.question.min, self.question.max))
            if self.question.type == "number":
                self.problem = self.say(self.words.out_of_range, min=low, max=high)
            return False
        return True

    def presses(self, answer: Answer) -> list[str]:
        text = f"{answer:g}" if isinstance(answer, float) else str(answer).lower()
        return [*(_place(self.keys.index(key)) for key in text if key in self.keys), DONE]

    def _write(self, key: str) -> None:
        self.problem = ""
        if key == BACKSPACE:
            self.text = self.text[:-1]
        elif self.question.type == "text" or key in self.keys or key == ",":
            self.text = (self.text + key)[: MAX_CHARACTERS if self.question.type == "text" else 15]


def _place(number: int) -> str:
    return f"place{number + 1}"
