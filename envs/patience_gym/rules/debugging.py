"""With NUMBA_DISABLE_JIT=1, kernels call a game's class as Python, for a debugger or a coverage tool to follow."""

import ctypes
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from patience_gym.jit.addresses import PYTHON_FUNCTIONS, call_python
from patience_gym.jit.compiler import inlined
from patience_gym.rules.record import Record, record_at

_OF_A_NUMBER = "play", "move_cards", "judge_move", "judge_position", "judge_loss"


def calling_python(
    functions: Mapping[str, Callable[..., Any]], label: str, layout: np.dtype, actions: int
) -> dict[str, Any]:
    """Functions for kernels to call, each of which calls the one of its name in `functions`."""

    def stand_in(name: str) -> Callable[..., Any]:
        key = f"{label}.{name}"
        function = functions[name]

        def called(address: int, number: int) -> Any:
            record = record_at(layout, address)
            if name == "mark_legal":
                mask = (ctypes.c_int8 * actions).from_address(number)
                return function(record, np.ctypeslib.as_array(mask))
            return function(record, number) if name in _OF_A_NUMBER else function(record)

        def with_record(record: Record) -> int:
            return call_python(key, record, 0)

        def with_move(record: Record, move: int) -> int:
            return call_python(key, record, move)

        def with_mask(record: Record, mask: np.ndarray) -> bool:
            return call_python(key, record, mask.ctypes.data) != 0

        PYTHON_FUNCTIONS[key] = called
        chosen: Any = with_record
        if name == "mark_legal":
            chosen = with_mask
        elif name in _OF_A_NUMBER:
            chosen = with_move
        chosen.__qualname__ = key
        return inlined(chosen)

    return {name: stand_in(name) for name in functions}
