"""MaskablePPO, with the settings of cleanrl_ppo.py. docs/learning-curves.md shows what to expect of it."""

import argparse
import time

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnvWrapper

from patience_agents import CardPolicy, compare, make_vec_env

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("game", nargs="?", default="AcesUp-v0", help="an id, or module:Id for a game of your own")
parser.add_argument("--network", choices=["cards", "plain"], default="cards")
parser.add_argument("--steps", type=int, default=1_000_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--deals", type=int, default=1000, help="for the comparison at the end")
args = parser.parse_args()

SCORE_REWARD = 0.1
WIN_REWARD = 1.0
STEP_COST = 0.005  # so that it does not pay to stall
REPORTS = 16


class ShapedReward(VecEnvWrapper):
    """Scales the score, pays for a win, charges for a step, and notes how each game ended."""

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, gains, ended, infos = self.venv.step_wait()
        rewards = SCORE_REWARD * gains - STEP_COST
        for game in np.flatnonzero(ended):
            rewards[game] += WIN_REWARD * infos[game]["is_success"]
            endings.append((infos[game]["is_success"], infos[game]["score"]))
        return observations, rewards, ended, infos


def report(_locals, _globals):
    played = model.num_timesteps
    if endings and played >= args.steps * (len(curve) + 1) / REPORTS:
        win_rate, mean_score = np.mean(endings, axis=0)
        endings.clear()
        seconds = time.process_time() - start
        curve.append({"steps": played, "cpu_seconds": seconds, "win_rate": win_rate, "mean_score": mean_score})
        print(f"{played:>9,} steps, {seconds:3.0f} CPU-seconds: {win_rate:5.1%} won, mean score {mean_score:.2f}")
    return True


torch.set_num_threads(1)  # Networks this small gain little from more.
adam = {"optimizer_kwargs": {"betas": (0.9, 0.99), "eps": 1e-6, "fused": True}}
model = MaskablePPO(
    CardPolicy if args.network == "cards" else "MlpPolicy",
    ShapedReward(make_vec_env(args.game, 256, seed=args.seed)),
    policy_kwargs={"env_id": args.game, **adam} if args.network == "cards" else adam,
    n_steps=8,
    batch_size=256,
    n_epochs=1,
    learning_rate=lambda remaining: 3e-3 * max(remaining, 0),
    gamma=0.995,
    gae_lambda=0.75,
    vf_coef=2.0,
    ent_coef=0.02,
    max_grad_norm=1.0,
    seed=args.seed,
    device="cpu",
)
endings = []  # whether each game since the last report was won, and its score
curve = []
start = time.process_time()
model.learn(args.steps, callback=report)

result = compare({"mine": model, "random": "random", "greedy": "greedy"}, args.game, args.deals)
print(result)
