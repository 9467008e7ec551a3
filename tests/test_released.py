"""Nothing released changes. The fixtures were written by the release itself: see `released.py`."""

import gzip
import importlib
import json
import pickle

import gymnasium as gym
import pytest

from helpers import FIXTURES
from released import CASES, IDS, behaviour, play_on


@pytest.mark.parametrize("case", CASES)
def test_deals_observations_agents_and_solutions_are_as_released(case):
    assert behaviour(*CASES[case]) == json.loads((FIXTURES / "format-1/behaviour.json").read_text())[case]


@pytest.mark.parametrize("game", IDS)
def test_pickled_environments_and_saved_states_go_on_as_they_would_have(game):
    stored = pickle.loads(gzip.decompress((FIXTURES / "format-1/games.pickle.gz").read_bytes()))[game]
    state, expected = stored.pop("state")
    env = gym.make(game)
    env.reset(seed=1)
    env.unwrapped.restore_state(pickle.loads(state))
    assert play_on(env, 3) == expected
    assert {name: play_on(pickle.loads(content)) for name, (content, _) in stored.items()} == {
        name: expected for name, (_, expected) in stored.items()
    }


def test_every_released_module_still_imports_under_its_name():
    for name in (FIXTURES / "format-1/modules.txt").read_text().split():
        assert importlib.import_module(name).__name__.partition(".")[0] == name.partition(".")[0]
