"""Version 1 of the generic features, which version 0.1.0 trained on games that hide no cards.

It is kept so that stored weights can play and train further, and it must not change. New runs use `features`.

Each visible card picks rows for its rank, its place, its neighbours in the pile, each related card that is visible,
and the number of related cards that are unseen.
"""

from typing import NamedTuple

import numpy as np

from patience_agents.features.card_relations import KINDS, as_sets, suit_likeness, usual_kinds
from patience_agents.features.row_sums import COUNTS, ROOM, SHARED
from patience_gym import Game
from patience_gym.lowlevel import NONE, PACK, UNSEEN, bits, inlined, rank, suit

VERSION = 1

# A card's spot is its depth in a pile, up to DEEP. Those of the reserve, the foundation and the stock follow.
DEEP = 3
FACE_UP = 6
SPOTS = 7
# A view is where a related card is: at one of the spots, or in the same pile.
JUST_UNDER, FAR_UNDER, JUST_OVER, FAR_OVER, VIEWS = range(SPOTS, SPOTS + 5)
NEIGHBOURS = 51  # no card, or one of 25 differences in rank, with the suits alike or not

# The first row of each block. All cards share the first four.
GAIN = 0
DRAWS = GAIN + COUNTS
GAPS = DRAWS + COUNTS
STOCK = GAPS + COUNTS
RANK = STOCK + PACK + 1
HEIGHTS = RANK + 13 * SPOTS
SUIT = HEIGHTS + COUNTS**2
PILE = SUIT + 4
UNDER = PILE + 32
OVER = UNDER + 2 * NEIGHBOURS
UNSEEN_COUNT = OVER + 2 * NEIGHBOURS
PAIRS = UNSEEN_COUNT + KINDS * COUNTS
ROWS = PAIRS + KINDS * SPOTS * VIEWS

_LAST = COUNTS - 1
_LOCATION = np.dtype([(name, np.uint8) for name in ("place", "depth", "height", "spot", "under", "over")])


class OlderRelations(NamedTuple):
    kinds: np.ndarray  # for each pair of cards, the kind of their relation, or -1
    related: np.ndarray  # for each card, the set of the cards that have some relation to it
    of_kind: np.ndarray  # for each kind and each card, the set of the cards that are so related to it
    neighbours: np.ndarray  # what each card is to each card that it might touch, and to NONE
    piles: int
    places: int
    reads_pile: bool
    reads_suit: bool


def relations_of(game: Game) -> OlderRelations:
    """The relations of a game, which follow from its symmetries alone."""
    rules = game.rules
    if rules.HIDES_CARDS:
        raise ValueError(
            f"these weights cannot play {game.id}: they read the features of version 0.1.0 for games that hide no "
            "cards. Weights that are trained afresh fit every game"
        )
    kinds = usual_kinds(rules.SUITS)
    neighbours = np.zeros((PACK, PACK + 1), np.uint8)
    for card, other in np.ndindex(PACK, PACK):
        first = 38 if suit_likeness(card, other, rules.SUITS) == 1 else 13
        neighbours[card, other] = first + rank(other) - rank(card)
    return OlderRelations(
        kinds=kinds,
        related=as_sets(kinds >= 0),
        of_kind=as_sets(kinds == np.arange(KINDS)[:, None, None]),
        neighbours=neighbours,
        piles=game.definition.piles,
        places=rules.PLACES,
        reads_pile=not rules.ALIKE_PILES,
        reads_suit=rules.SUITS == "distinct",
    )


@inlined
def list_rows(
    relations: OlderRelations,
    is_detailed: bool,
    observation: np.ndarray,
    gain: float,
    draws: int,
    rows: np.ndarray,
) -> int:
    """As `card_rows.list_rows`, but never detailed."""
    locations = bits.scratch(PACK, _LOCATION)
    visible, unseen, gaps = _locate_cards(relations, observation, locations)
    shared = rows[SHARED * ROOM + 1 :]
    shared[0] = GAIN + min(max(int(gain) + 1, 0), _LAST)
    shared[1] = DRAWS + min(draws, _LAST)
    shared[2] = GAPS + min(gaps, _LAST)
    shared[3] = STOCK + bits.count(unseen)
    rows[SHARED * ROOM] = 4
    cards = visible
    while cards:
        card = bits.lowest(cards)
        cards &= cards - 1
        rows[card * ROOM] = _list_own_rows(relations, locations, card, visible, unseen, rows[card * ROOM + 1 :])
    return visible


@inlined
def _locate_cards(relations: OlderRelations, compact: np.ndarray, locations: np.ndarray) -> tuple[int, int, int]:
    """Locate each visible card. Returns the sets of the visible and of the unseen cards, and the number of gaps."""
    under = compact[relations.places :]
    visible = gaps = 0
    for place in range(relations.places):
        card = compact[place]
        height = 0
        while card != NONE:
            card = under[card]
            height += 1
        gaps += height == 0

        top_spot = 0 if place < relations.piles else DEEP + 1 + place - relations.piles
        card = compact[place]
        over = np.uint8(NONE)
        for depth in range(height):
            visible |= 1 << card
            location = locations[card]
            location.place = place
            location.depth = depth
            location.height = height - 1 - depth
            location.spot = top_spot + min(depth, DEEP)
            location.under = under[card]
            location.over = over
            over = card
            card = under[card]

    face_up = under[PACK + 1]
    if face_up != NONE:
        visible |= 1 << face_up
        location = locations[face_up]
        location.place = relations.places
        location.depth = location.height = 0
        location.spot = FACE_UP
        location.under = location.over = NONE
    return visible, bits.members_equal(under, UNSEEN) & ~visible, gaps


@inlined
def _list_own_rows(
    relations: OlderRelations, locations: np.ndarray, card: int, visible: int, unseen: int, rows: np.ndarray
) -> int:
    """Write one card's rows. Returns how many."""
    location = locations[card]
    rows[0] = RANK + rank(card) * SPOTS + location.spot
    rows[1] = HEIGHTS + min(location.depth, _LAST) * COUNTS + min(location.height, _LAST)
    rows[2] = UNDER + relations.neighbours[card, location.under] * 2 + (location.depth > 0)
    rows[3] = OVER + relations.neighbours[card, location.over] * 2 + (location.depth > 1)
    count = 4
    if relations.reads_suit and suit(card) > 0:
        rows[count] = SUIT + suit(card)
        count += 1
    if relations.reads_pile and location.spot <= DEEP and location.place > 0:
        rows[count] = PILE + location.place
        count += 1

    related = relations.related[card] & unseen
    while related:
        kind = relations.kinds[card, bits.lowest(related)]
        of_kind = relations.of_kind[kind, card] & unseen
        related ^= of_kind
        rows[count] = UNSEEN_COUNT + kind * COUNTS + bits.count(of_kind)
        count += 1

    related = relations.related[card] & visible
    while related:
        other = bits.lowest(related)
        related &= related - 1
        lower_by = np.int64(locations[other].depth) - location.depth
        in_pile = JUST_UNDER + 2 * (lower_by < 0) + (abs(lower_by) > 1)  # branches here could not be predicted
        view = in_pile if locations[other].place == location.place else np.int64(locations[other].spot)
        rows[count] = PAIRS + (relations.kinds[card, other] * SPOTS + location.spot) * VIEWS + view
        count += 1
    return count
