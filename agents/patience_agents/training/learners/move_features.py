"""The two kinds of features, as torch modules.

Called with compact observations and masks, each gives a row for each move that is worth considering, and that move's
index in the flattened masks.
"""

from typing import Any

import numpy as np
import torch

from patience_agents.features import card_rows, run_rows
from patience_agents.features.row_lists import RowLists
from patience_agents.features.row_sums import WIDTH
from patience_agents.players.policy_inputs import tuned_features, tuned_size
from patience_agents.search.generic_features import CardFeatures, FeatureInputs, list_afterstates
from patience_agents.storage.checkpoint import Tensors
from patience_agents.training.learners.learner import Learner, prefixed
from patience_gym.lowlevel import GameConfig


class GenericFeatures(torch.nn.Module):
    """The embeddings are `table`. Loading a state that has an older `version` of the features switches to that."""

    size = WIDTH
    version: torch.Tensor

    def __init__(self, config: GameConfig, detailed: bool = False) -> None:
        super().__init__()
        self.config = config
        self.detailed = detailed
        module = run_rows if config.game.rules.RELATIONS.goes_by_face else card_rows
        rows = card_rows.DETAILED_ROWS if detailed else module.ROWS
        self.table = torch.nn.Parameter(0.1 * torch.randn(rows, WIDTH))
        self.register_buffer("version", torch.tensor(module.VERSION))

    def forward(self, compact: np.ndarray, masks: np.ndarray) -> tuple[torch.Tensor, np.ndarray]:
        lists, indices = self.describe(compact, masks)
        return _SumCards.apply(self.table.cpu(), lists), indices

    def of(self, afterstates: FeatureInputs) -> torch.Tensor:
        """The features of these afterstates, on the CPU."""
        return _SumCards.apply(self.table.cpu(), self._list_rows(afterstates))

    def describe(self, compact: np.ndarray, masks: np.ndarray) -> tuple[RowLists, np.ndarray]:
        """The part of `forward` that no parameter affects."""
        afterstates, indices = list_afterstates(self.config, compact, masks)
        return self._list_rows(afterstates), indices

    def _list_rows(self, afterstates: FeatureInputs) -> RowLists:
        cards = CardFeatures(self.config, self.table.numpy(force=True), int(self.version))
        return cards.list_rows(afterstates)

    def weights(self, learner: Learner) -> Tensors:
        """The tensors to store, with zeros for the rows that still have their random first values.

        Most rows are for what one game never shows. As zeros they add no noise, and take no room in an archive.
        """
        weights = prefixed("cards", self.state_dict())
        moments = learner.optimizer.state.get(self.table)
        began_from_other_weights = "weights" in learner.recipe.origin
        if moments and not began_from_other_weights:
            had_gradient = moments["exp_avg_sq"].amax(dim=1).cpu().numpy() > 0
            weights["cards.table"][~had_gradient] = 0
        return weights

    def _load_from_state_dict(self, state: dict[str, torch.Tensor], prefix: str, *rest: Any) -> None:
        """Check that the state fits the game, and take on its version."""
        tensors = {f"cards.{name.removeprefix(prefix)}": tensor.numpy(force=True) for name, tensor in state.items()}
        stored = CardFeatures.read(self.config, tensors)
        if stored.detailed != self.detailed:
            raise ValueError(f"those weights do not fit: they were trained with detailed={stored.detailed}")
        if stored.embeddings.shape != self.table.shape:  # an optimiser may hold the parameter, so it is not replaced
            self.table.data = self.table.new_empty(stored.embeddings.shape)
        state.setdefault(f"{prefix}version", torch.tensor(stored.version))
        super()._load_from_state_dict(state, prefix, *rest)


class _SumCards(torch.autograd.Function):
    """With torch's own operations, the rows of every card of every move would have to be kept in memory."""

    @staticmethod
    def forward(context: Any, table: torch.Tensor, lists: RowLists) -> torch.Tensor:
        context.shape = table.shape
        context.lists = lists
        features, context.signs = lists.sum(table.detach().numpy())
        return torch.from_numpy(features)

    @staticmethod
    def backward(context: Any, of_features: torch.Tensor) -> tuple[torch.Tensor, None]:
        gradient = torch.zeros(context.shape)
        is_touched = np.empty(len(gradient), np.bool_)
        context.lists.add_gradient(context.signs, of_features.contiguous().numpy(), gradient.numpy(), is_touched)
        return gradient, None


class TunedFeatures(torch.nn.Module):
    """A game's hand-written features, which have no parameters."""

    def __init__(self, config: GameConfig) -> None:
        super().__init__()
        self.config = config
        self.size = tuned_size(config.game)

    def forward(self, compact: np.ndarray, masks: np.ndarray) -> tuple[torch.Tensor, np.ndarray]:
        features, indices = self.describe(compact, masks)
        return torch.from_numpy(features), indices

    def describe(self, compact: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return tuned_features(self.config, compact, masks)


def spread(scores: torch.Tensor, indices: np.ndarray, masks: np.ndarray, filler: float) -> torch.Tensor:
    """Lay out a score for each listed move in the shape of the masks, with `filler` for the other moves."""
    blank = scores.new_full((masks.size,), filler)
    return blank.index_copy(0, torch.as_tensor(indices, device=scores.device), scores).view(masks.shape)
