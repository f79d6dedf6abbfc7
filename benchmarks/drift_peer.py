"""Evidently's default test of a text column, for benchmarks.drift. It needs no part of reviewflow.

It reads a JSON list of the known texts and then each trial's, and prints how many raised the
alarm, and the CPU-seconds for each.
"""

import json
import os
import sys
import time

import pandas as pd


def main() -> None:
    os.environ["DO_NOT_TRACK"] = "1"
    from evidently import DataDefinition, Dataset, Report
    from evidently.metrics import ValueDrift

    def dataset(texts: list[str]) -> Dataset:
        definition = DataDefinition(text_columns=["text"])
        return Dataset.from_pandas(pd.DataFrame({"text": texts}), data_definition=definition)

    known, *trials = map(dataset, json.load(sys.stdin))
    report, started = Report([ValueDrift(column="text")], include_tests=True), time.process_time()
    tests = [report.run(trial, known).dict()["tests"] for trial in trials]
    seconds = (time.process_time() - started) / len(trials)
    alarms = sum(test["status"] == "FAIL" for (test,) in tests)
    print(json.dumps([f"{alarms} of {len(tests)}", f"{seconds:.2f}"]))


if __name__ == "__main__":
    main()
