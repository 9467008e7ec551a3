"""Where each card is, from a compact observation."""

import numpy as np

from patience_agents.features.card_relations import FOUNDATION_GROUP, PILE_GROUP, WASTE_GROUP, Relations
from patience_gym.lowlevel import MAX_PLACES, NONE, PACK, UNSEEN, bits, inlined, signed

# A card's spot says roughly where it is. It may be in a pile: on top, in the run that could move with the top card,
# further down, or in a pile that one or two others cover, or that more do.
TOP, IN_RUN, SECOND, THIRD, DEEP, COVERED, FAR_COVERED = range(7)
# It may be in a cell or the reserve, or on top of a foundation. It may be on top of the waste, or elsewhere in the
# waste or the seen stock, where dealing alone does or does not reach it.
CELL, FOUNDATION, NEXT, IN_REACH, OUT_OF_REACH = range(7, 12)
# Or it is unseen, under the top of a foundation, or out of play.
HIDDEN, BUILT, GONE, SPOTS = range(12, 16)

PHASES = 3  # positions within one deal from the stock that are told apart
_TWICE_THE_PACK = 2 * PACK

LOCATION = np.dtype(
    [
        ("over", np.int64),  # the set of the cards that are in its way
        ("beneath", np.int64),  # the set of the face-up cards that it is in the way of
        ("beside", np.int64),  # the set of the cards that are next to it in the waste and the stock
        ("spot", np.uint8),
        ("place", np.uint8),
        ("depth", np.uint8),  # the cards on it, and the piles that cover its own
        ("down", np.uint8),  # the face-down cards that it is in the way of
        ("under", np.uint8),  # the card that it lies on, or NONE
        # The rest are for a card of the waste or the stock.
        ("order", np.uint8),  # its index in the next pass
        ("wait", np.uint8),  # the cards before it in the stock, or PACK plus the cards on it in the waste
        ("phase", np.uint8),  # where it falls within a deal, in this pass and in the next
    ],
    align=True,
)


@inlined
def locate_piles(relations: Relations, compact: np.ndarray, locations: np.ndarray) -> tuple[int, int, int]:
    """Locate all but the cards of the waste and the seen stock. Returns the gaps, empty cells and face-down cards."""
    places = len(relations.groups)
    under = compact[places:]
    down = under[PACK + 2 :]
    for card in range(PACK):
        location = locations[card]
        location.spot = HIDDEN if under[card] == UNSEEN else GONE
        location.over = location.beneath = location.beside = 0
        location.depth = location.down = location.under = 0

    gaps = face_down = filled = 0
    cells = -relations.closed_cells
    in_piles = bits.scratch(MAX_PLACES, np.int64)
    for place in range(places):
        group = relations.groups[place]
        face_down += down[place]
        if compact[place] != NONE or down[place]:
            filled |= 1 << place
        elif group == PILE_GROUP:
            gaps += 1
        elif group < WASTE_GROUP:
            cells += 1

        card = compact[place]
        over = depth = 0
        in_run = True
        while card != NONE and group != WASTE_GROUP:
            location = locations[card]
            location.spot = _spot(group, depth, in_run)
            location.place = place
            location.over = over
            location.depth = depth
            location.down = down[place]
            location.under = under[card]
            in_run &= relations.carries[under[card]] >> card & 1 != 0
            over |= 1 << card
            depth += 1
            card = under[card]
        in_piles[place] = over if group == PILE_GROUP else 0

    for place in range(places):
        covering = relations.covers[place] & filled
        blockers = bits.count(covering)
        above = 0
        while covering:
            other = bits.lowest(covering)
            covering &= covering - 1
            above |= in_piles[other]
            if compact[other] != NONE:
                locations[compact[other]].beneath |= in_piles[place]
                locations[compact[other]].down += down[place]
        cards = in_piles[place]
        while cards:
            card = bits.lowest(cards)
            cards &= cards - 1
            location = locations[card]
            location.beneath |= in_piles[place] ^ location.over ^ 1 << card
            if blockers:
                location.spot = COVERED if blockers <= 2 else FAR_COVERED
                location.over |= above
                location.depth += blockers
    return gaps, cells, face_down


@inlined
def _spot(group: int, depth: int, in_run: bool) -> int:
    if group == FOUNDATION_GROUP:
        return BUILT if depth else FOUNDATION
    if group != PILE_GROUP:
        return CELL
    if depth == 0:
        return TOP
    return IN_RUN if in_run else min(SECOND + depth - 1, DEEP)


@inlined
def locate_stock(relations: Relations, compact: np.ndarray, locations: np.ndarray) -> int:
    """Locate the seen cards of the waste and the stock. Returns how many cards the two hold."""
    places = len(relations.groups)
    under = compact[places:]

    # List them in the order of the next pass: the waste from the bottom up, and then the stock.
    room = bits.scratch(_TWICE_THE_PACK, np.uint8)
    waste = 0
    for place in range(places):
        card = compact[place]
        while card != NONE and relations.groups[place] == WASTE_GROUP:
            waste += 1
            room[PACK - waste] = card
            card = under[card]
    cards = room[PACK - waste :]
    count = waste
    card = under[PACK + 1]
    while card < NONE:  # a face-up card may lie on UNSEEN
        cards[count] = card
        count += 1
        card = under[card]

    total = waste + signed(under[PACK])
    has_pass_left = relations.passes == 0 or under[PACK + 2 + places] + 1 < relations.passes
    for index in range(count):
        is_ahead = index >= waste
        is_last = index == total - 1
        # A deal leaves a card on top if its phase is 0.
        phase_now = (index + 1 - waste) % relations.cards_drawn if is_ahead else 0
        phase_later = (index + 1) % relations.cards_drawn

        location = locations[cards[index]]
        if index == waste - 1:
            location.spot = NEXT
        elif (is_ahead and (phase_now == 0 or is_last)) or (has_pass_left and phase_later == 0):
            location.spot = IN_REACH
        else:
            location.spot = OUT_OF_REACH
        phases = min(phase_now, PHASES - 1) * PHASES + min(phase_later, PHASES - 1)
        location.phase = phases << 3 | is_ahead << 2 | is_last << 1 | (index == waste)
        location.order = index
        location.wait = index - waste if is_ahead else PACK + waste - 1 - index
        if index:
            location.beside = 1 << cards[index - 1]
            locations[cards[index - 1]].beside |= 1 << cards[index]
    return total
