"""`MovePolicy`'s layers and softmax, and their gradient, in compiled code.

A matrix is laid out as in `Network`, with its columns padded to whole blocks, so that its loops have a constant length.
The outputs of the last layer are the log-odds of a move's value, and its logit.
"""

import math
from typing import NamedTuple

import numpy as np

from patience_agents.search.network import MAX_INPUTS, MAX_WIDTH, Network
from patience_gym.lowlevel import bits, compiled, inlined, kernel_of

BLOCK = 64

# The rows of a table of results, which has a column for each position. The first two are of the move that is played.
VALUE, LOG_PROBABILITY, ENTROPY, MEAN_VALUE, RESULTS = range(5)


class Activations(NamedTuple):
    """What a forward pass leaves for the backward one. All but the results have a row for each move."""

    features: np.ndarray
    first: np.ndarray
    second: np.ndarray
    values: np.ndarray
    log_probabilities: np.ndarray
    results: np.ndarray


@kernel_of("training")
def run_forward(
    network: Network, kept: Activations, starts: np.ndarray, played: np.ndarray, fractions: np.ndarray
) -> None:
    """Work out the activations from their features.

    Args:
        network: The weights.
        kept: The activations.
        starts: Where each position's moves begin, and where the last one's end.
        played: The move that is played in each position.
        fractions: Empty, or a random number for each position, by which `played` is first sampled.
    """
    outputs = bits.scratch(BLOCK, np.float32)
    logits = kept.log_probabilities
    for position in range(len(played)):
        moves = range(starts[position], starts[position + 1])
        largest = -np.inf
        for move in moves:
            _apply(network.first, kept.features[move], kept.first[move])
            _gate(kept.first[move], kept.first[move])
            _apply(network.second, kept.first[move], kept.second[move])
            _gate(kept.second[move], kept.second[move])
            _apply(network.last, kept.second[move], outputs)
            kept.values[move] = 1 / (1 + math.exp(-outputs[0]))
            logits[move] = outputs[1]
            largest = max(largest, outputs[1])

        total = 0.0
        for move in moves:
            total += math.exp(logits[move] - largest)
        log_total = largest + math.log(total)
        entropy = mean_value = cumulative = 0.0
        for move in moves:
            logits[move] -= log_total
            if len(fractions) and cumulative <= fractions[position]:
                played[position] = move
            probability = math.exp(logits[move])
            cumulative += probability
            entropy -= probability * logits[move]
            mean_value += probability * kept.values[move]
        kept.results[VALUE, position] = kept.values[played[position]]
        kept.results[LOG_PROBABILITY, position] = logits[played[position]]
        kept.results[ENTROPY, position] = entropy
        kept.results[MEAN_VALUE, position] = mean_value


@kernel_of("training")
def run_backward(
    back: Network,
    kept: Activations,
    starts: np.ndarray,
    played: np.ndarray,
    of_results: np.ndarray,
    gradient: Network,
    of_features: np.ndarray,
) -> None:
    """Add to the gradient of the weights, given that of the first three results.

    `back` has the matrices that take each layer's gradient to its inputs. `of_features` is written unless it is empty.
    """
    of_outputs = bits.scratch(BLOCK, np.float32)
    of_second = bits.scratch(MAX_WIDTH, np.float32)[: kept.second.shape[1]]
    of_first = bits.scratch(MAX_WIDTH, np.float32)[: kept.first.shape[1]]
    for unit in range(BLOCK):
        of_outputs[unit] = 0
    for position in range(len(played)):
        for move in range(starts[position], starts[position + 1]):
            is_played = move == played[position]
            log_probability = kept.log_probabilities[move]
            probability = math.exp(log_probability)
            entropy_slope = -probability * (log_probability + kept.results[ENTROPY, position])
            of_outputs[0] = of_results[VALUE, position] * is_played * kept.values[move] * (1 - kept.values[move])
            of_outputs[1] = of_results[LOG_PROBABILITY, position] * (is_played - probability)
            of_outputs[1] += of_results[ENTROPY, position] * entropy_slope

            _add_products(gradient.last, kept.second[move], of_outputs)
            _apply(back.last, of_outputs, of_second)
            _gate(of_second, kept.second[move])
            _add_products(gradient.second, kept.first[move], of_second)
            _apply(back.second, of_second, of_first)
            _gate(of_first, kept.first[move])
            _add_products(gradient.first, kept.features[move], of_first)
            if len(of_features):
                _apply(back.first, of_first, of_features[move])


@compiled
def _apply(layer: np.ndarray, inputs: np.ndarray, out: np.ndarray) -> None:
    active = bits.scratch(MAX_INPUTS, np.uint16)
    count = _list_nonzero(inputs[: len(layer) - 1], active)
    total = bits.scratch(BLOCK, np.float32)
    for start in range(0, layer.shape[1], BLOCK):
        bits.copy_bytes(layer, start, total, 0, BLOCK)
        for index in active[:count]:
            value = inputs[index]
            row = layer[index + 1, start:]
            for unit in range(BLOCK):
                total[unit] += value * row[unit]
        bits.copy_bytes(total, 0, out, start, BLOCK)


@compiled
def _add_products(gradient: np.ndarray, inputs: np.ndarray, of_outputs: np.ndarray) -> None:
    active = bits.scratch(MAX_INPUTS, np.uint16)
    count = _list_nonzero(inputs[: len(gradient) - 1], active)
    given = bits.scratch(BLOCK, np.float32)
    for start in range(0, gradient.shape[1], BLOCK):
        bits.copy_bytes(of_outputs, start, given, 0, BLOCK)
        bits.add_floats(given, 0, gradient, start, BLOCK)
        for index in active[:count]:
            value = inputs[index]
            row = gradient[index + 1, start:]
            for unit in range(BLOCK):
                row[unit] += value * given[unit]


@inlined
def _list_nonzero(values: np.ndarray, indices: np.ndarray) -> int:
    """Write the indices of the values that are not zero, without a branch. Returns how many there are."""
    count = np.uint64(0)
    for index in range(len(values)):
        indices[count] = index
        count += np.uint64(values[index] != 0)
    return int(count)


@inlined
def _gate(values: np.ndarray, gates: np.ndarray) -> None:
    """Clear the values whose gates are not above zero. That is a ReLU, and its gradient too."""
    for unit in range(len(values)):
        values[unit] = values[unit] if gates[unit] > 0 else np.float32(0)
