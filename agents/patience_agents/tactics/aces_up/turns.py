"""The positions that the Aces Up solver can reach between two deals."""

from typing import NamedTuple

import numpy as np

from patience_agents.tactics.aces_up.columns import NO_CARD, Columns, fill_gap, lift, moved_card, top_card
from patience_agents.tactics.aces_up.memo import sighting
from patience_gym import bits
from patience_gym.compiler import compiled, inlined
from patience_gym.games.aces_up import FIRST_GAP_MOVE, PILES

STATE = np.dtype(
    [
        ("home", np.int64),
        ("moved", np.int32),
        ("parent", np.int32),
        ("slot", np.int32),  # where the index points at this position
        ("move", np.uint8),
        ("score", np.uint8),
        ("may_deal", np.bool_),
    ],
    align=True,
)
INDEX_SIZE = 1 << 16
MAX_TURN = INDEX_SIZE // 2
FEW = 12  # so few positions are searched for a twin one by one, which is quicker than hashing


class Freedoms(NamedTuple):
    lone_moves: bool
    held_discards: bool


@inlined
def _slot(home: int, moved: int) -> int:
    return (home * 0x9E3779B97F4A7C1 + moved) * 0x5851F42D4C957F2D >> 48 & INDEX_SIZE - 1


@inlined
def _add(
    states: np.ndarray, index: np.ndarray, first: int, end: int, home: int, moved: int, parent: int, move: int
) -> int:
    """Append a position to `states[first:end]` unless it is there already. Return the new end."""
    if end - first <= FEW:
        for other in range(first, end):
            if states[other].home == home and states[other].moved == moved:
                return end
    else:
        # An entry counts only if it points at a position of this turn that points back, so none need clearing.
        slot = _slot(home, moved)
        while first <= index[slot] < end and states[index[slot]].slot == slot:
            if states[index[slot]].home == home and states[index[slot]].moved == moved:
                return end
            slot = slot + 1 & INDEX_SIZE - 1
        index[slot], states[end].slot = end, slot
    state = states[end]
    state.home, state.moved, state.parent, state.move = home, moved, parent, move
    state.score = states[parent].score + (move < FIRST_GAP_MOVE)
    if end - first == FEW:
        _start_index(states, index, first, end + 1)
    return end + 1


@compiled
def _start_index(states: np.ndarray, index: np.ndarray, first: int, end: int) -> None:
    for other in range(first, end):
        slot = _slot(states[other].home, states[other].moved)
        while first <= index[slot] < other and states[index[slot]].slot == slot:
            slot = slot + 1 & INDEX_SIZE - 1
        index[slot], states[other].slot = other, slot


@inlined
def list_turn(
    columns: Columns, freedoms: Freedoms, to_come: int, states: np.ndarray, index: np.ndarray, first: int
) -> tuple[int, int]:
    """List what `states[first]` leads to without a deal. Return the list's end, or -1, and the sightings.

    `to_come` is the set of cards in the stock.
    """
    # With no deal to come, piles are interchangeable and no card gets covered: moving a lone card,
    # choosing among gaps and holding a discard back all gain nothing.
    lone_moves, may_hold = freedoms.lone_moves and to_come != 0, freedoms.held_discards and to_come != 0
    tops, parent, end, seen = bits.scratch(PILES, np.int64), first, first + 1, 0
    while parent < end:
        if end - first > MAX_TURN:
            return -1, seen
        home, moved = states[parent].home, np.int64(states[parent].moved)
        showing = gaps = beaten = 0
        for pile in range(PILES):
            tops[pile] = top_card(columns, home, moved, pile)
            showing, gaps = showing | 1 << tops[pile], gaps | (tops[pile] == NO_CARD) << pile
            seen |= sighting(tops[pile], pile)
        for pile in range(PILES):
            beaten |= (columns.beaten_by[tops[pile]] & showing != 0) << pile

        # A discard never spoils another, since the highest card of a suit stays. So if discards come
        # before all else, any one order will do.
        hasty = 0 if may_hold else beaten
        if may_hold and lone_moves:
            hasty = _useless_cards(columns, tops, beaten, home, moved, to_come)
        states[parent].may_deal = hasty == 0
        discards = hasty & -hasty if hasty else beaten
        while discards:
            pile, discards = bits.lowest(discards), discards & discards - 1
            new_home, new_moved = lift(home, moved, tops[pile], pile)
            end = _add(states, index, first, end, new_home, new_moved, parent, pile)

        for pile in range(PILES if gaps and not hasty else 0):
            if gaps >> pile & 1:
                continue
            new_home, new_moved = lift(home, moved, tops[pile], pile)
            uncovered = top_card(columns, new_home, new_moved, pile)
            seen |= sighting(uncovered, pile)
            targets = 0 if uncovered == NO_CARD and not lone_moves else gaps if to_come else gaps & -gaps
            while targets:
                gap, targets = bits.lowest(targets), targets & targets - 1
                after_home, after_moved = fill_gap(columns, new_home, new_moved, tops[pile], gap)
                move = FIRST_GAP_MOVE + pile * (PILES - 1) + gap - (gap > pile)
                end = _add(states, index, first, end, after_home, after_moved, parent, move)
        parent += 1
    return end, seen


@inlined
def _useless_cards(columns: Columns, tops: np.ndarray, beaten: int, home: int, moved: int, to_come: int) -> int:
    """The beaten piles whose top card has no lower card of its suit left to beat.

    Beating others is all that a card is good for: whatever can be played with it in the way can be
    played without it. (That needs lone moves. Without them, a card also frees the one above it to move.)
    """
    alive, useless = home | to_come, 0
    for pile in range(PILES):
        alive |= 1 << moved_card(moved, pile)
    for pile in range(PILES):
        useless |= (columns.beats[tops[pile]] & alive == 0) << pile
    return useless & beaten
