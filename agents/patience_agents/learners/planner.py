"""Learning the planner's value by TD(λ) from its own games."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from patience_agents.learners.batches import FEWEST_UPDATES
from patience_agents.learners.learner import FUSED, Learner, Tally, make_network, prefixed
from patience_agents.learners.self_play import MAX_TURNS, NOTE, example_kernel, play_kernel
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
        inputs, choices = self.planning.turn_size(self.rules), 1 + recipe.settings["rivals"]
        self.model = make_network(inputs, recipe.settings["layers"], OUTCOMES).to(self.device)
        self.optimizer = torch.optim.Adam(self.model.parameters(), fused=FUSED)
        self.positions = np.zeros((games, MAX_TURNS), self.engine.tables.dtype)
        self.features = np.zeros((games * MAX_TURNS, choices, inputs), np.float32)
        self.targets = np.zeros((games * MAX_TURNS, choices, OUTCOMES), np.float32)

    def weights(self) -> Tensors:
        return prefixed("value", self.model.state_dict())

    def _update(self) -> Tally:
        engine, slots = self.engine, np.arange(self.engine.size)
        engine.seed(self.steps << 32 | self.recipe.seed, slots)
        engine.start(slots)
        judge = make_judge(engine.game, self.weights(), self.recipe.settings)._replace(beam=0)
        notes, won = np.zeros(self.positions.shape, NOTE), np.zeros(engine.size, np.bool_)
        playing = engine.tables, engine.masks, self.positions, notes, won
        self._share(play_kernel, judge, 1, [self.recipe.settings["td_lambda"]], playing)

        # Choices matter most where hopes are high. Picking by the prediction, not the result, adds no bias.
        turns = np.flatnonzero(notes["choices"])
        if len(turns):
            stakes = notes["stake"].ravel()[turns]
            picked = np.random.random(len(turns)) < KEPT_ANYWAY + stakes / max(stakes.mean(), 1e-9) / 2
            turns = np.random.permutation(turns[picked])
            kept, features, targets = notes.ravel()[turns], self.features[: len(turns)], self.targets[: len(turns)]
            self._share(example_kernel, judge, 2, [], (self.positions.ravel()[turns], kept, features, targets))
            self._fit(features, targets, np.arange(features.shape[1]) < kept["choices"][:, None])
        self.steps += int(engine.tables["steps"].sum())
        return Tally(engine.size, int(won.sum()), int(engine.tables["score"].sum()))

    def _share(self, kernel: Callable[..., Any], judge: Judge, turns: int, more: list[Any], arrays: Any) -> None:
        def work(*slices: np.ndarray) -> None:
            room = (new_turn(self.rules, self.planning, judge) for _ in range(turns))
            kernel(self.rules, self.planning)(judge, *room, *more, *slices)

        in_slices(work, arrays, self.threads, len(arrays[0]) // self.threads + 1)

    def _fit(self, *examples: np.ndarray) -> None:
        settings = self.recipe.settings
        self.optimizer.param_groups[0]["lr"] = self.learning_rate
        batches = max(len(examples[0]) // settings["batch_size"], 1)
        split = (torch.as_tensor(rows, device=self.device).tensor_split(batches) for rows in examples)
        for features, targets, is_listed in zip(*split, strict=True):
            logits, listed = self.model(features), is_listed[..., None]
            # The gradient of cross-entropy. What a turn's choices get wrong alike changes no move, so the rest counts more.
            errors = (logits.detach().sigmoid() - targets) * listed
            unshared = (errors - errors.sum(1, keepdim=True) / listed.sum(1, keepdim=True)) * listed
            self.optimizer.zero_grad()
            logits.backward((errors + settings["contrast"] * unshared) / errors.numel())
            self.optimizer.step()
