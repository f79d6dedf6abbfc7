"""The commands of docs/loop.md, from a model with wrong labels and new traffic to a better one."""

import shlex
from contextlib import ExitStack

import openpyxl

import reviewflow
from reviewflow.monitoring.logged import logged_texts
from reviewflow.workspace import Workspace
from tests.quick import PRESET, QUICK
from tests.reviews import reviews, write_csv
from tests.serving.servers import eventually, serving
from tests.serving.test_docs import blocks
from tests.test_docs import call

OTHER = {"positive": "negative", "negative": "positive"}


def fill_in(path, truth):
    book = openpyxl.load_workbook(path)
    for text, _, _, corrected, *_ in book.active.iter_rows(min_row=2):
        corrected.value = truth[text.value]
    book.save(path)


def test_the_model_at_the_end_is_better(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    given, traffic, test = reviews(400), reviews(1000, skip=400), reviews(2000, skip=1400)
    write_csv(
        tmp_path / "reviews.csv", [(t, c if n % 5 else OTHER[c]) for n, (t, c) in enumerate(given)]
    )
    write_csv(tmp_path / "traffic.csv", [(text,) for text, _ in traffic], ["text"])
    settings = [f'preset = "{PRESET}"', *(f"{key} = {value}" for key, value in QUICK.items())]
    (tmp_path / "reviewflow.toml").write_text("\n".join(settings))

    with ExitStack() as stack:
        for line in "".join(blocks("loop.md", "sh")).splitlines():
            _, command, *words = shlex.split(line)
            if command == "serve":
                server = stack.enter_context(serving(*words[:-1]))
                continue
            if command == "monitor":
                eventually(lambda: logged() == len(traffic))
            for sheet in words if command == "correct" else ():
                fill_in(sheet, dict(given + traffic))
            words = [server.address if word == "localhost:8500" else word for word in words]
            assert call(command, *words) == 0, line
        eventually(lambda: reviewflow.predict(["Fine"], server=server.address).version == 2)

    assert "200 added" in capsys.readouterr().out
    data = write_csv(tmp_path / "test.csv", test)
    before, after = (reviewflow.evaluate(data, version=n) for n in (1, 2))
    assert after.accuracy_interval[0] > before.accuracy_interval[1]


def logged():
    try:
        return len(logged_texts(Workspace.open("workspace"), "reviews"))
    except reviewflow.InputError:
        return 0
