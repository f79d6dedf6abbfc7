"""What the name of a column says about it."""

import re
from collections.abc import Collection, Iterable, Set


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


TEXT = _names("""
    text texts review reviews reviewtext reviewbody reviewcontent sentence sentences document doc
    content contents body message messagetext comment comments commenttext tweet tweets tweettext
    fulltext originaltweet utterance phrase sms post description article abstract question query
    feedback narrative texto texte testo tekst текст отзыв
    文本 内容 评论 本文 テキスト 리뷰 문장 내용
""")
TITLE = _names("title reviewtitle summary headline reviewheadline subject")

# Labels, from the surest names to the least sure.
LABEL = _names("label labels goldlabel etiqueta étiquette метка 标签 ラベル 라벨 레이블")
CLASS = _names("class classindex classlabel classname target y klasse clase classe класс")
SENTIMENT = _names("sentiment polarity")
TASK = SENTIMENT | _names("category intent topic emotion spam isspam tag genre type")
TAGS = _names("tags categories classes topics intents emotions genres")
TAG_GROUPS = ("cats.", "label.", "labels.", "tags.")
RATING = _names("rating ratings stars star starrating score overall reviewsrating")

LABEL_WORDS = _names("label class target sentiment polarity category intent topic emotion")
ID_WORDS = _names("id ids idx index key uuid guid no nr unnamed row")
# Columns that are about a row, and are never taken for its text or label unasked.
METADATA_WORDS = ID_WORDS | _names("""
    date time timestamp created year month day user username author reviewer source lang language
    split fold url link file filename country location length count confidence
    annotator approver labeler labeller rater by agreement updated
""")
_ANSWER_WORDS = _names("predicted prediction predictions pred preds suggested probability proba")
CORRECTIONS = _names("correctedlabel")

_KNOWN = TEXT | TITLE | LABEL | CLASS | TASK | RATING | {"id"}


def words(name: str) -> list[str]:
    """`reviewText`, `Review Text` and `review_text` all give `review`, `text`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r" \(\d+\)$", "", name))
    return re.findall(r"[^\W_]+", spaced.casefold())


def plain(name: str) -> str:
    return "".join(words(name))


def called(known: Collection[str], columns: Iterable[str]) -> list[str]:
    """Label Studio keeps a task's own columns under `data`."""
    return [name for name in columns if plain(name.removeprefix("data.")) in known]


def has(name: str, wanted: Set[str]) -> bool:
    return not wanted.isdisjoint(words(name))


def is_answer(name: str) -> bool:
    """Whether the column holds what a model said."""
    return has(name, _ANSWER_WORDS) or (has(name, {"model"}) and has(name, LABEL_WORDS))


def ends_as_label(name: str) -> bool:
    return not LABEL_WORDS.isdisjoint(words(name)[-1:])


def is_known(name: str) -> bool:
    """Whether a cell reads like the name of a column rather than a value."""
    return len(name) <= 40 and not re.search("[.!?]", name) and plain(name) in _KNOWN
