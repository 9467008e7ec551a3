"""The option `starts`, in all three APIs."""

from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from helpers import DECK
from model import PACK
from patience_agents import make_vec_env
from patience_gym import Position

ACES = "AcesUp-v0"
NEARLY_WON = Position(["AC", "AD", "AH 2H", "AS"]), Position(["AC", "AD 3H", "AH", "AS"])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_autoresets_draw_evenly_from_every_kind_of_start(mode):
    other = gym.make(ACES)
    other.reset(options={"deal": 9})
    starts = [7, DECK, NEARLY_WON[0], other.unwrapped.states]
    envs = gym.make_vec(ACES, 200, autoreset_mode=mode, starts=starts, max_episode_steps=1)
    expected = [other.unwrapped.position]
    for start in ({"deal": 7}, {"deck": DECK}, {"position": NEARLY_WON[0]}):
        other.reset(options=start)
        expected.append(other.unwrapped.position)
    infos = envs.reset(seed=0)[1]
    begun = Counter()
    for step in range(10):
        seen, rewards, _, truncated, infos = envs.step(infos["action_mask"].argmax(axis=1))
        if mode == "SameStep" or step % 2:
            begun.update(envs.positions)
            assert np.array_equal(seen, envs.engine.observe())
            assert mode == "SameStep" or not (truncated.any() or rewards.any())
    assert set(begun) == set(expected)
    assert stats.chisquare(list(begun.values())).pvalue > 1e-3


def test_a_curriculum_moves_on_by_assignment():
    env = gym.make(ACES, starts=NEARLY_WON[0])
    native = make_vec_env(ACES, 2)
    env.reset()
    assert env.unwrapped.position == NEARLY_WON[0]
    env.unwrapped.starts = [NEARLY_WON[1]]
    native.set_attr("starts", [NEARLY_WON[1]])
    env.reset()
    native.reset()
    assert [env.unwrapped.position, *native.states.positions] == [NEARLY_WON[1]] * 3
    env.unwrapped.starts = None
    env.reset()
    assert len(env.unwrapped.position.stock) == 48


def test_a_batch_resets_to_a_list_of_decks_or_positions():
    envs = gym.make_vec(ACES, 2)
    envs.reset(options={"deck": [DECK, PACK[::-1]]})
    assert [position.piles[0] for position in envs.positions] == [("AC",), ("KS",)]
    envs.reset(options={"position": NEARLY_WON, "reset_mask": np.array([False, True])})
    assert (envs.positions[0].piles[0], envs.positions[1]) == (("AC",), NEARLY_WON[1])
    with pytest.raises(ValueError, match="one for each of 2 slots, not 3"):
        envs.reset(options={"deck": [DECK] * 3})
    with pytest.raises(ValueError, match=r"row 1: .*missing KS"):
        envs.reset(options={"deck": [DECK, DECK[:-3]]})


@pytest.mark.parametrize(
    ("starts", "cause"),
    [
        ([], "no starts"),
        (7, "such as range"),
        ([1, -1], "row 1: a deal is"),
        ([1, 2.5], "row 1: a deal is"),
        ([Position(["AC"])], "row 0: Aces Up has 4 piles"),
        (range(10**12), "at most 1,048,576"),
    ],
)
def test_bad_starts_are_refused(starts, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(ACES, starts=starts)
