import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3 import DQN, PPO
from stable_baselines3.common import env_util
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

from helpers import random_moments
from patience_agents import MovePolicy, evaluate, load_agent, make_vec_env
from patience_agents.players.policy import MlpAgent, PpoAgent
from patience_agents.training.ppo import PpoLearner
from patience_agents.training.recipe import make_recipe

GAME = "patience_gym:AcesUp-v0"
QUICK = {"n_steps": 64, "batch_size": 64, "n_epochs": 1, "seed": 0}


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make(GAME, on_illegal="raise"),
        lambda: make_vec_env(GAME, 4, on_illegal="raise"),
        lambda: VecNormalize(make_vec_env(GAME, 4, on_illegal="raise")),
        lambda: env_util.make_vec_env(GAME, 2, env_kwargs={"on_illegal": "raise"}),
        lambda: env_util.make_vec_env(GAME, 2, env_kwargs={"on_illegal": "raise"}, vec_env_cls=SubprocVecEnv),
    ],
    ids=["one game", "native", "normalised", "dummy", "subprocess"],
)
def test_maskable_ppo_plays_whole_games_with_only_legal_moves(make):
    model = MaskablePPO("MlpPolicy", make(), **QUICK).learn(256)
    model.env.close()
    assert len(model.ep_info_buffer) > 2
    assert all(episode["l"] >= 12 for episode in model.ep_info_buffer)


def test_normalised_default_observations_stay_floats():
    model = MaskablePPO("MlpPolicy", VecNormalize(make_vec_env(GAME, 4)), **QUICK).learn(256)
    assert (model.rollout_buffer.observations % 1).any()


def test_the_evaluation_callback_runs(tmp_path):
    callback = MaskableEvalCallback(
        make_vec_env(GAME, 2), n_eval_episodes=4, eval_freq=64, log_path=str(tmp_path), warn=False
    )
    MaskablePPO("MlpPolicy", make_vec_env(GAME, 2), **QUICK).learn(128, callback)
    logged = np.load(tmp_path / "evaluations.npz")
    assert logged["results"].shape == logged["successes"].shape == (1, 4)


def test_the_native_environment_keeps_the_vec_env_contract():
    env = make_vec_env(GAME, 2, max_episode_steps=12, render_mode="rgb_array")
    env.set_options([{"deal": 1}, {"deal": 2}])
    assert np.array_equal(env.reset()[1], gym.make(GAME).reset(options={"deal": 2})[0])
    assert (env.has_attr("action_masks"), env.has_attr("nothing"), env.get_attr("render_mode")) == (
        True,
        False,
        ["rgb_array"] * 2,
    )
    assert np.array_equal(env.reset_infos[1]["action_mask"], env.action_masks()[1])
    assert env.env_method("action_masks", indices=1).shape == (1, 18)
    assert env.render().shape[2] == 3
    env = make_vec_env(GAME, 200, seed=0, max_episode_steps=12)
    env.reset()
    *_, (_, rewards, dones, infos) = [env.step(np.full(200, 16)) for _ in range(12)]
    assert (rewards.dtype, rewards.flags.writeable, dones.all()) == (np.float32, True, True)
    assert [info["TimeLimit.truncated"] for info in infos] == [not info["action_mask"][17] for info in infos]
    assert {info["TimeLimit.truncated"] for info in infos} == {True, False}


@pytest.mark.filterwarnings("ignore:an illegal move")
@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_unmasked_algorithms_finish_and_are_reported_as_illegal(algorithm, tmp_path):
    model = algorithm(
        "MlpPolicy", gym.make(GAME), **(QUICK if algorithm is PPO else {"buffer_size": 500, "seed": 0})
    ).learn(300)
    model.save(tmp_path / "model.zip")
    with pytest.warns(UserWarning, match="illegal moves"):
        direct, loaded = (
            evaluate(agent, GAME, 5) for agent in (model, load_agent(tmp_path / "model.zip", GAME, allow_pickle=True))
        )
    assert np.array_equal(direct.games, loaded.games)
    assert direct.truncated > 0
    assert "ILLEGAL" in repr(direct)


def test_a_zip_opens_only_on_request(tmp_path):
    model = MaskablePPO(MovePolicy, make_vec_env(GAME, 2, reward="win"), policy_kwargs={"env_id": GAME}, **QUICK).learn(
        128
    )
    model.save(tmp_path / "model.zip")
    (tmp_path / "broken.zip").write_text("not a model")
    for path, game, allowed, cause in (
        ("model.zip", GAME, False, "allow_pickle"),
        ("model.zip", "UpAndUp-v0", True, "UpAndUp-v0 has"),
        ("broken.zip", GAME, True, "damaged"),
    ):
        with pytest.raises(ValueError, match=cause):
            load_agent(tmp_path / path, game, allow_pickle=allowed)
    loaded = load_agent(tmp_path / "model.zip", GAME, allow_pickle=True)
    assert np.array_equal(evaluate(loaded, GAME, 10).games, evaluate(model, GAME, 10).games)


@pytest.mark.parametrize(("algo", "player"), [("ppo", PpoAgent), ("ppo-mlp", MlpAgent)])
def test_the_compiled_network_matches_torch(env_id, algo, player):
    learner, env = PpoLearner(make_recipe(env_id, algo, 4000), "cpu"), gym.make(env_id)
    learner.update()
    agent = player(env_id, {}, learner.weights())
    for seen in random_moments(env, 1):
        masks, compact = (
            env.unwrapped.engine.masks,
            (seen[None, -(len(env.unwrapped.position.piles) + 54) :] * 64).astype(np.uint8),
        )
        ours = torch.tensor(np.where(masks, agent.logits(compact, masks), -np.inf)).softmax(1)
        theirs = learner.ppo.policy.get_distribution(torch.tensor(seen[None]), masks).distribution.probs
        assert torch.allclose(ours.float(), theirs, atol=1e-4)
