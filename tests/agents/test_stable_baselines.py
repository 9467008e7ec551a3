import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3 import DQN, PPO
from stable_baselines3.common import env_util
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize

from command_line import run_command
from helpers import random_moments
from patience_agents import MovePolicy, evaluate, load_agent, make_vec_env
from patience_agents.training.recipe import make_recipe
from patience_gym.wrappers import MaskInObservation

GAME = "patience_gym:AcesUp-v0"
QUICK = {"n_steps": 64, "batch_size": 64, "n_epochs": 1, "seed": 0}
BRISK = {"lone_moves": False}  # so that an untrained model cannot idle until the step limit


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
    assert env.has_attr("action_masks")
    assert not env.has_attr("nothing")
    assert env.get_attr("render_mode") == ["rgb_array"] * 2
    assert np.array_equal(env.reset_infos[1]["action_mask"], env.action_masks()[1])
    assert env.env_method("action_masks", indices=1).shape == (1, 18)
    assert env.render().shape[2] == 3
    env = make_vec_env(GAME, 200, seed=0, max_episode_steps=12)
    env.reset()
    for _ in range(12):
        _, rewards, dones, infos = env.step(np.full(200, 16))
    assert rewards.dtype == np.float32
    assert rewards.flags.writeable
    assert dones.all()
    assert [info["TimeLimit.truncated"] for info in infos] == [not info["action_mask"][17] for info in infos]
    assert {info["TimeLimit.truncated"] for info in infos} == {True, False}


@pytest.mark.filterwarnings("ignore:an illegal move")
@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_unmasked_algorithms_finish_and_are_reported_as_illegal(algorithm, tmp_path):
    arguments = QUICK if algorithm is PPO else {"buffer_size": 500, "seed": 0}
    model = algorithm("MlpPolicy", gym.make(GAME), **arguments).learn(300)
    model.save(tmp_path / "model.zip")
    with pytest.warns(UserWarning, match="illegal moves"):
        direct, loaded = (
            evaluate(agent, GAME, 5) for agent in (model, load_agent(tmp_path / "model.zip", GAME, allow_pickle=True))
        )
    assert np.array_equal(direct.games, loaded.games)
    assert direct.truncated > 0
    assert "ILLEGAL" in repr(direct)


def test_a_zip_opens_only_on_request(tmp_path):
    env = make_vec_env(GAME, 2, reward="win")
    model = MaskablePPO(MovePolicy, env, policy_kwargs={"env_id": GAME}, **QUICK).learn(128)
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


@pytest.mark.parametrize("game", ["AcesUp-v0", "UpAndUpStock-v0"])  # Each has tuned features of its own.
@pytest.mark.parametrize(("algo", "settings"), [("ppo", {}), ("ppo", {"features": "generic"}), ("ppo-mlp", {})])
def test_the_compiled_network_matches_torch(game, algo, settings):
    recipe = make_recipe(game, algo, 4000, settings=settings)
    learner = recipe.algorithm.new_learner(recipe, "cpu")
    learner.update()
    agent = recipe.new_player(learner.weights())
    if settings:  # Of generic features, the rows that training has not met are stored as zeros.
        learner.model.cards.table.data = torch.tensor(agent.cards.embeddings)
    env = gym.make(game)
    for seen in random_moments(env, 1):
        engine = env.unwrapped.engine
        logits = agent.logits(engine.observe(kind="compact"), engine.masks)
        ours = torch.tensor(np.where(engine.masks, logits, -np.inf)).softmax(1)
        theirs = learner.model.get_distribution(torch.tensor(seen[None]), engine.masks).distribution.probs
        assert torch.allclose(ours.float(), theirs, atol=1e-4)


def scores_in_its_own_environment(model, env, prepare=lambda seen: seen):
    scores = []
    for deal in range(8):
        seen, info = env.reset(options={"deal": deal})
        over = cut_off = False
        while not (over or cut_off):
            action, _ = model.predict(prepare(seen), deterministic=True, action_masks=info["action_mask"])
            seen, _, over, cut_off, info = env.step(action)
        scores.append(info["score"])
    return scores


def test_a_normalised_model_plays_with_its_statistics_or_is_refused(tmp_path):
    normaliser = VecNormalize(make_vec_env(GAME, 4))
    model = MaskablePPO("MlpPolicy", normaliser, **QUICK).learn(256)
    expected = scores_in_its_own_environment(model, gym.make(GAME), normaliser.normalize_obs)
    count = normaliser.obs_rms.count
    assert evaluate(model, GAME, 8).games["score"].tolist() == expected
    assert expected != scores_in_its_own_environment(model, gym.make(GAME))
    assert normaliser.obs_rms.count == count

    model.save(tmp_path / "model")
    normaliser.save(tmp_path / "statistics")
    with pytest.raises(ValueError, match=r"VecNormalize\.load"):
        evaluate(MaskablePPO.load(tmp_path / "model"), GAME, 8)
    status, _, errors = run_command(
        "benchmark", GAME, "--agents", tmp_path / "model.zip", "--allow-pickle", "--out", tmp_path
    )
    assert status == 2
    assert "VecNormalize" in errors
    whole = MaskablePPO.load(tmp_path / "model", VecNormalize.load(tmp_path / "statistics", make_vec_env(GAME)))
    assert evaluate(whole, GAME, 8).games["score"].tolist() == expected


@pytest.mark.parametrize(
    ("policy", "make"),
    [
        ("MlpPolicy", lambda: gym.make(GAME, observation="compact", **BRISK)),
        ("MultiInputPolicy", lambda: MaskInObservation(gym.make(GAME, **BRISK))),
        ("MultiInputPolicy", lambda: MaskInObservation(gym.make(GAME, observation="compact", **BRISK), "tianshou")),
    ],
)
def test_a_model_gets_the_observations_that_it_was_trained_on(policy, make, tmp_path):
    model = MaskablePPO(policy, make(), **QUICK).learn(64)
    model.save(tmp_path / "final.v2")
    for agent in (model, load_agent(tmp_path / "final.v2", GAME, allow_pickle=True)):
        assert evaluate(agent, GAME, 8, BRISK).games["score"].tolist() == scores_in_its_own_environment(model, make())


def test_any_other_space_is_refused_with_the_way_out():
    with pytest.raises(ValueError, match=r"AcesUp-v0 has 18 actions.*pass evaluate a function"):
        evaluate(PPO("MlpPolicy", VecFrameStack(make_vec_env(GAME), 2)), GAME, 1)


def test_a_model_that_takes_no_masks_opens_without_its_suffix(tmp_path):
    RecurrentPPO("MlpLstmPolicy", GAME).save(tmp_path / "final")
    assert type(load_agent(tmp_path / "final", GAME, allow_pickle=True).model) is RecurrentPPO


@pytest.mark.filterwarnings("ignore:.*illegal move")
@pytest.mark.parametrize("algorithm", [MaskablePPO, DQN])
def test_a_sampling_model_follows_the_seed_and_leaves_torchs_alone(algorithm):
    model = algorithm("MlpPolicy", gym.make(GAME), **({"buffer_size": 10} if algorithm is DQN else {}))
    model.exploration_rate = 0.9
    before = torch.get_rng_state()
    first, again, other = (evaluate(model, GAME, 6, seed=seed, deterministic=False).games for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert torch.equal(before, torch.get_rng_state())


def side_by_side(**options):
    pair = make_vec_env(GAME, 2, seed=0, env_kwargs=options), env_util.make_vec_env(GAME, 2, seed=0, env_kwargs=options)
    for env in pair:
        env.set_options([{"deal": 1}, {"deal": 2}])
    return pair


def test_the_native_environment_answers_as_stable_baselines_own_does():
    ours, theirs = side_by_side(lone_moves=False)
    assert np.array_equal(ours.reset(), theirs.reset())
    assert np.array_equal(ours.render(), theirs.render())
    assert ours.metadata == theirs.metadata
    for env in (ours, theirs):
        env.set_attr("note", "all")
        env.set_attr("note", "second", indices=1)
    for name in ("render_mode", "observation_space", "action_space", "action_names", "position", "note"):
        assert ours.get_attr(name) == theirs.get_attr(name)
    assert ours.get_attr("spec")[0].id == theirs.get_attr("spec")[0].id
    assert np.array_equal(ours.get_attr("action_masks")[1](), theirs.get_attr("action_masks")[1]())
    assert ours.action_space.sample() == theirs.action_space.sample()
    dones = np.zeros(2, bool)
    while not dones.any():
        actions = ours.action_masks().argmax(axis=1)
        _, _, dones, infos = ours.step(actions)
        expected = theirs.step(actions)[-1]
        for info, other in zip(infos, expected, strict=True):
            for timed in (info, other):
                assert timed.get("episode", {"t": 0}).pop("t") >= 0
            np.testing.assert_equal(info, other)
    with pytest.raises(ValueError, match="would change nothing"):
        ours.set_attr("reward", "win")


def test_stable_baselines_global_seed_governs_an_unseeded_environment():
    def first_games():
        set_random_seed(3)
        return make_vec_env(GAME, 2).reset()

    assert np.array_equal(first_games(), first_games())


@pytest.mark.filterwarnings("error:Evaluation environment is not wrapped")
def test_evaluate_policy_reports_true_returns_under_normalisation():
    model = MaskablePPO("MlpPolicy", gym.make(GAME), seed=0)
    ours, theirs = (
        evaluate_policy(model, VecNormalize(env, norm_obs=False), 2, return_episode_rewards=True)
        for env in side_by_side(lone_moves=False)
    )
    assert ours == theirs
