"""PPO in the style of CleanRL, on the native batch. The argument, if any, is the number of steps."""

import sys

import gymnasium as gym
import torch
from torch import nn
from torch.distributions import Categorical

from patience_agents import compare

GAME = "patience_gym:AcesUp-v0"
STEPS = int(sys.argv[1]) if sys.argv[1:] else 300_000
GAMES = 128
HORIZON = 16
GAMMA = 0.98
LAMBDA = 0.9
CLIP = 0.2


class Policy(nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU())
        self.actor = nn.Linear(128, actions)
        self.critic = nn.Linear(128, 1)

    def forward(self, observations, masks):
        hidden = self.trunk(observations)
        return Categorical(logits=self.actor(hidden).masked_fill(~masks, -1e8)), self.critic(hidden).flatten()

    @torch.no_grad()
    def predict(self, observations, action_masks):
        """All that `compare` needs: a batch in, and actions and a state out."""
        return self(torch.as_tensor(observations), torch.as_tensor(action_masks))[0].logits.argmax(1).numpy(), None


torch.manual_seed(0)
envs = gym.make_vec(GAME, GAMES, autoreset_mode="SameStep")
policy = Policy(envs.single_observation_space.shape[0], envs.single_action_space.n)
optimizer = torch.optim.Adam(policy.parameters(), 1.5e-3)
observations, infos = envs.reset(seed=0)

for _ in range(STEPS // (GAMES * HORIZON)):
    steps = []
    with torch.no_grad():
        for _ in range(HORIZON):
            seen = torch.as_tensor(observations)
            masks = torch.as_tensor(infos["action_mask"] != 0)
            choices, values = policy(seen, masks)
            actions = choices.sample()
            observations, rewards, terminated, truncated, infos = envs.step(actions.numpy())
            outcome = torch.as_tensor(rewards / 10), torch.as_tensor(~(terminated | truncated))
            steps.append((seen, masks, actions, choices.log_prob(actions), values, *outcome))
        seen, masks, actions, log_chances, values, rewards, goes_on = map(torch.stack, zip(*steps, strict=True))
        following = policy(torch.as_tensor(observations), torch.as_tensor(infos["action_mask"] != 0))[1]
        advantages = torch.zeros_like(values)
        running = 0
        for step in reversed(range(HORIZON)):
            running = rewards[step] + GAMMA * goes_on[step] * (following + LAMBDA * running) - values[step]
            advantages[step] = running
            following = values[step]

    rollout = [part.flatten(0, 1) for part in (seen, masks, actions, log_chances, advantages, advantages + values)]
    for rows in torch.randperm(GAMES * HORIZON).split(256):
        seen, masks, actions, log_chances, advantages, returns = (part[rows] for part in rollout)
        choices, values = policy(seen, masks)
        ratio = (choices.log_prob(actions) - log_chances).exp()
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages).mean()
        optimizer.zero_grad()
        (0.5 * (values - returns).square().mean() - gain - 0.01 * choices.entropy().mean()).backward()
        optimizer.step()

result = compare({"mine": policy, "random": "random", "greedy": "greedy"}, GAME, 1000)
print(result)
