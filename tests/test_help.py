"""Every command describes itself. Old releases of typer crash at this."""

import pytest

from reviewflow.cli.app import COMMANDS, main


@pytest.mark.parametrize("words", [[], *([name] for names in COMMANDS.values() for name in names)])
def test_help(words, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*words, "--help"])
    assert "Usage" in capsys.readouterr().out
