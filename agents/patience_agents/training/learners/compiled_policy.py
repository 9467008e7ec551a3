"""A `MovePolicy`'s forward and backward passes without torch, whose fixed costs outweigh so small a network's work.

`MovePolicy` defines what they must give, and a test holds them to it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from patience_agents.features.row_lists import move_rows
from patience_agents.features.row_sums import WIDTH
from patience_agents.search.network import MAX_INPUTS, Network
from patience_agents.training.learners.move_kernels import BLOCK, RESULTS, Activations, run_backward, run_forward
from patience_agents.training.learners.policies import POLICY_SHARE, MovePolicy
from patience_agents.training.learners.threads import MOST_THREADS, even_slices, in_threads
from patience_gym.lowlevel import check_count

_NO_FRACTIONS = np.empty(0, np.float32)


class Piece(NamedTuple):
    """Some positions, with the moves that are worth considering in them."""

    description: Any  # the moves' tuned features, or the `RowLists` of their generic ones
    starts: np.ndarray  # where each position's moves begin, and where the last one's end
    played: np.ndarray  # the move that is played in each


class CompiledPolicy:
    """Call `read_weights` before a pass, if they may have changed."""

    def __init__(self, policy: MovePolicy) -> None:
        self.policy = policy
        self.is_generic = policy.features == "generic"
        inputs = check_count("the number of tuned features", policy.cards.size, most=MAX_INPUTS)
        first, second = policy.layers
        self.shapes = (inputs, first), (first, second), (second, 2)
        self.network = Network(*(_matrix(inputs, outputs) for inputs, outputs in self.shapes))
        self.back = Network(*(_matrix(outputs, inputs) for inputs, outputs in self.shapes))
        # Each share of a minibatch has its own gradients, which are then added in order.
        self.gradients = [_matrix(inputs, outputs, MOST_THREADS) for inputs, outputs in self.shapes]
        self.table_gradients = np.empty(0)

    @property
    def parameters(self) -> list[torch.Tensor]:
        """The sharpness, any embeddings, and then each layer's weight and bias."""
        return self.policy.optimizer.param_groups[0]["params"]

    def read_weights(self) -> None:
        log_sharpness, *arrays = (parameter.detach().numpy() for parameter in self.parameters)
        self.sharpness = np.exp(log_sharpness)
        self.table = arrays.pop(0) if self.is_generic else np.empty(0)
        self.weights = arrays[::2]
        for matrix, weight, bias in zip(self.network, self.weights, arrays[1::2], strict=True):
            matrix[0, : len(bias)] = bias
            matrix[1:, : len(bias)] = weight.T
        last = self.network.last
        last[:, 1] += self.sharpness * last[:, 0]

    def forward(self, piece: Piece, fractions: np.ndarray = _NO_FRACTIONS) -> tuple[Activations, Any]:
        """Return the activations, and the signs of any generic features. With `fractions`, it samples `played`."""
        features, signs = piece.description.sum(self.table) if self.is_generic else (piece.description, None)
        moves = len(features)
        hidden = [(moves, matrix.shape[1]) for matrix in self.network[:2]]
        shapes = *hidden, moves, moves, (RESULTS, len(piece.played))
        activations = Activations(features, *(np.empty(shape, np.float32) for shape in shapes))
        run_forward(self.network, activations, piece.starts, piece.played, fractions)
        return activations, signs

    def backward(self, pieces: Sequence[Piece], passes: Sequence[Any], of_results: np.ndarray) -> list[torch.Tensor]:
        """Return the gradient of each of the parameters, given that of the results of these forward passes."""
        self._read_backward_weights()
        ends = np.cumsum([len(piece.played) for piece in pieces])
        work = list(zip(pieces, passes, np.split(of_results, ends[:-1], axis=1), strict=True))
        shares = even_slices(len(work), MOST_THREADS)
        if self.is_generic:
            if self.table_gradients.shape[1:] != self.table.shape:
                self.table_gradients = torch.zeros(MOST_THREADS, *self.table.shape).numpy()
            is_touched = np.zeros((MOST_THREADS, len(self.table)), np.bool_)

        def add_share(number: int, share: slice) -> None:
            gradient = Network(*(gradients[number] for gradients in self.gradients))
            for piece, (activations, signs), given in work[share]:
                of_features = np.empty((len(signs) if self.is_generic else 0, WIDTH), np.float32)
                run_backward(self.back, activations, piece.starts, piece.played, given.copy(), gradient, of_features)
                if self.is_generic:
                    piece.description.add_gradient(signs, of_features, self.table_gradients[number], is_touched[number])

        in_threads(add_share, range(len(shares)), shares)

        totals = []
        for gradients, (_, outputs) in zip(self.gradients, self.shapes, strict=True):
            total = gradients.sum(axis=0)[:, :outputs]
            gradients.fill(0)
            totals += [total[1:].T.copy(), total[0].copy()]
        # The logit is the preference plus the sharpness times the log-odds, so the preference has the logit's gradient.
        of_sharpness = self.sharpness * (total[:, 1] * self.network.last[:, 0]).sum()
        if self.is_generic:
            totals.insert(0, torch.zeros(self.table.shape).numpy())
            move_rows(self.table_gradients, is_touched, totals[0])
        return list(map(torch.from_numpy, (of_sharpness, *totals)))

    def _read_backward_weights(self) -> None:
        """These are the weights, but that part of the logit's gradient is held back, as in `MovePolicy._logits`."""
        for matrix, weight in zip(self.back, self.weights, strict=True):
            matrix[1:, : weight.shape[1]] = weight
        _, for_value, for_logit = self.back.last
        for_logit += self.sharpness * for_value
        along_value = for_value / max(np.linalg.norm(for_value), 1e-12)
        for_logit -= (1 - POLICY_SHARE) * (for_logit @ along_value) * along_value


def _matrix(inputs: int, outputs: int, *copies: int) -> np.ndarray:
    """Zeros in the kernels' layout. Torch starts them on a cache line, as NumPy does not."""
    return torch.zeros(*copies, inputs + 1, -(-outputs // BLOCK) * BLOCK).numpy()
