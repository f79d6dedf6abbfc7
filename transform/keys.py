"""Names of the features that go into `preprocessing_fn` and come out of it."""

from reviewflow.features import FOLD, GROUP, KEY, TEXT, TRAIN, UNLABELLED, VALIDATION

CLASS_INDEX = "class_index"  # the label's place among the classes; NO_CLASS where there is none
SPLIT = "split"  # the split's place in SPLITS
IDS = "ids"

SPLITS = (TRAIN, VALIDATION, UNLABELLED)

# Each has shape [n]. Analyzers may read them all, but what a model reads comes from TEXT alone.
ROW_FACTS = (CLASS_INDEX, FOLD, GROUP, KEY, SPLIT)
INPUTS = (*ROW_FACTS, TEXT)

PADDING_ID = 0
UNKNOWN_ID = 1
FIRST_WORD_ID = 2
VOCABULARY_FILE = "vocabulary.txt"
ENCODE_SIGNATURE = "encode"  # text in; its tokens and their IDS out
