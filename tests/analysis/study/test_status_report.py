"""The report of `sociolab study status`."""

from sociolab.analysis.study.report import write_report


def test_the_figures_files_follow_the_data_when_the_report_is_written_again(tmp_path):
    row = dict.fromkeys(["warnings", "excluded", "response_time", "one_side", "better"])
    row |= {"participant_id": "sub-01", "visit": "1", "verdict": "usable", "missed": 0.1}
    for task in ("prosocial", "ultimatum"):
        write_report(tmp_path / "status.html", "A study", {"tasks": [{**row, "task": task}]}, "", [])
        (figure,) = (tmp_path / "figures").iterdir()
        assert task in figure.read_text("utf-8")
