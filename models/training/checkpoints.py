"""The weights of an export, for a warm start."""

import posixpath

import numpy as np
import tensorflow as tf

VARIABLES = "scorer_variables"


def read_variables(saved_model: str) -> dict[str, np.ndarray]:
    """The values of an export's `Scorer.variables`, without loading its graph."""
    reader = tf.train.load_checkpoint(posixpath.join(saved_model, "variables", "variables"))
    return {
        # A checkpoint escapes "/" and "." in names.
        key.split("/")[1].replace(".S", "/").replace("..", "."): reader.get_tensor(key)
        for key in reader.get_variable_to_shape_map()
        if key.startswith(f"{VARIABLES}/")
    }
