import pandas as pd
from support import sociolab


def test_the_demo_goes_from_logs_to_a_report_that_finds_the_true_model(tmp_path):
    (tmp_path / "sociolab-demo").mkdir()
    output = sociolab("demo", cwd=tmp_path).stdout
    out = tmp_path / "sociolab-demo-2"
    assert "sociolab run prosocial" in output and not any((tmp_path / "sociolab-demo").iterdir())
    assert len(list(out.glob("data/sourcedata/sub-*/*_log.jsonl"))) == 60
    assert pd.read_csv(out / "fit/models.tsv", sep="\t").set_index("model")["bic_int"].idxmin() == "3a1b"
    assert "simulated data" in (out / "fit/report.html").read_text("utf-8")
    effects = pd.read_csv(out / "fit/effects.tsv", sep="\t").set_index(["model", "parameter", "term"])
    planted = effects.loc["3a1b", "alpha_other", "group[T.patient]"]
    assert planted["lower"] < -1.5 < planted["upper"] < 0
    assert "The effect of group (patient minus control) on alpha_other is -" in output
