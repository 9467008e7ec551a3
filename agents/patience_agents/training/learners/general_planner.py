"""Learning the general planner's value from its own games, by TD(λ) on what its search finds."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from patience_agents.search.learned_value import GenericPredictor, LearnedValue, Predictor, value_inputs
from patience_agents.search.outcomes import OUTCOMES
from patience_agents.storage.checkpoint import Tensors
from patience_agents.training.learners.backups import Backups
from patience_agents.training.learners.learner import FUSED, Learner, Tally, make_network, prefixed
from patience_agents.training.learners.move_features import GenericFeatures
from patience_agents.training.recipe import Recipe
from patience_agents.training.settings import planner_games


class SearchLearner(Learner):
    """Each update plays a batch of games to their ends, and then makes one pass over the afterstates that they met."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        games = planner_games(recipe.steps, recipe.settings)
        self.engine = recipe.config.with_options(avoid_loops=False).new_engine(games)

    @abstractmethod
    def _predictor(self) -> Predictor:
        """The present model, for the search."""

    @abstractmethod
    def _log_odds(self, compact: np.ndarray, draws: np.ndarray) -> torch.Tensor:
        """The same predictions, with gradients."""

    def learn(self) -> Tally:
        engine = self.engine
        slots = np.arange(engine.size)
        engine.seed(self.steps << 32 | self.recipe.seed, slots)
        engine.start(slots)
        value = LearnedValue(self.recipe.config, self._predictor(), self.recipe.settings)
        examples, is_over = self._play(value)
        self._fit(value, *map(np.concatenate, zip(*examples, strict=True)))

        scores = engine.records["score"]
        won = (scores == engine.perfect_scores()) & is_over
        return Tally(engine.size, int(won.sum()), int(scores.sum()), int((~is_over).sum()))

    def _play(self, value: LearnedValue) -> tuple[list[tuple[np.ndarray, np.ndarray, np.ndarray]], np.ndarray]:
        """Play the engine's games until each is over or is cut off.

        Returns batches of afterstates, with their draws and λ-returns; and which games are over.
        """
        engine = self.engine
        backups = Backups(value)
        beam = value.beam(backups.value_of)
        beam.on_move = backups.note

        turns = []
        is_over = np.zeros(engine.size, np.bool_)
        playing = np.arange(engine.size)
        compact = engine.observe(kind="compact")
        while len(playing):
            roots = beam.roots(compact)
            found = beam.search(roots, max(self.recipe.settings["beam"], 1))
            ends = beam.ends_of(roots, found)
            turns.append((playing, ends, value.outcomes(ends)))
            self.steps += len(playing)

            records = engine.records.take(playing)
            compact, is_over[playing] = beam.play(records, found.lines)
            engine.records.put(playing, records)
            # A search that finds no line with an end answers with one move. If that gains nothing, the game is cut off,
            # since it would go round in circles until the step limit, with the widest search at every move.
            has_progressed = (ends.draws > 0) | (ends.rewards > 0)
            goes_on = has_progressed & ~is_over[playing] & (records["steps"] < engine.game.step_limit)
            playing = playing[goes_on]
            compact = compact[goes_on]
        self.steps += backups.opened

        # A turn that ends by turning up a card takes its target from the turns that followed.
        examples = backups.examples(self.recipe.settings["line_share"])
        td_lambda = self.recipe.settings["td_lambda"]
        scores = engine.records["score"].astype(np.int64)
        returns = value.final_outcomes(engine.observe(kind="compact"), scores, engine.perfect_scores())
        for playing, ends, predicted in reversed(turns):
            drew = ends.draws > 0
            examples.append((ends.observations[drew], ends.draws[drew], returns[playing[drew]]))
            mixed = td_lambda * returns[playing] + (1 - td_lambda) * predicted
            returns[playing] = mixed * value.discounts ** ends.steps[:, None]
        return examples, is_over

    def _fit(self, value: LearnedValue, compact: np.ndarray, draws: np.ndarray, targets: np.ndarray) -> None:
        if not len(targets):
            return
        self.optimizer.param_groups[0]["lr"] = self.learning_rate
        order = torch.randperm(len(targets)).numpy()
        batches = max(len(order) // self.recipe.settings["batch_size"], 1)
        for batch in np.array_split(order, batches):
            logits = self._log_odds(compact[batch], draws[batch])
            logits = logits + logits.new_tensor(value.prior(compact[batch]))
            self.optimizer.zero_grad()
            binary_cross_entropy_with_logits(logits, logits.new_tensor(targets[batch])).backward()
            self.optimizer.step()


class GeneralPlannerLearner(SearchLearner):
    """Trains the generic features and a small network."""

    def __init__(self, recipe: Recipe, device: str) -> None:
        super().__init__(recipe)
        self.device = device
        self.cards = GenericFeatures(recipe.config, recipe.settings["detailed"])
        self.value = make_network(self.cards.size, recipe.settings["layers"], OUTCOMES).to(device)
        self.model = torch.nn.ModuleDict({"cards": self.cards, "value": self.value})
        self.optimizer = torch.optim.Adam(self.model.parameters(), fused=FUSED and device == "cpu")

    def weights(self) -> Tensors:
        return self.cards.weights(self) | prefixed("value", self.value.state_dict())

    def _load_player(self, layers: Mapping[str, torch.Tensor]) -> None:
        for part in (self.cards, self.value):
            part.load_state_dict(layers, strict=False)  # each takes its own

    def _predictor(self) -> Predictor:
        return GenericPredictor(self.recipe.config, self.weights())

    def _log_odds(self, compact: np.ndarray, draws: np.ndarray) -> torch.Tensor:
        return self.value(self.cards.of(value_inputs(compact, draws)).to(self.device))
