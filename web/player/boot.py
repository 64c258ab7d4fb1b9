"""Starting the player from an unpacked bundle."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from .absent import Absent, AbsentFinder

if TYPE_CHECKING:
    from .player import VisitPlayer


def boot(bundle: str) -> "VisitPlayer":
    folder = Path(bundle)
    shipped = json.loads((folder / "study.json").read_bytes())
    sys.meta_path.insert(0, AbsentFinder(shipped["absent"]))
    sys.path.append(str(folder / "lab"))
    from ...stimuli.images import own
    from .player import VisitPlayer

    # A lab's pictures are here as empty files, since a task may go by their names.
    vars(own)["_read_square"] = lambda path: Absent("a picture's pixels")
    return VisitPlayer(shipped, folder)
