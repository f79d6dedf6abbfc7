"""How long `reviewflow check` takes in each format, and at ten times the rows.

    python -m benchmarks.reading DATA_FOLDER

The folder holds imdb/train.csv.gz. The baseline is a pandas script that loads the same file and
counts its labels and repeated texts, which is less than `check` does.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

BASELINE = """
import sys, pandas
frame = pandas.{load}
print(frame.label.value_counts(), frame.text.duplicated().sum())
"""
LOADS = {
    ".gz": "read_csv(sys.argv[1])",
    ".csv": "read_csv(sys.argv[1])",
    ".jsonl": "read_json(sys.argv[1], lines=True)",
    ".parquet": "read_parquet(sys.argv[1])",
    ".xlsx": "read_excel(sys.argv[1])",
}


def write_copies(source: Path, folder: Path) -> list[Path]:
    import pandas

    frame = pandas.read_csv(source)
    frame.to_csv(folder / "train.csv", index=False)
    frame.to_json(folder / "train.jsonl", orient="records", lines=True)
    frame.to_parquet(folder / "train.parquet")
    options = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
    frame.to_excel(folder / "train.xlsx", index=False, engine="xlsxwriter", engine_kwargs=options)
    for copy in range(10):
        distinct = frame.assign(text=frame.text + f" {copy}")
        distinct.to_csv(folder / "x10.csv", index=False, mode="a", header=copy == 0)
    return [source, *sorted(folder.iterdir())]


def measure(*arguments: str | Path, repeats: int) -> tuple[float, float, bytes]:
    """The best seconds of a fresh Python process, its peak megabytes, and its output."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
            output = process.stdout.read() if process.stdout else b""
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"Failed: {arguments}")
        unit = 1 if sys.platform == "darwin" else 1024
        runs.append((time.perf_counter() - start, usage.ru_maxrss * unit / 1e6, output))
    return min(runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeats", type=int, default=2)
    given = parser.parse_args()
    print("| File | Rows | `check`, s | pandas, s | Ratio | `check`, MB | pandas, MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        # In another process: a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            source = given.data / "imdb/train.csv.gz"
            paths = pool.submit(write_copies, source, Path(scratch)).result()
        for path in paths:
            repeats = 1 if path.stem == "x10" else given.repeats
            check = ("-m", "reviewflow.cli", "check", path, "--json")
            seconds, megabytes, output = measure(*check, repeats=repeats)
            script = BASELINE.format(load=LOADS[path.suffix])
            their_seconds, their_megabytes, _ = measure("-c", script, path, repeats=repeats)
            print(
                f"| {path.name} | {json.loads(output)['rows']['kept']:,} | {seconds:.2f} "
                f"| {their_seconds:.2f} | {seconds / their_seconds:.2f} "
                f"| {megabytes:.0f} | {their_megabytes:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
