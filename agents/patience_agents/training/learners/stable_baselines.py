"""Any Stable-Baselines3 algorithm on the native vector environment, driven one update at a time."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from patience_agents.players.torch_policy import TorchPolicyAgent
from patience_agents.runtime.generators import borrowed_generators
from patience_agents.storage.checkpoint import Tensors, section
from patience_agents.storage.design import Design, Transitions
from patience_agents.storage.migrations import loop_memories
from patience_agents.storage.recipe import Recipe
from patience_agents.training.learners.learner import Learner, Tally
from patience_agents.training.learners.vec_env import PatienceVecEnv
from patience_gym import Game
from patience_gym.lowlevel import GameConfig, Reader, Step, upgrade_records

OFF_POLICY_STEPS = 1024  # in an update
# Each figure of the curve, with Stable-Baselines3's name for it and its sign there.
_METRICS = {
    "approx_kl": ("approx_kl", 1),
    "entropy": ("entropy_loss", -1),
    "explained_variance": ("explained_variance", 1),
}
_OURS = "steps", "n_envs", "avoid_loops", "card_reward", "win_reward"  # settings that are no arguments of an algorithm


class TrainingEnv(PatienceVecEnv):
    """Pays the rewards that a recipe asks for, and tallies the games that end."""

    def __init__(self, recipe: Recipe, n_envs: int, observation: str, pay: Callable[[Step], np.ndarray]) -> None:
        super().__init__(recipe.game, n_envs, observation=observation, **recipe.training_config.given)
        self.pay, self.tally, self.design = pay, Tally(), recipe.design
        self.engine.warns = False  # an algorithm with no masks learns that an illegal move does nothing

    def step_async(self, actions: np.ndarray) -> None:
        super().step_async(actions)
        if self.design and self.design.reward:
            self._before = self.engine.observe(kind=self.design.observation)

    def _rewards(self, step: Step) -> np.ndarray:
        ended = step.terminated | step.truncated
        self.tally.games += int(ended.sum())
        self.tally.wins += int(step.won.sum())
        self.tally.score += int(step.scores[ended].sum())
        self.tally.truncated += int((ended & ~step.terminated).sum())
        return (self._shaped(self.design, step) if self.design and self.design.reward else self.pay(step)).astype(
            np.float32
        )

    def _shaped(self, design: Any, step: Step) -> np.ndarray:
        after, own = (
            self.engine.observe(kind=design.observation),
            (step.rewards, step.scores, step.terminated, step.won),
        )
        rewards = np.asarray(
            design.reward(Transitions(self._before, np.array(self._actions), after, *map(np.copy, own)))
        )
        if rewards.shape != (self.num_envs,) or rewards.dtype.kind not in "biuf" or not np.isfinite(rewards).all():
            raise ValueError(
                f"{design.name}'s reward must give a finite number for each of {self.num_envs} games, "
                f"not {rewards!r:.60}"
            )
        return rewards

    def _infos(self, step: Step) -> list[dict[str, Any]]:
        """An algorithm needs only what is added when a game ends."""
        return [{} for _ in range(self.num_envs)]


class StableBaselinesLearner(Learner):
    def __init__(
        self, recipe: Recipe, device: str, kind: Any, n_envs: int, observation: str, arguments: Mapping[str, Any]
    ) -> None:
        super().__init__(recipe)
        self.env = TrainingEnv(recipe, n_envs, observation, self._pay)
        schedule = {"learning_rate": lambda _: self.learning_rate} if "learning_rate" in recipe.settings else {}
        self.algorithm = kind(env=self.env, seed=recipe.seed, device=torch.device(device), **{**arguments, **schedule})
        self.algorithm.set_logger(Logger(None, []))
        # It is asked for one update at a time, and would take each for the whole run.
        note_progress = self.algorithm._update_current_progress_remaining
        self.algorithm._update_current_progress_remaining = lambda done, _: note_progress(
            min(done, recipe.steps), recipe.steps
        )
        self.model, self.optimizer = self.algorithm.policy, self.algorithm.policy.optimizer
        self.buffer = getattr(self.algorithm, "replay_buffer", None)
        self.env.reset()

    def learn(self) -> Tally:
        # The games in progress, and any replay buffer, are the only state between updates.
        algorithm, self.env.tally = self.algorithm, Tally()
        algorithm._last_obs, algorithm._last_episode_starts = (
            self.env.engine.observe(),
            self.env.engine.records["steps"] == 0,
        )
        algorithm.num_timesteps, algorithm._n_calls = self.steps, self.steps // self.env.num_envs
        self.env.action_space.seed(int(torch.randint(2**31, ())) if self.buffer is not None else 0)
        algorithm.learn(
            OFF_POLICY_STEPS if self.buffer is not None else 1, reset_num_timesteps=False, log_interval=None
        )
        self.steps, logged = algorithm.num_timesteps, algorithm.logger.name_to_value
        for name, (theirs, sign) in _METRICS.items():
            if np.isfinite(logged.get(f"train/{theirs}", np.nan)):
                self.env.tally.metrics[name] = sign * float(logged[f"train/{theirs}"])
        return self.env.tally

    def _pay(self, step: Step) -> np.ndarray:
        """The rewards that it learns from, unless they are shaped. A plain network is best paid as it scores."""
        return self.recipe.settings["card_reward"] * step.rewards + self.recipe.settings["win_reward"] * step.won

    def share(self, first: Learner) -> None:
        super().share(first)
        self.algorithm.policy.optimizer = first.optimizer

    def state(self) -> Tensors:
        state = super().state() | {f"games.{name}": array.copy() for name, array in self._games().items()}
        memories = self.env.engine.memories
        if self.env.engine.avoids_loops:
            state |= {f"games.memory.{name}": memories[name].copy() for name in memories.dtype.names or ()}
        if self.buffer is not None:
            state |= {
                f"buffer.{name}": array[: self.buffer.size()].copy() for name, array in self._remembered().items()
            }
            state["buffer.place"] = np.array(
                [self.buffer.pos, self.buffer.full, self.algorithm.exploration_rate], np.float64
            )
        return state

    def restore(self, state: Tensors) -> None:
        super().restore(state)
        if self.buffer is not None:
            self.buffer.pos, self.buffer.full = int(state["buffer.place"][0]), bool(state["buffer.place"][1])
            self.algorithm.exploration_rate = state["buffer.place"][2]
            for name, array in self._remembered().items():
                array[: self.buffer.size()] = state[f"buffer.{name}"]
        if self.recipe.origin and len(state["games.streams"]) != self.env.num_envs:
            return  # a short run has been extended, and now plays more games at once
        engine = self.env.engine
        games = section("games", state)
        engine.records[...] = upgrade_records(games, engine.records.dtype)
        engine.masks[...] = games["masks"]
        engine.streams[...] = games["streams"]
        engine.memories = loop_memories(section("games.memory", state), engine.memories.dtype, len(engine.memories))

    def _games(self) -> Tensors:
        engine = self.env.engine
        fields = {name: engine.records[name] for name in engine.records.dtype.names or ()}
        return fields | {"masks": engine.masks, "streams": engine.streams}

    def _remembered(self) -> Tensors:
        return {name: array for name, array in vars(self.buffer).items() if isinstance(array, np.ndarray)}

    @classmethod
    def player(
        cls,
        game: Game,
        rule_options: Mapping[str, Any],
        weights: Tensors,
        settings: Mapping[str, Any],
        design: Any = None,
    ) -> Any:
        with borrowed_generators():
            policy = cls._blank_policy(game, rule_options, settings, design)
        try:
            policy.load_state_dict({name: torch.tensor(array) for name, array in section("model", weights).items()})
        except RuntimeError as error:
            raise ValueError(
                f"these weights do not fit the design {design.name}: {' '.join(str(error).split())}"
            ) from None
        widen = policy.observation_space.dtype != np.uint8
        return TorchPolicyAgent(game, rule_options, policy, Reader(game, rule_options).widen if widen else None)

    @classmethod
    def _blank_policy(
        cls, game: Game, rule_options: Mapping[str, Any], settings: Mapping[str, Any], design: Design
    ) -> Any:
        recipe = Recipe(GameConfig.of(game, rule_options), "", 1, 0, dict(settings), design=design)
        return ClassLearner(recipe, "cpu").model


class ClassLearner(StableBaselinesLearner):
    """A Stable-Baselines3 class that a user has named."""

    def __init__(self, recipe: Recipe, device: str) -> None:
        assert recipe.design
        design, given = recipe.design, {name: value for name, value in recipe.settings.items() if name not in _OURS}
        parameters = inspect.signature(design.algo).parameters
        if not hasattr(design.algo, "collect_rollouts") or "MlpLstmPolicy" in design.algo.policy_aliases:
            raise ValueError(
                f"{design.algo.__name__} cannot be trained one update at a time, with all its state in a checkpoint. "
                "Train it yourself, and pass the model to compare"
            )
        usual = {"policy": "MlpPolicy"} | ({"buffer_size": 20_000} if "buffer_size" in parameters else {})
        arguments = usual | given | dict(design.arguments)
        super().__init__(recipe, device, design.algo, recipe.settings["n_envs"], design.observation, arguments)
