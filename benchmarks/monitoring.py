"""Print how `Monitor` does on real records: ``python -m benchmarks.monitoring``.

The tests hold each function's figures to their bounds.
"""

import runpy

import numpy as np
import pandas as pd

import tailwise as tw
from benchmarks.harness import real_data


def dated(name):
    return tw.read_table(real_data(f"plant/{name}"), ignore=["ATT_FLAG"])


def known_faults(name, series=None):
    faults = pd.read_csv(real_data(f"plant/{name}"), parse_dates=["start", "end"])
    return faults if series is None else faults[faults.series == series]


def within(times, faults):
    return np.any([(times >= f.start) & (times <= f.end) for f in faults.itertuples()], axis=0)


def faults_by_severity(found, faults):
    """For each event, the most severe first, the number of the fault that it overlaps, or -1."""
    events = found.events.query("alarms > 0").sort_values("severity", ascending=False)
    overlaps = (events.start.to_numpy()[:, None] <= faults.end.to_numpy()) & (
        events.end.to_numpy()[:, None] >= faults.start.to_numpy()
    )
    return np.where(overlaps.any(axis=1), overlaps.argmax(axis=1), -1)


def transformer(start=11_760):
    """A year is the reference. The oil then gains 100 °C in a week, and stays so for a month."""
    rows = dated("transformer.csv.gz")
    rows.loc[rows.index[start : start + 888], "OT"] += 100 * np.minimum(np.arange(888) / 168, 1)
    found = tw.Monitor().fit(rows[:8760]).scan(rows[8760:])
    return {
        "share of the ramp's rows alarmed": found.alarm[start - 8760 :][:888].mean(),
        "worst event blames": found.events.nlargest(1, "severity").overall.item()[0],
        "frozen events": int((found.events.kind == "frozen").sum()),
    }


def taxi():
    rows, faults = dated("taxi.csv"), known_faults("known_faults.csv", "taxi")
    found = tw.Monitor().fit(rows[:4032]).scan(rows[4032:])
    ranked = faults_by_severity(found, faults)
    before_third_false = ranked[np.cumsum(ranked < 0) < 3]
    return {
        "of 5 faults, before the third false event": len(set(before_third_false) - {-1}),
        "false alarms": found.alarm[~within(found.index, faults)].mean(),
    }


def machine():
    rows, faults = dated("machine.csv.gz"), known_faults("known_faults.csv", "machine")
    accepted = rows[(rows.index >= "2013-12-17 19:15") & (rows.index <= "2013-12-20 20:25")]
    later = rows[rows.index >= "2013-12-21"]
    found = tw.Monitor().fit(rows[:2000]).accept(accepted).scan(later)
    return {
        "share of rows below 40 alarmed": found.alarm[later.value < 40].mean(),
        "false alarms": found.alarm[~within(later.index, faults)].mean(),
    }


def wind():
    """Outages and healthy rows are labelled by rule, from the theoretical power."""
    rows = dated("wind.csv.gz")
    power, speed, theory, direction = rows.columns
    reference, later = rows[:"2018-03-31"].drop(columns=theory), rows["2018-04-01":]
    alarms = tw.Monitor(given=[speed, direction]).fit(reference).scan(later).alarm
    lost = np.flatnonzero((later[theory] > 500) & (later[power] < later[theory] / 2))
    outages = [r for r in np.split(lost, np.flatnonzero(np.diff(lost) > 10) + 1) if len(r) >= 6]
    healthy = (later[theory] <= 200) | (later[power] >= 0.7 * later[theory])
    return {
        "of 25 outages, found": int(sum(alarms[outage].any() for outage in outages)),
        "false alarms": alarms[healthy].mean(),
    }


def water():
    attacks = known_faults("water_attacks.csv")
    found = tw.Monitor().fit(dated("water_2014.csv.gz")).scan(dated("water_2016.csv.gz"))
    return {
        "of 7 attacks, in the 10 worst events": len(
            set(faults_by_severity(found, attacks)[:10]) - {-1}
        ),
        "false alarms": found.alarm[~within(found.index, attacks)].mean(),
    }


def engines():
    rows = pd.read_csv(real_data("plant/engines.csv.gz"))
    later = rows[rows.cycle > 50]
    found = tw.Monitor(by="unit").fit(rows[rows.cycle <= 50]).scan(later)
    left = later.groupby("unit").cycle.transform("max") - later.cycle
    ends = later.unit.to_numpy()[found.events[["first_row", "last_row"]].to_numpy()]
    return {
        "of 45 engines, alarmed in their last 30 cycles": later.unit[
            found.alarm & (left < 30)
        ].nunique(),
        "false alarms with over 125 cycles left": found.alarm[left > 125].mean(),
        "events that span two": int((ends[:, 0] != ends[:, 1]).sum()),
    }


def series():
    """Each is fitted on its first rows, and scored whole."""
    vus = runpy.run_path(str(real_data("../tools/vus.py")))
    areas, rates = [], []
    for path in sorted(real_data("series").glob("*.npz")):
        record = np.load(path)
        rows, labels, count = record["X"], record["y"], int(record["n_reference"])
        found = tw.Monitor().fit(rows[:count]).scan(rows)
        areas.append(vus["vus_pr"](labels, np.nan_to_num(found.score), vus["reach"](rows[:, 0])))
        rates.append(found.alarm[count:][labels[count:] == 0].mean())
    return {
        "mean VUS-PR": np.mean(areas),
        "median false alarms": np.median(rates),
        "mean false alarms": np.mean(rates),
        "worst false alarms": np.max(rates),
    }


if __name__ == "__main__":
    print("| Record | Figure | Value |\n| --- | --- | --: |")
    for record in (transformer, taxi, machine, wind, water, engines, series):
        for figure, value in record().items():
            text = f"{value:.3f}" if isinstance(value, float) else value
            print(f"| {record.__name__} | {figure} | {text} |", flush=True)
