"""Wrong labels planted in a small set, the same for reviewflow and its peer."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.small_sets import files_of, read_rows

PLANTED = 100


def parser_of(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=["sst2", "agnews", "trec"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--habitual", action="store_true", help="always plant the next class")
    return parser


def planted(data: Path, name: str, seed: int, *, habitual: bool) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows, and the places of those whose label became another class."""
    rows, random = read_rows(files_of(data, name)[0]), np.random.default_rng(seed)
    classes, labels = np.unique(rows.label, return_inverse=True)
    wrong = random.permutation(len(rows))[:PLANTED]
    steps = 1 if habitual else random.integers(1, len(classes), PLANTED)
    labels[wrong] = (labels[wrong] + steps) % len(classes)
    return rows.assign(label=classes[labels]), wrong


def print_table(title: str, found: dict[str, list[int]]) -> None:
    print(f"\n| {title} | Found in the first {PLANTED} | By planting |\n|---|---|---|")
    for name, counts in found.items():
        print(f"| {name} | {np.mean(counts):.1f} | {', '.join(map(str, counts))} |")
    print(f"| Mean | {np.mean(list(found.values())):.1f} | |")
