"""MaskablePPO on the native vector environment, driven one update at a time."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from patience_agents.learners.batches import ppo_batches
from patience_agents.learners.learner import FUSED, Learner, Tally, prefixed
from patience_agents.learners.move_policy import MovePolicy
from patience_agents.learners.plain_policy import PlainPolicy
from patience_agents.learners.vec_env import PatienceVecEnv
from patience_agents.players.policy import RELABELLED
from patience_agents.store.checkpoint import Tensors
from patience_agents.store.recipe import Recipe
from patience_gym.engine.batch import Step

_PASSED_ON = ("n_steps", "n_epochs", "gamma", "gae_lambda", "clip_range", "ent_coef", "vf_coef")


class TrainingEnv(PatienceVecEnv):
    """Pays the rewards that a recipe asks for, and tallies the games that end."""

    def __init__(self, recipe: Recipe, n_envs: int, observation: str, pay: Callable[[Step], np.ndarray]) -> None:
        super().__init__(recipe.game, n_envs, observation=observation, **recipe.training_config.given)
        self.pay, self.tally = pay, Tally()

    def _rewards(self, step: Step) -> np.ndarray:
        ended = step.terminated | step.truncated
        self.tally.games += int(ended.sum())
        self.tally.wins += int(step.won.sum())
        self.tally.score += int(step.scores[ended].sum())
        self.tally.truncated += int((ended & ~step.terminated).sum())
        return self.pay(step).astype(np.float32)

    def _infos(self, step: Step) -> list[dict[str, Any]]:
        """PPO needs only what is added when a game ends."""
        return [{} for _ in range(self.num_envs)]


class _PpoLearner(Learner):
    def __init__(self, recipe: Recipe, device: str, observation: str, policy: Any, **design: Any) -> None:
        super().__init__(recipe)
        settings = recipe.settings
        n_envs, batch_size = ppo_batches(recipe.steps, settings)
        self.env = TrainingEnv(recipe, n_envs, observation, self._pay)
        self.ppo = MaskablePPO(
            policy,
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

    @abstractmethod
    def _pay(self, step: Step) -> np.ndarray:
        """The rewards that it learns from."""

    def state(self) -> Tensors:
        return super().state() | {f"games.{name}": array.copy() for name, array in self._games().items()}

    def restore(self, state: Tensors) -> None:
        super().restore(state)
        if self.recipe.origin and len(state["games.streams"]) != self.env.num_envs:
            return  # a short run has been extended, and now plays more games at once
        for name, array in self._games().items():
            array[...] = state[f"games.{name}"]

    def _games(self) -> Tensors:
        engine = self.env.engine
        fields = {name: engine.tables[name] for name in engine.tables.dtype.names or ()}
        if engine.avoids_loops:
            fields |= {f"memory.{name}": engine.memories[name] for name in engine.memories.dtype.names or ()}
        return fields | {"masks": engine.masks, "streams": engine.streams}


class MoveLearner(_PpoLearner):
    def __init__(self, recipe: Recipe, device: str) -> None:
        design = {name: recipe.settings[name] for name in ("layers", "sharpness", "features")}
        super().__init__(
            recipe, device, "compact", MovePolicy, env_id=recipe.game, env_options=recipe.config.rule_options, **design
        )

    def _pay(self, step: Step) -> np.ndarray:
        """The whole game's value, from 0 to 1: a share for winning, the rest for coming near."""
        shortfall, settings = np.abs(self.env.engine.perfect_scores() - step.scores), self.recipe.settings
        if self.recipe.game.rules.EXTENDED:  # turning cards up comes long before any score
            shortfall += self.env.engine.tables["down"].sum(axis=1, dtype=np.int64)
        nearness = np.exp(-shortfall / settings["near_miss_cards"])
        return (settings["win_share"] * step.won + (1 - settings["win_share"]) * nearness) * step.terminated

    def weights(self) -> Tensors:
        policy: Any = self.ppo.policy
        weights = prefixed("actor", policy.actor().state_dict()) | prefixed("cards", policy.cards.state_dict())
        if self.recipe.game.rules.EXTENDED and policy.features == "generic":
            weights["cards.table"][policy.cards.unused_rows(self.optimizer)] = 0
        return weights

    def _load_player(self, layers: Mapping[str, torch.Tensor]) -> None:
        """Only the logit was saved. The values start from their likely part in it, with little say at first."""
        share = 1 / max(self.recipe.settings["sharpness"], 1)
        last = {name: torch.cat([share * layers[name], (1 - share) * layers[name]]) for name in ("4.weight", "4.bias")}
        self.model.get_parameter("log_sharpness").data.zero_()
        for part in map(self.model.get_submodule, ("network", "cards")):
            part.load_state_dict({name: last.get(name, layers[name]) for name in part.state_dict()})


class MlpLearner(_PpoLearner):
    def __init__(self, recipe: Recipe, device: str) -> None:
        design = {name: recipe.settings[name] for name in ("layers", "shared_trunk", "relabel")}
        if design["shared_trunk"] or design["relabel"]:
            game = {"env_id": recipe.game, "env_options": recipe.config.rule_options}
            super().__init__(recipe, device, "compact", PlainPolicy, **game, **design)
        else:
            super().__init__(
                recipe, device, "default", "MlpPolicy", net_arch=design["layers"], activation_fn=torch.nn.ReLU
            )

    def _pay(self, step: Step) -> np.ndarray:
        """A plain network learns best if it is paid as it scores."""
        return self.recipe.settings["card_reward"] * step.rewards + self.recipe.settings["win_reward"] * step.won

    def weights(self) -> Tensors:
        return prefixed(RELABELLED if self.recipe.settings["relabel"] else "actor", self._actor().state_dict())

    def _load_player(self, layers: Mapping[str, torch.Tensor]) -> None:
        self._actor().load_state_dict(layers)

    def _actor(self) -> torch.nn.Sequential:
        if isinstance(self.ppo.policy, PlainPolicy):
            return self.ppo.policy.network
        return torch.nn.Sequential(*self.ppo.policy.mlp_extractor.policy_net, self.ppo.policy.action_net)
