"""The relational layer for the extended table. Which cards are related comes from the game's class.

Each card that still matters, seen or not, adds up rows for its rank and spot, what lies over and under it, how far it
is from a foundation, its place in the stock, and where each related card is.
"""

import itertools

import numpy as np

from patience_agents.search import details
from patience_agents.search.card_relations import FAR, FOUNDATION_GROUP, Relations
from patience_agents.search.locations import (
    BUILT,
    FAR_COVERED,
    IN_RUN,
    LOCATION,
    NEXT,
    OUT_OF_REACH,
    PHASES,
    SPOTS,
    locate_piles,
    locate_stock,
)
from patience_agents.search.pooling import pool
from patience_agents.search.relations import COUNTS, KINDS
from patience_agents.search.relaxation import DELAY, relax
from patience_gym.lowlevel import NONE, PACK, bits, inlined, kernel_of, rank, signed

# Where a related card is: at one of the spots, or in this one's way, or the other way round.
JUST_UNDER, FAR_UNDER, JUST_OVER, FAR_OVER, EARLIER, LATER, VIEWS = range(SPOTS, SPOTS + 7)

_SHARED = COUNTS, COUNTS, COUNTS**2, PACK + 1, PACK + 1, PACK + 1, 8 * COUNTS
_OWN = 13 * SPOTS, COUNTS * SPOTS, COUNTS**2, COUNTS**2, COUNTS * 4 * COUNTS, 2 * 28 * 4, PHASES**2 * 8, 2 * PACK
GAIN, DRAWS, EMPTY, UNDEALT, FACE_DOWN, SCORE, PASSES, _FIRST_OWN = itertools.accumulate((0, *_SHARED))
RANK, DISTANCE, HEIGHTS, BURIAL, DOWN, UNDER, PHASE, ORDER, BLOCKS, PAIRS, ROWS = itertools.accumulate(
    (_FIRST_OWN, *_OWN, 4 * 4 * COUNTS, KINDS * SPOTS * VIEWS)
)
_ROOM, _LISTS = 8 + details.SHARED + PACK * (8 + PACK + details.MOST_ROWS), PACK + 2


@inlined
def _list_rows(
    relations: Relations, locations: np.ndarray, card: int, distance: int, in_stock: int, rows: np.ndarray
) -> int:
    location, last = locations[card], COUNTS - 1
    spot, count = signed(location.spot), 2
    rows[0], rows[1] = RANK + rank(card) * SPOTS + spot, DISTANCE + distance * SPOTS + spot
    if spot <= FAR_COVERED:
        depth, height, below = min(location.depth, last), bits.count(location.beneath), signed(location.under)
        step = 26 + (location.down > 0) if below == NONE else 13 + rank(below) - rank(card)
        blocked = bits.count(location.beneath & relations.before[card])
        parents = bits.count(location.beneath & relations.fits[card])
        rows[2], rows[3] = HEIGHTS + depth * COUNTS + min(height, last), BURIAL + depth * COUNTS + distance
        rows[4] = DOWN + (min(location.down, last) * 4 + 2 * (below == NONE) + (spot <= IN_RUN)) * COUNTS + rank(card)
        rows[5] = UNDER + ((relations.fits[card] >> below & 1) * 28 + step) * 4 + min(spot, 3)
        rows[6], count = BLOCKS + (min(blocked, 3) * 4 + min(parents, 3)) * COUNTS + depth, 7
    elif NEXT <= spot <= OUT_OF_REACH:
        rows[2], rows[3], count = PHASE + location.phase, ORDER + location.height, 4
    related = relations.related[card]
    while related:
        other, related = bits.lowest(related), related & related - 1
        its, view = locations[other], signed(locations[other].spot)
        if location.beneath >> other & 1:
            view = JUST_UNDER if location.under == other else FAR_UNDER
        elif spot <= FAR_COVERED and location.over >> other & 1:
            view = JUST_OVER if its.under == card else FAR_OVER
        elif in_stock >> card & in_stock >> other & 1 and abs(signed(its.order) - location.order) == 1:
            view = EARLIER if its.order < location.order else LATER
        rows[count], count = PAIRS + (relations.kinds[card, other] * SPOTS + spot) * VIEWS + view, count + 1
    return count


@kernel_of("the policy")
def relate(
    relations: Relations,
    embeddings: np.ndarray,
    positions: np.ndarray,
    gains: np.ndarray,
    draws: np.ndarray,
    pooled: np.ndarray,
    gradient: np.ndarray,
) -> None:
    locations, rows, ends = bits.scratch(PACK, LOCATION), bits.scratch(_ROOM, np.int64), bits.scratch(_LISTS, np.int64)
    places, last, distances = len(relations.groups), COUNTS - 1, bits.scratch(PACK, np.uint8)
    delays, supports, detailed = bits.scratch(PACK, DELAY), bits.scratch(PACK, np.uint8), relations.first_detail > 0
    for index in range(len(positions)):
        compact = positions[index]
        gaps, cells, hidden = locate_piles(relations, compact, locations)
        in_stock, undealt = locate_stock(relations, compact, locations)
        for card in range(PACK):
            distances[card] = FAR
        for place in range(places):
            if relations.groups[place] == FOUNDATION_GROUP:
                from_there = relations.distances[compact[place]]
                for card in range(PACK):
                    distances[card] = min(distances[card], from_there[card])
        ends[0], lists = 7 + details.SHARED * detailed, 1
        if detailed:
            relax(relations, compact[:places], locations, gaps > 0, cells > 0, delays)
            details.list_shared_rows(relations, compact, locations, delays, supports, rows[7:])
        for card in range(PACK):
            if locations[card].spot < BUILT:
                end, distance = ends[lists - 1], signed(distances[card])
                end += _list_rows(relations, locations, card, distance, in_stock, rows[end:])
                if detailed:
                    end += details.list_rows(relations, locations, delays, supports, card, distance, rows[end:])
                ends[lists], lists = end, lists + 1
        ends[lists] = ends[lists - 1]  # one more, with the shared rows alone, speaks for the embeddings as a whole
        rows[0], rows[1] = GAIN + min(max(int(gains[index]) + 1, 0), last), DRAWS + min(draws[index], last)
        rows[2], rows[3] = EMPTY + min(gaps, last) * COUNTS + min(max(cells, 0), last), UNDEALT + undealt
        rows[4], rows[5] = FACE_DOWN + hidden, SCORE + lists - 1
        ending = 4 * signed(compact[len(compact) - 1]) + min(compact[len(compact) - 2], 3)
        rows[6] = PASSES + ending * COUNTS + min(compact[places + PACK] + 1 >> 1, last)
        pool(embeddings, rows, ends[: lists + 1], pooled[index], gradient)
