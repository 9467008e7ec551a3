"""The two ways in which `MovePolicy` describes moves. Each gives their features, and their places in the masks."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import torch

from patience_agents.search.afterstates import Lookahead, Prospects
from patience_agents.search.pooling import WIDTH
from patience_agents.specialists import tactics_for
from patience_agents.specialists.protocols import Features
from patience_gym import Game
from patience_gym.lowlevel import CompiledRules, kernel_of, read_compact


class GenericFeatures(torch.nn.Module):
    size = WIDTH

    def __init__(self, game: Game, rule_options: Mapping[str, Any], detailed: bool = False) -> None:
        super().__init__()
        self.lookahead = Lookahead(game, rule_options, detailed)
        self.table = torch.nn.Parameter(0.1 * torch.randn(self.lookahead.rows, WIDTH))

    def forward(self, compact: np.ndarray, masks: np.ndarray) -> tuple[torch.Tensor, np.ndarray]:
        prospects = self.lookahead.prospects(compact, masks)
        return self.of(prospects), prospects.places

    def of(self, prospects: Prospects) -> torch.Tensor:
        return _Relate.apply(self.table.cpu(), prospects)

    def unused_rows(self, optimizer: torch.optim.Optimizer) -> np.ndarray:
        """Most are for what one game never shows. As zeros they add no noise, and take no room in an archive."""
        moments = optimizer.state.get(self.table)
        return ~moments["exp_avg_sq"].any(dim=1).cpu().numpy() if moments else np.zeros(len(self.table), np.bool_)


class _Relate(torch.autograd.Function):
    """In torch's own operations, the rows of every card of every move would have to be kept in memory."""

    @staticmethod
    def forward(context: Any, embeddings: torch.Tensor, prospects: Prospects) -> torch.Tensor:
        context.table, context.prospects = embeddings.detach().numpy(), prospects
        return torch.from_numpy(prospects.features(context.table))

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return torch.from_numpy(context.prospects.table_gradient(context.table, gradient.contiguous().numpy())), None


class TunedFeatures(torch.nn.Module):
    def __init__(self, game: Game, rule_options: Mapping[str, Any]) -> None:
        super().__init__()
        self.game, self.blank = game, game.new_records(1, rule_options)
        self.size = tactics_for(game, "features").move_size(game.playing_rules)

    def forward(self, compact: np.ndarray, masks: np.ndarray) -> tuple[torch.Tensor, np.ndarray]:
        moves = np.empty((np.count_nonzero(masks), self.size), np.float32)
        places = np.empty(len(moves), np.int64)
        describe = _describing_kernel(self.game.playing_rules, tactics_for(self.game, "features"))
        count = describe(compact, masks, self.blank.copy(), moves, places)
        return torch.from_numpy(moves[:count]), places[:count]


FEATURES: dict[str, type[GenericFeatures | TunedFeatures]] = {"generic": GenericFeatures, "tuned": TunedFeatures}


@cache
def _describing_kernel(rules: CompiledRules, features: Features) -> Callable[..., int]:
    @kernel_of("the policy")
    def describe(
        compact: np.ndarray, masks: np.ndarray, record: np.ndarray, moves: np.ndarray, places: np.ndarray
    ) -> int:
        """Describe each move worth considering, noting the move's place in `masks`."""
        count = 0
        for slot in range(len(compact)):
            read_compact(rules, compact[slot], record[0])
            for move in range(rules.END + 1):
                if masks[slot, move] and features.describe_move(rules, record[0], move, moves[count]):
                    places[count] = slot * (rules.END + 1) + move
                    count += 1
        return count

    return describe
