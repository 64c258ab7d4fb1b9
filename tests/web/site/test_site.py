"""What goes into a site, and what is refused because a browser could not play it."""

import io
import json
import zipfile

import pytest
from online import task_step
from PIL import Image
from studies import study_of
from support import ROOT

from sociolab.protocols.errors import InputError
from sociolab.protocols.settings import read_toml
from sociolab.protocols.study.online import PageText
from sociolab.web.site.build import WORDS, site_files

SCRIPT = (ROOT / "examples" / "reversal.py").read_text("utf-8")
FEEDBACK = """message(f"+{row['outcome']}")"""
ONE_SET = "[online]\npicture_sets = 1\n"


def own_study(folder, old, new, imports="", online=""):
    assert old in SCRIPT
    (folder / "reversal.py").write_text(f"{imports}\n{SCRIPT.replace(old, new)}", "utf-8")
    (folder / "reversal.toml").write_bytes((ROOT / "examples" / "reversal.toml").read_bytes())
    return study_of(
        folder, f'visits.1 = ["own"]\n{task_step("own", "reversal.toml", trials=12)}{ONE_SET}{online}'
    )


@pytest.mark.parametrize(
    ("old", "new", "imports", "message"),
    [
        (
            FEEDBACK,
            "(Stimulus('GratingStim'),)",
            "from sociolab.stimuli.screen import Stimulus",
            "GratingStim.*cannot show",
        ),
        (FEEDBACK, "message(str(expit(1)))", "from scipy.special import expit", "uses scipy.special.expit"),
        (
            "Result(row)",
            "Result(row | {'outcome': random.random()})",
            "import random",
            "other results each time",
        ),
        (
            "self.pictures(symbols, 2)",
            "PictureSet(lambda: symbols(2, self.participant.seed))",
            "from sociolab.stimuli.screen import PictureSet",
            r"self.pictures\(painter, count\)",
        ),
    ],
)
def test_a_script_that_a_browser_could_not_play_is_refused(tmp_path, old, new, imports, message):
    with pytest.raises(InputError, match=f"(?s)steps.own.*{message}"):
        site_files(own_study(tmp_path, old, new, imports), "server")


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ('kind = "operator"\nscript = "Hello"', "no operator"),
        ('kind = "task"\nprotocol = "prosocial"\nrig = "mri-forp"', "only a keyboard"),
        ('kind = "pages"\npages = ["Hi"]\n[online]\nfiles = ["study.toml"]', "every participant could read"),
        ('kind = "pages"\npages = ["Hi"]\n[online]\ncompletion_code.2 = "X"', "there is no visit 2"),
    ],
)
def test_a_study_that_cannot_be_online_is_refused(tmp_path, step, message):
    with pytest.raises(InputError, match=message):
        site_files(study_of(tmp_path, f'visits.1 = ["a"]\n[steps.a]\n{step}'), "server")


def test_a_labs_own_faces_are_all_shipped_and_nothing_private_is(tmp_path):
    for shade, path in enumerate(
        tmp_path / "faces" / own / f"{own}{n}.png" for own in "ab" for n in range(9)
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), (shade, 0, 0)).save(path)
    game = task_step("game", "ultimatum", offers=[5, 2], rating_gaps=[], practice_offers=[], images="faces")
    private = '[exclude]\npeople = { 007 = "fell asleep" }\n'
    study = study_of(tmp_path, f'visits.1 = ["game"]\n{game}{private}{ONE_SET}text.start = "</script>"')
    files = site_files(study, "file")
    with zipfile.ZipFile(io.BytesIO(files["study.zip"])) as bundle:
        shipped = bundle.read("study.json").decode()
    (step,) = json.loads(shipped)["steps"].values()
    faces = {
        name: file
        for own in step["pictures"][""].values()
        if isinstance(own, dict)
        for name, file in own.items()
    }
    assert len(faces) == 9 and Image.open(io.BytesIO(files[faces["a3"]])).getpixel((9, 9))[:3] == (3, 0, 0)
    page = files["index.html"].decode()
    assert not [
        secret
        for secret in ("fell asleep", str(tmp_path), str(ROOT), '"</script>')
        if secret in shipped + page
    ]
    assert sum(map(len, files.values())) < 20_000_000


def test_every_text_of_the_page_is_translated():
    assert [set(words) for words in read_toml(WORDS).values()] == [set(PageText.model_fields)] * 2
