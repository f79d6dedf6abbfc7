"""Which script a text is written in."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np

NO_LETTERS = "no letters"

_CHARACTERS = 100
_NAMES = {"CJK": "Han", "IDEOGRAPHIC": "Han", "HIRAGANA": "Kana", "KATAKANA": "Kana"}


@cache
def _script(code_point: int) -> str:
    """The first word of a letter's Unicode name is its script. Other characters give ""."""
    letter = unicodedata.normalize("NFKC", chr(code_point))[0]
    if not chr(code_point).isalpha() or not letter.isalpha():
        return ""
    word = unicodedata.name(letter, "other").replace("-", " ").split()[0]
    return _NAMES.get(word, word.title())


def count_scripts(texts: Sequence[str]) -> Counter[str]:
    """How many of the texts have most of their first letters in each script."""
    starts = [text[:_CHARACTERS] for text in texts]
    code_points = np.frombuffer("".join(starts).encode("utf-32-le"), dtype="<u4")
    present = np.flatnonzero(np.bincount(code_points))
    found = [_script(code_point) for code_point in present.tolist()]
    scripts = {name: index for index, name in enumerate(sorted({"", *found}))}
    table = np.zeros(present.max(initial=0) + 1, dtype=np.int64)
    table[present] = [scripts[name] for name in found]
    rows = np.repeat(np.arange(len(starts)), [len(start) for start in starts])
    letters = np.bincount(
        rows * len(scripts) + table[code_points], minlength=len(starts) * len(scripts)
    ).reshape(len(starts), len(scripts))
    letters[:, 0] = 0
    names = [name or NO_LETTERS for name in scripts]
    return Counter(names[index] for index in letters.argmax(axis=1).tolist())
