"""How "ppo" trains quickly on a CPU: a policy and a rollout buffer for MaskablePPO that work on pieces of a rollout.

A piece is one step of some of the games. Its moves are described once, as they are played, and a minibatch is a few
whole pieces. Threads take a piece each. The pieces do not depend on the number of threads, so neither do the weights.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from stable_baselines3.common.buffers import RolloutBuffer

from patience_agents.training.learners.compiled_policy import CompiledPolicy, Piece
from patience_agents.training.learners.move_kernels import ENTROPY, LOG_PROBABILITY, MEAN_VALUE, VALUE
from patience_agents.training.learners.policies import MovePolicy
from patience_agents.training.learners.threads import MOST_THREADS, even_slices, in_threads

# The update leaves out a move that was less likely than this, unless it was played. Its gradient is next to nothing,
# and up to half of all moves are such.
LEAST_PROBABILITY = 0.002
SMALLEST_PIECE = 32  # games, unless a minibatch is smaller. Each piece has a fixed cost.


class PieceBuffer(MaskableRolloutBuffer):
    """Its samples have pieces as their observations, and need no masks."""

    pieces: deque[Piece]  # those of the latest rollout, in the order of its steps and its games

    def reset(self) -> None:
        RolloutBuffer.reset(self)

    def add(self, *args: Any, action_masks: np.ndarray | None = None, **kwargs: Any) -> None:
        RolloutBuffer.add(self, *args, **kwargs)

    def get(self, batch_size: Any = None) -> Iterator[MaskableRolloutBufferSamples]:  # type: ignore[override]
        ends = np.cumsum([len(piece.played) for piece in self.pieces])
        steps = np.split(np.arange(ends[-1]), ends[:-1])
        batches = min(math.ceil(ends[-1] / batch_size), len(steps))
        columns = self.actions, self.values, self.log_probs, self.advantages, self.returns
        for chosen in np.array_split(torch.randperm(len(steps)).numpy(), batches):
            pieces = [self.pieces[number] for number in chosen]
            rows = np.concatenate([steps[number] for number in chosen])
            tensors = [torch.from_numpy(column.take(rows)) for column in columns]
            yield MaskableRolloutBufferSamples._make([pieces, *tensors, None])


class PiecePolicy(MovePolicy):
    """Gives what `MovePolicy` gives, for MaskablePPO's own calls. It trusts the observations and the masks."""

    def keep_pieces(self, buffer: PieceBuffer, batch_size: int) -> None:
        """Have `forward` leave its pieces with this buffer."""
        games = buffer.n_envs
        size = max(min(games, batch_size) // MOST_THREADS, min(SMALLEST_PIECE, batch_size))
        self.pieces_in_a_step = max(games // size, 1)
        self.kept = buffer.pieces = deque(maxlen=self.pieces_in_a_step * buffer.buffer_size)
        self.compiled = CompiledPolicy(self)

    def forward(self, obs: torch.Tensor, action_masks: Any) -> tuple[torch.Tensor, ...]:  # type: ignore[override]
        masks = action_masks.reshape(len(obs), -1).view(np.int8)
        pieces, actions, results = self._play(obs.numpy(), masks, torch.rand(len(obs)).numpy())
        self.kept += pieces
        return tuple(map(torch.from_numpy, (actions, results[MEAN_VALUE], results[LOG_PROBABILITY])))

    def evaluate_actions(self, obs: Any, actions: torch.Tensor, action_masks: Any = None) -> Any:
        return _Evaluate.apply(self.compiled, obs, *self.compiled.parameters)

    def predict_values(self, obs: Any) -> torch.Tensor:
        compact, masks = self.config.reader.legal_moves(obs.numpy())
        _, _, results = self._play(compact, masks, np.zeros(len(compact), np.float32))
        return torch.from_numpy(results[MEAN_VALUE, :, None])

    def _play(
        self, compact: np.ndarray, masks: np.ndarray, fractions: np.ndarray
    ) -> tuple[Sequence[Piece], np.ndarray, np.ndarray]:
        """Make pieces of these positions, and sample an action in each. Returns those, and a table of results."""

        def play(rows: slice) -> tuple[Piece, np.ndarray, np.ndarray]:
            piece, indices = self._describe(compact[rows], masks[rows])
            activations, _ = self.compiled.forward(piece, fractions[rows])
            actions = indices[piece.played] % masks.shape[1]
            piece, log_shares = _without_unlikely_moves(piece, np.exp(activations.log_probabilities))
            activations.results[LOG_PROBABILITY] -= log_shares
            return piece, actions, activations.results

        self.compiled.read_weights()
        pieces, actions, results = zip(*in_threads(play, even_slices(len(compact), self.pieces_in_a_step)), strict=True)
        return pieces, np.concatenate(actions), np.concatenate(results, axis=1)

    def _describe(self, compact: np.ndarray, masks: np.ndarray) -> tuple[Piece, np.ndarray]:
        """Return a piece, and the index of each of its moves in the flattened masks."""
        description: Any
        description, indices = self.cards.describe(compact, masks)
        bounds = np.arange(0, masks.size + 1, masks.shape[1])
        starts = indices.searchsorted(bounds)
        # Tuned features may consider none of the moves on offer. An agent then plays the first, which has no features.
        stuck = np.flatnonzero(starts[1:] == starts[:-1])
        if len(stuck):
            description = np.insert(description, starts[stuck], 0, axis=0)
            indices = np.insert(indices, starts[stuck], bounds[stuck] + masks[stuck].argmax(axis=1))
            starts = indices.searchsorted(bounds)
        return Piece(description, starts, played=starts[:-1].copy()), indices


def _without_unlikely_moves(piece: Piece, probabilities: np.ndarray) -> tuple[Piece, np.ndarray]:
    """Return the piece that the update reads, and for each position the log of the probability that is left."""
    is_kept = probabilities >= LEAST_PROBABILITY
    is_kept[piece.played] = True
    kept = np.flatnonzero(is_kept)
    starts = kept.searchsorted(piece.starts)
    shares = np.add.reduceat(probabilities[kept], starts[:-1])
    return Piece(piece.description[kept], starts, kept.searchsorted(piece.played)), np.log(shares)


class _Evaluate(torch.autograd.Function):
    """The value and the log-probability of each move that was played, and the entropy of its position."""

    @staticmethod
    def forward(context: Any, policy: CompiledPolicy, pieces: Sequence[Piece], *parameters: torch.Tensor) -> Any:
        policy.read_weights()
        context.policy = policy
        context.pieces = pieces
        context.passes = in_threads(policy.forward, pieces)
        results = np.concatenate([activations.results for activations, _ in context.passes], axis=1)
        return tuple(torch.from_numpy(results[row]) for row in (VALUE, LOG_PROBABILITY, ENTROPY))

    @staticmethod
    def backward(context: Any, *of_results: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        gradients = context.policy.backward(context.pieces, context.passes, torch.stack(of_results).numpy())
        return None, None, *gradients
