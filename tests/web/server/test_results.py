"""Importing results as JATOS exports them, and as people then save them."""

import json
import shutil
import zipfile

import pytest
from online import Unseen
from studies import CONSENT, study_of

from sociolab.protocols.errors import InputError
from sociolab.protocols.log import bids
from sociolab.web.server.results import ResultImport
from sociolab.web.site.build import site_files, site_id
from sociolab.web.site.jatos import write_archive

ONLINE = 'online = { id_parameter = "id", completion_url = "https://sona.test/credit?token=T&code={id}" }'


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    study = study_of(tmp_path_factory.mktemp("study"), f'visits.1 = ["consent"]\n{ONLINE}\n{CONSENT}')
    return study, Unseen(site_files(study, "jatos"), tmp_path_factory.mktemp("page"))


@pytest.fixture
def study(built):
    for folder in (built[0].root, built[0].private / "online" / "keys"):
        shutil.rmtree(folder, ignore_errors=True)
    return built[0]


def parcels(built, subject, recruitment_id, key="a", **changes):
    """One for each line."""
    seat = {"subject": subject, "visit": "1", "factors": {}, "number": 1}
    sender = {"sociolab": 1, "site": site_id(built[0], "jatos"), "key": key * 64, "seat": seat}
    return [
        json.dumps(
            sender
            | {"recruitment_id": recruitment_id, "chunks": [{"log": log, "first": at, "lines": [line]}]}
            | changes,
            separators=(",", ":"),
        )
        for log, lines in built[1].logs(seat).items()
        for at, line in enumerate(lines)
    ]


def imported(study, path):
    reading = ResultImport(study)
    return [(seat.subject, bool(seat.completed)) for seat in reading.run([path])], " ".join(reading.notes)


@pytest.mark.parametrize("form", ["utf-8", "utf-8-sig", "utf-16", "archive", "folder"])
def test_any_form_and_order_of_an_export_gives_the_same_log(built, study, tmp_path, form):
    lines, path = parcels(built, "j1", "77"), tmp_path / "results"
    text = "\r\n".join([*lines[::-1], "", *lines[:3]])
    if form in ("archive", "folder"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("study_result_1/comp-result_1/data.txt", text)
            if form == "folder":
                archive.extractall(path := tmp_path / "unpacked")
    else:
        path.write_bytes(text.encode(form))
    assert imported(study, path) == imported(study, path) == ([("j1", True)], "")
    (log,) = bids.read_logs(bids.log_paths(study.root))
    assert log.events == [json.loads(json.loads(line)["chunks"][0]["lines"][0]) for line in lines[1:]]


def test_whatever_is_left_out_is_named(built, study, tmp_path):
    first = parcels(built, "j1", "77")
    others = [
        *parcels(built, "j2", "77", "b"),
        *parcels(built, "j1", "78", "c"),
        *parcels(built, "j3", "", site="x"),
    ]
    (path := tmp_path / "results.txt").write_text("\n".join([*first[:2], first[2][:50], *first[3:], *others]))
    people, notes = imported(study, path)
    assert people == [("j1", False)]
    for note in (
        "took part before, as sub-j1",
        "someone else has that ID",
        "another study",
        "damaged",
        "a gap",
    ):
        assert note in notes
    path.write_text("\n".join(first))
    assert imported(study, path) == ([("j1", True)], "")


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "holds no results"), (b"PK\x03\x04half", "cut off"), (b"x" * 5_000_001, "has a line of over")],
    ids=["empty", "torn", "endless"],
)
def test_another_kind_of_file_is_refused(study, tmp_path, content, message):
    (tmp_path / "results").write_bytes(content)
    with pytest.raises(InputError, match=message):
        imported(study, tmp_path / "results")


def test_the_archive_is_laid_out_as_jatos_imports_it(study, tmp_path):
    """As its ImportExportService and StudyDeserializer have it, in release 3.10."""
    write_archive(study, tmp_path / "study.jzip")
    with zipfile.ZipFile(tmp_path / "study.jzip") as archive:
        folder, properties = sorted({name.split("/")[0] for name in archive.namelist()})
        jas = json.loads(archive.read(properties))
        (component,) = jas["data"]["componentList"]
        assert b'src="jatos.js"' in archive.read(f"{folder}/{component['htmlFilePath']}")
        assert not [name for name in archive.namelist() if name.endswith("/jatos.js")]  # JATOS serves its own
    assert properties.endswith(".jas") and (jas["version"], jas["data"]["dirName"]) == ("3", folder)
    assert component["reloadable"] and jas["data"]["endRedirectUrl"].endswith("token=T&code=[id]")
