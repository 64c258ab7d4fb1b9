"""The `[online]` table of a study file."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from ..settings import Settings, spelt

Code = Annotated[str, spelt(r"\S{1,100}", "a code with no spaces")]
Link = Annotated[
    str, spelt(r"https?://[^\s\[\]]{1,2000}", "a whole link, from https:// on, with {id} for the ID")
]
EVERY_VISIT = "*"
ForEveryVisit = BeforeValidator(lambda given: given if isinstance(given, dict) else {EVERY_VISIT: given})
Pixels = Annotated[int, Field(ge=200, le=8192)]


class PageText(Settings):
    """What the page itself says, around the study's own screens."""

    welcome: str = "Please find a quiet place, and allow enough time to take part in one go."
    full_screen: str = "The study will fill your screen."
    loading: str = "Loading…"
    start: str = "Start"
    go_on: str = "Continue"
    paused: str = "The study is paused while you are away from it."
    saving: str = "Saving your answers. Please keep this page open."
    offline: str = "There is no connection just now. Your answers are kept, and we keep trying."
    done: str = "Thank you. Your answers are saved."
    code: str = "Your completion code is:"
    hand_in: str = "Confirm that you have finished"
    declined: str = "You have not agreed, so the study ends here. You can close this page."
    old_browser: str = (
        "This browser cannot run the study. Please open the link in a recent Chrome, Edge or Firefox."
    )
    small_window: str = "This window is too small for the study. Please enlarge it, or use a larger screen."
    small_screen: str = "This screen is too small for the study. Please open the link on a computer."
    turn: str = "Please turn your screen sideways. If nothing happens, switch on auto-rotate."
    no_storage: str = "This browser cannot keep your answers. Please allow this site to store data."
    other_tab: str = "The study is already open in another tab or window. Please go on there."
    other_browser: str = "You began this study in another browser or a private window. Please go on there."
    bad_link: str = "This link is incomplete. Please open the study from the page that invited you."
    full: str = "This study takes no more participants."
    fault: str = "The study cannot go on. Please reload this page, or send this message to the researcher:"
    preview: str = "This is a preview. Your answers are sent nowhere, and you can download them at the end."
    download: str = "Download your answers"


class OnlineSettings(Settings):
    """
    Attributes
    ----------
    id_parameter
        The part of the link that holds the recruitment ID. Once it is named, a link without it is refused.
    completion_code, completion_url
        One for all visits, or one for each. `{id}` in the link stands for the recruitment ID.
    abandon_minutes
        After this long without a word from someone who has not finished, their place goes to the next.
    picture_sets
        How many sets of generated pictures are painted. Each person sees one.
    files
        What a lab's own script reads, from the study's folder.
    """

    id_parameter: Annotated[str, spelt(r"[A-Za-z]\w{0,39}", "a name such as PROLIFIC_PID")] | None = None
    completion_code: Annotated[dict[str, Code], ForEveryVisit] = {}
    completion_url: Annotated[dict[str, Link], ForEveryVisit] = {}
    abandon_minutes: Annotated[float, Field(gt=0)] = 15.0
    max_participants: Annotated[int, Field(ge=1, le=100_000)] = 5000
    smallest_window: tuple[Pixels, Pixels] = (800, 500)
    picture_sets: Annotated[int, Field(ge=1, le=100)] = 10
    files: list[str] = Field(default=[], max_length=100)
    text: PageText = PageText()

    @property
    def id_parameters(self) -> list[str]:
        return [self.id_parameter] if self.id_parameter else ["PROLIFIC_PID", "id"]


def for_visit(given: dict[str, str], visit: str) -> str | None:
    return given.get(visit, given.get(EVERY_VISIT))
