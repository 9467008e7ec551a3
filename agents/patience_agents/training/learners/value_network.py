"""The general planner with a user's network as its value."""

import numpy as np
import torch

from patience_agents.players.general_planner import GeneralPlanner
from patience_agents.players.torch_modules import call_module, playing
from patience_agents.runtime.generators import borrowed_generators
from patience_agents.search.learned_value import Predictor
from patience_agents.search.outcomes import OUTCOMES
from patience_agents.storage.checkpoint import Tensors
from patience_agents.training.learners.general_planner import SearchLearner
from patience_agents.training.learners.learner import load_design_weights
from patience_agents.training.recipe import Recipe

# An afterstate of `deal` looks like the position before it. So a network gives the outcomes both for an afterstate that
# waits for no card, and for one that does.
OUTPUTS = 2 * OUTCOMES


class ValueNetwork(torch.nn.Module):
    """Shows a design's network the afterstates, and turns what it returns into the log-odds of the outcomes."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        design = recipe.design
        assert design
        self.name = f"{design.name}'s network"
        self.reader = recipe.config.reader
        self.widens = design.observation == "default"
        self.network = design.make_network(recipe.game, recipe.config.rule_options, OUTPUTS)
        self.spread = torch.nn.Linear(1, OUTPUTS)  # for a network that gives one value
        torch.nn.init.ones_(self.spread.weight)
        torch.nn.init.zeros_(self.spread.bias)

    def forward(self, compact: np.ndarray, draws: np.ndarray) -> torch.Tensor:
        rows = len(compact)
        masks = np.zeros((rows, len(self.reader.game.moves)), np.bool_)
        masks[:, -1] = True  # An afterstate has no moves, but a mask is never all false.
        outputs = call_module(self.network, self.reader.widen(compact) if self.widens else compact, masks)
        if isinstance(outputs, tuple | list):
            outputs = outputs[-1]  # the values, after the logits
        shape = tuple(getattr(outputs, "shape", ()))
        if shape in ((rows,), (rows, 1)):
            outputs = self.spread(outputs.reshape(rows, 1))
        elif shape != (rows, OUTPUTS):
            raise ValueError(f"{self.name} must return a tensor of shape ({rows}, {OUTPUTS}) or ({rows},), not {shape}")
        waits = torch.as_tensor(draws > 0, device=outputs.device)
        return torch.where(waits[:, None], outputs[:, OUTCOMES:], outputs[:, :OUTCOMES])

    def log_odds(self, compact: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """The same for a search, which needs no gradients."""
        if not len(compact):
            return np.empty((0, OUTCOMES))
        with playing(self):
            return self(compact, draws).cpu().numpy()


class ValueNetworkLearner(SearchLearner):
    model: ValueNetwork

    def __init__(self, recipe: Recipe, device: str) -> None:
        super().__init__(recipe)
        self.model = ValueNetwork(recipe).to(device)
        self.optimizer = torch.optim.Adam(self.model.parameters())

    def _predictor(self) -> Predictor:
        return self.model.log_odds

    def _log_odds(self, compact: np.ndarray, draws: np.ndarray) -> torch.Tensor:
        return self.model(compact, draws)

    @staticmethod
    def policy_player(recipe: Recipe, weights: Tensors) -> GeneralPlanner:
        with borrowed_generators():
            model = ValueNetwork(recipe)
        load_design_weights(model, weights, recipe.name)
        return GeneralPlanner(recipe.config, model.log_odds, recipe.settings)
