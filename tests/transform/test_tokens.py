import pytest

from reviewflow.api.tokens import decode, encode
from reviewflow.errors import InputError
from tests.quick import cli


def test_a_text_as_ids_and_back(trained):
    first, empty = encode(["The zzyzx,<br />THE film", ""], workspace=trained.workspace)
    assert first.tokens == ["the", "zzyzx", "the", "film"]
    assert first.ids[:3] == [2, 1, 2]
    assert first.words == ["the", "[UNK]", "the", "film"]
    assert empty.ids == []
    assert decode([0, *first.ids], workspace=trained.workspace) == ["[PAD]", *first.words]
    with pytest.raises(InputError, match=r"no id 3000\. This model has 0 to 2999"):
        decode([3000], workspace=trained.workspace)


def test_the_command_goes_both_ways(trained):
    workspace = ("--workspace", trained.workspace)
    assert cli("tokens", "The zzyzx", *workspace).stdout == "2 1\nthe [UNK]\n"
    assert cli("tokens", "--decode", "2, 1", *workspace).stdout == "the [UNK]\n"
    assert cli("tokens", "--decode", "the", *workspace).returncode == 2
