"""The weights that a classic network starts from: random, pretrained, or the live model's."""

import numpy as np

from reviewflow.model_card import ModelCard
from reviewflow.models.classic.job import ClassicJob
from reviewflow.models.classic.network import ClassicNetwork
from reviewflow.models.training.checkpoints import read_variables
from reviewflow.models.training.vectors import read_vectors
from reviewflow.storage import locate
from reviewflow.transform.keys import FIRST_WORD_ID
from reviewflow.transform.vocabulary import read_vocabulary


def starting_network(job: ClassicJob, words: list[str], notes: dict[str, object]) -> ClassicNetwork:
    if job.model.vectors:
        vectors, found = read_vectors(job.model.vectors, words)
        model = job.model.model_copy(update={"embedding": vectors.shape[1]})
        network = ClassicNetwork(job.text, model, job.task.score_columns)
        table = network.word_table.numpy()
        table[FIRST_WORD_ID + np.flatnonzero(found)] = vectors[found]
        network.word_table.assign(table)
        notes["words with a pretrained vector"] = f"{found.sum():,} of {len(words):,}"
    else:
        network = ClassicNetwork(job.text, job.model, job.task.score_columns)
    return network


def warm_start(network: ClassicNetwork, base: str, words: list[str], classes: list[str]) -> str:
    """Copy the base model's weights word by word and class by class. Says what was done."""
    old = read_variables(base)
    weights = network.named_weights
    if old.keys() != weights.keys():
        return "no: the live model has other layers"
    card = ModelCard.read(locate(base))
    reserved = list(range(FIRST_WORD_ID))
    ids = _shared_places([*reserved, *words], [*reserved, *read_vocabulary(base)])
    columns = _shared_places(classes, card.classes if card else [])

    values = {}
    for name, weight in weights.items():
        value, source = weight.numpy(), old[name]
        places = [(np.arange(new), np.arange(had)) for new, had in zip(value.shape, source.shape)]  # noqa: B905
        if weight is network.word_table:
            places[0] = ids
        is_output = any(weight is own for own in network.head.weights)
        if is_output:
            value, source, places[-1] = _per_class(value), _per_class(source), columns
        if any(len(new) != len(had) for new, had in places):
            return "no: the live model's layers have other widths"
        to, taken = zip(*places, strict=True)
        value[np.ix_(*to)] = source[np.ix_(*taken)]
        values[name] = np.diff(value) if is_output and network.head.units == 1 else value
    for name, weight in weights.items():
        if weight.trainable:
            weight.assign(values[name])
    return f"from the live model, with {len(ids[0]) - FIRST_WORD_ID:,} of {len(words):,} words"


def _shared_places(new: list, old: list) -> tuple[np.ndarray, np.ndarray]:
    """Where the items that both lists hold stand in each."""
    old_places = {item: place for place, item in enumerate(old)}
    shared = [(place, old_places[item]) for place, item in enumerate(new) if item in old_places]
    to, taken = np.array(shared, int).reshape(-1, 2).T
    return to, taken


def _per_class(output: np.ndarray) -> np.ndarray:
    """A single sigmoid column as the two softmax columns that answer the same."""
    return output * np.array([-0.5, 0.5], np.float32) if output.shape[-1] == 1 else output
