"""Running a trained network in compiled code, so that agents play without torch.

Each row is worked out alone and in a fixed order. So a result never depends on what else is in the batch, as it can
with a matrix library.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from patience_gym.lowlevel import bits, compiled, inlined, kernel_of

MAX_WIDTH = 1024
MAX_INPUTS = 4096


class Network(NamedTuple):
    """Two hidden ReLU layers and a linear one. Row 0 of each matrix is its bias, and row i + 1 is for input i."""

    first: np.ndarray
    second: np.ndarray
    last: np.ndarray

    def run(self, features: np.ndarray) -> np.ndarray:
        """A row of outputs for each row of features, none of which may be negative."""
        outputs = np.empty((len(features), self.last.shape[1]), np.float32)
        _run_rows(self, features, outputs)
        return outputs


def read_network(tensors: Mapping[str, np.ndarray], name: str, inputs: int, outputs: int) -> Network:
    """Take the `torch.nn.Sequential` called `name` from stored tensors. Raises a ValueError if they do not fit."""
    if inputs > MAX_INPUTS:
        raise ValueError(f"a network takes at most {MAX_INPUTS:,} inputs, not {inputs:,}")
    layers = []
    width = inputs
    for index in (0, 2, 4):
        weight = tensors.get(f"{name}.{index}.weight", np.empty(0))
        bias = tensors.get(f"{name}.{index}.bias", np.empty(0))
        if bias.ndim != 1 or weight.shape != (len(bias), width) or not 0 < len(bias) <= MAX_WIDTH:
            raise ValueError(f"layer {name}.{index} is missing or has the wrong shape")
        layers.append(np.ascontiguousarray(np.vstack([bias, weight.T]), np.float32))
        width = len(bias)
    if width != outputs or not all(np.isfinite(layer).all() for layer in layers):
        raise ValueError(f"network {name} must have {outputs} outputs and finite weights")
    return Network(*layers)


@compiled
def run_network(network: Network, features: np.ndarray, out: np.ndarray) -> None:
    """Write the outputs for one row of features. Like the hidden units, features are read through a ReLU."""
    first = bits.scratch(MAX_WIDTH, np.float32)
    second = bits.scratch(MAX_WIDTH, np.float32)
    _apply(network.first, features, first)
    _apply(network.second, first, second)
    _apply(network.last, second, out)


@kernel_of("the network")
def _run_rows(network: Network, features: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(features)):
        run_network(network, features[row], out[row])


@compiled
def _apply(layer: np.ndarray, inputs: np.ndarray, out: np.ndarray) -> None:
    # Most inputs are zero, so list the others, without a branch, and add only their rows, four at a time.
    active = bits.scratch(MAX_INPUTS, np.uint16)
    count = np.uint64(0)
    for index in range(len(layer) - 1):
        active[count] = index
        count += np.uint64(inputs[index] > 0)

    for unit in range(layer.shape[1]):
        out[unit] = layer[0, unit]
    rows = layer[1:]
    in_fours = np.int64(count) & ~3
    for start in range(0, in_fours, 4):
        _add_four(rows, inputs, active[start:], out)
    for index in active[in_fours:count]:
        value = inputs[index]
        row = rows[index]
        for unit in range(len(row)):
            out[unit] += value * row[unit]


@inlined
def _add_four(rows: np.ndarray, inputs: np.ndarray, indices: np.ndarray, out: np.ndarray) -> None:
    a = inputs[indices[0]]
    b = inputs[indices[1]]
    c = inputs[indices[2]]
    d = inputs[indices[3]]
    row_a = rows[indices[0]]
    row_b = rows[indices[1]]
    row_c = rows[indices[2]]
    row_d = rows[indices[3]]
    for unit in range(len(row_a)):
        out[unit] += (a * row_a[unit] + b * row_b[unit]) + (c * row_c[unit] + d * row_d[unit])
