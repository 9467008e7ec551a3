"""The rows of the embeddings that a position picks.

Stored weights depend on this layout and on the meaning of each row. A change to either needs a new VERSION.
"""

import numpy as np

from patience_agents.features import plan_rows
from patience_agents.features.card_locations import (
    BUILT,
    FAR_COVERED,
    HIDDEN,
    IN_RUN,
    LOCATION,
    NEXT,
    OUT_OF_REACH,
    PHASES,
    SPOTS,
    locate_piles,
    locate_stock,
)
from patience_agents.features.card_relations import FAR, FOUNDATION_GROUP, KINDS, Relations
from patience_agents.features.relaxed_plan import DELAY, find_delays
from patience_agents.features.row_sums import COUNTS, ROOM, SHARED
from patience_gym.lowlevel import MAX_PLACES, NONE, PACK, bits, inlined, rank, signed, suit

VERSION = 2

# A view is where a related card is: at one of the spots, under or over this card, or next to it in the stock.
JUST_UNDER, FAR_UNDER, JUST_OVER, FAR_OVER, EARLIER, LATER, VIEWS = range(SPOTS, SPOTS + 7)

# The first row of each block. All cards share these.
GAIN = 0  # the score that the move gained
DRAWS = GAIN + COUNTS  # the cards that it turns up
EMPTY = DRAWS + COUNTS  # the gaps, by the empty cells
UNDEALT = EMPTY + COUNTS**2  # the cards in the stock and the waste
FACE_DOWN = UNDEALT + PACK + 1
CARDS_READ = FACE_DOWN + PACK + 1  # the cards that have rows of their own
PASSES = CARDS_READ + PACK + 1  # whether the player has resigned, by the passes made, by the stock's size
# Each card has its own of these.
RANK = PASSES + 8 * COUNTS  # by its spot
DISTANCE = RANK + 13 * SPOTS  # from a foundation, by its spot
HEIGHTS = DISTANCE + COUNTS * SPOTS  # the cards over it, by the face-up cards under it
BURIAL = HEIGHTS + COUNTS**2  # the cards over it, by its distance from a foundation
DOWN = BURIAL + COUNTS**2  # the face-down cards under it, by whether it could uncover them, by its rank
UNDER = DOWN + COUNTS * 4 * COUNTS  # whether it fits the card below, by their difference in rank
PHASE = UNDER + 2 * 28 * 4
WAIT = PHASE + PHASES**2 * 8
BLOCKS = WAIT + 2 * PACK  # the cards under it that must be built before it, by those that it fits
PAIRS = BLOCKS + 4 * 4 * COUNTS  # one for each related card: the kind of relation, by this card's spot, by the view
ROWS = PAIRS + KINDS * SPOTS * VIEWS
# A card that is BUILT or GONE picks no rows, which leaves room among the pairs for two more blocks.
PILE = PAIRS + BUILT * VIEWS
SUIT = PILE + MAX_PLACES

DETAILED_ROWS = ROWS + plan_rows.ROWS

_LONGEST_COMPACT = 2 * MAX_PLACES + PACK + 4
_LAST = COUNTS - 1


@inlined
def list_rows(
    relations: Relations,
    is_detailed: bool,
    observation: np.ndarray,
    gain: float,
    draws: int,
    rows: np.ndarray,
) -> int:
    """List the rows that an afterstate's cards share, and each card's own. Returns the set of the cards that have any.

    List n begins at `rows[n * ROOM]`, with its length. With `is_detailed`, it has the plan's rows too.
    """
    first_unread_spot = BUILT if relations.reads_unseen else HIDDEN
    places = len(relations.groups)
    locations = bits.scratch(PACK, LOCATION)
    distances = bits.scratch(PACK, np.uint8)
    delays = bits.scratch(PACK, DELAY)
    supports = bits.scratch(PACK, np.uint8)

    # The observations of a game that hides no cards stop before the face-down cards and the passes. Those read as 0.
    compact = bits.scratch(_LONGEST_COMPACT, np.uint8)
    for byte in range(len(compact)):
        compact[byte] = 0
    stock = compact[places + PACK :]

    for byte in range(len(observation)):
        compact[byte] = observation[byte]
    gaps, cells, face_down = locate_piles(relations, compact, locations)
    undealt = locate_stock(relations, compact, locations)
    _find_distances(relations, compact, distances)

    shared = rows[SHARED * ROOM + 1 :]
    count = 7
    if is_detailed:
        find_delays(relations, compact[:places], locations, gaps > 0, cells > 0, delays)
        count += plan_rows.list_shared_rows(relations, compact, locations, delays, supports, ROWS, shared[7:])
    rows[SHARED * ROOM] = count
    cards = 0
    for card in range(PACK):
        if locations[card].spot < first_unread_spot:
            distance = signed(distances[card])
            own = rows[card * ROOM + 1 :]
            count = _list_own_rows(relations, locations, card, distance, own)
            if is_detailed:
                count += plan_rows.list_own_rows(
                    relations, locations, delays, supports, card, distance, ROWS, own[count:]
                )
            rows[card * ROOM] = count
            cards |= 1 << card

    passes = min(stock[places + 2], 3)
    resigned = signed(stock[places + 3])
    shared[0] = GAIN + min(max(int(gain) + 1, 0), _LAST)
    shared[1] = DRAWS + min(draws, _LAST)
    shared[2] = EMPTY + min(gaps, _LAST) * COUNTS + min(max(cells, 0), _LAST)
    shared[3] = UNDEALT + undealt
    shared[4] = FACE_DOWN + face_down
    shared[5] = CARDS_READ + bits.count(cards)
    shared[6] = PASSES + (resigned * 4 + passes) * COUNTS + min((stock[0] + 1) // 2, _LAST)
    return cards


@inlined
def _find_distances(relations: Relations, compact: np.ndarray, distances: np.ndarray) -> None:
    """Write how many moves each card is from the nearest foundation."""
    for card in range(PACK):
        distances[card] = FAR
    for place in range(len(relations.groups)):
        if relations.groups[place] == FOUNDATION_GROUP:
            from_there = relations.distances[compact[place]]
            for card in range(PACK):
                distances[card] = min(distances[card], from_there[card])


@inlined
def _list_own_rows(relations: Relations, locations: np.ndarray, card: int, distance: int, rows: np.ndarray) -> int:
    """Write one card's rows. Returns how many."""
    location = locations[card]
    spot = signed(location.spot)
    is_piled = spot <= FAR_COVERED
    rows[0] = RANK + rank(card) * SPOTS + spot
    rows[1] = DISTANCE + distance * SPOTS + spot
    count = 2

    if is_piled:
        depth = min(location.depth, _LAST)
        below = signed(location.under)
        is_lowest = below == NONE
        step = 26 + (location.down > 0) if is_lowest else 13 + rank(below) - rank(card)
        blocked = bits.count(location.beneath & relations.before[card])
        parents = bits.count(location.beneath & relations.fits[card])
        rows[2] = HEIGHTS + depth * COUNTS + min(bits.count(location.beneath), _LAST)
        rows[3] = BURIAL + depth * COUNTS + distance
        rows[4] = DOWN + (min(location.down, _LAST) << 2 | is_lowest << 1 | (spot <= IN_RUN)) * COUNTS + rank(card)
        rows[5] = UNDER + ((relations.fits[card] >> below & 1) * 28 + step) * 4 + min(spot, 3)
        rows[6] = BLOCKS + (min(blocked, 3) * 4 + min(parents, 3)) * COUNTS + depth
        rows[7] = PILE + location.place
        count = 8 if relations.reads_pile else 7
    elif NEXT <= spot <= OUT_OF_REACH:
        rows[2] = PHASE + location.phase
        rows[3] = WAIT + location.wait
        count = 4
    if relations.reads_suit:
        rows[count] = SUIT + suit(card)
        count += 1

    # Most related cards are viewed at their spot. The few that are in one pile with this card, or beside it, follow.
    related = relations.related[card]
    own_rows = PAIRS + spot * VIEWS
    kinds = relations.kinds[card]
    pairs = rows[count:]
    remaining = related
    order = np.uint64(0)
    while remaining:
        other = np.uint64(bits.lowest(remaining))
        remaining &= remaining - 1
        pairs[order] = own_rows + kinds[other] * SPOTS * VIEWS + locations[other].spot
        order += np.uint64(1)

    remaining = related & (location.beneath | location.over | location.beside)
    while remaining:
        near = bits.lowest(remaining)
        remaining &= remaining - 1
        theirs = locations[near]
        if location.beneath >> near & 1:
            view = JUST_UNDER if location.under == near else FAR_UNDER
        elif is_piled:
            view = JUST_OVER if theirs.under == card else FAR_OVER
        else:
            view = EARLIER if theirs.order < location.order else LATER
        pairs[bits.count(related & (1 << near) - 1)] += view - theirs.spot
    return count + bits.count(related)
