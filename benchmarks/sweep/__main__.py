"""Print false-alarm rates and power by slice: ``python -m benchmarks.sweep [ANALYSIS ...]``.

The exit status is 1 if a slice misses its bound.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.sweep.analyses import ANALYSES
from benchmarks.sweep.report import MISSED, report, slices
from benchmarks.sweep.runs import load, perform, save, use_one_thread


def parse(arguments):
    parser = argparse.ArgumentParser("python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("analyses", nargs="*", metavar="ANALYSIS", help=", ".join(ANALYSES))
    parser.add_argument("--runs", type=int, default=200, help="of each analysis")
    parser.add_argument("--seed", type=int, default=0, help="of the first run; the rest count up")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    parser.add_argument("--file", type=Path, help="add the runs to this file, and report all in it")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.analyses if name not in ANALYSES]:
        parser.error(f"There is no analysis {unknown[0]!r}. Choose from {', '.join(ANALYSES)}.")
    return options


def main(arguments=None):
    options, missed = parse(arguments), False
    saved = load(options.file) if options.file and options.file.exists() else {}
    with ProcessPoolExecutor(options.jobs, get_context("spawn"), use_one_thread) as pool:
        for name in options.analyses or ANALYSES:
            runs = [run for run in saved.values() if run.analysis == name]
            seeds = range(options.seed, options.seed + options.runs)
            new = [seed for seed in seeds if (name, seed) not in saved]
            for run in pool.map(partial(perform, name), new):
                runs.append(run)
                if options.file:
                    save(run, options.file)
            print(*report(name, ANALYSES[name], runs), sep="\n", flush=True)
            missed |= any(row.verdict == MISSED for row in slices(runs, ANALYSES[name]))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
