"""PPO in the style of CleanRL, on the native batch. docs/learning-curves.md shows what to expect of it."""

import argparse
import time

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

from patience_agents import CardNetwork, compare

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("game", nargs="?", default="AcesUp-v0", help="an id, or module:Id for a game of your own")
parser.add_argument("--network", choices=["cards", "plain"], default="cards")
parser.add_argument("--steps", type=int, default=1_000_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--device", default="cpu")
parser.add_argument("--deals", type=int, default=1000, help="for the comparison at the end")
args = parser.parse_args()

GAMES = 256
HORIZON = 8
MINIBATCH = 256
LEARNING_RATE = 3e-3  # It falls to zero.
GAMMA = 0.995
LAMBDA = 0.75
CLIP = 0.2
VALUE_WEIGHT = 2.0
ENTROPY_WEIGHT = 0.02
SCORE_REWARD = 0.1
WIN_REWARD = 1.0
STEP_COST = 0.005  # so that it does not pay to stall
REPORTS = 16


class PlainNetwork(nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU())
        self.actor = nn.Linear(128, actions)
        self.critic = nn.Linear(128, 1)

    def forward(self, observations, masks):
        hidden = self.trunk(observations)
        return self.actor(hidden).masked_fill(~masks, -1e8), self.critic(hidden).flatten()


def tensor(array):
    return torch.as_tensor(array, device=args.device)


def policy(observations, masks):
    logits, values = network(observations, masks)
    return Categorical(logits=logits, validate_args=False), values


torch.manual_seed(args.seed)
torch.set_num_threads(1)  # Networks this small gain little from more.
envs = gym.make_vec(args.game, GAMES, autoreset_mode="SameStep")
if args.network == "cards":
    network = CardNetwork(args.game)
else:
    network = PlainNetwork(envs.single_observation_space.shape[0], envs.single_action_space.n)
network.to(args.device)
optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE, betas=(0.9, 0.99), eps=1e-6, fused=True)

observations, infos = envs.reset(seed=args.seed)
updates = max(args.steps // (GAMES * HORIZON), 1)
endings = []  # whether each game since the last report was won, and its score
curve = []
start = time.process_time()

for update in range(updates):
    # Play a few steps of every game.
    steps = []
    for _ in range(HORIZON):
        seen = tensor(observations)
        masks = tensor(infos["action_mask"] != 0)
        with torch.no_grad():
            choices, values = policy(seen, masks)
        actions = choices.sample()
        observations, gains, terminated, truncated, infos = envs.step(actions.cpu().numpy())
        ended = terminated | truncated
        rewards = (SCORE_REWARD * gains - STEP_COST).astype(np.float32)
        for game in np.flatnonzero(ended):
            won = infos["final_info"]["is_success"][game]
            rewards[game] += WIN_REWARD * won
            endings.append((won, infos["final_info"]["score"][game]))
        steps.append((seen, masks, actions, choices.log_prob(actions), values, tensor(rewards), tensor(~ended)))
    seen, masks, actions, log_probs, values, rewards, goes_on = map(torch.stack, zip(*steps, strict=True))

    # Estimate each action's advantage, by GAE.
    with torch.no_grad():
        _, next_values = policy(tensor(observations), tensor(infos["action_mask"] != 0))
    advantages = torch.zeros_like(values)
    running = 0
    for step in reversed(range(HORIZON)):
        running = rewards[step] + GAMMA * goes_on[step] * (next_values + LAMBDA * running) - values[step]
        advantages[step] = running
        next_values = values[step]

    # Learn from each step once, since new steps cost less than the network does.
    optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
    rollout = [part.flatten(0, 1) for part in (seen, masks, actions, log_probs, advantages, advantages + values)]
    for rows in torch.randperm(GAMES * HORIZON).split(MINIBATCH):
        seen, masks, actions, log_probs, advantages, returns = (part[rows] for part in rollout)
        choices, values = policy(seen, masks)
        ratio = (choices.log_prob(actions) - log_probs).exp()
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        policy_loss = -torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages).mean()
        value_loss = (values - returns).square().mean()
        optimizer.zero_grad()
        (policy_loss + VALUE_WEIGHT * value_loss - ENTROPY_WEIGHT * choices.entropy().mean()).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()

    if endings and update + 1 >= updates * (len(curve) + 1) / REPORTS:
        win_rate, mean_score = np.mean(endings, axis=0)
        endings.clear()
        played = (update + 1) * GAMES * HORIZON
        seconds = time.process_time() - start
        curve.append({"steps": played, "cpu_seconds": seconds, "win_rate": win_rate, "mean_score": mean_score})
        print(f"{played:>9,} steps, {seconds:3.0f} CPU-seconds: {win_rate:5.1%} won, mean score {mean_score:.2f}")

result = compare({"mine": network, "random": "random", "greedy": "greedy"}, args.game, args.deals)
print(result)
