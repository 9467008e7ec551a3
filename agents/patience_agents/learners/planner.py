"""Learning the planner's value by TD(λ) from its own games."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch

from patience_agents.learners.batches import FEWEST_UPDATES
from patience_agents.learners.learner import FUSED, Learner, Tally, make_network, prefixed
from patience_agents.players.planner import make_judge
from patience_agents.store.checkpoint import Tensors
from patience_agents.store.recipe import Recipe
from patience_agents.tactics import tactics_for
from patience_agents.tactics.outcomes import MAX_PLAN, OUTCOMES, Judge, known_outcomes, worth_of
from patience_agents.tactics.roles import Planning
from patience_gym.cards import PACK
from patience_gym.engine.batch import Engine
from patience_gym.engine.kernels import advance
from patience_gym.jit import bits
from patience_gym.jit.compiler import kernel
from patience_gym.rules.roles import CompiledRules

MAX_TURNS = PACK  # each turn deals, or moves a card that never makes progress again
KEPT_ANYWAY = 0.1  # the share of hopeless turns that is learned from
TYPICAL_STEPS = 64  # in a game


class PlannerLearner(Learner):
    def __init__(self, recipe: Recipe, device: str) -> None:
        super().__init__(recipe)
        games = min(recipe.settings["games"], max(recipe.steps // (FEWEST_UPDATES * TYPICAL_STEPS), 1))
        self.engine = Engine(recipe.game, games, **recipe.env_options, **recipe.training_options)
        self.device = torch.device(device)
        self.rules, self.planning = self.engine.game.playing_rules, tactics_for(self.engine.game, "planning")
        inputs = self.planning.turn_size(self.rules)
        self.model = make_network(inputs, recipe.settings["layers"], OUTCOMES).to(self.device)
        self.optimizer = torch.optim.Adam(self.model.parameters(), fused=FUSED)
        self.features = np.empty((games * MAX_TURNS, inputs), np.float32)
        self.targets = np.empty((games * MAX_TURNS, OUTCOMES), np.float32)
        self.stakes = np.empty(games * MAX_TURNS, np.float32)

    def weights(self) -> Tensors:
        return prefixed("value", self.model.state_dict())

    def _update(self) -> Tally:
        engine, settings, slots = self.engine, self.recipe.settings, np.arange(self.engine.size)
        engine.seed(self.steps << 32 | self.recipe.seed, slots)
        engine.start(slots)
        judge = make_judge(engine.game, self.weights(), settings)._replace(beam=0)
        turns, wins = _self_play_kernel(self.rules, self.planning)(
            judge,
            self.planning.new_workspace(judge),
            engine.tables,
            engine.masks,
            settings["td_lambda"],
            self.features,
            self.targets,
            self.stakes,
        )

        self.optimizer.param_groups[0]["lr"] = self.learning_rate
        features, targets = (
            torch.as_tensor(rows[:turns], device=self.device) for rows in (self.features, self.targets)
        )
        # Choices matter most where hopes are high. Picking by the prediction, not the result, adds no bias.
        stakes = torch.as_tensor(self.stakes[:turns])
        chosen = torch.nonzero(torch.rand(turns) < KEPT_ANYWAY + stakes / stakes.mean() / 2).flatten()
        for batch in chosen[torch.randperm(len(chosen))].tensor_split(max(len(chosen) // settings["batch_size"], 1)):
            if len(batch):
                logits = self.model(features.index_select(0, batch.to(self.device)))
                self.optimizer.zero_grad()
                torch.nn.functional.binary_cross_entropy_with_logits(logits, targets[batch]).backward()
                self.optimizer.step()
        self.steps += int(engine.tables["steps"].sum())
        return Tally(engine.size, wins, int(engine.tables["score"].sum()))


@cache
def _self_play_kernel(rules: CompiledRules, planning: Planning) -> Callable[..., tuple[int, int]]:
    @kernel
    def play_out(
        judge: Judge,
        workspace: Any,
        tables: np.ndarray,
        masks: np.ndarray,
        td_lambda: float,
        features: np.ndarray,
        targets: np.ndarray,
        stakes: np.ndarray,
    ) -> tuple[int, int]:
        """Play each game to its end, recording each turn's position, hopes and λ-return. Return turns and wins."""
        moves, returns = bits.scratch(MAX_PLAN, np.uint8), bits.scratch(OUTCOMES, np.float32)
        exact, turns, wins, end = bits.scratch(MAX_TURNS, np.bool_), 0, 0, rules.END
        for slot in range(len(tables)):
            table, mask, first = tables[slot], masks[slot], turns
            while not mask[end]:
                count, exact[turns - first] = planning.plan(
                    rules, judge, table, workspace, moves, features[turns], targets[turns]
                )
                stakes[turns] = worth_of(judge, targets[turns])
                for move in moves[:count]:
                    advance(rules, table, mask, move, False)
                turns += 1
            table.steps = max(table.steps, 1)  # a dead deal takes the step `end`
            wins += table.score == rules.perfect_score(table)

            known_outcomes(judge, rules.perfect_score(table) - table.score, returns)
            for turn in range(turns - 1, first - 1, -1):
                for outcome in range(OUTCOMES):
                    predicted = targets[turn, outcome]
                    targets[turn, outcome] = predicted if exact[turn - first] else returns[outcome]
                    returns[outcome] = (1 - td_lambda) * predicted + td_lambda * targets[turn, outcome]
        return turns, wins

    return play_out
