import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from scipy import stats

from patience_agents import make_vec_env
from patience_gym import sample_legal

# The smallest record, the largest, and a game that may be dead on arrival.
GAMES = pytest.mark.parametrize("env_id", ["AcesUp-v0", "Klondike-v0", "UpAndUpStock-v0"])


def same(first, second):
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(same(first[key], second[key]) for key in first)
    if isinstance(first, tuple) or (isinstance(first, np.ndarray) and first.dtype == object):
        return all(map(same, first, second))
    return np.array_equal(first, second)


@pytest.mark.parametrize("mode", AutoresetMode)
@GAMES
def test_each_autoreset_mode_behaves_like_gymnasiums_own(env_id, mode):
    ours = gym.make_vec(env_id, 4, autoreset_mode=mode, max_episode_steps=12)
    theirs = gym.make_vec(env_id, 4, "sync", vector_kwargs={"autoreset_mode": mode}, max_episode_steps=12)
    assert ours.metadata["autoreset_mode"] is mode
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    result = ours.reset(seed=[3, 1, 4, 15])
    rng = np.random.default_rng(0)
    endings = 0
    assert same(result, theirs.reset(seed=[3, 1, 4, 15]))
    for _ in range(60):
        actions = sample_legal(ours.action_masks(), rng)
        result = ours.step(actions)
        expected = theirs.step(actions)
        if "final_info" in result[4]:  # entries for games that have not ended mean nothing
            for key, column in result[4]["final_info"].items():
                column[~result[4]["_final_info"]] = expected[4]["final_info"][key][~result[4]["_final_info"]]
        assert same(result, expected)
        ended = result[2] | result[3]
        endings += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            assert same(ours.reset(options={"reset_mask": ended})[0], theirs.reset(options={"reset_mask": ended})[0])
    assert endings > 10


def test_autoreset_mode_belongs_to_the_instance():
    first = gym.make_vec("AcesUp-v0", 2)
    second = gym.make_vec("AcesUp-v0", 2, autoreset_mode="Disabled")
    assert [envs.metadata["autoreset_mode"] for envs in (first, second)] == [
        AutoresetMode.NEXT_STEP,
        AutoresetMode.DISABLED,
    ]


@GAMES
def test_each_slot_takes_its_own_deal(env_id):
    envs = gym.make_vec(env_id, 3)
    env = gym.make(env_id)
    seen, _ = envs.reset(options={"deal": np.array([7, 0, 2**40])})
    assert same(tuple(seen), tuple(env.reset(options={"deal": deal})[0] for deal in (7, 0, 2**40)))


def test_neighbouring_seeds_share_no_deals():
    envs = gym.make_vec("UpAndUp-v0", 500)
    native = [make_vec_env("UpAndUp-v0", 500, seed=seed).reset() for seed in (2, 3)]
    batches = [envs.reset(seed=0)[0], envs.reset()[0], envs.reset(seed=1)[0], *native]
    assert len(np.unique(np.concatenate(batches), axis=0)) == 2500


def test_unnumbered_resets_never_give_evaluation_deals():
    """Among so many of each, a thousand would be shared if resets drew from the first 2**24."""
    envs = gym.make_vec("UpAndUp-v0", 2**17, observation="compact")
    numbered = envs.reset(options={"deal": np.arange(2**17)})[0]
    drawn = envs.reset(seed=0)[0]
    assert not set(map(bytes, numbered)) & set(map(bytes, drawn))


@GAMES
def test_returned_arrays_are_fresh(env_id):
    envs = gym.make_vec(env_id, 8)
    rng = np.random.default_rng(0)
    results = [envs.reset(seed=0), *(envs.step(sample_legal(envs.action_masks(), rng)) for _ in range(2))]
    arrays = [array for *parts, infos in results for array in (*parts, *infos.values())]
    arrays += [envs.action_masks(), envs.engine.masks]
    assert not any(np.shares_memory(a, b) for index, a in enumerate(arrays) for b in arrays[:index])


@GAMES
def test_threads_and_pickling_change_no_result(env_id):
    one, two = (gym.make_vec(env_id, 20_000, observation="compact", num_threads=threads) for threads in (1, 2))
    rng = np.random.default_rng(0)
    assert same(one.reset(seed=0), two.reset(seed=0))
    for step in range(20):
        two = pickle.loads(pickle.dumps(two)) if step == 10 else two
        actions = sample_legal(one.action_masks(), rng)
        assert same(one.step(actions), two.step(actions))


@pytest.mark.parametrize("width", [1, 18, 56, 57, 101, 112, 113, 260])
@pytest.mark.parametrize("kind", [bool, np.int8, np.float32])
def test_sampling_is_legal_and_uniform(width, kind):
    rng = np.random.default_rng(width)
    masks = rng.random((3, width)) < 0.3
    masks[:, -1] = True
    drawn = sample_legal(np.tile(masks, (6000, 1)).astype(kind), rng).reshape(-1, 3)
    for mask, actions in zip(masks, drawn.T, strict=True):
        counts = np.bincount(actions, minlength=width)
        assert not counts[~mask].any()
        assert mask.sum() == 1 or stats.chisquare(counts[mask]).pvalue > 1e-4


def test_the_action_space_samples_every_legal_move_and_no_other():
    space = gym.make("AcesUp-v0").action_space
    mask = np.zeros(18, np.int8)
    mask[[0, 5, 17]] = 1
    assert {int(space.sample(mask=mask)) for _ in range(200)} == {0, 5, 17}
