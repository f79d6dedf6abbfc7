"""A BERT-like encoder in core TensorFlow ops.

Texts lie end to end, so the matrix products never see padding. Only attention pads, among texts
of nearly one length.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import tensorflow as tf

from reviewflow.models.pretrained.checkpoint import Architecture
from reviewflow.models.pretrained.source import Source
from reviewflow.models.pretrained.weights import EACH_LAYER, read_weights

# Enough for efficient products, and few enough to stay in the processor's cache.
_TOKENS_AT_ONCE = 1024
_INTEGERS = tf.TensorSpec([None], tf.int32)

_Named = dict[str, tf.Tensor]


class Encoder:
    """Takes each text's subword ids, of which there is at least one."""

    def __init__(self, folder: Path) -> None:
        self.architecture = architecture = Architecture.read(folder)
        self.width = architecture.width * len(architecture.pooled_layers)
        weights = read_weights(folder, architecture)
        self.variables = {
            name: tf.Variable(weights.pop(name), trainable=False) for name in list(weights)
        }
        # Traced once, however many graphs call it.
        self._states = tf.function(self._pack_states, [_INTEGERS, _INTEGERS], autograph=False)
        self._pooled = tf.function(self._pool, [_INTEGERS, _INTEGERS], autograph=False)

    def pooled(self, ids: tf.RaggedTensor) -> tf.Tensor:
        """[texts, width]: the mean of the tokens' states in each of the pooled layers."""
        return self._pooled(tf.cast(ids.values, tf.int32), tf.cast(ids.row_splits, tf.int32))

    def effects(self, ids: tf.RaggedTensor, slopes: tf.Tensor) -> tf.Tensor:
        """Flat: how far each token moves its text's mean along the text's row of `slopes`."""

        def moves(states: tf.Tensor, texts: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
            owners = _owners(lengths)
            along = tf.reduce_sum(states * tf.gather(slopes, tf.gather(texts, owners)), 1)[:, None]
            offsets = along - tf.gather(_means(along, texts, lengths), owners)
            return offsets[:, 0] / tf.cast(tf.gather(lengths, owners), tf.float32)

        values, splits = tf.cast(ids.values, tf.int32), tf.cast(ids.row_splits, tf.int32)
        order, found = self._in_packs(values, splits, moves, [])
        return tf.gather(found, tf.math.invert_permutation(_places(splits, order)))

    def _pool(self, values: tf.Tensor, splits: tf.Tensor) -> tf.Tensor:
        order, found = self._in_packs(values, splits, _means, [self.width])
        return tf.gather(found, tf.math.invert_permutation(order))

    def _in_packs(
        self,
        values: tf.Tensor,
        splits: tf.Tensor,
        reduce: Callable[..., tf.Tensor],
        shape: list[int],
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The texts' numbers, longest first, and what `reduce` makes of their states."""
        count = tf.size(splits) - 1
        lengths, order = tf.math.top_k(splits[1:] - splits[:-1], count)

        def step(start: tf.Tensor, found: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            end = start + tf.maximum(_TOKENS_AT_ONCE // lengths[start], 1)
            texts, sizes = order[start:end], lengths[start:end]
            states = self._states(tf.gather(values, _places(splits, texts)), sizes)
            return end, found.write(found.size(), reduce(states, texts, sizes))

        found = tf.TensorArray(
            tf.float32, 0, dynamic_size=True, infer_shape=False, element_shape=[None, *shape]
        )
        # One at a time, so that memory does not grow with the batch.
        _, found = tf.while_loop(
            lambda start, _: start < count,
            step,
            (0, found.write(0, tf.zeros([0, *shape]))),
            parallel_iterations=1,
        )
        return order, found.concat()

    def _pack_states(self, ids: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        architecture, variables = self.architecture, self.variables
        attention = _Attention(lengths, architecture)
        states = tf.cast(tf.gather(variables["subwords"], ids), tf.float32)
        states += tf.gather(variables["positions"], attention.positions)
        states = self._norm(variables, "norm", states)

        def step(layer: tf.Tensor, states: tf.Tensor, kept: tf.TensorArray) -> tuple[Any, ...]:
            # A slice along the first axis copies nothing.
            weights = {
                name.removeprefix(EACH_LAYER): tf.convert_to_tensor(variable)[layer]
                for name, variable in variables.items()
                if name.startswith(EACH_LAYER)
            }
            states = tf.ensure_shape(self._layer(weights, attention, states), states.shape)
            return layer + 1, states, kept.write(layer, states)

        # A loop, since unrolled layers take seconds to trace, to save and to load.
        kept = tf.TensorArray(tf.float32, architecture.layers, element_shape=states.shape)
        *_, kept = tf.while_loop(
            lambda layer, *_: layer < architecture.layers, step, (0, states, kept)
        )
        return tf.concat([kept.read(layer - 1) for layer in architecture.pooled_layers], 1)

    def _layer(self, weights: _Named, attention: "_Attention", states: tf.Tensor) -> tf.Tensor:
        states += _dense(weights, "attended", attention(_dense(weights, "attention", states)))
        states = self._norm(weights, "attended_norm", states)
        inner = _dense(weights, "inner", states)
        inner = (tf.math.erf(inner * math.sqrt(0.5)) + 1) * 0.5 * inner
        return self._norm(weights, "outer_norm", states + _dense(weights, "outer", inner))

    def _norm(self, weights: _Named, name: str, inputs: tf.Tensor) -> tf.Tensor:
        centred = inputs - tf.reduce_mean(inputs, 1, keepdims=True)
        variance = tf.reduce_mean(tf.square(centred), 1, keepdims=True)
        scaled = centred * tf.math.rsqrt(variance + self.architecture.epsilon)
        return tf.nn.bias_add(scaled * weights[f"{name}/weight"], weights[f"{name}/bias"])


class _Attention:
    """Self-attention within each of some texts that lie end to end."""

    def __init__(self, lengths: tf.Tensor, architecture: Architecture) -> None:
        self._width, self._head_width = architecture.width, architecture.width // architecture.heads
        heads, longest = architecture.heads, tf.reduce_max(lengths)
        starts, owners = tf.cumsum(lengths, exclusive=True), _owners(lengths)
        self.positions = tf.range(tf.size(owners)) - tf.gather(starts, owners)

        # One gather both pads and brings each head's tokens together, and another undoes it.
        steps, each_head = tf.range(longest), tf.range(heads)
        tokens = starts[:, None] + tf.minimum(steps, lengths[:, None] - 1)
        self._queries = tokens[:, None] * (3 * heads) + each_head[:, None]
        self._keys, self._values = self._queries + heads, self._queries + 2 * heads
        self._back = (owners[:, None] * heads + each_head) * longest + self.positions[:, None]
        self._mask = (tf.cast(steps >= lengths[:, None], tf.float32) * -1e9)[:, None, None]

    def __call__(self, projected: tf.Tensor) -> tf.Tensor:
        """[tokens, queries + keys + values] to [tokens, width]."""
        parts = tf.reshape(projected, [-1, self._head_width])
        queries, keys = tf.gather(parts, self._queries), tf.gather(parts, self._keys)
        shares = tf.nn.softmax(tf.matmul(queries, keys, transpose_b=True) + self._mask)
        mixed = tf.matmul(shares, tf.gather(parts, self._values))
        mixed = tf.gather(tf.reshape(mixed, [-1, self._head_width]), self._back)
        return tf.reshape(mixed, [-1, self._width])


@lru_cache(maxsize=2)
def encoder_of(source: Source) -> Encoder:
    """One for Transform and Trainer alike, since it takes seconds to read and trace."""
    return Encoder(source.folder())


def _dense(weights: _Named, name: str, inputs: tf.Tensor) -> tf.Tensor:
    return tf.nn.bias_add(tf.matmul(inputs, weights[f"{name}/weight"]), weights[f"{name}/bias"])


def _means(states: tf.Tensor, _: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    sums = tf.math.unsorted_segment_sum(states, _owners(lengths), tf.size(lengths))
    return sums / tf.cast(lengths, tf.float32)[:, None]


def _owners(lengths: tf.Tensor) -> tf.Tensor:
    return tf.searchsorted(tf.cumsum(lengths), tf.range(tf.reduce_sum(lengths)), side="right")


def _places(splits: tf.Tensor, texts: tf.Tensor) -> tf.Tensor:
    return tf.ragged.range(tf.gather(splits, texts), tf.gather(splits, texts + 1)).values
