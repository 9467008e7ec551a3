"""How soon each card could be freed, and moved, if no move spoiled another: a relaxed planning graph.

Each round makes at once every move that the rounds before have allowed. When none is left, the cards that are out of
sight or reach are taken as free, and the rounds go on. A pile with face-down cards is never counted on for a gap.
"""

import numpy as np

from patience_agents.search.card_relations import FOUNDATION_GROUP, Relations
from patience_agents.search.locations import CELL, FAR_COVERED, HIDDEN, IN_REACH, NEXT, OUT_OF_REACH, TOP
from patience_gym.lowlevel import NONE, PACK, bits, compiled, inlined, signed

WITH_LUCK, NEVER, DELAYS = 6, 9, 10  # a delay is a number of rounds, which are counted anew from the first of these
DELAY = np.dtype([("free", np.uint8), ("moved", np.uint8)])


@compiled
def relax(
    relations: Relations, tops: np.ndarray, locations: np.ndarray, has_gap: bool, has_cell: bool, delays: np.ndarray
) -> None:
    """Write each card's `delays`. One outside the piles counts as moved as soon as a card that it fits is free."""
    piled = unattached = parents = in_reach = hidden = fitting = wanted = 0
    for card in range(PACK):
        spot, below = locations[card].spot, locations[card].under
        piled |= (spot <= FAR_COVERED) << card
        unattached |= (spot <= FAR_COVERED and relations.carries[below] >> card & 1 == 0) << card
        parents, fitting = parents | (spot == TOP) << card, fitting | relations.takes[card] * (spot == TOP)
        in_reach |= ((spot == CELL) | (spot == NEXT) | (spot == IN_REACH)) << card
        hidden |= ((spot == HIDDEN) | (spot == OUT_OF_REACH)) << card
        delays[card].free, delays[card].moved = 0 if (parents | in_reach) >> card & 1 else NEVER, NEVER
    for place in range(len(tops)):
        wanted |= relations.follows[tops[place]] * (relations.groups[place] == FOUNDATION_GROUP)

    gone, built, delay, longest = 0, 0, 0, WITH_LUCK - 1
    while True:
        while wanted & (parents | in_reach) & ~built:
            card = bits.lowest(wanted & (parents | in_reach) & ~built)
            built, wanted = built | 1 << card, wanted | relations.follows[card]
        moved, to_gap = built | parents * has_cell | fitting & ~piled, relations.fill_gaps * has_gap
        waiting = (fitting | to_gap) & piled & ~gone & ~moved
        while waiting:
            card, waiting = bits.lowest(waiting), waiting & waiting - 1
            load = _load(locations, card, gone)
            has_place = (relations.fits[card] & parents & ~load != 0) | (to_gap >> card & 1 != 0)
            moved |= (has_place & (load & unattached == 0)) << card
        moved &= ~gone
        delay, gone = min(delay + 1, longest), gone | moved
        freed = _move(locations, moved, delay, delays)
        has_gap |= freed >> NONE != 0
        if not moved:
            if not hidden:
                return
            freed, hidden, delay, longest = hidden, 0, WITH_LUCK - 1, NEVER - 1
        freed &= ~(1 << NONE)
        parents |= freed
        while freed:
            fitting, freed = fitting | relations.takes[bits.lowest(freed)], freed & freed - 1


@inlined
def _load(locations: np.ndarray, card: int, gone: int) -> int:
    """The cards that are still on it."""
    load = locations[card].over
    while load & gone:
        lifted = bits.lowest(load & gone)
        load &= ~(locations[lifted].over | 1 << lifted)
    return load


@inlined
def _move(locations: np.ndarray, cards: int, delay: int, delays: np.ndarray) -> int:
    """Return the set of the cards that they free, with NONE in it if they leave a gap."""
    freed = 0
    while cards:
        card, cards = bits.lowest(cards), cards & cards - 1
        location, delays[card].moved = locations[card], delay
        if location.spot <= FAR_COVERED and location.under != NONE:
            delays[location.under].free = delay
        if location.spot <= FAR_COVERED and (location.under != NONE or location.down == 0):
            freed |= 1 << signed(location.under)
    return freed
