import signal

import pytest

from reviewflow.pipeline.runs.interrupts import honouring_ctrl_c


class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)


@pytest.fixture
def default_handler():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_ctrl_c_in_a_finaliser_still_stops_the_run(default_handler):
    reached = []
    with pytest.raises(KeyboardInterrupt), honouring_ctrl_c():
        Finalised()
        reached.append("the end")
    assert reached
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
