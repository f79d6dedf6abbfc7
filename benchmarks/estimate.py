"""`monitor`'s estimate of accuracy on later years of dated reviews, beside the true accuracy.

python -m benchmarks.estimate DATA/nsmc/dated.jsonl.gz WORK [--until 2008] [--set KEY=VALUE]

The model learns from every review up to the end of a year, and is kept in WORK. The method was
chosen on the years up to 2011.
"""

import argparse
from pathlib import Path

import pandas as pd

import reviewflow
from benchmarks.drift import trained

_FIRST_YEAR = 2012


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--until", type=int, default=2008)
    parser.add_argument("--rows", type=int, default=10_000, help="of each later year")
    parser.add_argument("--training-rows", type=int, help="a sample, in place of all")
    parser.add_argument("--set", action="append", default=[], dest="settings")
    given = parser.parse_args()
    dated = pd.read_json(given.data, lines=True, dtype=False, convert_dates=False)
    years, rows = dated.date.str[:4].astype(int), dated[["text", "label"]]
    flags = tuple(f"--set={setting}" for setting in given.settings)
    early = rows[years <= given.until]
    early = early.sample(given.training_rows, random_state=0) if given.training_rows else early
    workspace = trained(early, given.work / str(given.until), flags).root
    print("| Year | Drifted | New | Estimate | Interval | True | Error, points |")
    print("|---|---|--:|--:|---|--:|--:|")
    for year in range(max(given.until + 1, _FIRST_YEAR), years.max() + 1):
        later = rows[years == year].sample(given.rows, random_state=0)
        found = reviewflow.monitor(later[["text"]], workspace=workspace)
        true = reviewflow.evaluate(later, workspace=workspace).accuracy
        cells = [found.no_estimate, "", f"{true:.1%}", ""]
        if (estimate := found.estimated_accuracy) is not None:
            interval = "{:.1%} to {:.1%}".format(*found.accuracy_interval)
            cells = [f"{estimate:.1%}", interval, f"{true:.1%}", f"{100 * (estimate - true):+.1f}"]
        print(f"| {year} | {found.drifted} | {found.new_share:.0%} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
