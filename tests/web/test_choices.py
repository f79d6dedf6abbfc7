"""Which labels a text offers, and on which keys."""

from reviewflow.monitoring.labelling.sheets import Sheet, SheetRow
from reviewflow.web.queues import Queue


def keys(classes, *, label=None, suggested, likely=(), kind="single"):
    row = SheetRow(text="a text", label=label, suggested_label=suggested, doubt=0.5)
    sheet = Sheet(output=None, rows=1, kind=kind, classes=classes, notes=[], items=[row])
    choices = Queue(sheet, [list(likely)], 1).choices()
    assert sorted((one.number, one.name) for one in choices) == list(enumerate(classes))
    return {one.key: one.name for one in choices if one.offered}


def test_a_few_classes_keep_their_keys():
    assert keys(["bad", "good"], suggested="good") == {"1": "bad", "2": "good"}


def test_a_digit_is_its_own_key():
    assert keys(list("024"), suggested="4") == {"0": "0", "2": "2", "4": "4"}
    steps = [str(step) for step in range(1, 11)]
    found = keys(sorted(steps), suggested="7")
    assert list(found.items()) == list(zip("1234567890", steps, strict=True))
    found = keys(["0", *steps], suggested="7", kind="ordered")
    assert found == {digit: digit for digit in "0123456789"} | {"": "10"}


def test_of_many_the_likeliest_get_the_keys():
    classes = [f"intent {number}" for number in range(150)]
    found = keys(classes, label=classes[7], suggested=classes[90], likely=classes[90:100])
    assert list(found.values()) == [classes[90], classes[7], *classes[91:98]]
    assert "".join(found) == "123456789"
