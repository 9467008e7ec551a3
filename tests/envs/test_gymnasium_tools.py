import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import vector

from patience_gym import sample_legal
from patience_gym.env import PatienceEnv
from patience_gym.wrappers import MaskInObservation


@pytest.mark.parametrize(("style", "keys"), [("rllib", ("observations", "action_mask")), ("tianshou", ("obs", "mask"))])
def test_the_mask_can_ride_in_the_observation(style, keys):
    env = MaskInObservation(gym.make("AcesUp-v0"), style)
    bare = gym.make("AcesUp-v0")
    seen, _ = env.reset(seed=0)
    bare.reset(seed=0)
    action = seen[keys[1]].argmax()
    seen, *_ = env.step(action)
    expected, *_, info = bare.step(action)
    assert seen in env.observation_space
    assert np.array_equal(seen[keys[0]], expected)
    assert np.array_equal(seen[keys[1]], info["action_mask"])
    assert gym.make(env.spec).observation_space == env.observation_space


@pytest.mark.parametrize("mode", ["vector_entry_point", "async"])
def test_vector_wrappers_count_the_right_episodes(mode):
    extra = {"vector_kwargs": {"context": "spawn"}} if mode == "async" else {}
    envs = vector.RecordEpisodeStatistics(gym.make_vec("patience_gym:AcesUp-v0", 2, mode, **extra))
    envs = vector.DictInfoToList(vector.NormalizeReward(vector.NormalizeObservation(envs)))
    _, infos = envs.reset(seed=0)
    rng = np.random.default_rng(0)
    ended = []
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


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_wrapped_batch_matches_a_batch_of_wrapped_games(mode):
    ours = MaskInObservation(gym.make_vec("AcesUp-v0", 3, autoreset_mode=mode), "tianshou")
    wrappers = [lambda env: MaskInObservation(env, "tianshou")]
    theirs = gym.make_vec("AcesUp-v0", 3, "sync", {"autoreset_mode": gym.vector.AutoresetMode(mode)}, wrappers)
    assert ours.observation_space == theirs.observation_space
    (seen, _) = ours.reset(seed=[1, 2, 3])
    theirs.reset(seed=[1, 2, 3])
    rng = np.random.default_rng(0)
    for _ in range(80):
        actions = sample_legal(seen["mask"], rng)
        seen, *_, infos = ours.step(actions)
        expected, *_, expected_infos = theirs.step(actions)
        np.testing.assert_equal(seen, expected)
        np.testing.assert_equal(list(infos.get("final_obs", ())), list(expected_infos.get("final_obs", ())))


def test_without_autoreset_each_game_counts_once_if_it_is_reset_as_it_ends():
    envs = gym.make_vec("AcesUp-v0", 8, autoreset_mode="Disabled")
    rng = np.random.default_rng(0)
    ended = 0
    envs = vector.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    for _ in range(100):
        _, _, terminated, _, infos = envs.step(sample_legal(envs.unwrapped.action_masks(), rng))
        if terminated.any():
            assert np.array_equal(infos["episode"]["r"][terminated], infos["score"][terminated])
            ended += terminated.sum()
            envs.reset(options={"reset_mask": terminated})
    assert envs.episode_count == ended > 8


@pytest.mark.parametrize("make", [gym.make, lambda game: gym.make_vec(game, 2)])
def test_np_random_governs_the_deals(make):
    def deals(env, **seed):
        return np.array([env.reset(**seed)[0], env.reset()[0]])

    env = make("AcesUp-v0")
    twin = make("AcesUp-v0")
    assert np.array_equal(deals(env), deals(twin, seed=env.np_random_seed))
    env.np_random = np.random.default_rng(5)
    twin.np_random = np.random.default_rng(5)
    first = deals(env)
    assert np.array_equal(first, deals(twin))
    twin.np_random = np.random.default_rng(6)
    assert not np.array_equal(deals(env), deals(twin))
    env.np_random = np.random.default_rng(5)
    assert np.array_equal(first, deals(env))


def test_a_bare_environment_keeps_a_step_limit_that_it_is_given():
    env = PatienceEnv("AcesUp-v0", max_episode_steps=3)
    env.reset(seed=0)
    assert [env.step(16)[3] for _ in range(3)] == [False, False, True]


@pytest.mark.filterwarnings("ignore:an illegal move")
def test_torchrl_opens_a_game_by_its_id():
    envs = pytest.importorskip("torchrl.envs", reason="TorchRL is not installed")
    assert envs.GymEnv("patience_gym:AcesUp-v0").rollout(5)["observation"].shape == (5, 355)
