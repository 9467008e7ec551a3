"""Reading a mask in compiled code, 48 actions at a time. The mask's array must have MASK_ROOM."""

import numpy as np

from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined
from patience_gym.rules.chance import draw
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_MOVES

MASK_ROOM = MAX_MOVES + -MAX_MOVES % 48  # rounded up to a multiple of 48


@inlined
def pick_at_random(rules: CompiledRules, mask: np.ndarray, state: np.uint64) -> tuple[np.uint64, int]:
    """Return the next random state, and a uniformly random marked move. The mask must be padded with zeros."""
    legal = 0
    for start in range(0, rules.END + 1, 48):
        legal += bits.count(_marked(mask[start:]))
    state, to_skip = draw(state, legal)
    move = 0
    for start in range(0, rules.END + 1, 48):
        marked = _marked(mask[start:])
        is_here = -np.int64(np.uint64(to_skip) < np.uint64(bits.count(marked)))  # all ones or none, to need no branch
        move |= (start + bits.nth(marked, to_skip & is_here)) & is_here
        to_skip -= bits.count(marked)
    return state, move


@inlined
def list_legal(rules: CompiledRules, mask: np.ndarray, moves: np.ndarray) -> int:
    """Write the marked moves other than `end` into `moves`, and return how many there are."""
    count = 0
    for start in range(0, rules.END, 48):
        before_end = (1 << min(rules.END - start, 48)) - 1
        marked = _marked(mask[start:]) & before_end
        while marked:
            moves[count] = start + bits.lowest(marked)
            count += 1
            marked &= marked - 1
    return count


@inlined
def _marked(mask: np.ndarray) -> int:
    """The set of the first 48 actions that are marked."""
    return bits.matches(mask, 0, 1) | bits.matches(mask[16:], 0, 1) << 16 | bits.matches(mask[32:], 0, 1) << 32
