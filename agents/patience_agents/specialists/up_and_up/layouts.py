"""An Up and Up position reduced to what matters: for each pile, its top run and the card under that.

Suits play no part, and cards under a top run have never moved, so the record that a layout was read
from still says what lies beneath them.
"""

from typing import Any, TypeAlias

import numpy as np

from patience_agents.specialists.up_and_up import StackingRules
from patience_gym.games.fast.ascending import PILE_MOVES, PILES, is_hop, pile_move
from patience_gym.lowlevel import NONE, PACK, Record, bits, compiled, inlined, rank

EMPTY = 13  # the top rank of an empty pile
STOCK = PILES  # the source of a move from the stock
FIRST_STOCK_MOVE = len(PILE_MOVES)

LAYOUT = np.dtype(
    [
        ("top", np.uint8, PILES),  # the rank of the top card
        ("length", np.uint8, PILES),  # cards in the top run
        ("rest", np.uint8, PILES),  # the card under the run, or NONE
        ("score", np.uint8),
        ("dealt", np.uint8),
        # How a search got here: hop until these ranks are on top, then move from source to target.
        ("arranged", np.uint8, PILES),
        ("source", np.uint8),
        ("target", np.uint8),
        ("parent", np.int32),
        ("free", np.int32),  # where a depth-first search may put this layout's children
    ],
    align=True,
)
Layout: TypeAlias = Any


@inlined
def wraps(rules: StackingRules) -> bool:
    """Whether ranks wrap, which they do in the game with a stock."""
    return rules.STOCK_FACE_UP


@inlined
def above(rules: StackingRules, top: int, steps: int) -> int:
    """The rank so many steps up, or down if negative. Off the end, it is 14, which nothing shows."""
    if wraps(rules):
        return (top + steps + 52) % 13
    return top + steps if 0 <= top + steps < 13 else 14


@inlined
def uncover(rules: StackingRules, record: Record, layout: Layout, pile: int, card: int) -> None:
    """Make this card of the record the top of a pile."""
    layout.top[pile] = rank(card)
    layout.length[pile] = card != NONE
    while is_hop(record, rules.NEEDS, card):
        card = record.under[card]
        layout.length[pile] += 1
    layout.rest[pile] = record.under[card]


@compiled
def read_layout(rules: StackingRules, record: Record, layout: Layout) -> None:
    """Fill in the layout of a position."""
    for pile in range(PILES):
        uncover(rules, record, layout, pile, record.top[pile])
    layout.score = record.score
    layout.dealt = record.dealt


@inlined
def ranks_showing(layout: Layout) -> int:
    """The set of the ranks on top of the piles."""
    ranks = 0
    for pile in range(PILES):
        ranks |= 1 << layout.top[pile]
    return ranks & ~(1 << EMPTY)


@inlined
def reach_below(rules: StackingRules, ranks: int, top: int) -> int:
    """How many ranks in a row are showing just below this one."""
    circle = ranks << 13 | (ranks if wraps(rules) else 0)
    return 12 + top - bits.highest(~circle & (1 << 13 + top) - 1)


@inlined
def reach_above(rules: StackingRules, ranks: int, top: int) -> int:
    """How many ranks in a row are showing just above this one."""
    circle = ranks | (ranks << 13 if wraps(rules) else 0)
    return bits.lowest(~circle >> top + 1)


@inlined
def can_dig(rules: StackingRules, layout: Layout, pile: int, ranks: int) -> bool:
    """Whether a pile's whole run can be moved off it, the last move being progress."""
    return 0 < layout.length[pile] <= reach_below(rules, ranks, layout.top[pile])


@inlined
def lowest_in_run(rules: StackingRules, layout: Layout, pile: int) -> int:
    """The rank at the start of a pile's run."""
    return above(rules, layout.top[pile], 1 - layout.length[pile])


@inlined
def is_misplaced(rules: StackingRules, layout: Layout, pile: int) -> bool:
    """Whether a pile's run lies on a card that is not lower than the run's start."""
    return layout.rest[pile] != NONE and rank(layout.rest[pile]) >= lowest_in_run(rules, layout, pile)


@compiled
def move_card(rules: StackingRules, record: Record, layout: Layout, source: int, target: int) -> None:
    """Play a legal move. The record supplies the stock and the buried cards."""
    layout.top[target] = above(rules, layout.top[target], 1)
    layout.length[target] += 1
    if source == STOCK:
        layout.dealt += 1
        layout.score += 1
    elif layout.length[source] > 1:
        layout.top[source] = above(rules, layout.top[source], -1)
        layout.length[source] -= 1
    elif layout.rest[source] == NONE and layout.dealt < PACK:
        layout.top[source] = rank(record.deck[layout.dealt])
        layout.dealt += 1
        layout.score += 1
    else:
        layout.score += not wraps(rules) and is_misplaced(rules, layout, source)
        uncover(rules, record, layout, source, layout.rest[source])


@inlined
def read_move(move: int) -> tuple[int, int]:
    """An action's source and target."""
    if move >= FIRST_STOCK_MOVE:
        return STOCK, move - FIRST_STOCK_MOVE
    return PILE_MOVES[move, 0], PILE_MOVES[move, 1]


@inlined
def action_of(source: int, target: int) -> int:
    """The inverse of `read_move`."""
    return FIRST_STOCK_MOVE + target if source == STOCK else pile_move(source, target)


@compiled
def follow_move(rules: StackingRules, record: Record, layout: Layout, move: int) -> int:
    """Play a move and, if it is a hop that can lead to progress from its pile, play on to that progress.

    Later cards go to the longest run that takes them. Returns the number of hops, or -1 for no progress.
    """
    source, target = read_move(move)
    hops = 0 if source == STOCK else layout.length[source] - 1
    leads_on = source == STOCK or can_dig(rules, layout, source, ranks_showing(layout))
    move_card(rules, record, layout, source, target)
    if not leads_on:
        return -1
    for _ in range(hops):
        needed = above(rules, layout.top[source], -1)
        longest = 0
        for pile in range(PILES):
            if layout.top[pile] == needed and layout.length[pile] > longest:
                target = pile
                longest = layout.length[pile]
        move_card(rules, record, layout, source, target)
    return hops
