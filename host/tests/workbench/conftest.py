import pytest

from motefield.cli import main


@pytest.fixture
def command(capsys):
    """command(*arguments) is the exit status, and all that was printed."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, "".join(capsys.readouterr())

    return run
