"""The positions that the Aces Up solver can reach between two deals.

Piles, cards and moves are handled as sets of bits, with few branches, since a processor could not predict them.
"""

from typing import Any, NamedTuple

import numpy as np

from patience_agents.specialists.aces_up.columns import NO_CARD, Columns, card_of, fill_gap, lift, top_card
from patience_gym.games.fast.aces_up import DEAL, FIRST_GAP_MOVE, GAP_MOVES, PILES
from patience_gym.lowlevel import PACK, bits, compiled, inlined

STATE = np.dtype(
    [
        ("home", np.int64),
        ("moved", np.int64),
        ("parent", np.int32),
        ("slot", np.int32),  # where the lookup table points at this position
        ("move", np.uint8),  # from the parent; what there is no reason to put off follows it unrecorded
        ("score", np.uint8),
    ],
    align=True,
)
LOOKUP_SIZE = 1 << 17
MAX_TURN = LOOKUP_SIZE // 2
MAX_SEQUEL = 2 * PACK  # moves that can follow one unrecorded
FEW = 16  # so few positions are searched for a twin one by one, which is quicker than hashing


def _moves_into(source: int, gaps: int) -> int:
    moves = 0
    for move, (pile, gap) in enumerate(GAP_MOVES.tolist(), FIRST_GAP_MOVE):
        if pile == source and gaps >> gap & 1:
            moves |= 1 << move
    return moves


# For each pile and each set of gaps, the set of the moves from the one to the others.
MOVES_FROM = np.array([[_moves_into(source, gaps) for gaps in range(1 << PILES)] for source in range(PILES)])


class Freedoms(NamedTuple):
    """What is worth trying in a turn."""

    lone_moves: bool
    held_discards: bool
    to_come: int  # the cards in the stock


@inlined
def freedoms_with(lone_moves: bool, held_discards: bool, to_come: int) -> Freedoms:
    """With no deal to come no card is covered again, so lone moves and held discards gain nothing."""
    return Freedoms(lone_moves and to_come != 0, held_discards and to_come != 0, to_come)


@inlined
def _top_cards(columns: Columns, home: int, moved: int) -> int:
    """A byte for each pile, like `moved`."""
    tops = 0
    for pile in range(PILES):
        tops |= top_card(columns, home, moved, pile) << 8 * pile
    return tops


@inlined
def _gaps(tops: int) -> int:
    gaps = 0
    for pile in range(PILES):
        gaps |= (card_of(tops, pile) == NO_CARD) << pile
    return gaps


@inlined
def _beaten_piles(columns: Columns, tops: int) -> int:
    showing = beaten = 0
    for pile in range(PILES):
        showing |= 1 << card_of(tops, pile)
    for pile in range(PILES):
        beaten |= (columns.beaten_by[card_of(tops, pile)] & showing != 0) << pile
    return beaten


@inlined
def _useless_piles(columns: Columns, tops: int, home: int, moved: int, to_come: int) -> int:
    """The piles whose top card has no lower card of its suit left to beat.

    Beating others is all that a card is good for: whatever can be played with it in the way can be
    played without it. (That needs lone moves. Without them, a card also frees the one above it to move.)
    """
    alive = home | to_come
    useless = 0
    for pile in range(PILES):
        alive |= 1 << card_of(moved, pile)
    for pile in range(PILES):
        useless |= (columns.beats[card_of(tops, pile)] & alive == 0) << pile
    return useless


@inlined
def play_move(
    columns: Columns, freedoms: Freedoms, home: int, moved: int, move: int, played: np.ndarray
) -> tuple[int, int, int, int]:
    """Play a move, whose deal is already in `home`, and then all that there is no reason to put off.

    The order of discards is free, since the highest card of a suit stays and so none spoils another.
    Returns the position, how many moves were written to `played`, and how many of those were discards.
    """
    if move < FIRST_GAP_MOVE:
        home, moved = lift(home, moved, top_card(columns, home, moved, move), move)
    elif move < DEAL:
        source = GAP_MOVES[move - FIRST_GAP_MOVE, 0]
        gap = GAP_MOVES[move - FIRST_GAP_MOVE, 1]
        card = top_card(columns, home, moved, source)
        home, moved = lift(home, moved, card, source)
        home, moved = fill_gap(columns, home, moved, card, gap)
    count = discards = 0
    while freedoms.lone_moves or not freedoms.held_discards:
        tops = _top_cards(columns, home, moved)
        due = _beaten_piles(columns, tops)
        gaps = _gaps(tops)
        if freedoms.held_discards:
            due &= _useless_piles(columns, tops, home, moved, freedoms.to_come)
        piles = due
        if gaps and not due:
            piles = _piles_on_higher(columns, tops, home, moved)
        if not piles:
            break
        pile = bits.lowest(piles)
        gap = bits.lowest(gaps)
        home, moved = lift(home, moved, card_of(tops, pile), pile)
        played[count] = FIRST_GAP_MOVE + pile * (PILES - 1) + gap - (gap > pile)  # overwritten if not needed
        count += due == 0
        played[count] = pile if due else gap
        count += 1
        discards += 1
    return home, moved, count, discards


@inlined
def _piles_on_higher(columns: Columns, tops: int, home: int, moved: int) -> int:
    """The piles whose top card lies on a higher one of its suit.

    Such a card does nothing that the higher one would not do in its place, and by way of a gap it is
    discarded with the gap left open.
    """
    piles = 0
    for pile in range(PILES):
        rest_home, rest_moved = lift(home, moved, card_of(tops, pile), pile)
        beneath = top_card(columns, rest_home, rest_moved, pile)
        piles |= (columns.beaten_by[card_of(tops, pile)] >> beneath & 1) << pile
    return piles


@inlined
def _moves_to_try(columns: Columns, freedoms: Freedoms, home: int, moved: int, findings: Any, exact: bool) -> int:
    """The set of moves worth trying, other than a deal. What that took looking at goes into `findings`."""
    tops = _top_cards(columns, home, moved)
    seen = 0
    for pile in range(PILES):
        seen |= _uncovered(columns, home, pile)
    moves = _beaten_piles(columns, tops) if freedoms.held_discards else 0
    gaps = _gaps(tops)
    if exact:
        _note_missed_cards(columns, tops, moves, gaps, seen, findings)
    if gaps:
        targets = gaps if freedoms.to_come else gaps & -gaps  # with no deal to come, all gaps are alike
        for pile in range(PILES):
            rest_home, rest_moved = lift(home, moved, card_of(tops, pile), pile)
            seen |= _uncovered(columns, rest_home, pile)
            is_stacked = top_card(columns, rest_home, rest_moved, pile) != NO_CARD
            can_move = is_stacked | (freedoms.lone_moves & (card_of(tops, pile) != NO_CARD))
            moves |= MOVES_FROM[pile, targets] if can_move else 0
    findings.seen |= seen
    return moves


@inlined
def _uncovered(columns: Columns, home: int, pile: int) -> int:
    """A pile's column from its top card up, marked as dug if no card lies in it."""
    cards = home & columns.column[pile]
    from_top_card = -1 << bits.highest(cards | 1)
    dug = (cards == 0) << PACK + pile
    return columns.column[pile] & from_top_card | dug


@inlined
def _note_missed_cards(columns: Columns, tops: int, beaten: int, gaps: int, seen: int, findings: Any) -> None:
    for pile in range(PILES):
        higher = 0 if beaten >> pile & 1 else columns.beaten_by[card_of(tops, pile)]
        findings.missed |= higher & seen & ~columns.column[pile]
        findings.missed_in_gap |= higher if gaps else 0
    findings.could_move |= seen if gaps else 0


@inlined
def list_turn(
    columns: Columns, freedoms: Freedoms, states: np.ndarray, lookup: np.ndarray, first: int, findings: Any, exact: bool
) -> int:
    """List what the freshly dealt `states[first]` leads to before the next deal. Return the end, or -1.

    With `exact`, the findings include the cards that were missed.
    """
    played = bits.scratch(MAX_SEQUEL, np.uint8)
    start = states[first]
    start.home, start.moved, _, discards = play_move(columns, freedoms, start.home, start.moved, DEAL, played)
    start.score += discards
    parent = first
    end = first + 1
    while parent < end:
        if end - first > MAX_TURN:
            return -1
        home = states[parent].home
        moved = states[parent].moved
        moves = _moves_to_try(columns, freedoms, home, moved, findings, exact)
        while moves:
            move = bits.lowest(moves)
            moves &= moves - 1
            state = states[np.uint64(end)]
            state.home, state.moved, _, discards = play_move(columns, freedoms, home, moved, move, played)
            state.parent = parent
            state.move = move
            state.score = states[parent].score + (move < FIRST_GAP_MOVE) + discards
            end += _is_new(states, lookup, first, end)
        parent += 1
    return end


@inlined
def _is_new(states: np.ndarray, lookup: np.ndarray, first: int, end: int) -> bool:
    """Whether `states[end]` differs from all of `states[first:end]`."""
    if end - first > FEW:
        return _enter(states, lookup, first, end)
    is_new = True
    state = states[end]
    for other in states[first:end]:
        is_new &= (other.home != state.home) | (other.moved != state.moved)
    if is_new and end - first == FEW:
        for index in range(first, end + 1):
            _enter(states, lookup, first, index)
    return is_new


@compiled
def _enter(states: np.ndarray, lookup: np.ndarray, first: int, end: int) -> bool:
    """Enter `states[end]` in `lookup`, and return whether it is new.

    An entry counts only if it points at a position of this turn that points back. So unlike the shared hash set, this
    one need not be cleared for each turn.
    """
    home = states[end].home
    moved = states[end].moved
    slot = (home * 0x9E3779B97F4A7C1 + moved) * 0x5851F42D4C957F2D >> 47 & LOOKUP_SIZE - 1
    while first <= lookup[slot] < end and states[lookup[slot]].slot == slot:
        if states[lookup[slot]].home == home and states[lookup[slot]].moved == moved:
            return False
        slot = (slot + 1) % LOOKUP_SIZE
    lookup[slot] = end
    states[end].slot = slot
    return True
