"""Tianshou's DQN, which reads the mask from the observation."""

import argparse
from functools import partial

import gymnasium as gym
import numpy as np
import torch
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

from patience_agents import Player, compare
from patience_gym.wrappers import MaskInObservation

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("game", nargs="?", default="AcesUp-v0", help="an id, or module:Id for a game of your own")
parser.add_argument("--steps", type=int, default=100_000)
args = parser.parse_args()

GAMES = 32

np.random.seed(0)  # noqa: NPY002 (Tianshou explores with it)
torch.manual_seed(0)
with_mask = partial(MaskInObservation, style="tianshou")
env = gym.make(args.game)
envs = DummyVectorEnv([lambda: with_mask(gym.make(args.game))] * GAMES)
envs.seed(0)

network = Net(state_shape=env.observation_space.shape, action_shape=int(env.action_space.n), hidden_sizes=[128, 128])
policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.1)
dqn = DQN(
    policy=policy, optim=AdamOptimizerFactory(lr=1e-3), gamma=0.9, n_step_return_horizon=3, target_update_freq=100
)
collector = Collector(dqn, envs, VectorReplayBuffer(50_000, GAMES), exploration_noise=True)
dqn.run_training(
    OffPolicyTrainerParams(
        training_collector=collector,
        max_epochs=1,
        epoch_num_steps=args.steps,
        collection_step_num_env_steps=4 * GAMES,
        update_step_num_gradient_steps_per_sample=1 / 32,
        batch_size=128,
        show_progress=False,
        verbose=False,
    )
)


class Trained:
    @torch.no_grad()
    def predict(self, observations):
        return policy(Batch(obs=Batch(observations), info={})).act, None


mine = Player(Trained(), wrappers=[with_mask])
result = compare({"mine": mine, "random": "random", "greedy": "greedy"}, args.game, 1000)
print(result)
