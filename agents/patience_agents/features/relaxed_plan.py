"""How soon each card could be freed, and moved, if no move spoiled another: a relaxed planning graph.

Each round makes at once every move that the earlier rounds have allowed. When none is left, the cards that are out of
sight or reach are taken as free, and the rounds go on. A pile with face-down cards never counts as a future gap.
"""

import numpy as np

from patience_agents.features.card_locations import CELL, FAR_COVERED, HIDDEN, IN_REACH, NEXT, OUT_OF_REACH, TOP
from patience_agents.features.card_relations import FOUNDATION_GROUP, Relations
from patience_gym.lowlevel import NONE, PACK, bits, compiled, inlined, signed

# A delay is a number of rounds. Those that need a card which is out of sight or reach count from WITH_LUCK.
WITH_LUCK = 6
NEVER = 9
DELAYS = 10
DELAY = np.dtype([("free", np.uint8), ("moved", np.uint8)])


@compiled
def find_delays(
    relations: Relations, tops: np.ndarray, locations: np.ndarray, has_gap: bool, has_cell: bool, delays: np.ndarray
) -> None:
    """Write each card's `delays`. A card outside the piles counts as moved as soon as a card that it fits is free."""
    piled = 0  # the face-up cards of the piles
    unattached = 0  # those of them that do not move with the card below
    free = 0  # the cards that others can be stacked on
    fitting = 0  # the cards that fit one of those
    in_reach = 0  # the cards outside the piles that can be played
    hidden = 0
    for card in range(PACK):
        spot = locations[card].spot
        is_piled = spot <= FAR_COVERED
        piled |= is_piled << card
        unattached |= (is_piled and relations.carries[locations[card].under] >> card & 1 == 0) << card
        free |= (spot == TOP) << card
        fitting |= relations.takes[card] if spot == TOP else 0
        in_reach |= (spot in (CELL, NEXT, IN_REACH)) << card
        hidden |= (spot in (HIDDEN, OUT_OF_REACH)) << card
        delays[card].free = 0 if (free | in_reach) >> card & 1 else NEVER
        delays[card].moved = NEVER

    wanted = 0  # the cards that a foundation would take
    for place in range(len(tops)):
        if relations.groups[place] == FOUNDATION_GROUP:
            wanted |= relations.follows[tops[place]]

    gone = built = delay = 0
    longest_delay = WITH_LUCK - 1
    while True:
        playable = free | in_reach
        while wanted & playable & ~built:
            card = bits.lowest(wanted & playable & ~built)
            built |= 1 << card
            wanted |= relations.follows[card]
        moved = built | fitting & ~piled
        if has_cell:
            moved |= free

        to_gap = relations.fill_gaps if has_gap else 0
        waiting = (fitting | to_gap) & piled & ~gone & ~moved
        while waiting:
            card = bits.lowest(waiting)
            waiting &= waiting - 1
            load = _cards_still_on(locations, card, gone)
            has_place = (relations.fits[card] & free & ~load != 0) | (to_gap >> card & 1 != 0)
            moved |= (has_place & (load & unattached == 0)) << card

        moved &= ~gone
        gone |= moved
        delay = min(delay + 1, longest_delay)
        freed = _move(locations, moved, delay, delays)
        has_gap |= freed >> NONE != 0
        freed &= ~(1 << NONE)
        if not moved:
            if not hidden:
                return
            freed = hidden
            hidden = 0
            delay = WITH_LUCK - 1
            longest_delay = NEVER - 1

        free |= freed
        while freed:
            fitting |= relations.takes[bits.lowest(freed)]
            freed &= freed - 1


@inlined
def _cards_still_on(locations: np.ndarray, card: int, gone: int) -> int:
    load = locations[card].over
    while load & gone:
        lifted = bits.lowest(load & gone)
        load &= ~(locations[lifted].over | 1 << lifted)
    return load


@inlined
def _move(locations: np.ndarray, cards: int, delay: int, delays: np.ndarray) -> int:
    """Note that these cards move. Returns the set of the cards that they free, with NONE in it if they leave a gap."""
    freed = 0
    while cards:
        card = bits.lowest(cards)
        cards &= cards - 1
        delays[card].moved = delay
        below = signed(locations[card].under)
        if locations[card].spot > FAR_COVERED:
            continue
        if below != NONE:
            delays[below].free = delay
        if below != NONE or locations[card].down == 0:
            freed |= 1 << below
    return freed
