import numpy as np
import pyarrow as pa

from reviewflow.corpus.splits import GATE_SHARE, split_positions, text_keys


def keys(*texts):
    return text_keys(pa.array(texts, pa.string())).tolist()


def test_keys_never_change():
    """They are part of the workspace format."""
    assert keys("", "A fine film.", "Straße 좋은 영화 ＡＢ", "12") == [
        -5426141060434712860,
        -1510807174378597484,
        -2385324726024429097,
        -2075941137024451989,
    ]
    assert split_positions(np.array([0, -(2**63), -1])).tolist() == [0, 0.5, 1 - 2**-53]
    assert GATE_SHARE == 0.1


def test_trivially_different_copies_share_a_key():
    copies = [
        "Café au lait",
        " CAFE\u0301  au\r\nlait\t",
        "café<br /><BR>au<br/>lait",
        "\ufeffｃａｆé\xa0au\u2028lait\x85",
    ]
    assert len(set(keys(*copies))) == 1
    assert len(set(keys(*(copy * 2000 for copy in copies)))) == 1
    assert len(set(keys("Café au lait", "Cafe au lait", "Café au lait!"))) == 3


def test_a_million_combining_marks_get_a_key():
    assert len(keys("a" + "\u0301\u0316" * 500_000)) == 1


def test_positions_are_even_for_similar_values():
    positions = split_positions(text_keys(pa.array(map(str, range(20_000)))))
    tenths, _ = np.histogram(positions, bins=10, range=(0, 1))
    assert np.abs(tenths - 2000).max() < 150
