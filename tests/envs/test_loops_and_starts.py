"""The options `avoid_loops` and `starts`, in all three APIs."""

import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from helpers import DECK, legal, play, set_up
from model import PACK
from patience_agents import make_vec_env
from patience_gym import Position, sample_legal

ACES, STOCK = "AcesUp-v0", "UpAndUpStock-v0"
NEARLY_WON = Position(["AC", "AD", "AH 2H", "AS"]), Position(["AC", "AD 3H", "AH", "AS"])


def cut_off_share(game, preferences, **options):
    """Each slot always plays the legal move that it likes best."""
    envs = gym.make_vec(game, len(preferences), autoreset_mode="Disabled", observation="compact", **options)
    infos, ended = envs.reset(seed=0)[1], np.zeros(1, bool)
    while not ended.all():
        assert infos["action_mask"].any(axis=1).all()
        *_, terminated, truncated, infos = envs.step((infos["action_mask"] * preferences).argmax(axis=1))
        assert not infos["illegal"].any()
        ended = terminated | truncated
    return np.mean(truncated & ~terminated)


def test_a_policy_with_no_memory_finishes_its_games(env_id):
    preferences = 1 + np.random.default_rng(0).random((1000, gym.make(env_id).action_space.n))
    assert cut_off_share(env_id, preferences, avoid_loops=True) < 0.005
    assert cut_off_share(env_id, preferences) > 0.005 or env_id in ("Golf-v0", "TriPeaks-v0", "Pyramid-v0")


def test_a_card_hops_once_until_there_is_progress():
    env = set_up(
        STOCK,
        ["6C 7C", "6D", "9C", "TC", *[rank + "H" for rank in "2Q"], "2S", "2D", "QS", "QD"],
        "4C 3D 8D",
        avoid_loops=True,
    )
    assert legal(env) == {"1>2", "4>3"}
    play(env, "1>2")
    assert legal(env) == {"4>3"}
    saved, copy = env.unwrapped.save_state(), pickle.loads(pickle.dumps(env))
    play(env, "4>3")
    assert "2>1" in legal(env)
    env.unwrapped.restore_state(saved)
    assert legal(env) == legal(copy) == {"4>3"}
    assert not play(env, "2>1")[4]["illegal"], "a move that is left out is still legal"


@pytest.mark.parametrize("options", [{"avoid_loops": True}, {"starts": range(3), "avoid_loops": True}], ids=str)
def test_the_three_faces_agree(options):
    single, rng = gym.make(STOCK, **options), np.random.default_rng(0)
    vector, native = gym.make_vec(STOCK, 2, autoreset_mode="SameStep", **options), make_vec_env(STOCK, 2, 5, **options)
    info, infos, _ = single.reset(seed=5)[1], vector.reset(seed=5)[1], native.reset()
    narrowed = 0
    for _ in range(600):
        assert np.array_equal(info["action_mask"], infos["action_mask"][0])
        assert np.array_equal(infos["action_mask"], native.action_masks())
        assert np.array_equal(infos["action_mask"], vector.action_masks())
        narrowed += (infos["action_mask"] < vector.engine.masks).any()
        actions = sample_legal(infos["action_mask"], rng)
        *_, terminated, _, info = single.step(actions[0])
        info, infos, _ = single.reset()[1] if terminated else info, vector.step(actions)[4], native.step(actions)
    assert narrowed > 50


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
    infos, begun = envs.reset(seed=0)[1], Counter()
    for step in range(10):
        seen, rewards, _, truncated, infos = envs.step(infos["action_mask"].argmax(axis=1))
        if mode == "SameStep" or step % 2:
            begun.update(envs.positions)
            assert np.array_equal(seen, envs.engine.observe())
            assert mode == "SameStep" or not (truncated.any() or rewards.any())
    assert set(begun) == set(expected)
    assert stats.chisquare(list(begun.values())).pvalue > 1e-3


def test_a_curriculum_moves_on_by_assignment():
    env, native = gym.make(ACES, starts=NEARLY_WON[0]), make_vec_env(ACES, 2)
    env.reset()
    assert env.unwrapped.position == NEARLY_WON[0]
    env.unwrapped.starts = [NEARLY_WON[1]]
    native.set_attr("starts", [NEARLY_WON[1]])
    env.reset(), native.reset()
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
