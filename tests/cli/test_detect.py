from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

import tailwise as tw
from tailwise.cli import inputs, judging


def test_rows_in_time_order_are_monitored(tailwise, plant):
    found = tailwise("detect new.csv --reference normal.csv --out scores.csv --json").json
    scan = tw.Monitor(tw.AutoDetector()).fit(plant.iloc[:600, :3]).scan(plant.iloc[600:, :3])
    scores = pd.read_csv("scores.csv", parse_dates=["time"])
    assert scores.time.tolist() == plant.index[600:].tolist()
    np.testing.assert_allclose(scores.p_value, scan.p_value)
    assert scores.alarm.sum() == found["n_alarms"] == scan.alarm.sum()
    longest = max(found["events"], key=lambda event: event["alarms"])
    assert (longest["start"], longest["overall"]) == (str(plant.index[700]), ["flow"])


@pytest.mark.parametrize("method", ["auto", "hotelling", "neighbors", "mixture", "mcf"])
def test_each_method_finds_the_fault(tailwise, plant, method):
    line = f"detect plant.csv --reference-rows 600 --labels fault --method {method} --json"
    assert tailwise(line).json["against_labels"]["recall"] > 0.9


@pytest.mark.parametrize("method", ["neighbor-odds", "bayes-odds"])
def test_labelled_methods_learn_from_the_reference(tailwise, plant, method):
    line = f"detect plant.csv --reference-rows 730 --labels fault --method {method} --json"
    assert tailwise(line).json["against_labels"]["auc"] > 0.99


def test_a_table_is_screened_against_itself(tailwise, plant):
    found = tailwise("detect plant.csv --labels fault --json").json
    assert found["against_labels"]["recall"] == 1
    assert found["n_alarms"] < 80
    assert max(found["blamed"], key=found["blamed"].get) == "flow"


def test_a_saved_model_gives_the_same_scores(tailwise, plant):
    tailwise("fit normal.csv --out plant.tw")
    tailwise("detect new.csv --model plant.tw --out a.csv")
    tailwise("detect new.csv --reference normal.csv --out b.csv")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()


def test_unsorted_rows_are_judged_in_order_and_written_as_they_came(tailwise, plant):
    plant.iloc[:599:-1, :3].to_csv("backwards.csv")
    tailwise("detect new.csv --reference normal.csv --out a.csv")
    tailwise("detect backwards.csv --reference normal.csv --out b.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv("a.csv"), pd.read_csv("b.csv")[::-1].reset_index(drop=True)
    )


FORMS = {
    "form.csv": lambda t, path: t.to_csv(path, sep=";", decimal=",", encoding="utf-16"),
    "form.txt.gz": lambda t, path: t.to_csv(path, sep="\t", date_format="%d.%m.%Y %H:%M"),
    "form.xlsx": lambda t, path: t.to_excel(path, startrow=2),
    "form.parquet": lambda t, path: t.to_parquet(path),
}
COMMANDS = [
    "detect {} --reference-rows 600",
    "changes {}",
    "tail {} --column heat",
    "compare {} normal.csv",
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("command", COMMANDS)
def test_a_file_in_another_form_gives_the_same_verdict(tailwise, plant, form, command):
    FORMS[form](plant, form)
    clean, other = (
        tailwise(command.format(f), "--json", "--ignore=fault") for f in ("plant.csv", form)
    )
    assert other.json["verdict"] == clean.json["verdict"]


def test_false_discovery_control(tailwise, plant):
    tailwise("detect new.csv --reference normal.csv --fdr 0.05 --out scores.parquet")
    scores = pd.read_parquet("scores.parquet")
    assert scores.alarm.tolist() == (false_discovery_control(scores.p_value) <= 0.05).tolist()
    assert scores.alarm[100:160].all()


def test_fail_on_alarm(tailwise, plant):
    assert tailwise("detect new.csv --reference normal.csv --fail-on-alarm").status == 1
    assert tailwise("detect normal.csv --alpha 1e-9 --fail-on-alarm").status == 0


def test_an_empty_row_is_not_called_normal(tailwise, plant):
    plant.iloc[650, :3] = np.nan
    plant.to_csv("gap.csv")
    found = tailwise("detect gap.csv --reference-rows 600 --ignore fault,x --out s.csv --json").json
    assert found["n_unjudged"] == 1
    assert np.flatnonzero(pd.read_csv("s.csv").alarm.isna()).tolist() == [650]


@pytest.mark.parametrize("how", ["--reference normal.csv", "--reference-rows 600 --no-monitor", ""])
def test_a_table_beyond_memory_gives_the_same_result(tailwise, plant, monkeypatch, how):
    line = f"detect plant.csv {how} --ignore fault --json"
    whole, chunks = tailwise(line).json, inputs.TableFile.chunks
    monkeypatch.setattr(inputs, "IN_MEMORY_BYTES", 20_000)

    def small_chunks(file):
        return (chunk[at : at + 47] for chunk in chunks(file) for at in range(0, len(chunk), 47))

    monkeypatch.setattr(inputs.TableFile, "chunks", small_chunks)
    monkeypatch.setattr(judging, "_SCREENED_ROWS", 5000)
    assert tailwise(line).json["verdict"] == whole["verdict"]


def test_names_stay_text(tailwise, plant):
    names = {"flow": "=1+1", "heat": "<script>alert(1)</script>", "load": r"$\frac{$"}
    plant.rename(columns=names).rename_axis("@time").to_csv("odd.csv")
    assert tailwise("detect odd.csv --ignore fault --out s.csv --report r.html").status == 0
    page, scores = Path("r.html").read_text(encoding="utf-8"), pd.read_csv("s.csv")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert (scores.columns[0], scores.blame[730]) == ("'@time", "'=1+1")


BAD_INPUT = {
    "empty.csv": "empty.csv",
    "words.csv": "no numeric column",
    "ragged.csv": "ragged.csv",
    "absent.csv": "absent.csv",
    "new.csv --out new.csv": "would overwrite",
    "new.csv --reference normal.csv --report ./normal.csv": "would overwrite",
    "new.csv --out kept.csv --report kept.csv": "would overwrite",
    "new.csv --out no/such/folder.csv": "does not exist",
    "new.csv --alpha 2": "--alpha",
    "new.csv --method magic": "magic",
    "new.csv --model normal.csv": "not a tailwise model",
    "new.csv --reference-rows 300 --out kept.csv": "leaves none",
    "new.csv --reference plant.csv --out kept.csv": "'fault'",
    "new.csv --labels nothing": "'nothing'",
}


@pytest.mark.parametrize("arguments", BAD_INPUT)
def test_bad_input_gets_one_line_and_loses_nothing(tailwise, plant, tmp_path, arguments):
    Path("empty.csv").touch()
    Path("words.csv").write_text("name,site\n" + "ann,north\n" * 9)
    Path("ragged.csv").write_text("a,b\n" + "1.5,2.5\n" * 20 + "1,2,3,4\n" + "1.5,2.5\n")
    Path("kept.csv").write_text("precious")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, err = tailwise(f"detect {arguments}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert BAD_INPUT[arguments] in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.real_data
def test_the_plant_files_run_as_they_are(tailwise, data_dir):
    tep = tailwise(
        "detect --json", data_dir / "tep/d04_te.dat", "--reference", data_dir / "tep/d00.dat"
    )
    assert next(iter(tep.json["blamed"])) in ("9", "51")
    line = "detect --reference-rows 400 --labels anomaly --ignore changepoint --json"
    assert tailwise(line, data_dir / "skab/valve1_12.csv").json["against_labels"]["auc"] > 0.5


def test_trouble_in_the_data_reaches_the_verdict(tailwise, plant):
    plant.iloc[[5, 9], 0], plant.iloc[800:, 2] = -60, np.nan
    plant.to_csv("odd.csv")
    verdict = tailwise("detect odd.csv --reference-rows 600 --ignore fault --json").json["verdict"]
    assert "2 wild values of heat" in verdict
    assert "load is missing in 100 rows" in verdict
    plant.replace(-60, -999).to_csv("odd.csv")
    assert "--fill=-999" in tailwise("detect odd.csv --reference-rows 600").err
