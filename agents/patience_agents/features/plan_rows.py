"""The rows that the setting `detailed` adds: what the relaxed planning graph says of each card."""

import numpy as np

from patience_agents.features.card_locations import FAR_COVERED
from patience_agents.features.card_relations import KINDS, Relations
from patience_agents.features.relaxed_plan import DELAYS, NEVER, WITH_LUCK
from patience_agents.features.row_sums import COUNTS
from patience_gym.lowlevel import NONE, PACK, bits, inlined, rank, signed

# A card's support is what it lies on: nothing, a face-down card, a card that it does not fit, or one that it fits.
BARE, FACE_DOWN, MISFIT, PARENT, NO_PILE, SUPPORTS = range(6)

# The first row of each block, counted from the first of these rows. All cards share two blocks.
STUCK = 0  # the cards that can never be freed, by the face-down cards that can be turned up without luck
TURNING = STUCK + COUNTS**2  # the face-down cards in piles that show none
# The others are each card's own.
DELAYED = TURNING + COUNTS
RANK = DELAYED + DELAYS**2 * SUPPORTS
DOWN = RANK + DELAYS * 13 * SUPPORTS
DISTANCE = DOWN + DELAYS * COUNTS * 2
PAIRS = DISTANCE + DELAYS * COUNTS
ROWS = PAIRS + KINDS * SUPPORTS * DELAYS * SUPPORTS


@inlined
def list_shared_rows(
    relations: Relations,
    compact: np.ndarray,
    locations: np.ndarray,
    delays: np.ndarray,
    supports: np.ndarray,
    first: int,
    rows: np.ndarray,
) -> int:
    """Write each card's support, and the rows that all cards share, counted from `first`. Returns how many rows."""
    stuck = can_turn = 0
    for card in range(PACK):
        location = locations[card]
        if location.spot > FAR_COVERED:
            supports[card] = NO_PILE
            continue
        if location.under == NONE:
            supports[card] = FACE_DOWN if location.down else BARE
        else:
            supports[card] = PARENT if relations.fits[card] >> location.under & 1 else MISFIT
        stuck += delays[card].free == NEVER
        can_turn += (supports[card] == FACE_DOWN) & (delays[card].moved < WITH_LUCK)

    places = len(relations.groups)
    turning = 0
    for place in range(places):
        if compact[place] == NONE:
            turning += compact[places + PACK + 2 + place]
    rows[0] = first + STUCK + min(stuck, COUNTS - 1) * COUNTS + min(can_turn, COUNTS - 1)
    rows[1] = first + TURNING + min(turning, COUNTS - 1)
    return 2


@inlined
def list_own_rows(
    relations: Relations,
    locations: np.ndarray,
    delays: np.ndarray,
    supports: np.ndarray,
    card: int,
    distance: int,
    first: int,
    rows: np.ndarray,
) -> int:
    """Write one card's rows, counted from `first`. Returns how many."""
    support = signed(supports[card])
    free = signed(delays[card].free)
    moved = signed(delays[card].moved)
    rows[0] = first + DELAYED + (free * DELAYS + moved) * SUPPORTS + support
    rows[1] = first + RANK + (moved * 13 + rank(card)) * SUPPORTS + support
    count = 2
    if support != NO_PILE:
        rows[2] = first + DOWN + (moved * COUNTS + min(locations[card].down, COUNTS - 1)) * 2 + (support == FACE_DOWN)
        rows[3] = first + DISTANCE + free * COUNTS + distance
        count = 4

    # A related card in the piles matters by when it could move if it needs a place too, and else by when it is free.
    same_rank = 15 << 4 * rank(card)
    needs_a_place = relations.takes[card] | same_rank
    related = relations.related[card]
    while related:
        other = bits.lowest(related)
        related &= related - 1
        delay = delays[other].moved if needs_a_place >> other & 1 else delays[other].free
        kind = relations.kinds[card, other] * SUPPORTS + support
        rows[count] = first + PAIRS + (kind * DELAYS + delay) * SUPPORTS + supports[other]
        count += supports[other] != NO_PILE  # a branch here could not be predicted
    return count
