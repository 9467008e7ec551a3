"""Training a Stable-Baselines3 algorithm on the native vector environment, one update at a time."""

import inspect
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from patience_agents import sb3_internals
from patience_agents.players.torch_policy import TorchPolicyAgent
from patience_agents.runtime.generators import borrowed_generators
from patience_agents.storage.checkpoint import Tensors, section
from patience_agents.storage.migrations import loop_memories
from patience_agents.training.design import Transitions
from patience_agents.training.learners.learner import Learner, Tally, load_design_weights
from patience_agents.training.learners.vec_env import PatienceVecEnv
from patience_agents.training.recipe import Recipe
from patience_agents.training.settings import ClassSettings
from patience_gym.lowlevel import Step, upgrade_records

OFF_POLICY_STEPS = 1024  # in an update
REPLAY_BUFFER_SIZE = 20_000  # It is part of every checkpoint, so Stable-Baselines3's million is too many.


class TrainingEnv(PatienceVecEnv):
    """Pays the design's shaped reward, or else the reward `pay`, and tallies the games that end."""

    def __init__(self, recipe: Recipe, n_envs: int, observation: str, pay: Callable[[Step], np.ndarray]) -> None:
        super().__init__(recipe.game, n_envs, observation=observation, **recipe.training_config.given)
        self.pay = pay
        self.tally = Tally()
        self.shaping: Any = recipe.design if recipe.design and recipe.design.reward else None
        self.engine.warns = False  # An algorithm that takes no masks has to learn that an illegal move does nothing.

    def step_async(self, actions: np.ndarray) -> None:
        super().step_async(actions)
        if self.shaping:
            self._before = self.engine.observe(kind=self.shaping.observation)

    def _rewards(self, step: Step) -> np.ndarray:
        ended = step.terminated | step.truncated
        self.tally.games += int(ended.sum())
        self.tally.wins += int(step.won.sum())
        self.tally.score += int(step.scores[ended].sum())
        self.tally.truncated += int((ended & ~step.terminated).sum())
        rewards = self._shaped_rewards(step) if self.shaping else self.pay(step)
        return rewards.astype(np.float32)

    def _shaped_rewards(self, step: Step) -> np.ndarray:
        after = self.engine.observe(kind=self.shaping.observation)
        played = Transitions(self._before, self._actions, after, step.rewards, step.scores, step.terminated, step.won)
        copied = Transitions(*map(np.array, played))  # The user's function may write to its arguments.
        rewards = np.asarray(self.shaping.reward(copied))
        if rewards.shape != (self.num_envs,) or rewards.dtype.kind not in "biuf" or not np.isfinite(rewards).all():
            raise ValueError(
                f"{self.shaping.name}'s reward must give a finite number for each of {self.num_envs} games, "
                f"not {rewards!r:.60}"
            )
        return rewards

    def _infos(self, step: Step) -> list[dict[str, Any]]:
        """An algorithm needs only the entries that are added when a game ends."""
        return [{} for _ in range(self.num_envs)]


class StableBaselinesLearner(Learner):
    """Drives an instance of the Stable-Baselines3 class `kind`, which is made with `arguments`."""

    env_class = TrainingEnv

    def __init__(
        self, recipe: Recipe, device: str, kind: Any, n_envs: int, observation: str, arguments: Mapping[str, Any]
    ) -> None:
        super().__init__(recipe)
        self.env = self.env_class(recipe, n_envs, observation, self._pay)
        if "learning_rate" in recipe.settings:
            arguments = {**arguments, "learning_rate": lambda _: self.learning_rate}
        self.algorithm = kind(env=self.env, seed=recipe.seed, device=torch.device(device), **arguments)
        self.algorithm.set_logger(Logger(None, []))
        sb3_internals.set_total_steps(self.algorithm, recipe.steps)
        self.model = self.algorithm.policy
        self.optimizer = self.algorithm.policy.optimizer
        self.is_off_policy = hasattr(self.algorithm, "replay_buffer")
        self.env.reset()

    def learn(self) -> Tally:
        # The games in progress, and any replay buffer, are all that carries over from the last update.
        engine = self.env.engine
        sb3_internals.continue_from(self.algorithm, self.steps, engine.observe(), engine.records["steps"] == 0)
        self.env.tally = Tally()
        steps = 1  # An on-policy algorithm always finishes its rollout.
        if self.is_off_policy:
            steps = OFF_POLICY_STEPS
            self.env.action_space.seed(int(torch.randint(2**31, ())))  # It explores by sampling this space.
        self.algorithm.learn(steps, reset_num_timesteps=False, log_interval=None)
        self.steps = self.algorithm.num_timesteps
        return replace(self.env.tally, metrics=sb3_internals.logged_metrics(self.algorithm))

    def _pay(self, step: Step) -> np.ndarray:
        """Return the rewards to learn from. A plain network learns best when it is paid as it scores."""
        return self.recipe.settings["card_reward"] * step.rewards + self.recipe.settings["win_reward"] * step.won

    def share(self, first: Learner) -> None:
        super().share(first)
        self.algorithm.policy.optimizer = first.optimizer

    def state(self) -> Tensors:
        engine = self.env.engine
        games = _fields(engine.records) | {"masks": engine.masks, "streams": engine.streams}
        if engine.avoids_loops:
            games |= {f"memory.{name}": array for name, array in _fields(engine.memories).items()}
        state = super().state() | {f"games.{name}": array.copy() for name, array in games.items()}
        if self.is_off_policy:
            state |= {f"buffer.{name}": array for name, array in sb3_internals.replay_state(self.algorithm).items()}
        return state

    def restore(self, state: Tensors) -> None:
        super().restore(state)
        if self.is_off_policy:
            sb3_internals.restore_replay_state(self.algorithm, section("buffer", state))
        games = section("games", state)
        if self.recipe.origin and len(games["streams"]) != self.env.num_envs:
            return  # A short run has been extended, and now plays more games at once. They start afresh.
        engine = self.env.engine
        engine.records[...] = upgrade_records(games, engine.records.dtype)
        engine.masks[...] = games["masks"]
        engine.streams[...] = games["streams"]
        engine.memories = loop_memories(section("memory", games), engine.memories.dtype, len(engine.memories))

    @staticmethod
    def policy_player(recipe: Recipe, weights: Tensors) -> TorchPolicyAgent:
        """Return the agent of a design with its own network or class, which plays through its torch policy."""
        with borrowed_generators():
            policy = recipe.algorithm.new_learner(replace(recipe, config=recipe.config.only()), "cpu").model
        load_design_weights(policy, weights, recipe.name)
        return TorchPolicyAgent(recipe.config, policy)


class ClassLearner(StableBaselinesLearner):
    """Trains the Stable-Baselines3 class that a user's design names."""

    def __init__(self, recipe: Recipe, device: str) -> None:
        design = recipe.design
        assert design
        if not hasattr(design.algo, "collect_rollouts") or "MlpLstmPolicy" in design.algo.policy_aliases:
            raise ValueError(
                f"{design.algo.__name__} cannot be trained one update at a time, with all its state in a checkpoint. "
                "Train it yourself, and pass the model to compare"
            )
        arguments: dict[str, Any] = {"policy": "MlpPolicy"}
        if "buffer_size" in inspect.signature(design.algo).parameters:
            arguments["buffer_size"] = REPLAY_BUFFER_SIZE
        arguments |= {name: value for name, value in recipe.settings.items() if name not in ClassSettings.model_fields}
        arguments |= design.arguments
        if "policy_kwargs" in arguments:  # A2C writes its optimiser into this dict, which another design may share.
            arguments["policy_kwargs"] = copy(arguments["policy_kwargs"])
        super().__init__(recipe, device, design.algo, recipe.settings["n_envs"], design.observation, arguments)


def _fields(records: np.ndarray) -> Tensors:
    return {name: records[name] for name in records.dtype.names or ()}
