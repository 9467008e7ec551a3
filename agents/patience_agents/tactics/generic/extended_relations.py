"""The relational layer for the extended table. Which cards are related comes from the game's class.

Each card that still matters, seen or not, adds up rows for its rank and spot, what lies over and under it, how far it
is from a foundation, its place in the stock, and where each related card is.
"""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from patience_agents.tactics.generic.pooling import pool
from patience_agents.tactics.generic.relations import KINDS, usual_kind
from patience_gym import Game
from patience_gym.cards import PACK
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined, kernel_of
from patience_gym.jit.conversions import signed
from patience_gym.rules.record import MAX_PLACES, NONE, UNSEEN, rank

# Where a card is. A run is the cards that could move with the top one.
TOP, IN_RUN, SECOND, THIRD, DEEP, COVERED, FAR_COVERED, CELL, FOUNDATION, NEXT, IN_REACH, OUT_OF_REACH = range(12)
HIDDEN, BUILT, GONE, SPOTS = range(12, 16)
# Where a related card is: at one of those, or in this one's way, or the other way round.
JUST_UNDER, FAR_UNDER, JUST_OVER, FAR_OVER, EARLIER, LATER, VIEWS = range(SPOTS, SPOTS + 7)
COUNTS, PHASES, FAR = 14, 3, 13
PILE_GROUP, WASTE_GROUP, FOUNDATION_GROUP = 0, 3, 4

_SHARED = COUNTS, COUNTS, COUNTS**2, PACK + 1, PACK + 1, PACK + 1, 8 * COUNTS
_OWN = 13 * SPOTS, COUNTS * SPOTS, COUNTS**2, COUNTS**2, COUNTS * 4 * COUNTS, 2 * 28 * 4, PHASES**2 * 8, 2 * PACK
GAIN, DRAWS, EMPTY, UNDEALT, FACE_DOWN, SCORE, PASSES, _FIRST_OWN = itertools.accumulate((0, *_SHARED))
RANK, DISTANCE, HEIGHTS, BURIAL, DOWN, UNDER, PHASE, ORDER, BLOCKS, PAIRS, ROWS = itertools.accumulate(
    (_FIRST_OWN, *_OWN, 4 * 4 * COUNTS, KINDS * SPOTS * VIEWS)
)
_ROOM, _LISTS = 8 + PACK * (8 + PACK), PACK + 2


class Relations(NamedTuple):
    kinds: np.ndarray  # of the relation of each card to each other, or -1
    related: np.ndarray  # for each card, the set of those that have one
    carries: np.ndarray
    distances: np.ndarray  # from each top of a foundation to each card, in moves
    before: np.ndarray  # for each card, those that must go to a foundation first
    fits: np.ndarray  # and those that it can be stacked on
    groups: np.ndarray
    over: np.ndarray  # for each place, those that cover it, however far down
    cards_drawn: int
    passes: int
    cells: int  # that the options take away


def relations_of(game: Game, rule_options: Mapping[str, Any]) -> Relations:
    rules, codes = game.rules, np.arange(PACK + 1)
    own = rules.RELATIONS
    takes, follows, pairs = (sets[:, None] >> codes & 1 > 0 for sets in (own.takes, own.follows, own.pairs))
    kinds = _kinds(takes[:PACK, :PACK], follows[:PACK, :PACK], (pairs | pairs.T)[:PACK, :PACK], rules.SUITS)
    distances, reached = np.full((PACK + 1, PACK + 1), FAR, np.uint8), follows
    for moves in range(1, FAR):
        distances[reached & (distances == FAR)], reached = moves, reached @ follows
    leads_to, over = distances < FAR, own.covers[:, None] >> np.arange(MAX_PLACES) & 1 > 0
    for _ in range(5):
        over = over | over @ over
    drawn, passes, cells = (
        rule_options.get(name, getattr(game.definition, name)) if group in rules.EXTRA_PLACES else usual
        for name, group, usual in (("cards_drawn", "waste", 1), ("passes", "waste", 1), ("cells", "cell", 0))
    )
    return Relations(
        kinds,
        (kinds >= 0) @ (1 << codes[:PACK]),
        own.carries,
        distances,
        (leads_to.T & ~leads_to)[:, :PACK] @ (1 << codes[:PACK]),
        own.goes_on,
        rules.GROUPS,
        over @ (1 << np.arange(MAX_PLACES)),
        int(drawn),
        int(passes),
        rules.EXTRA_PLACES.count("cell") - int(cells),
    )


def _kinds(takes: np.ndarray, follows: np.ndarray, pairs: np.ndarray, suits: str) -> np.ndarray:
    """One for each way in which two cards can meet. Cards of a rank are rivals if they meet some card in one way."""
    if not (takes.any() or follows.any() or pairs.any()):
        return np.array([[usual_kind(card, other, suits) for other in range(PACK)] for card in range(PACK)], np.int8)
    ways, ranks = [takes, takes.T, follows, follows.T, pairs], np.arange(PACK) // 4
    rivals = np.any([way @ way.T for way in ways], axis=0) & (ranks[:, None] == ranks) & ~np.eye(PACK, dtype=np.bool_)
    codes = np.stack([*ways, rivals], axis=-1) @ (2 << np.arange(6))
    codes += (codes > 0) & ~pairs & ((ranks - ranks[:, None]) % 13 > 6)
    return np.minimum(np.unique(codes, return_inverse=True)[1].reshape(PACK, PACK) - 1, KINDS - 1).astype(np.int8)


_BYTES = "spot", "depth", "height", "down", "under", "order", "phase"
LOCATION = np.dtype([("over", np.int64), ("beneath", np.int64), *((name, np.uint8) for name in _BYTES)], align=True)


@inlined
def _locate_piles(relations: Relations, compact: np.ndarray, locations: np.ndarray) -> tuple[int, int, int]:
    """Returns the numbers of gaps, of empty cells and of face-down cards."""
    places = len(relations.groups)
    under, down, gaps, cells, hidden = compact[places:], compact[places + PACK + 2 :], 0, -relations.cells, 0
    held, filled = bits.scratch(MAX_PLACES, np.int64), 0
    for card in range(PACK):
        location = locations[card]
        location.spot, location.over, location.beneath = HIDDEN if under[card] == UNSEEN else GONE, 0, 0
        location.depth = location.down = 0
    for place in range(places):
        card, group, over, depth, in_run = compact[place], relations.groups[place], 0, 0, True
        is_empty, hidden = card == NONE and down[place] == 0, hidden + down[place]
        gaps, cells = gaps + (is_empty and group == PILE_GROUP), cells + (is_empty and PILE_GROUP < group < WASTE_GROUP)
        while card != NONE and group != WASTE_GROUP:
            location = locations[card]
            location.spot = TOP if depth == 0 else IN_RUN if in_run else min(SECOND + depth - 1, DEEP)
            if group != PILE_GROUP:
                location.spot = CELL if group != FOUNDATION_GROUP else BUILT if depth else FOUNDATION
            location.over, location.depth, location.down, location.under = over, depth, down[place], under[card]
            in_run &= relations.carries[under[card]] >> card & 1 != 0
            over, card, depth = over | 1 << card, under[card], depth + 1
        held[place], filled = over if group == PILE_GROUP else 0, filled | (not is_empty) << place
    for place in range(places):
        covering, cards, above = relations.over[place] & filled, held[place], 0
        blockers = bits.count(covering)
        while covering:
            other, covering = bits.lowest(covering), covering & covering - 1
            above |= held[other]
            if compact[other] != NONE:
                locations[compact[other]].beneath |= held[place]
                locations[compact[other]].down += down[place]
        while cards:
            card, cards = bits.lowest(cards), cards & cards - 1
            location = locations[card]
            location.beneath |= held[place] ^ location.over ^ 1 << card
            if blockers:
                location.spot, location.over = COVERED if blockers <= 2 else FAR_COVERED, location.over | above
                location.depth += blockers
    return gaps, cells, hidden


@inlined
def _locate_stock(relations: Relations, compact: np.ndarray, locations: np.ndarray) -> tuple[int, int]:
    """Number the known cards of the waste and the stock as the next pass would. Returns them, and how many in all."""
    places = len(relations.groups)
    under, cards, waste, known = compact[places:], bits.scratch(PACK, np.uint8), 0, 0
    for place in range(places):
        card = compact[place]
        while card != NONE and relations.groups[place] == WASTE_GROUP:
            cards[waste], card, waste = card, under[card], waste + 1
    for index in range(waste // 2):
        cards[index], cards[waste - 1 - index] = cards[waste - 1 - index], cards[index]
    card, count, total = under[PACK + 1], waste, waste + signed(under[PACK])
    while card != NONE:
        cards[count], card, count = card, under[card], count + 1
    has_pass_left = relations.passes == 0 or under[PACK + 2 + places] + 1 < relations.passes
    for index in range(count):
        location, is_ahead, is_last, known = (
            locations[cards[index]],
            index >= waste,
            index == total - 1,
            known | 1 << cards[index],
        )
        now, later = (index + 1 - waste) % relations.cards_drawn * is_ahead, (index + 1) % relations.cards_drawn
        in_reach = (is_ahead and (now == 0 or is_last)) or (has_pass_left and later == 0)
        location.spot = NEXT if index == waste - 1 else IN_REACH if in_reach else OUT_OF_REACH
        location.phase = (min(now, PHASES - 1) * PHASES + min(later, PHASES - 1)) * 8 + 4 * is_ahead + 2 * is_last
        location.phase += index == waste
        location.order, location.height = index, index - waste if is_ahead else PACK + waste - 1 - index
    return known, total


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
    table: np.ndarray,
    positions: np.ndarray,
    gains: np.ndarray,
    draws: np.ndarray,
    pooled: np.ndarray,
    gradient: np.ndarray,
) -> None:
    locations, rows, ends = bits.scratch(PACK, LOCATION), bits.scratch(_ROOM, np.int64), bits.scratch(_LISTS, np.int64)
    places, last, distances = len(relations.groups), COUNTS - 1, bits.scratch(PACK, np.uint8)
    for index in range(len(positions)):
        compact = positions[index]
        gaps, cells, hidden = _locate_piles(relations, compact, locations)
        in_stock, undealt = _locate_stock(relations, compact, locations)
        for card in range(PACK):
            distances[card] = FAR
        for place in range(places):
            if relations.groups[place] == FOUNDATION_GROUP:
                from_there = relations.distances[compact[place]]
                for card in range(PACK):
                    distances[card] = min(distances[card], from_there[card])
        ends[0], lists = 7, 1
        for card in range(PACK):
            if locations[card].spot < BUILT:
                start = ends[lists - 1]
                count = _list_rows(relations, locations, card, signed(distances[card]), in_stock, rows[start:])
                ends[lists], lists = start + count, lists + 1
        ends[lists] = ends[lists - 1]  # one more, with the shared rows alone, speaks for the table as a whole
        rows[0], rows[1] = GAIN + min(max(int(gains[index]) + 1, 0), last), DRAWS + min(draws[index], last)
        rows[2], rows[3] = EMPTY + min(gaps, last) * COUNTS + min(max(cells, 0), last), UNDEALT + undealt
        rows[4], rows[5] = FACE_DOWN + hidden, SCORE + lists - 1
        ending = 4 * signed(compact[len(compact) - 1]) + min(compact[len(compact) - 2], 3)
        rows[6] = PASSES + ending * COUNTS + min(compact[places + PACK] + 1 >> 1, last)
        pool(table, rows, ends[: lists + 1], pooled[index], gradient)
