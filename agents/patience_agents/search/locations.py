"""Where each card of the extended table is, from a compact observation."""

import numpy as np

from patience_agents.search.card_relations import FOUNDATION_GROUP, PILE_GROUP, WASTE_GROUP, Relations
from patience_gym.lowlevel import MAX_PLACES, NONE, PACK, UNSEEN, bits, inlined, signed

# A run is the cards that could move with the top one.
TOP, IN_RUN, SECOND, THIRD, DEEP, COVERED, FAR_COVERED, CELL, FOUNDATION, NEXT, IN_REACH, OUT_OF_REACH = range(12)
HIDDEN, BUILT, GONE, SPOTS = range(12, 16)
PHASES = 3

_BYTES = "spot", "depth", "height", "down", "under", "order", "phase"
LOCATION = np.dtype([("over", np.int64), ("beneath", np.int64), *((name, np.uint8) for name in _BYTES)], align=True)


@inlined
def locate_piles(relations: Relations, compact: np.ndarray, locations: np.ndarray) -> tuple[int, int, int]:
    """Returns the numbers of gaps, of empty cells and of face-down cards."""
    places = len(relations.groups)
    under, down, gaps, cells, hidden = compact[places:], compact[places + PACK + 2 :], 0, -relations.cells, 0
    held, filled = bits.scratch(MAX_PLACES, np.int64), 0
    for card in range(PACK):
        location = locations[card]
        location.spot, location.over, location.beneath = HIDDEN if under[card] == UNSEEN else GONE, 0, 0
        location.depth = location.down = location.under = 0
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
def locate_stock(relations: Relations, compact: np.ndarray, locations: np.ndarray) -> tuple[int, int]:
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
