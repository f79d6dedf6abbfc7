"""Names that the layers share: columns, splits and the export's signatures."""

# Columns of the Examples artifact. Only TEXT may reach a model.
TEXT = "text"
LABEL = "label"
KEY = "key"  # int64 hash of the normalised text: copies of a text share it
SPAN = "span"
LENGTH = "length"  # in characters
EMPTY = "empty"  # 1 where the text is blank
SLICE_PREFIX = "slice:"

# Splits of the Examples artifact.
TRAIN = "train"
VALIDATION = "validation"
GATE = "gate"
UNLABELLED = "unlabelled"

# Put between text columns (title and body, say). Clients must join them the same way.
TEXT_SEPARATOR = "\n"

DEFAULT_MODEL_NAME = "reviews"

# Signatures, and their outputs beside LABEL.
PREDICT_SIGNATURE = "serving_default"
CLASSIFY_SIGNATURE = "classify"
REGRESS_SIGNATURE = "regress"
EXPLAIN_SIGNATURE = "explain"
SCORE = "score"
PROBABILITIES = "probabilities"
CLASSES = "classes"
TOKENS = "tokens"
WEIGHTS = "weights"
