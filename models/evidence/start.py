"""The word vectors and weights that the networks start from."""

import numpy as np

from reviewflow.models.evidence.job import EvidenceJob
from reviewflow.models.evidence.network import Network, whole_vectors
from reviewflow.models.evidence.rows import Rows
from reviewflow.models.evidence.word_vectors import learn_vectors, standardised
from reviewflow.models.training.checkpoints import read_variables
from reviewflow.models.training.vectors import read_vectors
from reviewflow.transform.keys import FIRST_WORD_ID, UNKNOWN_ID
from reviewflow.transform.vocabulary import read_vocabulary

_FEWEST_SHARED_WORDS = 200


def starting_vectors(
    job: EvidenceJob, rows: Rows, words: list[str], notes: dict[str, object]
) -> np.ndarray:
    """[ids, width]: those learned from the texts, beside any pretrained ones."""
    learned = learn_vectors(rows, job.model.embedding, job.training.seed)
    if not job.model.vectors:
        return learned
    pretrained, found = read_vectors(job.model.vectors, words)
    notes["words with a pretrained vector"] = f"{found.sum():,} of {len(words):,}"
    pretrained = np.pad(standardised(pretrained), [(FIRST_WORD_ID, 0), (0, 0)])
    return np.c_[np.pad(learned, [(0, len(pretrained) - len(learned)), (0, 0)]), pretrained]


def warm_start(networks: list[Network], base: str, words: list[str]) -> str:
    """Give the networks the live model's weights and word vectors. Says what was done.

    Counts and the linear member are always made anew. New words are placed among the old vectors
    by the linear map that best carries the shared words there.
    """
    stored = read_variables(base)
    olds = [
        {name: stored.get(f"network_{number}/{name}") for name in network.variables}
        for number, network in enumerate(networks)
    ]
    for name, variable in networks[0].variables.items():
        had, compared = olds[-1][name], slice(name.endswith("_vectors"), None)
        if had is None or had.shape[compared] != tuple(variable.shape[compared]):
            return "no: the live model has other layers, widths or classes"

    old_ids = {word: at for at, word in enumerate(read_vocabulary(base), FIRST_WORD_ID)}
    placed = len(stored["network_0/fixed_vectors"])
    shared = [
        (at, old_ids[word])
        for at, word in enumerate(
            words[: len(networks[0].word_vectors) - FIRST_WORD_ID], FIRST_WORD_ID
        )
        if old_ids.get(word, placed) < placed
    ]
    if len(shared) < _FEWEST_SHARED_WORDS:
        return "no: the live model shares too few words with this data"
    to, taken = np.array([(UNKNOWN_ID, UNKNOWN_ID), *shared]).T
    for network, old in zip(networks, olds, strict=True):
        new, before = network.word_vectors, whole_vectors(old)[taken]
        carried = new @ np.linalg.lstsq(new[to], before, rcond=1e-3)[0]
        carried[to] = before
        network.set_word_vectors(carried)
        for name, variable in network.variables.items():
            if not name.endswith("_vectors"):
                variable.assign(old[name])
    return f"from the live model, with {len(shared):,} of {len(words):,} words"
