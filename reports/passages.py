"""A text as it was written, marked with the weights of the tokens that a model made of it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

MOST_CHARACTERS = 15_000

_EXCERPT_CHARACTERS = 420
_DRIVERS = 5
_LEAST_STRENGTH = 0.22
# Tokenisers drop or rewrite these, so they play no part in finding a token.
_IGNORED = str.maketrans("", "", "'’ ")
_SEARCH_CHARACTERS = 16

Weights = Sequence[tuple[str, float]]
Mark = tuple[int, int, float]
Piece = tuple[str, float]
"""A stretch of text, and its weight as a share of the strongest: from -1 to 1."""


@dataclass(frozen=True)
class Passage:
    excerpt: list[Piece]
    """The most heavily marked stretch."""
    whole: list[Piece]
    """Up to MOST_CHARACTERS. Empty where the excerpt is all of it."""
    drivers: list[str]
    """The words that did most for the answer, strongest first."""

    @property
    def marked(self) -> bool:
        return any(strength for _, strength in [*self.excerpt, *self.whole])


def passage(raw: str, weights: Weights = ()) -> Passage:
    text = " ".join(re.sub(r"(?i)<br\s*/?>|[\x00-\x1f\x7f-\x9f]", " ", raw).split())
    found = list(locate(text[:MOST_CHARACTERS], weights))
    strongest = max((abs(weight) for _, _, weight in found), default=0) or 1
    marks = [(a, b, w / strongest) for a, b, w in found if abs(w) >= _LEAST_STRENGTH * strongest]
    whole = _pieces(text, marks, 0, MOST_CHARACTERS)
    if len(text) <= 1.25 * _EXCERPT_CHARACTERS:
        return Passage(whole, [], _drivers(text, marks))
    return Passage(_pieces(text, marks, *_excerpt(text, marks)), whole, _drivers(text, marks))


def locate(text: str, weights: Weights) -> Iterator[Mark]:
    """Where each token is, in order, whatever the tokeniser did to case and punctuation.

    The text is searched without the characters that no token has. A token that is not found
    is left out.
    """
    tokens = ["".join(map(_fold, token)) for token, _ in weights]
    alphabet = set("".join(tokens))
    kept = [(at, c) for at, written in enumerate(text) for c in _fold(written) if c in alphabet]
    letters = "".join(c for _, c in kept)
    # The model may have read only the end of the text.
    cursor = max(letters.find("".join(tokens)), 0)
    reach, taken = _SEARCH_CHARACTERS, 0
    for token, (_, weight) in zip(tokens, weights, strict=True):
        at = letters.find(token, cursor, cursor + len(token) + reach)
        if at < 0:
            reach = min(2 * reach + len(token), len(letters))
        elif token:
            cursor, reach = at + len(token), _SEARCH_CHARACTERS
            start, end = max(kept[at][0], taken), kept[cursor - 1][0] + 1
            if start < end:
                yield start, (taken := end), weight


@lru_cache(maxsize=4096)
def _fold(character: str) -> str:
    return unicodedata.normalize("NFKD", character).casefold().translate(_IGNORED)


def _drivers(text: str, marks: list[Mark]) -> list[str]:
    # Where tokens are single characters, those that touch and agree are read as one word.
    words: list[Mark] = []
    for start, end, strength in marks:
        if words and words[-1][1] == start and words[-1][2] * strength > 0:
            words[-1] = (words[-1][0], end, words[-1][2] + strength)
        else:
            words.append((start, end, strength))
    totals: dict[str, float] = defaultdict(float)
    for start, end, strength in words:
        word = text[start:end].lower()
        totals[word.strip(".,") or word] += strength
    ranked = sorted(totals, key=lambda word: -totals[word])
    return [word for word in ranked[:_DRIVERS] if totals[word] > 0]


def _excerpt(text: str, marks: list[Mark]) -> tuple[int, int]:
    lead = _EXCERPT_CHARACTERS // 8
    strong = sorted(marks, key=lambda mark: -mark[2])[:40]

    def held(start: int) -> float:
        end = start + _EXCERPT_CHARACTERS
        return sum(w**3 for a, b, w in strong if start <= a and b <= end and w > 0)

    start = max([0, *(max(a - lead, 0) for a, _, _ in strong)], key=held)
    start = min(start, len(text) - _EXCERPT_CHARACTERS)
    end = start + _EXCERPT_CHARACTERS
    # Out to whole words, where the script has spaces.
    before, after = text.rfind(" ", max(start - lead, 0), start), text.find(" ", end, end + lead)
    return before + 1 if before >= 0 else start * (start > lead), after if after >= 0 else end


def _pieces(text: str, marks: list[Mark], start: int, end: int) -> list[Piece]:
    pieces, cursor = [("… " * (start > 0), 0.0)], start
    for first, last, strength in marks:
        if start <= first and last <= end:
            pieces += [(text[cursor:first], 0.0), (text[first:last], strength)]
            cursor = last
    pieces += [(text[cursor:end], 0.0), ("\xa0…" * (end < len(text)), 0.0)]
    return [piece for piece in pieces if piece[0]]
