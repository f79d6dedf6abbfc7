"""How many of 100 planted wrong labels `audit` lists first.

python -m benchmarks.audit DATA [SET...] [--seeds 3] [--habitual] [--way default]

`audit` needs a run's rows and not its model, so each run is only begun. benchmarks/audit_peer.py
measures cleanlab on the same plantings.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import reviewflow
from benchmarks.planting import PLANTED, parser_of, planted, print_table

# Each way's value of model.pretrained, and whether it is --quick.
WAYS = {"default": ("auto", False), "quick": ("auto", True), "no-encoder": ("none", True)}


def listed_first(rows: pd.DataFrame, way: str, workspace: Path) -> pd.Series:
    pretrained, quick = WAYS[way]
    rows.to_csv(train := workspace.with_suffix(".csv"), index=False)
    assignments = [f"model.pretrained={pretrained}"]
    reviewflow.begin_run(reviewflow.RunCommand(train, workspace, assignments=assignments))
    items = reviewflow.audit(count=PLANTED, quick=quick, workspace=workspace).items
    first = {(row.text, row.label) for row in items}
    return pd.Series([pair in first for pair in zip(rows.text, rows.label, strict=True)])


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--way", choices=WAYS, action="append", help="by default all")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the workspaces here")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for way in given.way or WAYS:
            found: dict[str, list[int]] = {name: [] for name in given.sets}
            for name, counts in found.items():
                for seed in range(given.seeds):
                    rows, wrong = planted(given.data, name, seed, habitual=given.habitual)
                    # One workspace for each set, so that its texts are encoded once.
                    workspace = (given.keep or Path(scratch)) / name
                    counts.append(int(listed_first(rows, way, workspace)[wrong].sum()))
            print_table(way, found)


if __name__ == "__main__":
    main()
