"""Names of the features that go into `preprocessing_fn` and come out of it."""

from reviewflow.features import (
    FOLD,
    GROUP,
    KEY,
    LABEL,
    TEXT,
    TRAIN,
    TYPICAL,
    UNLABELLED,
    VALIDATION,
)

SPLIT = "split"  # the split's place in SPLITS
IDS = "ids"

SPLITS = (TRAIN, VALIDATION, UNLABELLED)

# Each has shape [n]. Analyzers may read them all, but what a model reads comes from TEXT alone.
ROW_NUMBERS = (FOLD, GROUP, KEY, SPLIT, TYPICAL)
ROW_STRINGS = (LABEL, TEXT)
INPUTS = (*ROW_NUMBERS, *ROW_STRINGS)

PADDING_ID = 0
UNKNOWN_ID = 1
FIRST_WORD_ID = 2
VOCABULARY_FILE = "vocabulary.txt"
ENCODE_SIGNATURE = "encode"  # text in; its tokens and their IDS out
