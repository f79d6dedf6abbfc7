import shutil

from benchmarks.replay import Period, Replay
from tests.quick import QUICK_FLAGS
from tests.reviews import reviews


def test_a_short_replay_under_load(trained, workspace, tmp_path):
    data = shutil.copytree(trained.data, tmp_path / "data")
    longer = [row for row in reviews(1500, skip=3000) if len(row[0]) > 1500]
    periods = [
        Period("week-3", reviews(400, skip=2000)).swapped(),
        Period("week-4", reviews(400, skip=2400)).junk(),
        Period("week-5", longer, then_roll_back=True),
    ]
    with Replay(data, workspace, QUICK_FLAGS) as replay:
        events = [event for period in periods for event in replay.play(period)]
    assert [(event.outcome, event.served) for event in events] == [
        *[("set aside", 2)] * 2,
        ("pushed", 3),
        ("unchanged", 4),
    ], events
    assert "mean length went from" in events[2].length_drift
    assert replay.traffic.answered
    assert replay.traffic.failures == []
