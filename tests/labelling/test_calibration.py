from reviewflow.models.evidence import fit
from tests.reviews import reviews
from tests.trainer.stages import settings_of, transform


def test_picked_rows_do_not_stand_in_for_too_few_validation_rows(tmp_path, monkeypatch):
    rows, settings = reviews(300, source="rotten_tomatoes"), settings_of("default")
    splits = {"train": rows[30:], "validation": rows[:30]}
    transformed = transform(tmp_path, settings, splits, picked={text for text, _ in rows[200:]})
    calibrate, calibrated_on = fit.calibrate, []

    def counting(rows, network, linear, *others):
        calibrated_on.append(len(linear.crossed[1]))
        return calibrate(rows, network, linear, *others)

    monkeypatch.setattr(fit, "calibrate", counting)
    transformed.fit(settings, trial=True)
    assert calibrated_on == [200]
