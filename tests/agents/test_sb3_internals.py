"""The private parts of Stable-Baselines3 work as `sb3_internals` assumes, and no other module uses them."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import VecNormalize

import patience_agents
from patience_agents import MovePolicy, PlainPolicy, make_vec_env, sb3_internals
from patience_agents.training.learners.network_policy import NetworkPolicy
from patience_agents.training.learners.stable_baselines import TrainingEnv

pytestmark = pytest.mark.filterwarnings("ignore:an illegal move")


def new_env():
    return make_vec_env("AcesUp-v0", 2, seed=0, render_mode=None)


def new_model(algorithm, env=None, **arguments):
    if algorithm in (DQN, QRDQN):
        arguments["buffer_size"] = 40
    policy = "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy"
    return algorithm(policy, env or new_env(), seed=0, **arguments)


def test_a_schedule_spans_the_total_steps():
    model = new_model(DQN, exploration_fraction=1.0, exploration_final_eps=0.0)
    sb3_internals.set_total_steps(model, 64)
    assert model.learn(16).exploration_rate == pytest.approx(0.75)


def test_a_model_can_skip_the_statistics_of_its_episodes():
    usual, skipping = (new_model(MaskablePPO, n_steps=128, batch_size=256, n_epochs=1) for _ in range(2))
    sb3_internals.skip_episode_statistics(skipping)
    assert usual.learn(1).ep_info_buffer
    assert not skipping.learn(1).ep_info_buffer


def test_a_model_continues_from_the_step_and_the_games_that_it_is_given():
    model = new_model(A2C, n_steps=2)
    model.env.reset()
    observations = np.full((2, *model.observation_space.shape), 0.5, np.float32)
    sb3_internals.continue_from(model, 100, observations, np.array([True, False]))
    model.learn(1, reset_num_timesteps=False, log_interval=None)
    assert model.num_timesteps == 104
    assert (model.rollout_buffer.observations == 0.5).all(axis=-1).sum() == 2
    assert model.rollout_buffer.episode_starts[0].tolist() == [1, 0]


@pytest.mark.parametrize(("steps", "is_updated"), [(98, True), (50, False)])
def test_a_target_network_is_updated_by_the_count_of_the_whole_run(steps, is_updated):
    model = new_model(DQN, target_update_interval=100, learning_starts=1000)
    torch.nn.init.ones_(model.q_net.q_net[0].bias)
    sb3_internals.continue_from(model, steps, model.env.reset(), np.ones(2, bool))
    model.learn(1, reset_num_timesteps=False)
    assert (model.q_net_target.q_net[0].bias == 1).all() == is_updated


def test_the_metrics_of_an_update_are_found():
    model = new_model(PPO, n_steps=8, batch_size=16, n_epochs=1).learn(16, log_interval=None)
    metrics = sb3_internals.logged_metrics(model)
    assert metrics.keys() == {"approx_kl", "entropy", "explained_variance"}
    assert metrics["entropy"] == pytest.approx(np.log(18), abs=0.01)  # An untrained policy is nearly uniform.


@pytest.mark.parametrize("steps", [16, 56], ids=["part filled", "wrapped round"])
def test_a_restored_replay_buffer_gives_the_same_samples(steps):
    trained = new_model(DQN).learn(steps)
    restored = new_model(DQN)
    sb3_internals.restore_replay_state(restored, sb3_internals.replay_state(trained))

    def sample(model):
        model.set_random_seed(1)
        return [column.tolist() for column in model.replay_buffer.sample(50)[:5]]

    assert sample(restored) == sample(trained)
    assert restored.replay_buffer.pos == trained.replay_buffer.pos
    assert restored.exploration_rate == trained.exploration_rate > 0


def test_a_policy_builds_its_own_network_and_saves_its_own_arguments(tmp_path):
    class Policy(sb3_internals.OwnNetwork, ActorCriticPolicy):
        def build_network(self):
            self.layer = torch.nn.Linear(1, 1)

        def saved_arguments(self, usual):
            return usual | {"mine": 1}

    env = new_env()
    policy = Policy(env.observation_space, env.action_space, lambda _: 0.5)
    (group,) = policy.optimizer.param_groups
    assert group["lr"] == 0.5
    assert group["params"] == list(policy.layer.parameters())
    policy.save(tmp_path / "policy")
    assert {"mine", "action_space"} <= torch.load(tmp_path / "policy", weights_only=False)["data"].keys()


def test_the_layers_of_an_mlp_policy_give_its_outputs():
    model = new_model(PPO)
    inputs = torch.tensor(model.env.reset())
    actor, critic = sb3_internals.mlp_layers(model.policy)
    expected = model.policy.get_distribution(inputs).distribution.probs
    assert torch.allclose(torch.nn.Sequential(*actor)(inputs).softmax(1), expected)
    assert torch.equal(torch.nn.Sequential(*critic)(inputs), model.policy.predict_values(inputs))
    assert sb3_internals.action_values(model.policy, inputs) is None
    assert not sb3_internals.is_recurrent(model.policy)
    assert sb3_internals.is_recurrent(new_model(RecurrentPPO).policy)


@pytest.mark.parametrize("algorithm", [DQN, QRDQN])
def test_the_best_action_value_is_of_the_move_that_is_played(algorithm):
    model = new_model(algorithm)
    observations = model.env.reset()
    values = sb3_internals.action_values(model.policy, torch.tensor(observations))
    assert values.argmax(1).tolist() == model.predict(observations, deterministic=True)[0].tolist()


def test_a_model_remembers_its_normaliser_and_its_last_observation():
    env = VecNormalize(new_env())
    normalised = new_model(A2C, env).learn(1)
    plain = new_model(A2C).learn(1)
    assert sb3_internals.normaliser(normalised) is env
    assert sb3_internals.normaliser(plain) is None
    assert np.array_equal(sb3_internals.last_observation(plain), plain.env.engine.observe())
    assert sb3_internals.last_observation(plain.policy) is None
    assert sb3_internals.may_have_been_normalised(normalised)
    assert not sb3_internals.may_have_been_normalised(plain)
    assert not sb3_internals.may_have_been_normalised(new_model(DQN).learn(1))


def test_reset_options_are_taken_once_and_indices_name_slots():
    env = new_env()
    env.set_options({"deal": 1})
    assert sb3_internals.take_reset_options(env) == [{"deal": 1}, {"deal": 1}]
    assert sb3_internals.take_reset_options(env) == [{}, {}]
    assert [sb3_internals.slots_of(env, indices) for indices in (None, 1, [1, 0])] == [[0, 1], [1], [1, 0]]


@pytest.mark.parametrize("algorithm", [A2C, ARS, PPO, MaskablePPO, RecurrentPPO, DQN, QRDQN, TRPO])
def test_a_file_shows_the_algorithm_that_wrote_it(algorithm, tmp_path):
    new_model(algorithm, "AcesUp-v0").save(tmp_path / "model")
    assert sb3_internals.class_that_saved(tmp_path / "model.zip") is algorithm


def private_names(*objects):
    return {name for one in objects for name in dir(one) if re.fullmatch(r"_[a-z]\w*", name)}


def test_no_other_module_uses_a_private_name():
    models = [new_model(algorithm, "AcesUp-v0") for algorithm in (MaskablePPO, DQN)]
    of_envs = private_names(models[0].env)
    of_policies = private_names(*(model.policy for model in models)) - private_names(torch.nn.Module())
    any_name = "|".join(private_names(*models) | of_envs | of_policies)
    # A subclass can reach them through `self`, or override them. Other code names them on an object, or in a string.
    subclasses = {MovePolicy: of_policies, PlainPolicy: of_policies, NetworkPolicy: of_policies, TrainingEnv: of_envs}
    for subclass, names in subclasses.items():
        for base in subclass.__mro__:
            if base.__module__.startswith("patience_agents.training"):
                assert not names & set(re.findall(r"\w+", inspect.getsource(base))), base

    use = re.compile(rf'(?:(?<!self)\.|")({any_name})\b')
    sources = Path(patience_agents.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if use.search(path.read_text("utf-8"))] == ["sb3_internals.py"]
