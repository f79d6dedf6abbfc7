import pytest

from tests.evidence.data import one_liners, prepare
from tests.trainer.stages import settings_of, train


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    return prepare(tmp_path_factory.mktemp("evidence"), one_liners())


@pytest.fixture(scope="session")
def fitted(tmp_path_factory, prepared):
    return train(tmp_path_factory.mktemp("fitted"), settings_of("default"), prepared.transformed)
