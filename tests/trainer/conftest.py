import pytest

from tests.reviews import reviews
from tests.trainer.stages import small, transform


@pytest.fixture(scope="session")
def short_reviews():
    rows = reviews(3000, source="rotten_tomatoes")
    return {"train": rows[:2600], "validation": rows[2600:]}


@pytest.fixture(scope="session")
def transformed(tmp_path_factory, short_reviews):
    """One-line reviews as ids, for any network with the settings of `small`."""
    return transform(tmp_path_factory.mktemp("transformed"), small(), short_reviews)
