"""Running a trained network in compiled code.

Each input is worked out alone and in a fixed order, so a result never depends on what else is in the
batch, as it can with a matrix library. It also lets agents play without importing torch.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from patience_gym.lowlevel import bits, compiled, inlined, kernel_of

MAX_WIDTH = 1024
MAX_INPUTS = 4096


class Network(NamedTuple):
    """Two hidden ReLU layers and a linear one. Row 0 of each matrix is its bias; row i + 1 is input i's."""

    first: np.ndarray
    second: np.ndarray
    last: np.ndarray


def read_network(tensors: Mapping[str, np.ndarray], name: str, inputs: int, outputs: int) -> Network:
    """Take the `torch.nn.Sequential` called `name` from saved tensors, checking every shape."""
    if inputs > MAX_INPUTS:
        raise ValueError(f"a network takes at most {MAX_INPUTS:,} inputs, not {inputs:,}")
    layers, width = [], inputs
    for index in (0, 2, 4):
        weight, bias = (tensors.get(f"{name}.{index}.{part}", np.empty(0)) for part in ("weight", "bias"))
        if bias.ndim != 1 or weight.shape != (len(bias), width) or not 0 < len(bias) <= MAX_WIDTH:
            raise ValueError(f"layer {name}.{index} is missing or has the wrong shape")
        layers.append(np.ascontiguousarray(np.vstack([bias, weight.T]), np.float32))
        width = len(bias)
    if width != outputs or not all(np.isfinite(layer).all() for layer in layers):
        raise ValueError(f"network {name} must have {outputs} outputs and finite weights")
    return Network(*layers)


def read_critic(tensors: Mapping[str, np.ndarray], actor: str, inputs: int) -> Network | None:
    """Its layers are stored as `critic`, but for those that it shares with the actor."""
    if "critic.4.weight" not in tensors:
        return None
    shared = {
        f"critic{name.removeprefix(actor)}": array for name, array in tensors.items() if name.startswith(f"{actor}.")
    }
    return read_network(shared | dict(tensors), "critic", inputs, 1)


@compiled
def run_network(network: Network, features: np.ndarray, out: np.ndarray) -> None:
    """Features must not be negative: like the hidden units, they are read through a ReLU."""
    first, second = bits.scratch(MAX_WIDTH, np.float32), bits.scratch(MAX_WIDTH, np.float32)
    _apply(network.first, features, first)
    _apply(network.second, first, second)
    _apply(network.last, second, out)


@kernel_of("the network")
def run_rows(network: Network, features: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(features)):
        run_network(network, features[row], out[row])


@compiled
def _apply(layer: np.ndarray, inputs: np.ndarray, out: np.ndarray) -> None:
    # Most inputs are zero, so list the others and add only their rows, four at a time.
    active, count = bits.scratch(MAX_INPUTS, np.uint16), np.uint64(0)
    for index in range(len(layer) - 1):
        active[count] = index
        count += np.uint64(inputs[index] > 0)
    for unit in range(layer.shape[1]):
        out[unit] = layer[0, unit]
    rows, in_fours = layer[1:], np.int64(count) & ~3
    for start in range(0, in_fours, 4):
        _add_four(rows, inputs, active[start:], out)
    for index in active[in_fours:count]:
        value, row = inputs[index], rows[index]
        for unit in range(len(row)):
            out[unit] += value * row[unit]


@inlined
def _add_four(rows: np.ndarray, inputs: np.ndarray, which: np.ndarray, out: np.ndarray) -> None:
    a, b, c, d = inputs[which[0]], inputs[which[1]], inputs[which[2]], inputs[which[3]]
    row_a, row_b, row_c, row_d = rows[which[0]], rows[which[1]], rows[which[2]], rows[which[3]]
    for unit in range(len(row_a)):
        out[unit] += (a * row_a[unit] + b * row_b[unit]) + (c * row_c[unit] + d * row_d[unit])
