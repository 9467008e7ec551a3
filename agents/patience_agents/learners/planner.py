"""Learning the planner's value by TD(λ) from its own games."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from patience_agents.learners.batches import FEWEST_UPDATES
from patience_agents.learners.learner import FUSED, Learner, Tally, make_network, prefixed
from patience_agents.learners.self_play import MAX_TURNS, NOTE, feature_kernel, play_kernel
from patience_agents.players.planner import make_judge
from patience_agents.store.checkpoint import Tensors
from patience_agents.store.recipe import Recipe
from patience_agents.tactics import tactics_for
from patience_agents.tactics.choosing import new_turn
from patience_agents.tactics.outcomes import OUTCOMES, Judge
from patience_gym.engine.batch import Engine
from patience_gym.engine.threads import in_slices

KEPT_ANYWAY = 0.1  # the share of hopeless turns that is learned from
TYPICAL_STEPS = 64  # in a game


class PlannerLearner(Learner):
    def __init__(self, recipe: Recipe, device: str) -> None:
        super().__init__(recipe)
        games = min(recipe.settings["games"], max(recipe.steps // (FEWEST_UPDATES * TYPICAL_STEPS), 1))
        self.engine = Engine(recipe.game, games, **recipe.env_options, **recipe.training_options)
        self.device = torch.device(device)
        self.threads = 1 if device == "cpu" else os.cpu_count() or 1  # one core cannot keep a GPU busy
        self.rules, self.planning = self.engine.game.playing_rules, tactics_for(self.engine.game, "planning")
        inputs = self.planning.turn_size(self.rules)
        self.model = make_network(inputs, recipe.settings["layers"], OUTCOMES).to(self.device)
        self.optimizer = torch.optim.Adam(self.model.parameters(), fused=FUSED)
        self.positions = np.zeros((games, MAX_TURNS), self.engine.tables.dtype)
        self.features = np.zeros((games * MAX_TURNS, inputs), np.float32)

    def weights(self) -> Tensors:
        return prefixed("value", self.model.state_dict())

    def _update(self) -> Tally:
        engine, slots = self.engine, np.arange(self.engine.size)
        engine.seed(self.steps << 32 | self.recipe.seed, slots)
        engine.start(slots)
        judge = make_judge(engine.game, self.weights(), self.recipe.settings)._replace(beam=0)
        notes, won = np.zeros(self.positions.shape, NOTE), np.zeros(engine.size, np.bool_)
        playing = engine.tables, engine.masks, self.positions, notes, won
        self._share(play_kernel, judge, playing, self.recipe.settings["td_lambda"])

        # Choices matter most where hopes are high. Picking by the prediction, not the result, adds no bias.
        turns = np.flatnonzero(notes["is_guess"])
        if len(turns):
            stakes = notes["stake"].ravel()[turns]
            turns = turns[torch.rand(len(turns)).numpy() < KEPT_ANYWAY + stakes / max(stakes.mean(), 1e-9) / 2]
            turns = turns[torch.randperm(len(turns)).numpy()]
            kept, features = notes.ravel()[turns], self.features[: len(turns)]
            self._share(feature_kernel, judge, (self.positions.ravel()[turns], kept, features))
            self._fit(features, kept["target"].copy())
        self.steps += int(engine.tables["steps"].sum())
        return Tally(engine.size, int(won.sum()), int(engine.tables["score"].sum()))

    def _share(self, kernel: Callable[..., Any], judge: Judge, arrays: Any, *more: float) -> None:
        def work(*slices: np.ndarray) -> None:
            kernel(self.rules, self.planning)(judge, new_turn(self.rules, self.planning, judge), *more, *slices)

        in_slices(work, arrays, self.threads, len(arrays[0]) // self.threads + 1)

    def _fit(self, *examples: np.ndarray) -> None:
        self.optimizer.param_groups[0]["lr"] = self.learning_rate
        batches = max(len(examples[0]) // self.recipe.settings["batch_size"], 1)
        split = (torch.as_tensor(rows, device=self.device).tensor_split(batches) for rows in examples)
        for features, targets in zip(*split, strict=True):
            self.optimizer.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(self.model(features), targets).backward()
            self.optimizer.step()
