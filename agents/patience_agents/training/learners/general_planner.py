"""Learning the general planner's value from its own games, by TD(λ) on what its search finds."""

from collections.abc import Mapping

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from patience_agents.search.beam import Beam
from patience_agents.search.outcomes import OUTCOMES
from patience_agents.search.value import LearnedValue
from patience_agents.storage.checkpoint import Tensors
from patience_agents.training.learners.backups import Backups
from patience_agents.training.learners.learner import FUSED, Learner, Tally, make_network
from patience_agents.training.learners.move_features import GenericFeatures
from patience_agents.training.recipe import Recipe
from patience_agents.training.settings import planner_games
from patience_gym.lowlevel import STEP_LIMIT


class ValueModel(torch.nn.Module):
    def __init__(self, cards: GenericFeatures, layers: list[int]) -> None:
        super().__init__()
        self.cards, self.value = cards, make_network(cards.size, layers, OUTCOMES)


class GeneralPlannerLearner(Learner):
    model: ValueModel

    def __init__(self, recipe: Recipe, device: str) -> None:
        super().__init__(recipe)
        games = planner_games(recipe.steps, recipe.settings)
        self.engine, self.device = recipe.config.with_options(avoid_loops=False).new_engine(games), torch.device(device)
        cards = GenericFeatures(recipe.game, recipe.config.rule_options, recipe.settings["detailed"])
        self.model = ValueModel(cards, recipe.settings["layers"])
        self.model.value.to(self.device)
        self.optimizer = torch.optim.Adam(self.model.parameters(), fused=FUSED and device == "cpu")

    def weights(self) -> Tensors:
        weights = {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.model.state_dict().items()}
        weights["cards.table"][self.model.cards.unused_rows(self.optimizer)] = 0
        return weights

    def _load_player(self, layers: Mapping[str, torch.Tensor]) -> None:
        self.model.load_state_dict({name: layers[name.partition(".")[2]] for name in self.model.state_dict()})

    def learn(self) -> Tally:
        engine, slots, settings = self.engine, np.arange(self.engine.size), self.recipe.settings
        engine.seed(self.steps << 32 | self.recipe.seed, slots)
        engine.start(slots)
        value = LearnedValue(engine.game, engine.rule_options, self.weights(), settings)
        compact, draws, targets = self._play(value)
        order = torch.randperm(len(draws)).numpy()
        self.optimizer.param_groups[0]["lr"] = self.learning_rate
        for batch in np.array_split(order, max(len(order) // settings["batch_size"], 1)) if len(order) else ():
            features = self.model.cards.of(value.prospects(compact[batch], draws[batch])).to(self.device)
            wanted = torch.as_tensor(targets[batch], dtype=torch.float32, device=self.device)
            self.optimizer.zero_grad()
            binary_cross_entropy_with_logits(self.model.value(features), wanted).backward()
            self.optimizer.step()
        records, is_cut_off = engine.records, engine.records["steps"] >= STEP_LIMIT
        wins = int(((records["score"] == engine.perfect_scores()) & ~is_cut_off).sum())
        return Tally(engine.size, wins, int(records["score"].sum()), int(is_cut_off.sum()))

    def _play(self, value: LearnedValue) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Play the engine's games to their ends. Return afterstates, their draws and their λ-returns."""
        engine, settings, turns, backups = self.engine, self.recipe.settings, [], Backups(value)
        beam = Beam(engine.game, engine.rule_options, backups.value_of)
        beam.on_move, playing, compact = backups.note, np.arange(engine.size), engine.observe(kind="compact")
        while len(playing):
            roots, records = beam.roots(compact), engine.records.take(playing)
            found = beam.search(roots, max(settings["beam"], 1))
            turns.append(
                (playing, found.nodes, found.last, value.outcomes(beam.ends_of(roots, found.nodes, found.last)))
            )
            self.steps += len(playing)
            compact, over = beam.play(records, found.lines)
            engine.records.put(playing, records)
            goes_on = ~over & (records["steps"] < STEP_LIMIT)
            playing, compact = playing[goes_on], compact[goes_on]

        self.steps += backups.opened
        scores, examples = engine.records["score"].astype(np.int64), [backups.examples()]
        returns = value.known(engine.observe(kind="compact"), scores, engine.perfect_scores()).astype(np.float64)
        for playing, nodes, afterstates, predicted in reversed(turns):
            draws = nodes["draws"].astype(np.int64)
            examples.append((afterstates[draws > 0], draws[draws > 0], returns[playing[draws > 0]]))
            mixed = settings["td_lambda"] * returns[playing] + (1 - settings["td_lambda"]) * predicted
            returns[playing] = mixed * value.discounts ** nodes["steps"][:, None]
        compact, draws, targets = map(np.concatenate, zip(*examples, strict=True))
        return compact, draws, targets
