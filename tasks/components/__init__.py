"""Questions, pages and quizzes for any paradigm's script. Each is a generator of screens, for `yield from`.

All can be answered with the buttons left, right and confirm alone, and also by mouse and by typing.
"""

from ...protocols.questions import Question
from .asking import Reply, ask
from .forms import questionnaire, quiz, read_pages

__all__ = ["Question", "Reply", "ask", "questionnaire", "quiz", "read_pages"]
