"""How many of 100 planted wrong labels `audit` lists first, through `run` and `audit`.

python -m benchmarks.audit DATA [SET...] [--seeds 3] [--preset bag-of-words]

benchmarks/audit_peer.py measures cleanlab on the same plantings.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.planting import PLANTED, parser_of, planted, print_table
from benchmarks.presets import reviewflow
from benchmarks.small_sets import read_rows
from reviewflow.corpus.formats.formulas import unguarded


def measure(data: Path, name: str, seed: int, preset: str, folder: Path) -> int:
    rows, wrong = planted(data, name, seed)
    train, sheet = folder / f"{name}-{seed}.csv", folder / "sheet.csv"
    rows.to_csv(train, index=False)
    # One workspace for each set, so that its texts are encoded once. With no model live, no
    # planting bears on another.
    workspace = ("--workspace", folder / name)
    reviewflow("run", train, "--preset", preset, "--no-push", *workspace)
    reviewflow("audit", "--count", PLANTED, "--output", sheet, *workspace)
    listed = {
        (unguarded(text, ","), label) for text, label in read_rows(sheet)[["text", "label"]].values
    }
    return len(listed & set(zip(rows.text[wrong], rows.label[wrong], strict=True)))


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the workspaces here")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        print_table(
            {
                name: [
                    measure(given.data, name, seed, given.preset, folder)
                    for seed in range(given.seeds)
                ]
                for name in given.sets
            }
        )


if __name__ == "__main__":
    main()
