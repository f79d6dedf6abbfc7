"""The fitted default model, as the export uses it."""

import numpy as np
import tensorflow as tf

from reviewflow.features import TOKENS
from reviewflow.models.evidence.blend import Blend
from reviewflow.models.evidence.evidence import Evidence
from reviewflow.models.evidence.features.counts import COUNTS_FILE
from reviewflow.models.evidence.linear import Linear, known_share, linear_scores
from reviewflow.models.evidence.lookup import UNSEEN, Found, GramIndex
from reviewflow.models.evidence.network import Network
from reviewflow.models.evidence.pieces import Pieces
from reviewflow.models.scorer import ExplainingScorer, Featuriser
from reviewflow.models.training.familiarity import Fullness, Signs, unless_nothing_known
from reviewflow.tasks import ops
from reviewflow.transform.keys import IDS
from reviewflow.transform.preprocessing import Features

# Chance alone would give a half, but long texts also differ from each other for other reasons.
_TRUST_POWER = 0.35


class EvidenceScorer(ExplainingScorer):
    training_assets = (COUNTS_FILE,)

    def __init__(
        self,
        index: GramIndex,
        evidence: np.ndarray,
        networks: list[Network],
        linear: Linear,
        blend: Blend,
        answer_weights: np.ndarray,
        signs: Signs,
        fullness: Fullness,
    ) -> None:
        """`signs` weighs those of `quick_familiarity`."""
        self._signs, self._fullness, self._task = signs, fullness, blend.task
        self._index, self._networks, self._blend = index, networks, blend
        self._evidence = tf.Variable(evidence, trainable=False)
        self._linear = tf.Variable(linear.table, trainable=False)
        self._linear_bias, self.answer_weights = linear.bias, answer_weights.astype(np.float32)

    @property
    def variables(self) -> dict[str, tf.Variable]:
        return {"evidence": self._evidence, "linear": self._linear} | {
            f"network_{number}/{name}": variable
            for number, network in enumerate(self._networks)
            for name, variable in network.variables.items()
        }

    @property
    def resources(self) -> list[object]:
        return [self._index]

    def probabilities(self, features: Features) -> tf.Tensor:
        return self.assess(features)[0]

    def assess(self, features: Features) -> tuple[tf.Tensor, tf.Tensor]:
        found = self._index.find(features)
        logits, linear = self._logits(features, found)
        known = known_share(found, found.rows != UNSEEN, features[IDS].nrows())
        fullness = self._fullness(features[IDS].row_lengths())
        familiarity = quick_familiarity(self._signs, known, linear, fullness)
        return self._task.probabilities(logits, ops.tensorflow()), familiarity

    def explain(
        self, features: Features, chosen: tf.Tensor, featurise: Featuriser
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        """The slope of the chosen class's log-odds as each token fades, with its share of every
        n-gram that it is part of."""
        tokens, found = features[TOKENS], self._index.find(features)
        presence = tf.ones_like(tokens.values, tf.float32)
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(presence)
            logits, _ = self._logits(features, found, tokens.with_values(presence))
            odds = self._task.log_odds(logits, chosen)
        slopes = tf.convert_to_tensor(tape.gradient(odds, presence))
        return tokens, tokens.with_values(tf.reshape(slopes, [-1]))

    def _logits(
        self, features: Features, found: Found, presence: tf.RaggedTensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The blend's, and the linear member's own scores."""
        first = self._networks[0]
        pieces = Pieces(features[IDS], found, first.order, first.piece_length)
        entries = tf.cast(tf.gather(self._evidence, pieces.rows), tf.float32)
        evidence, strengths = Evidence(entries[..., :-1], entries[..., -1]), 1.0
        vectors = [network.vectors_of(pieces.ids) for network in self._networks]
        if presence is not None:
            runs = _run_presence(presence, first.order)
            faded = evidence.leaning * pieces.lay_out(tf.stack(runs, 1))[..., None]
            evidence, strengths = Evidence(faded, evidence.support), _pair_presence(found, runs)
            vectors = [each * pieces.lay_out(presence.values)[..., None] for each in vectors]

        members = [
            network.scores(pieces, evidence, network.inputs(pieces, evidence, each))
            for network, each in zip(self._networks, vectors, strict=True)
        ]
        linear = linear_scores(found, tf.gather(self._linear, found.rows), pieces.count, strengths)
        linear += self._linear_bias
        return self._blend.logits(tf.add_n(members) / len(members), linear), linear


def quick_signs(known: tf.Tensor, linear: tf.Tensor) -> tf.Tensor:
    """The share of a text's n-grams that are known, and its best linear score."""
    return tf.stack([known, tf.reduce_max(linear, 1)], 1)


def quick_familiarity(
    signs: Signs, known: tf.Tensor, linear: tf.Tensor, fullness: tf.Tensor
) -> tf.Tensor:
    found = signs(quick_signs(known, linear), (fullness**_TRUST_POWER)[:, None])
    return unless_nothing_known(found, known)


def _run_presence(presence: tf.RaggedTensor, order: int) -> list[tf.Tensor]:
    """For each length of run, the mean presence of the tokens of the run that ends at each."""
    places = tf.range(tf.size(presence.values, tf.int64))
    starts = tf.repeat(presence.row_starts(), presence.row_lengths())
    earlier = [tf.gather(presence.values, tf.maximum(places - gap, starts)) for gap in range(order)]
    return [tf.add_n(earlier[:length]) / length for length in range(1, order + 1)]


def _pair_presence(found: Found, runs: list[tf.Tensor]) -> tf.Tensor:
    spelt = found.grams.spelt_tokens
    occurrences = tf.concat(runs if spelt is None else [*runs, tf.gather(runs[0], spelt)], 0)
    sums = tf.math.unsorted_segment_sum(occurrences, found.pair_of, tf.size(found.rows))
    return (sums / found.repeats)[:, None]
