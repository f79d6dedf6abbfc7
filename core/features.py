"""Names that the layers share: columns, splits and the export's signatures."""

from typing import Literal

LabelKind = Literal["single", "multiple", "ordered"]

# Columns of the Examples artifact. Only TEXT may reach a model.
TEXT = "text"
LABEL = "label"
KEY = "key"  # int64 hash of the normalised text: copies of a text share it
SPAN = "span"
LENGTH = "length"  # in characters
EMPTY = "empty"  # 1 where the text is blank
GROUP = "group"  # int64: near copies, and rows with one value of split.group, share it
FOLD = "fold"  # which of the cross-scoring fits leaves the row out, or NO_FOLD
TYPICAL = "typical"  # 1 unless the row is blank, or was picked for being hard
JUDGED = "judged"  # whether the gate judges on the row: of near copies, only one
SKETCH = "sketch"  # by which near copies are found
LIVE_TEXT = "live_text"  # what the live model is given, if it reads other columns; often null
SLICE_PREFIX = "slice:"
CORRECTIONS_SPAN = "(corrections)"  # a name that no file or folder is likely to have
NO_FOLD = -1
NO_CLASS = -1  # in place of a class's index, for a row without a label

# Splits of the Examples artifact.
TRAIN = "train"
VALIDATION = "validation"
GATE = "gate"
UNLABELLED = "unlabelled"

# Put between text columns (title and body, say). Clients must join them the same way.
TEXT_SEPARATOR = "\n"

DEFAULT_MODEL_NAME = "reviews"
EXPORT_FOLDER = "Format-Serving"  # in the Trainer's artifact, as TFX names it

# Signatures, and their outputs beside LABEL.
PREDICT_SIGNATURE = "serving_default"
CLASSIFY_SIGNATURE = "classify"
REGRESS_SIGNATURE = "regress"
EXPLAIN_SIGNATURE = "explain"
COLUMNS_SIGNATURE = "columns"  # as PREDICT_SIGNATURE, with an input for each text column
SCORE = "score"
PROBABILITIES = "probabilities"
CLASSES = "classes"
CONFIDENT = "confident"
FAMILIARITY = "familiarity"  # below 0 for a text that is like nothing the model was trained on
CHOSEN = "chosen"  # only for tags
EXPECTED = "expected"  # only for a scale
TOKENS = "tokens"
WEIGHTS = "weights"
