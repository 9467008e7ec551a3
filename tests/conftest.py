import os
from pathlib import Path

import pytest
from hypothesis import settings

import patience_gym

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=list(patience_gym.GAMES))
def env_id(request):
    return request.param


@pytest.fixture
def reference():
    if "PATIENCE_REFERENCE" not in os.environ:
        pytest.skip("PATIENCE_REFERENCE does not name the folder of outside reference data")
    return Path(os.environ["PATIENCE_REFERENCE"])


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process, and returns its status, output and errors."""
    from patience_agents.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return run
