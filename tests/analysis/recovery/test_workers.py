import os

from support import sociolab


def test_workers_import_nothing_from_the_current_folder(tmp_path):
    (tmp_path / "joblib.py").write_text("open('ran', 'w')")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONSAFEPATH"}
    options = "--models 1a1b --only parameters --subjects 6 --repeats 2 --workers 2 --out out"
    sociolab("recover", "prosocial", *options.split(), cwd=tmp_path, env=environment)
    assert not (tmp_path / "ran").exists()
