import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import vector

from patience_gym import sample_legal
from patience_gym.wrappers import MaskInObservation


@pytest.mark.parametrize(("style", "keys"), [("rllib", ("observations", "action_mask")), ("tianshou", ("obs", "mask"))])
def test_the_mask_can_ride_in_the_observation(env_id, style, keys):
    env, bare = MaskInObservation(gym.make(env_id), style), gym.make(env_id)
    seen, _ = env.reset(seed=0)
    bare.reset(seed=0)
    action = seen[keys[1]].argmax()
    (seen, *_), (expected, *_, info) = env.step(action), bare.step(action)
    assert seen in env.observation_space
    assert np.array_equal(seen[keys[0]], expected)
    assert np.array_equal(seen[keys[1]], info["action_mask"])
    assert gym.make(env.spec).observation_space == env.observation_space


@pytest.mark.parametrize("mode", ["vector_entry_point", "async"])
def test_vector_wrappers_count_the_right_episodes(mode):
    extra = {"vector_kwargs": {"context": "spawn"}} if mode == "async" else {}
    envs = vector.RecordEpisodeStatistics(gym.make_vec("patience_gym:AcesUp-v0", 2, mode, **extra))
    envs = vector.DictInfoToList(vector.NormalizeReward(vector.NormalizeObservation(envs)))
    (_, infos), rng, ended = envs.reset(seed=0), np.random.default_rng(0), []
    for _ in range(150):
        seen, _, terminated, _, infos = envs.step(sample_legal([info["action_mask"] for info in infos], rng))
        ended += [infos[slot] for slot in np.flatnonzero(terminated)]
    envs.close()
    assert np.isfinite(seen).all()
    assert len(ended) > 4
    assert all(info["episode"]["r"] == info["score"] for info in ended)


def test_wrappers_apply_to_each_game_in_sync_mode():
    envs = gym.make_vec("AcesUp-v0", 2, "sync", wrappers=[MaskInObservation])
    seen, infos = envs.reset(seed=0)
    assert np.array_equal(seen["action_mask"], infos["action_mask"])
