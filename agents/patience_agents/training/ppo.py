"""MaskablePPO on the native vector environment, driven one update at a time."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from patience_agents.training.checkpoint import Tensors
from patience_agents.training.learner import FUSED, Learner, Tally, prefixed
from patience_agents.training.move_policy import MovePolicy
from patience_agents.training.recipe import Recipe, ppo_batches
from patience_agents.vec_env import PatienceVecEnv
from patience_gym.engine import Step

_PASSED_ON = ("n_steps", "n_epochs", "gamma", "gae_lambda", "clip_range", "ent_coef", "vf_coef")


class TrainingEnv(PatienceVecEnv):
    """Pays the rewards that a recipe asks for, and tallies the games that end."""

    def __init__(self, recipe: Recipe, n_envs: int, observation: str) -> None:
        super().__init__(recipe.env, n_envs, observation=observation, **recipe.env_options)
        self.settings, self.tally = recipe.settings, Tally()
        self.engine.start(np.arange(n_envs))
        self.perfect = int(self.engine.game.rules.perfect_score(self.engine.tables.view(np.recarray)[0]))

    def _worth(self, scores: np.ndarray) -> np.ndarray:
        """What ending with each score is worth, from 0 to 1: a share for winning, the rest for coming near."""
        shortfall, share = self.perfect - scores, self.settings["win_share"]
        return share * (shortfall == 0) + (1 - share) * np.exp(-shortfall / self.settings["near_miss_cards"])

    def _rewards(self, step: Step) -> np.ndarray:
        ended = step.terminated | step.truncated
        self.tally.games += int(ended.sum())
        self.tally.wins += int(step.won.sum())
        self.tally.score += int(step.scores[ended].sum())
        self.tally.truncated += int((ended & ~step.terminated).sum())
        if "card_reward" in self.settings:  # a plain network learns best if it is paid as it scores
            rewards = self.settings["card_reward"] * step.rewards + self.settings["win_reward"] * step.won
        else:  # MovePolicy predicts what a whole game is worth
            rewards = self._worth(step.scores) * step.terminated
        return rewards.astype(np.float32)


class PpoLearner(Learner):
    def __init__(self, recipe: Recipe, device: str) -> None:
        super().__init__(recipe)
        settings, plain = recipe.settings, recipe.algo == "ppo-mlp"
        n_envs, batch_size = ppo_batches(recipe.steps, settings)
        self.env = TrainingEnv(recipe, n_envs, "default" if plain else "compact")
        design: dict[str, Any] = (
            {"net_arch": settings["layers"], "activation_fn": torch.nn.ReLU}
            if plain
            else {
                "env_id": recipe.env,
                "env_options": recipe.env_options,
                "layers": settings["layers"],
                "sharpness": settings["sharpness"],
            }
        )
        self.ppo = MaskablePPO(
            "MlpPolicy" if plain else MovePolicy,
            self.env,
            learning_rate=lambda _: self.learning_rate,
            batch_size=batch_size,
            policy_kwargs={**design, "optimizer_kwargs": {"eps": 1e-5, "fused": FUSED}},
            seed=recipe.seed,
            device=torch.device(device),
            **{name: settings[name] for name in _PASSED_ON},
        )
        self.ppo.set_logger(Logger(None, []))
        self.model, self.optimizer = self.ppo.policy, self.ppo.policy.optimizer
        self.env.reset()

    def _update(self) -> Tally:
        # The games in progress are the only state between updates, so PPO picks up from them each time.
        self.ppo._last_obs = self.env.engine.observe()
        self.ppo._last_episode_starts = self.env.engine.tables["steps"] == 0
        self.env.tally = Tally()
        self.ppo.learn(1, reset_num_timesteps=False)
        self.steps += self.env.num_envs * self.ppo.n_steps
        return self.env.tally

    def weights(self) -> Tensors:
        policy = self.ppo.policy
        if isinstance(policy, MovePolicy):
            return prefixed("actor", policy.actor().state_dict())
        return prefixed("actor", torch.nn.Sequential(*policy.mlp_extractor.policy_net, policy.action_net).state_dict())

    def state(self) -> Tensors:
        return super().state() | {f"games.{name}": array.copy() for name, array in self._games().items()}

    def restore(self, state: Tensors) -> None:
        super().restore(state)
        for name, array in self._games().items():
            array[...] = state[f"games.{name}"]

    def _games(self) -> Tensors:
        engine = self.env.engine
        fields = {name: engine.tables[name] for name in engine.tables.dtype.names or ()}
        return fields | {"masks": engine.masks, "streams": engine.streams}
