"""A layer that reads a position as cards and their relations, knowing only the symmetries that a game declares.

Each visible card adds up rows of one table: for its rank, its place, its neighbours in the pile, each related card
that is visible, and how many related cards are unseen. The sums go through a ReLU and are added over the cards, so
the order of piles and of suits that are alike cannot matter.
"""

import itertools
from functools import cache
from typing import NamedTuple

import numpy as np

from patience_agents.search.pooling import pool
from patience_gym import Game
from patience_gym.lowlevel import MAX_PLACES, NONE, PACK, UNSEEN, bits, inlined, kernel_of, rank, suit
from patience_gym.rules import is_red

# Where a card is: so deep in a pile, in the reserve or on the foundation, or face up on the stock.
DEEP, FIRST_EXTRA, FACE_UP, SPOTS = 3, 4, 6, 7
# Where a related card is: at one of those, or in the same pile.
JUST_UNDER, FAR_UNDER, JUST_OVER, FAR_OVER, VIEWS = range(SPOTS, SPOTS + 5)
KINDS, NEIGHBOURS, COUNTS = 13, 2 * 25 + 1, 14

_SIZES = COUNTS, COUNTS, COUNTS, PACK + 1, 13 * SPOTS, COUNTS**2, 4, MAX_PLACES, 2 * NEIGHBOURS, 2 * NEIGHBOURS
GAIN, DRAWS, GAPS, STOCK, RANK, HEIGHTS, SUIT, PILE, UNDER, OVER, UNSEEN_ROW, PAIRS, ROWS = itertools.accumulate(
    (0, *_SIZES, KINDS * COUNTS, KINDS * SPOTS * VIEWS)
)
MOST_ROWS = 6 + KINDS + PACK  # of one card
_ROOM, _LISTS = 4 + PACK * MOST_ROWS, PACK + 2


class Relations(NamedTuple):
    kinds: np.ndarray  # of the relation of each card to each other, or -1
    members: np.ndarray  # for each card, the set of the cards of each kind, and then of any
    neighbours: np.ndarray  # what each card is to each other that it might touch, and to NONE
    suits: np.ndarray  # a row for each card
    piles: np.ndarray  # a row for each place
    spots: np.ndarray  # for each place, the spot of its top card


@cache
def relations_of(game: Game) -> Relations:
    rules, suits = game.rules, game.rules.SUITS
    cards, piles = range(PACK), rules.PLACES - len(rules.EXTRA_PLACES)
    kinds = np.array([[usual_kind(card, other, suits) for other in cards] for card in cards], np.int8)
    members = [*(kinds == kind for kind in range(KINDS)), kinds >= 0] @ (1 << np.arange(PACK))
    neighbours = [[*(_neighbour(card, other, suits) for other in cards), 0] for card in cards]
    return Relations(
        kinds,
        np.ascontiguousarray(members.T),
        np.array(neighbours, np.uint8),
        np.array([suit(card) * (suits == "distinct") for card in cards], np.uint8),
        np.arange(rules.PLACES, dtype=np.uint8) * np.uint8(not rules.ALIKE_PILES),
        np.array([*[0] * piles, *range(FIRST_EXTRA, FIRST_EXTRA + len(rules.EXTRA_PLACES))], np.uint8),
    )


def _likeness(card: int, other: int, suits: str) -> int:
    """0 if the suits match as far as the game can tell, 1 if they do not, and 2 if only the colours match."""
    same_suit, same_colour = suit(card) == suit(other), is_red(card) == is_red(other)
    likeness = {"ignored": 0, "colours": not same_colour, "alike": not same_suit}
    return int(likeness.get(suits, 0 if same_suit else 1 + same_colour))


def usual_kind(card: int, other: int, suits: str) -> int:
    """Cards are related by the same or the next rank, or by their suit. An ace may be high or low, so is neither."""
    step = (rank(other) - rank(card) + 1) % 13
    if card == other:
        return -1
    if suit(card) == suit(other) and suits in ("alike", "distinct"):
        if step <= 2 and rank(other):
            return step
        return 9 if not rank(other) else 10 if rank(other) > rank(card) else 11
    return 3 * _likeness(card, other, suits) + step if step <= 2 else -1


def _neighbour(card: int, other: int, suits: str) -> int:
    return 13 + rank(other) - rank(card) + 25 * (_likeness(card, other, suits) == 1)


LOCATION = np.dtype([(name, np.uint8) for name in ("pile", "depth", "height", "spot", "under", "over")], align=True)


@inlined
def _locate_cards(relations: Relations, compact: np.ndarray, locations: np.ndarray) -> tuple[int, int, int]:
    """Note where each visible card is. Return the sets of visible and of unseen cards, and the number of gaps."""
    places = len(relations.piles)
    under, visible, gaps = compact[places:], 0, 0
    for pile in range(places):
        card, height = compact[pile], 0
        while card != NONE:
            card, height = under[card], height + 1
        card, over, gaps = compact[pile], np.uint8(NONE), gaps + (height == 0)
        for depth in range(height):
            location, visible = locations[card], visible | 1 << card
            location.pile, location.depth, location.spot = pile, depth, relations.spots[pile] + min(depth, DEEP)
            location.height, location.under, location.over = height - 1 - depth, under[card], over
            card, over = under[card], card
    face_up = under[PACK + 1]
    if face_up != NONE:
        location, visible = locations[face_up], visible | 1 << face_up
        location.pile, location.depth, location.height, location.spot, location.under, location.over = (
            places,
            0,
            0,
            FACE_UP,
            NONE,
            NONE,
        )
    return visible, bits.members_equal(under, UNSEEN) & ~visible, gaps


@inlined
def _list_rows(
    relations: Relations, locations: np.ndarray, card: int, visible: int, unseen: int, rows: np.ndarray
) -> int:
    location, members, kinds = locations[card], relations.members[card], relations.kinds[card]
    is_covered, last = np.int64(location.depth > 0), COUNTS - 1
    rows[0] = RANK + rank(card) * SPOTS + location.spot
    rows[1] = HEIGHTS + min(location.depth, last) * COUNTS + min(location.height, last)
    rows[2] = UNDER + relations.neighbours[card, location.under] * 2 + is_covered
    rows[3] = OVER + relations.neighbours[card, location.over] * 2 + (location.depth > 1)
    count = 4
    rows[count], count = SUIT + relations.suits[card], count + (relations.suits[card] > 0)
    if location.spot <= DEEP and relations.piles[location.pile]:
        rows[count], count = PILE + location.pile, count + 1
    related = members[KINDS] & unseen
    while related:
        kind = kinds[bits.lowest(related)]
        rows[count], count = UNSEEN_ROW + kind * COUNTS + bits.count(members[kind] & unseen), count + 1
        related &= ~members[kind]
    related = members[KINDS] & visible
    while related:
        other, related = bits.lowest(related), related & related - 1
        lower = np.int64(locations[other].depth) - location.depth
        in_pile = JUST_UNDER + 2 * (lower < 0) + (abs(lower) > 1)
        view = in_pile if locations[other].pile == location.pile else np.int64(locations[other].spot)
        rows[count], count = PAIRS + (kinds[other] * SPOTS + location.spot) * VIEWS + view, count + 1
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
    for index in range(len(positions)):
        visible, unseen, gaps = _locate_cards(relations, positions[index], locations)
        rows[0], rows[1] = GAIN + min(max(int(gains[index]) + 1, 0), COUNTS - 1), DRAWS + min(draws[index], COUNTS - 1)
        rows[2], rows[3] = GAPS + min(gaps, COUNTS - 1), STOCK + bits.count(unseen)
        ends[0], lists, cards = 4, 1, visible
        while cards:
            card, cards, start = bits.lowest(cards), cards & cards - 1, ends[lists - 1]
            ends[lists], lists = (
                start + _list_rows(relations, locations, card, visible, unseen, rows[start:]),
                lists + 1,
            )
        ends[lists] = ends[lists - 1]  # one more, with the shared rows alone, speaks for the embeddings as a whole
        pool(embeddings, rows, ends[: lists + 1], pooled[index], gradient)
