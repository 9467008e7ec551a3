"""The further rows that `detailed` adds to the relational layer: what the relaxed planning graph says of each card."""

import itertools

import numpy as np

from patience_agents.search.card_relations import Relations
from patience_agents.search.locations import FAR_COVERED
from patience_agents.search.relations import COUNTS, KINDS
from patience_agents.search.relaxation import DELAYS, NEVER, WITH_LUCK
from patience_gym.lowlevel import NONE, PACK, bits, inlined, rank, signed

# What a card lies on.
TABLE, FACE_DOWN, MISFIT, PARENT, NO_PILE, SUPPORTS = range(6)

_OWN = DELAYS**2 * SUPPORTS, DELAYS * 13 * SUPPORTS, DELAYS * COUNTS * 2, DELAYS * COUNTS
STUCK, TURNING, DELAYED, RANK, DOWN, DISTANCE, PAIRS, ROWS = itertools.accumulate(
    (0, COUNTS**2, COUNTS, *_OWN, KINDS * SUPPORTS * DELAYS * SUPPORTS)
)
SHARED, MOST_ROWS = 2, 4 + PACK  # that all cards have, and that one has of its own


@inlined
def list_shared_rows(
    relations: Relations,
    compact: np.ndarray,
    locations: np.ndarray,
    delays: np.ndarray,
    supports: np.ndarray,
    rows: np.ndarray,
) -> None:
    """This also notes the `supports`."""
    places, stuck, can_turn, turning, last = len(relations.groups), 0, 0, 0, COUNTS - 1
    for card in range(PACK):
        location, supports[card] = locations[card], NO_PILE
        if location.spot <= FAR_COVERED:
            on_card = PARENT if relations.fits[card] >> location.under & 1 else MISFIT
            supports[card] = on_card if location.under != NONE else FACE_DOWN if location.down else TABLE
            stuck += delays[card].free == NEVER
            can_turn += (supports[card] == FACE_DOWN) & (delays[card].moved < WITH_LUCK)
    for place in range(places):
        turning += compact[places + PACK + 2 + place] * (compact[place] == NONE)
    rows[0] = relations.first_detail + STUCK + min(stuck, last) * COUNTS + min(can_turn, last)
    rows[1] = relations.first_detail + TURNING + min(turning, last)


@inlined
def list_rows(
    relations: Relations,
    locations: np.ndarray,
    delays: np.ndarray,
    supports: np.ndarray,
    card: int,
    distance: int,
    rows: np.ndarray,
) -> int:
    """Of a related card in the piles it reads when that could move if it is a rival for a place, or else be free."""
    first, support, count = relations.first_detail, signed(supports[card]), 2
    free, moved, down = signed(delays[card].free), signed(delays[card].moved), min(locations[card].down, COUNTS - 1)
    rows[0] = first + DELAYED + (free * DELAYS + moved) * SUPPORTS + support
    rows[1] = first + RANK + (moved * 13 + rank(card)) * SUPPORTS + support
    if support != NO_PILE:
        rows[2] = first + DOWN + (moved * COUNTS + down) * 2 + (support == FACE_DOWN)
        rows[3], count = first + DISTANCE + free * COUNTS + distance, 4
    related, needs_a_place = relations.related[card], relations.takes[card] | 15 << 4 * rank(card)
    while related:
        other, related = bits.lowest(related), related & related - 1
        delay = delays[other].moved if needs_a_place >> other & 1 else delays[other].free
        kind = relations.kinds[card, other] * SUPPORTS + support
        rows[count] = first + PAIRS + (kind * DELAYS + delay) * SUPPORTS + supports[other]
        count += supports[other] != NO_PILE
    return count
