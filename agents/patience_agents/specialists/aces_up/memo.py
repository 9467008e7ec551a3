"""What the Aces Up solver has learned about the last deals, in a form that fits many positions.

A search from just before a deal rarely digs far into the piles, and its result cannot depend on cards
that it never uncovered. So a result is filed with the part of the position that was seen, and holds
for every position that agrees on that part, whatever lies deeper.

It also covers positions with extra cards. Given lone moves and held discards, the smaller position can
copy every move of the larger until an extra card beats a card that nothing else does. The search notes
each such chance as a missed card, so extra cards that were never missed lead to no better score.

Results are the leaves of a binary tree for each number of deals left. Each fork tests one bit of a
position, so a look-up ends at the one leaf that is worth comparing.
"""

from typing import Any, TypeAlias

import numpy as np

from patience_agents.specialists.aces_up.columns import NO_CARD, card_of
from patience_gym.games.fast.aces_up import PILES
from patience_gym.lowlevel import PACK, bits, inlined

# What a search found out. Sets of cards are numbered as in `columns`.
FINDINGS = [
    # The places in the columns that were uncovered; and bit PACK + p if pile p was dug down to its moved card.
    ("seen", np.int64),
    # Cards that would have beaten a card that nothing else did, had they still been in their column.
    ("missed", np.int64),
    # The same, had they been at the bottom of a pile instead of a gap.
    ("missed_in_gap", np.int64),
]
RESULT = np.dtype([*FINDINGS, ("home", np.int64), ("moved", np.int32), ("gain", np.int32)])
# A link is 0 for nothing, a positive index of a fork, or the negated index of a result.
FORK = np.dtype([("links", np.int32, 2), ("bit", np.int32)])
Result: TypeAlias = Any

ALL_CARDS = -1  # counts as missed where the rules do not let a smaller position copy a larger
MOVED_BITS = np.array([sum(NO_CARD << 8 * pile for pile in range(PILES) if dug >> pile & 1) for dug in range(16)])


@inlined
def conflicts(result: Result, home: int, moved: int) -> tuple[int, int]:
    """The bits of `home` and of `moved` that keep a result from covering a position."""
    in_home = (home ^ result.home) & result.seen & (result.home | result.missed)
    in_moved = (moved ^ result.moved) & MOVED_BITS[result.seen >> PACK & 15]
    if result.missed_in_gap != ALL_CARDS and in_moved and not in_home:
        for pile in range(PILES):
            if card_of(result.moved, pile) == NO_CARD and not result.missed_in_gap >> card_of(moved, pile) & 1:
                in_moved &= ~(NO_CARD << 8 * pile)
    return in_home, in_moved


@inlined
def most_gain(result: Result, home: int, moved: int) -> int:
    """A limit on the discards still to come in a position that a result covers: its extra cards may go too."""
    extra = bits.count(home & ~result.home & result.seen)
    filled = (moved ^ result.moved) & MOVED_BITS[result.seen >> PACK & 15]
    if filled:
        for pile in range(PILES):
            extra += card_of(filled, pile) != 0
    return result.gain + extra


@inlined
def _bit_of(home: int, moved: int, bit: int) -> int:
    """The bits of `moved` are numbered from 64."""
    word = home if bit < 64 else moved
    return word >> (bit & 63) & 1


@inlined
def _descend(forks: np.ndarray, deals: int, home: int, moved: int) -> tuple[int, int]:
    """The fork and the side of it at which a position leaves the tree. Fork `deals` holds the root."""
    fork = deals
    side = 0
    link = forks[fork].links[0]
    while link > 0:
        fork = link
        node = forks[np.uint32(link)]
        side = _bit_of(home, moved, node.bit)
        link = node.links[side]
    return fork, side


@inlined
def recall(forks: np.ndarray, results: np.ndarray, deals: int, home: int, moved: int) -> int:
    """The index of a result that covers this position, or 0."""
    fork, side = _descend(forks, deals, home, moved)
    index = -forks[fork].links[side]
    in_home, in_moved = conflicts(results[np.uint32(index)], home, moved)
    return 0 if in_home | in_moved else index


@inlined
def file_result(forks: np.ndarray, results: np.ndarray, deals: int, index: int) -> None:
    """Put `results[index]` in the tree, using the fork of the same index if it needs one."""
    home = results[index].home
    moved = results[index].moved
    fork, side = _descend(forks, deals, home, moved)
    rival = forks[fork].links[side]
    in_home, in_moved = conflicts(results[-rival], home, moved)
    if rival == 0 or not in_home | in_moved:
        forks[fork].links[side] = -index
        return
    # The latest card lies nearest the top, so most results in this part of the tree will have seen it.
    bit = bits.highest(in_home) if in_home else 64 + bits.highest(in_moved)
    own_side = _bit_of(home, moved, bit)
    forks[index].bit = bit
    forks[index].links[own_side] = -index
    forks[index].links[1 - own_side] = rival
    forks[fork].links[side] = index
