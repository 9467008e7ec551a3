"""TorchRL's PPO on the native batch, with a masked distribution."""

import argparse

import gymnasium as gym
import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import ExplorationType, GymWrapper, set_exploration_type
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from patience_agents import compare
from patience_gym.wrappers import MaskInObservation

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("game", nargs="?", default="AcesUp-v0", help="an id, or module:Id for a game of your own")
parser.add_argument("--steps", type=int, default=100_000)
args = parser.parse_args()

HORIZON = 1024

torch.manual_seed(0)
game = gym.make(args.game)
env = GymWrapper(MaskInObservation(game, "tianshou"), categorical_action_encoding=True)  # "obs", and a bool "mask"
env.set_seed(0)
inputs = game.observation_space.shape[0]
actions = int(game.action_space.n)

network = MLP(inputs, actions, num_cells=[128, 128], activation_class=torch.nn.ReLU)
actor = ProbabilisticActor(
    TensorDictModule(network, in_keys=["obs"], out_keys=["logits"]),
    in_keys=["logits", "mask"],
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(MLP(inputs, 1, num_cells=[128, 128], activation_class=torch.nn.ReLU), in_keys=["obs"])
advantage = GAE(gamma=0.9, lmbda=0.9, value_network=critic, average_gae=True)
loss = ClipPPOLoss(actor, critic)
optimizer = torch.optim.Adam(loss.parameters(), 1.5e-3)

for _ in range(args.steps // HORIZON):
    with torch.no_grad(), set_exploration_type(ExplorationType.RANDOM):
        rollout = advantage(env.rollout(HORIZON, actor, break_when_any_done=False))
    for rows in torch.randperm(HORIZON).repeat(4).split(256):
        parts = loss(rollout[rows])
        optimizer.zero_grad()
        (parts["loss_objective"] + parts["loss_critic"] + parts["loss_entropy"]).backward()
        optimizer.step()


class Trained:
    @torch.no_grad()
    def predict(self, observations, action_masks):
        logits = network(torch.as_tensor(observations))
        return logits.masked_fill(~torch.as_tensor(action_masks), -torch.inf).argmax(1).numpy(), None


result = compare({"mine": Trained(), "random": "random", "greedy": "greedy"}, args.game, 1000)
print(result)
