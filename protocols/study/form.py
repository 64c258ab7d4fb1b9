"""Pages and questions as a protocol with no trials, so that they are played and logged like any task."""

from typing import Literal

from ..participant import Participant
from ..protocol import Protocol
from ..questions import Question
from ..timing import Timing, Timings
from ..trials import Trial

FORM = "form"


class FormProtocol(Protocol):
    columns = ()

    paradigm: str = FORM
    timing: Timings[Timing] = Timings[Timing](behavioural=Timing(), fmri=Timing())
    kind: Literal["pages", "consent", "questionnaire", "quiz", "operator"]
    pages: list[str]
    questions: list[Question]
    shuffle: bool = False
    attempts: int = 1

    def schedule(self, participant: Participant) -> list[Trial]:
        return []
