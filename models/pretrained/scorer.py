"""A quick model and the encoders behind it, as the export uses them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import tensorflow as tf

from reviewflow.models.pretrained.cascade import Cascade
from reviewflow.models.pretrained.encoder import encoder_of
from reviewflow.models.pretrained.features import subwords_key, tokenizer_of, window_of
from reviewflow.models.pretrained.head import Head
from reviewflow.models.pretrained.source import Source
from reviewflow.models.pretrained.subwords.windows import framed, rows_of, shortened
from reviewflow.models.scorer import ExplainingScorer, Featuriser
from reviewflow.models.training.familiarity import Fullness, Signs, unless_nothing_known
from reviewflow.tasks import ops
from reviewflow.tasks.abstention import NOTHING_KNOWN
from reviewflow.transform.keys import IDS
from reviewflow.transform.preprocessing import Features

# Of the quick members' familiarity, beside 1 for the encoders'.
_QUICK_SAY = 0.35


class CascadeScorer(ExplainingScorer):
    def __init__(
        self,
        quick: ExplainingScorer,
        sources: Sequence[Source],
        heads: list[Head],
        cascade: Cascade,
        signs: Signs,
        fullness: Fullness,
        window: int,
    ) -> None:
        self._task, self._signs, self._fullness = cascade.task, signs, fullness
        self._quick, self._sources, self._heads, self._cascade = quick, sources, heads, cascade
        self._encoders = [encoder_of(source) for source in sources]
        self.window = min(window, *map(window_of, sources))
        self.training_assets, self.answer_weights = quick.training_assets, quick.answer_weights
        self.pretrained = tuple(source.name for source in sources)
        operations = sum(encoder.architecture.operations_per_token for encoder in self._encoders)
        self.cost = replace(
            quick.cost, encoder_flops_per_token=operations, encoder_tokens=self.window
        )
        # Traced once, for both answers and explanations.
        self._assess_quickly = tf.function(quick.assess, autograph=False)

    @property
    def variables(self) -> dict[str, tf.Variable]:
        return self._quick.variables | {
            f"{kind}_{number}/{name}": variable
            for number, (encoder, head) in enumerate(zip(self._encoders, self._heads, strict=True))
            for kind, variables in {"encoder": encoder.variables, "head": head.variables}.items()
            for name, variable in variables.items()
        }

    @property
    def resources(self) -> list[object]:
        return self._quick.resources

    def probabilities(self, features: Features) -> tf.Tensor:
        return self.assess(features)[0]

    def assess(self, features: Features) -> tuple[tf.Tensor, tf.Tensor]:
        quick, familiarity = self._assess_quickly(features)
        asked, vectors = self._consult(features, quick)
        logits, signs = self._blend(tf.gather(quick, asked), vectors)
        blended = self._task.probabilities(logits, ops.tensorflow())
        seen = tf.scatter_nd(asked[:, None], self._signs(signs), tf.shape(familiarity, tf.int64))
        probabilities = tf.tensor_scatter_nd_update(quick, asked[:, None], blended)
        fullness = self._fullness(features[IDS].row_lengths())
        return probabilities, joint_familiarity(familiarity, seen, fullness)

    def explain(
        self, features: Features, chosen: tf.Tensor, featurise: Featuriser
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        """The quick members' weights, plus the slope of the log-odds as each token's subwords fade
        from the encoder's mean."""
        tokens, effects = self._quick.explain(features, chosen, featurise)
        quick, _ = self._assess_quickly(features)
        asked, vectors = self._consult(features, quick)
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(vectors)
            logits, _ = self._blend(tf.gather(quick, asked), vectors)
            odds = self._task.log_odds(logits, tf.gather(chosen, asked))

        places = rows_of(tokens.with_values(tf.range(tf.size(tokens.values, tf.int64))), asked)
        # An encoder splits a text in its own way. Given token by token, each subword has an owner.
        spelt = featurise(tf.gather(tokens.values, places.values))
        total = tf.gather(effects.values, places.values) * float(self._cascade.weights[0])
        for number, slopes in enumerate(tape.gradient(odds, vectors)):
            total += self._by_token(number, spelt[subwords_key(number)], places.row_splits, slopes)
        return tokens, effects.with_values(
            tf.tensor_scatter_nd_update(effects.values, places.values[:, None], total)
        )

    def _consult(self, features: Features, quick: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """The rows that the quick probabilities leave in doubt, and those rows' vectors."""
        asked = tf.where(self._cascade.asks(quick, ops.tensorflow()))[:, 0]
        vectors = [
            encoder.pooled(shortened(rows_of(features[subwords_key(n)], asked), self.window))
            for n, encoder in enumerate(self._encoders)
        ]
        return asked, vectors

    def _blend(self, quick: tf.Tensor, vectors: list[tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
        """The logits, and the heads' mean signs of familiarity."""
        read = [head.read(each) for head, each in zip(self._heads, vectors, strict=True)]
        members = [self._task.logits(quick, tf.math.log), *(logits for logits, _ in read)]
        weighted = zip(members, self._cascade.weights.tolist(), strict=True)
        bias = self._cascade.bias.astype(np.float32)
        logits = tf.add_n([member * weight for member, weight in weighted]) + bias
        return logits, tf.add_n([signs for _, signs in read]) / len(read)

    def _by_token(
        self, number: int, spelt: tf.RaggedTensor, text_splits: tf.Tensor, slopes: tf.Tensor
    ) -> tf.Tensor:
        """`spelt` has a row for each token, which the tokenizer has framed as if it were a text."""
        tokenizer = tokenizer_of(self._sources[number])
        first, last = tokenizer.first, tokenizer.last
        inside = tf.ragged.range(spelt.row_splits[:-1] + len(first), spelt.row_splits[1:] - 1)
        splits = tf.gather(inside.row_splits, text_splits)

        def as_texts(values: tf.Tensor, first: list[int], last: int) -> tf.RaggedTensor:
            rows = tf.RaggedTensor.from_row_splits(values, splits, validate=False)
            return shortened(framed(rows, first, last), self.window)

        ids = as_texts(tf.gather(spelt.values, inside.values), first, last)
        owners = as_texts(inside.value_rowids(), [-1] * len(first), -1)
        effects = self._encoders[number].effects(ids, slopes)
        return tf.math.unsorted_segment_sum(effects, owners.values, spelt.nrows())


def joint_familiarity(quick: tf.Tensor, seen: tf.Tensor, fullness: tf.Tensor) -> tf.Tensor:
    """`seen` is the encoders' own, and 0 for a text that they were not asked about."""
    joint = (quick * _QUICK_SAY + seen) * fullness + quick * (1 - fullness)
    return unless_nothing_known(joint, quick - NOTHING_KNOWN)
