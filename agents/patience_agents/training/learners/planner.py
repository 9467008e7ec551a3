"""Learning the planner's value from its own games: by TD(λ), or by looking ahead from their turns."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from patience_agents.players.planner import make_evaluator
from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists import tactics_for
from patience_agents.specialists.choosing import new_turn
from patience_agents.specialists.evaluator import Evaluator
from patience_agents.storage.checkpoint import Tensors
from patience_agents.training.learners.close_calls import RIVALS, close_call_kernel
from patience_agents.training.learners.general_planner import GeneralPlannerLearner
from patience_agents.training.learners.learner import FUSED, Learner, Tally, make_network, prefixed
from patience_agents.training.learners.self_play import MAX_TURNS, NOTE, feature_kernel, play_kernel
from patience_agents.training.recipe import Recipe
from patience_agents.training.settings import planner_games
from patience_gym.lowlevel import in_slices

KEPT_ANYWAY = 0.1  # the share of hopeless turns that is learned from
EPOCHS = 2  # over close calls, which cost far more to find than to learn from
CONTRAST = 20.0
LEAST_VARIANCE = 0.01  # so that settled games do not outweigh open ones


def new_planner_learner(recipe: Recipe, device: str) -> Learner:
    return (GeneralPlannerLearner if recipe.settings.get("features") == "generic" else PlannerLearner)(recipe, device)


class PlannerLearner(Learner):
    def __init__(self, recipe: Recipe, device: str) -> None:
        super().__init__(recipe)
        games = planner_games(recipe.steps, recipe.settings)
        self.engine = recipe.training_config.new_engine(games)
        self.device = torch.device(device)
        self.threads = 1 if device == "cpu" else os.cpu_count() or 1  # one core cannot keep a GPU busy
        self.rules, self.planning = self.engine.game.playing_rules, tactics_for(self.engine.game, "planning")
        inputs = self.planning.turn_size(self.rules, recipe.settings["detailed"])
        self.model = make_network(inputs, recipe.settings["layers"], OUTCOMES).to(self.device)
        self.optimizer = torch.optim.Adam(self.model.parameters(), fused=FUSED)
        self.positions = np.zeros((games, MAX_TURNS), self.engine.records.dtype)
        self.features = np.zeros(
            (games * MAX_TURNS, RIVALS if recipe.settings["determinizations"] else 1, inputs), np.float32
        )

    def weights(self) -> Tensors:
        return prefixed("value", self.model.state_dict())

    def learn(self) -> Tally:
        engine, slots, settings = self.engine, np.arange(self.engine.size), self.recipe.settings
        engine.seed(self.steps << 32 | self.recipe.seed, slots)
        engine.start(slots)
        evaluator = make_evaluator(engine.game, self.weights(), settings)._replace(beam=0)
        notes, won = np.zeros(self.positions.shape, NOTE), np.zeros(engine.size, np.bool_)
        playing = engine.records, engine.masks, self.positions, notes, won
        self._share(play_kernel, evaluator, playing, settings["td_lambda"])

        # Choices matter most where hopes are high. Picking by the prediction, not the result, adds no bias.
        turns = np.flatnonzero(notes["is_guess"])
        if len(turns):
            stakes = notes["stake"].ravel()[turns]
            turns = turns[torch.rand(len(turns)).numpy() < KEPT_ANYWAY + stakes / max(stakes.mean(), 1e-9) / 2]
            turns = turns[torch.randperm(len(turns)).numpy()]
            self.optimizer.param_groups[0]["lr"] = self.learning_rate
            if settings["determinizations"]:
                self._learn_from_close_calls(evaluator, self.positions.ravel()[turns])
            else:
                self._learn_from_returns(evaluator, self.positions.ravel()[turns], notes.ravel()[turns])
        self.steps += int(engine.records["steps"].sum())
        return Tally(engine.size, int(won.sum()), int(engine.records["score"].sum()))

    def _share(
        self, kernel: Callable[..., Any], evaluator: Evaluator, arrays: Any, *more: float, turns: int = 1
    ) -> None:
        def work(*slices: np.ndarray) -> None:
            spaces = (new_turn(self.rules, self.planning, evaluator) for _ in range(turns))
            kernel(self.rules, self.planning)(evaluator, *spaces, *more, *slices)

        in_slices(work, arrays, self.threads, len(arrays[0]) // self.threads + 1)

    def _learn_from_returns(self, evaluator: Evaluator, positions: np.ndarray, notes: np.ndarray) -> None:
        features = self.features[: len(notes), 0]
        self._share(feature_kernel, evaluator, (positions, notes, features))
        batches = self._count_batches(len(notes))
        split = (self._tensor(rows).tensor_split(batches) for rows in (features, notes["target"].copy()))
        for inputs, targets in zip(*split, strict=True):
            self._descend(binary_cross_entropy_with_logits(self.model(inputs), targets))

    def _learn_from_close_calls(self, evaluator: Evaluator, positions: np.ndarray) -> None:
        """An error that all of a turn's choices share changes no move, so the rest of it counts extra."""
        size, weights = (
            len(positions),
            self._tensor(evaluator.outcome_weights / max(evaluator.outcome_weights.sum(), 1e-9)).float(),
        )
        counts, features = np.zeros(size, np.int64), self.features[:size]
        found = np.zeros((size, RIVALS, OUTCOMES), np.float32)
        arrays = positions, torch.rand(size).numpy(), counts, features, found
        self._share(close_call_kernel, evaluator, arrays, self.recipe.settings["determinizations"], turns=2)
        studied = np.flatnonzero(counts)
        for _ in range(EPOCHS if len(studied) else 0):
            for batch in np.array_split(
                studied[torch.randperm(len(studied)).numpy()], self._count_batches(counts.sum())
            ):
                turns, places = np.nonzero(np.arange(RIVALS) < counts[batch, None])
                logits = self.model(self._tensor(features[batch[turns], places]))
                targets = self._tensor(found[batch[turns], places])
                contrast = _contrast(logits.sigmoid(), targets, weights, self._tensor(turns))
                self._descend(binary_cross_entropy_with_logits(logits, targets) + CONTRAST * contrast)

    def _count_batches(self, examples: int) -> int:
        return max(examples // self.recipe.settings["batch_size"], 1)

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self.device)

    def _descend(self, loss: torch.Tensor) -> None:
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()


def _contrast(chances: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor, turns: torch.Tensor) -> torch.Tensor:
    """The squared error in each choice's lead over its turn's mean, as a share of the variance of the outcome."""

    def turn_means(values: torch.Tensor) -> torch.Tensor:
        return (torch.zeros_like(values).index_add(0, turns, values)[turns]) / turns.bincount()[turns]

    errors, variances = (chances - targets) @ weights, (chances * (1 - chances)).detach() @ weights
    return ((errors - turn_means(errors)) ** 2 / (turn_means(variances) + LEAST_VARIANCE)).mean()
