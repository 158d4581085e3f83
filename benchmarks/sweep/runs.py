"""One run of one analysis, and the file of runs."""

import json
import time
import warnings
from dataclasses import asdict, dataclass

from threadpoolctl import threadpool_limits

from benchmarks.sweep.analyses import ANALYSES
from benchmarks.sweep.scenarios import Scenario


@dataclass(frozen=True)
class Run:
    analysis: str
    seed: int
    scenario: str
    levels: dict[str, str]
    short: bool
    seconds: float = 0.0
    false_alarms: float = 0.0
    power: float = 0.0
    severity: float = 0.0
    detail: str = ""
    error: str = ""  # if there is one, the run has no rates


def perform(name, seed):
    """Run an analysis on the scenario of this seed. An exception becomes the run's error."""
    analysis, start = ANALYSES[name], time.process_time()
    scenario = Scenario.draw(seed, analysis.factors)
    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            *rates, detail = analysis.run(scenario)
        result = dict(zip(["false_alarms", "power", "severity"], map(float, rates), strict=True))
        result["detail"] = detail
    except Exception as error:
        result = {"error": f"{type(error).__name__}: {error}"}
    seconds = time.process_time() - start
    return Run(name, seed, str(scenario), scenario.levels, scenario.is_short, seconds, **result)


def use_one_thread():
    threadpool_limits(1)


def save(run, path):
    """Add one line to the file, so that an interrupted sweep loses nothing."""
    with path.open("a") as file:
        print(json.dumps(asdict(run)), file=file)


def load(path):
    """The runs by analysis and seed. A repeated one counts once, so files can be concatenated."""
    runs = (Run(**json.loads(line)) for line in path.read_text().splitlines())
    return {(run.analysis, run.seed): run for run in runs}
