"""cleanlab on the plantings of benchmarks/audit.py, with the default's encoder.

python -m benchmarks.audit_peer DATA [SET...] [--seeds 3] [--habitual]

It needs cleanlab, sentence-transformers and pandas, and no part of reviewflow. The probabilities
are those of a logistic regression in five folds, whose penalty is chosen by its log loss.
"""

import numpy as np
from cleanlab.rank import get_label_quality_scores
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

from benchmarks.planting import PLANTED, parser_of, planted, print_table


def found_by_cleanlab(vectors: np.ndarray, labels: np.ndarray, wrong: np.ndarray) -> int:
    tried = [
        cross_val_predict(
            LogisticRegression(C=c, max_iter=1000), vectors, labels, method="predict_proba"
        )
        for c in (0.001, 0.003, 0.01, 0.03, 0.3)
    ]
    probabilities = min(tried, key=lambda one: log_loss(labels, one))
    first = np.argsort(get_label_quality_scores(labels, probabilities))[:PLANTED]
    return int(np.isin(first, wrong).sum())


def main() -> None:
    given = parser_of(__doc__).parse_args()
    encoder, found = SentenceTransformer("intfloat/e5-small-v2", device="cpu"), {}
    for name in given.sets:
        plantings = [
            planted(given.data, name, seed, habitual=given.habitual) for seed in range(given.seeds)
        ]
        vectors = scale(encoder.encode([f"query: {text}" for text in plantings[0][0].text]))
        found[name] = [
            found_by_cleanlab(vectors, np.unique(rows.label, return_inverse=True)[1], wrong)
            for rows, wrong in plantings
        ]
    print_table("cleanlab", found)


if __name__ == "__main__":
    main()
