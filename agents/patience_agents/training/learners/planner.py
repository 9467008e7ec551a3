"""Learning a specialist planner's value from its own games: by TD(λ), or by looking ahead from their turns."""

import os
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from patience_agents.players.planner import make_evaluator
from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists import tactics_for
from patience_agents.specialists.choices import Turn, new_turn
from patience_agents.specialists.evaluator import Evaluator
from patience_agents.storage.checkpoint import Tensors
from patience_agents.training.learners.close_calls import RIVALS, close_call_kernel
from patience_agents.training.learners.general_planner import GeneralPlannerLearner
from patience_agents.training.learners.learner import FUSED, Learner, Tally, make_network, prefixed
from patience_agents.training.learners.self_play import MAX_TURNS, NOTE, play_kernel
from patience_agents.training.recipe import Recipe
from patience_agents.training.settings import planner_games
from patience_gym.lowlevel import in_slices

KEPT_ANYWAY = 0.1  # the share of hopeless turns that is learned from
EPOCHS = 2  # over close calls, which cost far more to find than to learn from
CONTRAST = 20.0  # the weight in the loss of errors in the differences between a turn's choices
LEAST_VARIANCE = 0.01  # This keeps settled games from outweighing open ones.


def new_planner_learner(recipe: Recipe, device: str) -> Learner:
    """Return the learner of the general planner or of the game's specialist, as the setting `features` says."""
    if recipe.settings.get("features") == "generic":
        return GeneralPlannerLearner(recipe, device)
    return PlannerLearner(recipe, device)


class PlannerLearner(Learner):
    """Each update plays a batch of games to their ends, and then learns from a sample of their turns."""

    def __init__(self, recipe: Recipe, device: str) -> None:
        super().__init__(recipe)
        games = planner_games(recipe.steps, recipe.settings)
        self.engine = recipe.training_config.new_engine(games)
        self.rules = recipe.game.playing_rules
        self.planning = tactics_for(recipe.game, "planning")
        self.device = torch.device(device)
        self.threads = 1
        if device != "cpu":  # One core cannot keep a GPU busy.
            self.threads = os.cpu_count() or 1

        inputs = self.planning.turn_size(self.rules, recipe.settings["detailed"])
        self.model = make_network(inputs, recipe.settings["layers"], OUTCOMES).to(self.device)
        self.optimizer = torch.optim.Adam(self.model.parameters(), fused=FUSED)
        self.positions = np.zeros((games, MAX_TURNS), self.engine.records.dtype)
        self.features = np.zeros((games, MAX_TURNS, inputs), np.float32)

    def weights(self) -> Tensors:
        return prefixed("value", self.model.state_dict())

    def learn(self) -> Tally:
        engine = self.engine
        settings = self.recipe.settings
        slots = np.arange(engine.size)
        engine.seed(self.steps << 32 | self.recipe.seed, slots)
        engine.start(slots)
        evaluator = make_evaluator(engine.game, self.weights(), settings)._replace(beam=0)
        notes = np.zeros(self.positions.shape, NOTE)
        won = np.zeros(engine.size, np.bool_)

        def play(*games: np.ndarray) -> None:
            play_kernel(self.rules, self.planning)(evaluator, self._new_turn(evaluator), settings["td_lambda"], *games)

        self._in_threads(play, [engine.records, engine.masks, self.positions, notes, self.features, won])
        if not engine.masks[:, self.rules.END].all():
            raise ValueError(f"a specialist planner must end each game of {engine.game.id} within {MAX_TURNS} turns")

        if notes["is_guess"].any():
            turns = _sample_turns(notes.ravel())
            self.optimizer.param_groups[0]["lr"] = self.learning_rate
            if settings["determinizations"]:
                self._learn_from_close_calls(evaluator, self.positions.ravel()[turns])
            else:
                self._learn_from_returns(turns, notes.ravel()["target"])
        self.steps += int(engine.records["steps"].sum())
        return Tally(engine.size, int(won.sum()), int(engine.records["score"].sum()))

    def _learn_from_returns(self, turns: np.ndarray, targets: np.ndarray) -> None:
        features = self.features.reshape(len(targets), -1)
        for batch in np.array_split(turns, self._count_batches(len(turns))):
            logits = self.model(self._tensor(features[batch]))
            self._descend(binary_cross_entropy_with_logits(logits, self._tensor(targets[batch])))

    def _learn_from_close_calls(self, evaluator: Evaluator, positions: np.ndarray) -> None:
        size = len(positions)
        counts = np.zeros(size, np.int64)
        features = np.zeros((size, RIVALS, self.features.shape[-1]), np.float32)
        found = np.zeros((size, RIVALS, OUTCOMES), np.float32)

        def study(*turns: np.ndarray) -> None:
            now = self._new_turn(evaluator)
            later = self._new_turn(evaluator)
            determinizations = self.recipe.settings["determinizations"]
            close_call_kernel(self.rules, self.planning)(evaluator, now, later, determinizations, *turns)

        self._in_threads(study, [positions, torch.rand(size).numpy(), counts, features, found])
        studied = np.flatnonzero(counts)
        if not len(studied):
            return

        weights = self._tensor(evaluator.outcome_weights / max(evaluator.outcome_weights.sum(), 1e-9)).float()
        for _ in range(EPOCHS):
            for batch in np.array_split(_shuffled(studied), self._count_batches(counts.sum())):
                turns, places = np.nonzero(np.arange(RIVALS) < counts[batch, None])
                logits = self.model(self._tensor(features[batch[turns], places]))
                targets = self._tensor(found[batch[turns], places])
                contrast = _contrast(logits.sigmoid(), targets, weights, self._tensor(turns))
                self._descend(binary_cross_entropy_with_logits(logits, targets) + CONTRAST * contrast)

    def _new_turn(self, evaluator: Evaluator) -> Turn:
        return new_turn(self.rules, self.planning, evaluator)

    def _in_threads(self, work: Callable[..., None], arrays: Sequence[np.ndarray]) -> None:
        in_slices(work, arrays, self.threads, len(arrays[0]) // self.threads + 1)

    def _count_batches(self, examples: int) -> int:
        return max(examples // self.recipe.settings["batch_size"], 1)

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self.device)

    def _descend(self, loss: torch.Tensor) -> None:
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()


def _sample_turns(notes: np.ndarray) -> np.ndarray:
    """Choices matter most where hopes are high. Sampling by the prediction, and not the result, adds no bias."""
    turns = np.flatnonzero(notes["is_guess"])
    values = notes["value"][turns]
    chances = KEPT_ANYWAY + values / max(values.mean(), 1e-9) / 2
    return _shuffled(turns[torch.rand(len(turns)).numpy() < chances])


def _shuffled(items: np.ndarray) -> np.ndarray:
    return items[torch.randperm(len(items)).numpy()]


def _contrast(chances: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor, turns: torch.Tensor) -> torch.Tensor:
    """The squared error in each choice's lead over its turn's mean, as a share of the variance of the outcome.

    An error that all of a turn's choices share changes no move, so this counts only the rest.
    """

    def turn_means(values: torch.Tensor) -> torch.Tensor:
        return torch.zeros_like(values).index_add(0, turns, values)[turns] / turns.bincount()[turns]

    errors = (chances - targets) @ weights
    variances = (chances * (1 - chances)).detach() @ weights
    return ((errors - turn_means(errors)) ** 2 / (turn_means(variances) + LEAST_VARIANCE)).mean()
