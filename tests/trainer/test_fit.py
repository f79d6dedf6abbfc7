import numpy as np
import pytest

from reviewflow.errors import SettingsError
from tests.reviews import reviews
from tests.trainer.stages import settings_of, small, transform


def weights_of(fitted):
    return np.concatenate([np.ravel(value) for value in fitted.scorer.variables.values()])


def test_the_same_seed_gives_the_same_model(transformed):
    def weights(seed):
        options = {"training__seed": seed, "training__epochs": 1, "model__embedding_dropout": 0.2}
        return weights_of(transformed.fit(small("lstm", **options)))

    first = weights(1)
    np.testing.assert_array_equal(first, weights(1))
    assert not np.allclose(first, weights(2))


def test_each_optimizer_learns_in_its_own_way(transformed):
    losses = set()
    for optimizer, rate in {"adam": 0.01, "rmsprop": 0.01, "adagrad": 0.5, "sgd": 0.5}.items():
        settings = small(
            training__optimizer=optimizer, training__learning_rate=rate, training__epochs=5
        )
        epochs = transformed.fit(settings).log.epochs
        assert max(epoch["val_accuracy"] for epoch in epochs) > 0.6, optimizer
        losses.add(epochs[0]["loss"])
    assert len(losses) == 4


def test_early_stopping_keeps_the_best_epoch(transformed):
    stopped = transformed.fit(small(training__epochs=20, training__early_stopping=2))
    losses = [epoch["val_loss"] for epoch in stopped.log.epochs]
    best = int(np.argmin(losses)) + 1
    assert len(losses) == best + 2 < 20
    shorter = transformed.fit(small(training__epochs=best, training__early_stopping=0))
    np.testing.assert_array_equal(weights_of(stopped), weights_of(shorter))
    np.testing.assert_array_equal(
        stopped.validation_probabilities, shorter.validation_probabilities
    )


def test_a_refit_learns_the_validation_rows_but_is_not_judged_on_them(transformed):
    settings = small(training__refit=True, training__early_stopping=0)
    refitted, trial = transformed.fit(settings), transformed.fit(settings, trial=True)
    assert refitted.log.epochs == trial.log.epochs
    assert refitted.log.notes["refitted on"].startswith("3,000 ")

    def validation_accuracy(fitted):
        ids, labels = transformed.tensors("validation")
        return np.mean(np.argmax(fitted.scorer.probabilities({"ids": ids}), axis=1) == labels)

    assert validation_accuracy(refitted) > validation_accuracy(trial) + 0.1


def test_divergence_is_explained(transformed):
    with pytest.raises(SettingsError, match=r"Lower training\.learning_rate"):
        transformed.fit(small(training__optimizer="sgd", training__learning_rate=1e30))


def test_a_preset_learns_from_500_rows_by_shrinking_its_batches(tmp_path):
    settings, rows = settings_of("bag-of-words", training__refit=False), reviews(800)
    transformed = transform(tmp_path, settings, {"train": rows[:400], "validation": rows[400:]})
    history = transformed.fit(settings).log
    assert history.notes["batch size"] == 5
    assert history.epochs[-1]["val_accuracy"] > 0.7


@pytest.mark.parametrize(("min_batches", "epochs"), [(1, 2), (30, 4)])
def test_on_few_rows_early_stopping_waits_for_learning_to_begin(transformed, min_batches, epochs):
    stuck = {"training__learning_rate": 1e-20, "training__early_stopping": 1}
    settings = small(training__min_batches=min_batches, training__epochs=4, **stuck)
    assert len(transformed.fit(settings).log.epochs) == epochs


def test_skewed_rows_with_an_absent_class_and_no_validation_rows(tmp_path):
    common = [(f"plain ticket {number % 7}", "usual") for number in range(300)]
    splits = {"train": [*common, *[("plain ticket 3", "urgent")] * 6], "validation": []}
    transformed = transform(tmp_path, small(), splits, classes=["usual", "gone", "urgent"])
    ids, _ = transformed.tensors("train")

    def last_answer(**overrides):
        settings = small(training__epochs=10, **overrides)
        fitted = transformed.fit(settings)
        assert [epoch["val_loss"] for epoch in fitted.log.epochs] == [None] * 10
        return np.argmax(fitted.scorer.probabilities({"ids": ids})[-1])

    assert last_answer() == 0
    assert last_answer(training__balance_classes=True) == 2
