"""Print detection on the plant data: ``python -m benchmarks.plant``."""

import numpy as np
import pandas as pd

import tailwise as tw
from benchmarks.harness import real_data

REFERENCE_ROWS, FAULT_START = 400, 160


def alarms(model, reference, rows):
    model.fit(reference)
    return model.scan(rows).alarm if hasattr(model, "scan") else model.predict(rows) == -1


def tennessee_eastman(model):
    reference = np.loadtxt(real_data("tep/d00.dat")).T
    normal, *faults = map(np.loadtxt, sorted(real_data("tep").glob("*_te.dat")))
    found = [alarms(model, reference, rows)[FAULT_START:] for rows in faults]
    return f"{alarms(model, reference, normal).mean():.1%} | {np.mean(found):.1%}"


def skab(model):
    flagged, faulty = [], []
    for path in sorted(real_data("skab").glob("*.csv")):
        table = pd.read_csv(path, sep=";", index_col=0)
        rows = table.iloc[:, :8].to_numpy()
        found = alarms(model, rows[:REFERENCE_ROWS], rows[REFERENCE_ROWS:])
        if "anomaly" not in table:
            fault_free = found.mean()
            continue
        flagged.extend(found)
        faulty.extend(table.anomaly[REFERENCE_ROWS:] > 0)
    flagged, faulty = np.array(flagged), np.array(faulty)
    f1 = 2 * (flagged & faulty).sum() / (flagged.sum() + faulty.sum())
    return f"{f1:.3f} | {flagged[~faulty].mean():.1%} | {fault_free:.1%}"


if __name__ == "__main__":
    print(
        "| Model | TEP false alarms | TEP found | SKAB F1 | SKAB false alarms | SKAB fault-free |"
    )
    print("| --- | --: | --: | --: | --: | --: |")
    for model in (tw.Hotelling(), tw.AutoDetector(), tw.Monitor(), tw.Monitor(tw.AutoDetector())):
        print(f"| {model} | {tennessee_eastman(model)} | {skab(model)} |")
