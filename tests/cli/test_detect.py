import ast
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

import tailwise as tw
from tailwise.analysis import judging, source
from tailwise.analysis.fit import fit


def test_rows_in_time_order_are_monitored(tailwise, plant):
    found = tailwise("detect new.csv --reference normal.csv --out scores.csv --json").json
    scan = tw.Monitor().fit(plant.iloc[:600, :3]).scan(plant.iloc[600:, :3])
    scores = pd.read_csv("scores.csv", parse_dates=["time"])
    assert scores.time.tolist() == plant.index[600:].tolist()
    np.testing.assert_allclose(scores.p_value, scan.p_value)
    assert scores.alarm.sum() == found["n_alarms"] == scan.alarm.sum()
    worst = max(found["events"], key=lambda event: event["severity"])
    assert (worst["start"], worst["overall"][0]) == (str(plant.index[700]), "flow")
    assert found["verdict"].startswith(f"From {worst['start']} to {worst['end']}, flow was high: ")


CALLS = {
    "new.csv --reference normal.csv": {"reference": "normal.csv"},
    "new.csv --reference normal.csv --fdr 0.1": {"reference": "normal.csv", "fdr": 0.1},
    "new.csv --method hotelling --no-monitor": {"method": "hotelling", "monitor": False},
    "new.csv --ignore heat --alpha 0.05": {"ignore": "heat", "alpha": 0.05},
    "plant.csv --reference-rows 600 --labels fault": {"reference_rows": 600, "labels": "fault"},
    "fleet.csv --reference-rows 200 --by unit --given load shift": {
        "reference_rows": 200,
        "by": "unit",
        "given": ["load", "shift"],
    },
}


@pytest.mark.parametrize("line", CALLS)
def test_detect_equals_its_library_call(tailwise, plant, fleet, line):
    printed = tailwise(f"detect {line} --json --out s.parquet").json
    name = line.split()[0]
    found = tw.detect(tw.read_table(name, categories=True), **CALLS[line])
    assert printed["verdict"] == found.verdict
    assert printed["notes"][:-1] == tw.detect(name, **CALLS[line]).notes
    pd.testing.assert_frame_equal(pd.read_parquet("s.parquet"), found.to_frame())


def test_fit_equals_its_library_call(tailwise, fleet):
    printed = tailwise("fit fleet.csv --out m.tw --by UNIT --given load,shift --json").json
    model, findings = fit(fleet, by="unit", given=["load", "shift"])
    assert printed["verdict"].endswith(" ".join(findings.verdict))
    np.testing.assert_allclose(tw.load("m.tw").scan(fleet).score, model.scan(fleet).score)


@pytest.mark.parametrize("options", ["", "--method hotelling --no-monitor"])
def test_accepted_rows_are_normal_to_the_new_model(tailwise, plant, options):
    plant.iloc[:300, :3].shift(600, "min").eval("heat = heat + 4").to_csv("hot.csv")
    tailwise(f"fit normal.csv --out old.tw {options}")
    old = Path("old.tw").read_bytes()
    assert "Accepted 300 rows" in tailwise("fit hot.csv --model old.tw --out new.tw").out
    before, after = (tw.detect("hot.csv", model=m).alarm.mean() for m in ("old.tw", "new.tw"))
    assert after < 0.1 < 0.5 < before
    assert "would overwrite" in tailwise("fit hot.csv --model old.tw --out old.tw").err
    assert Path("old.tw").read_bytes() == old


def test_a_model_that_cannot_accept_rows_is_refused(tailwise, plant):
    tailwise("fit normal.csv --out old.tw --method neighbors --no-monitor")
    assert "Fit it again" in tailwise("fit new.csv --model old.tw --out new.tw").err


def test_the_commands_only_parse_and_print():
    statistics = {"numpy", "scipy", "sklearn", "numba", "pandas"}
    for path in (Path(tw.__file__).parent / "cli").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            where = f"{path.name}:{getattr(node, 'lineno', 0)}"
            match node:
                case ast.Attribute(attr=name) | ast.alias(name=name):
                    assert not name.startswith("_") or name.endswith("__"), where
                    assert name.partition(".")[0] not in statistics, where
                case ast.Name(id=name):
                    assert name not in ("hasattr", "getattr", "vars"), where
                case ast.ImportFrom(module=name):
                    assert name.partition(".")[0] not in statistics, where
                    assert not name.startswith("tailwise.stats"), where


@pytest.mark.parametrize("method", ["auto", "hotelling", "neighbors", "mixture", "mcf"])
def test_each_method_finds_the_fault(tailwise, plant, method):
    line = f"detect plant.csv --reference-rows 600 --labels fault --method {method} --json"
    assert tailwise(line).json["against_labels"]["recall"] > 0.9


@pytest.mark.parametrize("method", ["neighbor-odds", "bayes-odds"])
def test_labelled_methods_learn_from_the_reference(tailwise, plant, method):
    line = f"detect plant.csv --reference-rows 730 --labels fault --method {method} --json"
    assert tailwise(line).json["against_labels"]["auc"] > 0.99


def test_a_table_is_screened_against_itself(tailwise, plant):
    found = tailwise("detect plant.csv --labels fault --no-monitor --json").json
    assert found["against_labels"]["auc"] > 0.99
    assert found["n_alarms"] < 25
    (group,) = found["groups"]
    assert (group["rows"], group["traits"][0]["column"]) == (plant.fault.sum(), "flow")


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


@pytest.fixture
def little_memory(monkeypatch):
    def shrink():
        chunks = source.TableFile.chunks

        def small_chunks(file):
            return (rows[at : at + 47] for rows in chunks(file) for at in range(0, len(rows), 47))

        monkeypatch.setattr(source, "IN_MEMORY_BYTES", 20_000)
        monkeypatch.setattr(source.TableFile, "chunks", small_chunks)
        monkeypatch.setattr(judging, "_SCREENED_ROWS", 5000)

    return shrink


@pytest.mark.parametrize(
    "how",
    [
        "plant.csv --reference normal.csv",
        "plant.csv --reference-rows 600 --no-monitor",
        "plant.csv --no-monitor",
        "fleet.csv --reference-rows 200 --by unit --given load shift",
    ],
)
def test_a_table_beyond_memory_gives_the_same_result(tailwise, plant, fleet, little_memory, how):
    whole = tailwise(f"detect {how} --ignore fault --json --out whole.csv").json
    little_memory()
    pieces = tailwise(f"detect {how} --ignore fault --json --out pieces.csv").json
    assert pieces["verdict"] == whole["verdict"]
    pd.testing.assert_frame_equal(pd.read_csv("pieces.csv"), pd.read_csv("whole.csv"))
    pd.testing.assert_frame_equal(*(pd.DataFrame(run.get("events")) for run in (pieces, whole)))


def test_a_series_beyond_memory_is_screened_but_not_sorted(tailwise, plant, little_memory):
    plant[::-1].to_csv("backwards.csv")
    little_memory()
    assert tailwise("detect plant.csv --labels fault --json").json["against_labels"]["auc"] > 0.95
    assert tailwise("detect plant.csv --ignore fault --out out.csv").status == 0
    assert pd.read_csv("out.csv").alarm[700:760].mean() > 0.9
    line = "detect backwards.csv --reference normal.csv --ignore fault"
    assert "too large to sort" in tailwise(line).err


def test_names_stay_text(tailwise, plant):
    names = {"flow": "=1+1", "heat": "<script>alert(1)</script>", "load": r"$\frac{$"}
    plant.rename(columns=names).rename_axis("@time").to_csv("odd.csv")
    line = "detect odd.csv --ignore fault --reference-rows 600 --no-monitor --out s.csv"
    assert tailwise(f"{line} --alpha 0.1 --report r.html").status == 0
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
    "new.csv --alpha 2": "alpha must be",
    "new.csv --method magic": "magic",
    "new.csv --model normal.csv": "not a tailwise model",
    "new.csv --reference-rows 300 --out kept.csv": "leaves none",
    "new.csv --reference plant.csv --out kept.csv": "'fault'",
    "new.csv --labels nothing": "'nothing'",
    "new.csv --reference normal.csv --given nothing": "'nothing'",
    "new.csv --reference normal.csv --given load --no-monitor --method mcf": "need a monitor",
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
    assert "set aside 2 cells of column 'heat'" in verdict
    assert "load gave no readings" in verdict
    line = "detect odd.csv --reference-rows 600 --ignore fault --no-monitor"
    assert "load is missing in 100 rows" in tailwise(line).out


def test_chance_events_are_folded_into_one_line(tailwise, plant):
    line = "detect new.csv --reference normal.csv --alpha 0.1"
    events, text = tailwise(line, "--json").json["events"], tailwise(line).out
    starts = [event["start"] for event in sorted(events, key=lambda event: -event["severity"])]
    assert starts[0] in text
    assert starts[-1] not in text
    assert "no more severe than chance would give" in text
