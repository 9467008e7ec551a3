"""Up and Up as a network sees it: counts of patterns among neighbouring ranks and within piles.

A layout's features are the same after any hops. Those of a move add how the runs lie at present. A card is "waiting"
if it is in the stock or, without a stock, if it has yet to be put on its predecessor.
"""

import numpy as np

from patience_agents.specialists.pattern_counts import FeatureGroups, clear, tally
from patience_agents.specialists.up_and_up import StackingRules
from patience_agents.specialists.up_and_up.layouts import (
    EMPTY,
    LAYOUT,
    STOCK,
    Layout,
    above,
    can_dig,
    follow_move,
    is_misplaced,
    lowest_in_run,
    move_card,
    ranks_showing,
    reach_below,
    read_layout,
    read_move,
    wraps,
)
from patience_gym.games.fast.ascending import PILES, is_hop
from patience_gym.games.fast.up_and_up import in_order
from patience_gym.lowlevel import NONE, PACK, UNSEEN, Record, bits, compiled, inlined, next_in_stock, rank, signed

SLOTS = 16  # in an array by rank, with room for EMPTY and for a rank that is off the end

# Each comment says what the group counts, and then what its axes are. A rank's "shows" are the piles that show it.
_groups = FeatureGroups()
NEIGHBOURS = _groups.add(3, 3, 3)  # ranks: shows of the one below; of itself; of the one above
ARRIVAL = _groups.add(3, 8)  # waiting cards: shows of the rank that it needs; which ranks near it show
DEMAND = _groups.add(3, 5)  # showing ranks: shows; cards waiting for it
RUN = _groups.add(4, 2, 5)  # runs that cannot move: missing ranks; the next one down shows; waiting cards of the first
DIG = _groups.add(2, 2)  # runs that can move: shows of its lowest rank; of the rank that it needs
BLOCK = _groups.add(5, 5)  # unbroken ranges of showing ranks: width; cards waiting for its top
SUPPLY = _groups.add(4, 5, 2)  # ranks: waiting cards; those of the rank that they need; that rank shows
STARTS = _groups.add(2, 3, 3, 2)  # ranks: the one below shows; its own shows; runs that start at it; just above it
DISTINCT = _groups.add(11)  # the number of ranks that show
DIGGABLE = _groups.add(6)  # the number of runs that can move
SHORTFALL = _groups.add(15)
TOTALS = _groups.add(3)
SHARED_SIZE = _groups.size

# These are only for the games without a stock, where buried cards matter and ranks do not wrap.
BURIED = _groups.add(2, 2, 3, 4)  # runs: can move; is misplaced; disorder under it; the next card's neighbours show
OBSTACLE = _groups.add(4, 5, 2)  # cards that must move: depth; depth of its nearest free predecessor; is misplaced
RANK = _groups.add(13, 2)  # showing ranks: which rank; shows
OPEN_SIZE = _groups.size

# For a move, these follow the features of its layout.
_move_groups = FeatureGroups()
LENGTHS = _move_groups.add(4, 3)  # runs: length; ranks that show below it
FACE_UP = _move_groups.add(3, 2)  # the stock's card, if it stays: shows of the rank that it needs; its own rank shows
KIND = _move_groups.add(4)
HOP = _move_groups.add(3, 4)  # a hop: the length of the run that it leaves; of the one that it joins
MOVE_EXTRA = _move_groups.size

FROM_STOCK, PROGRESS, HOP_TO_PROGRESS, HOP_FOR_STOCK = range(KIND, KIND + 4)


@inlined
def layout_size(rules: StackingRules) -> int:
    """The number of features of a layout."""
    return SHARED_SIZE if wraps(rules) else OPEN_SIZE


@inlined
def move_size(rules: StackingRules) -> int:
    """The number of features of a move."""
    return layout_size(rules) + MOVE_EXTRA


@compiled
def count_ranks(
    rules: StackingRules, record: Record, layout: Layout, showing: np.ndarray, waiting: np.ndarray, starts: np.ndarray
) -> int:
    """Write each rank's shows, its waiting cards, and the runs that start at it. Return how many cards are waiting."""
    for slot in range(SLOTS):
        showing[slot] = waiting[slot] = starts[slot] = 0
    for pile in range(PILES):
        showing[layout.top[pile]] += 1
        starts[lowest_in_run(rules, layout, pile)] += layout.top[pile] != EMPTY

    if wraps(rules):
        for card in range(PACK):
            waiting[rank(card)] += record.under[card] == UNSEEN
        if layout.dealt > record.dealt:
            waiting[rank(next_in_stock(record))] -= 1
    else:
        for pile in range(PILES):
            card = layout.rest[pile]
            waiting[lowest_in_run(rules, layout, pile)] += card != NONE
            while card != NONE:
                waiting[rank(card)] += record.under[card] != NONE and not is_hop(record, rules.NEEDS, card)
                card = record.under[card]

    total = 0
    for here in range(13):
        total += waiting[here]
    return total


@compiled
def describe_layout(rules: StackingRules, record: Record, layout: Layout, perfect: int, out: np.ndarray) -> None:
    """Clear `out`, and describe a layout reached from `record`. It reads no more of the stock than its face-up card."""
    clear(out)
    showing = bits.scratch(SLOTS, np.int64)
    waiting = bits.scratch(SLOTS, np.int64)
    starts = bits.scratch(SLOTS, np.int64)
    all_waiting = count_ranks(rules, record, layout, showing, waiting, starts) + 1e-9
    ranks = ranks_showing(layout)

    playable = 0
    for here in range(13):
        down = above(rules, here, -1)
        up = above(rules, here, 1)
        lower = min(showing[down], 2)
        own = min(showing[here], 2)
        higher = min(showing[up], 2)
        tally(out, NEIGHBOURS + (lower * 3 + own) * 3 + higher, 0.5)
        near = (showing[above(rules, here, -2)] > 0) * 4 + (own > 0) * 2 + (higher > 0)
        tally(out, ARRIVAL + lower * 8 + near, 4 * waiting[here] / all_waiting)
        if waiting[here]:
            tally(out, SUPPLY + ((waiting[here] - 1) * 5 + waiting[down]) * 2 + (lower > 0), 0.5)
        kind = ((lower > 0) * 3 + own) * 3 + min(starts[here], 2)
        tally(out, STARTS + kind * 2 + (starts[up] > 0), 0.5)
        playable += waiting[here] if lower else 0
        if own:
            tally(out, DEMAND + min(showing[here] - 1, 2) * 5 + waiting[up], 0.5)
            tally(out, BLOCK + min(reach_below(rules, ranks, here), 4) * 5 + waiting[up], higher == 0)

    diggable = 0
    for pile in range(PILES):
        top = signed(layout.top[pile])
        if top == EMPTY:
            continue
        reach = reach_below(rules, ranks, top)
        missing = layout.length[pile] - reach
        if missing <= 0:
            diggable += 1
            start = lowest_in_run(rules, layout, pile)
            tally(out, DIG + (showing[start] > 1) * 2 + (showing[above(rules, start, -1)] > 1), 1.0)
        else:
            first_missing = above(rules, top, -reach - 1)
            is_bridged = showing[above(rules, top, -reach - 2)] > 0
            tally(out, RUN + (min(missing - 1, 3) * 2 + is_bridged) * 5 + waiting[first_missing], 0.5)

    shortfall = perfect - layout.score
    coarse_shortfall = (shortfall + 2) // 3 if wraps(rules) else shortfall
    tally(out, DISTINCT + bits.count(ranks), 1.0)
    tally(out, DIGGABLE + min(diggable, 5), 1.0)
    tally(out, SHORTFALL + min(coarse_shortfall, 14), 1.0)
    tally(out, TOTALS, shortfall / 16)
    tally(out, TOTALS + 1, 2 * playable / all_waiting)
    tally(out, TOTALS + 2, bits.count(ranks) / 4)
    if not wraps(rules):
        _describe_buried(rules, record, layout, showing, out)


@inlined
def _describe_buried(
    rules: StackingRules, record: Record, layout: Layout, showing: np.ndarray, out: np.ndarray
) -> None:
    ranks = ranks_showing(layout)
    nearest = bits.scratch(SLOTS, np.int64)  # the least depth of a free card of each rank, up to 3, or 4 for none
    for here in range(SLOTS):
        nearest[here] = 0 if ranks >> here & 1 else 4
    for here in range(13):
        tally(out, RANK + here * 2 + (showing[here] > 1), showing[here] > 0)
    for pile in range(PILES):
        card = layout.rest[pile]
        depth = 1
        while card != NONE:
            nearest[rank(card)] = min(nearest[rank(card)], depth, 3)
            card = record.under[card]
            depth += 1

    for pile in range(PILES):
        rest = layout.rest[pile]
        if rest == NONE:
            continue
        card = rest
        disorder = 0  # the cards under the run that are out of order
        while card != NONE:
            disorder += not in_order(record, card)
            card = record.under[card]
        misplaced = is_misplaced(rules, layout, pile)
        kind = (can_dig(rules, layout, pile, ranks) * 2 + misplaced) * 3 + min(disorder, 2)
        fits = (showing[above(rules, rank(rest), -1)] > 0) * 2 + (showing[above(rules, rank(rest), 1)] > 0)
        tally(out, BURIED + kind * 4 + fits, 1.0)
        needed = above(rules, lowest_in_run(rules, layout, pile), -1)
        tally(out, OBSTACLE + nearest[needed] * 2 + misplaced, misplaced or disorder > 0)

        card = rest
        depth = 1
        while disorder:
            misplaced = not in_order(record, card)
            tally(out, OBSTACLE + (min(depth, 3) * 5 + nearest[rules.NEEDS[card]]) * 2 + misplaced, 1.0)
            disorder -= misplaced
            card = record.under[card]
            depth += 1


@inlined
def _piles_showing(layout: Layout, wanted: int) -> int:
    piles = 0
    for pile in range(PILES):
        piles |= (layout.top[pile] == wanted) << pile
    return piles


@compiled
def _describe_fully(rules: StackingRules, record: Record, layout: Layout, out: np.ndarray) -> None:
    """Describe a layout, and also what hops would change: the lengths of its runs."""
    describe_layout(rules, record, layout, rules.perfect_score(record), out)
    extra = out[layout_size(rules) :]
    ranks = ranks_showing(layout)
    for pile in range(PILES):
        if layout.top[pile] != EMPTY:
            reach = reach_below(rules, ranks, layout.top[pile])
            tally(extra, LENGTHS + min(layout.length[pile] - 1, 3) * 3 + min(reach, 2), 0.5)
    if layout.dealt == record.dealt < PACK:
        face_up = next_in_stock(record)
        places = bits.count(_piles_showing(layout, rules.NEEDS[face_up]))
        tally(extra, FACE_UP + min(places, 2) * 2 + (ranks >> rank(face_up) & 1), 1.0)


@compiled
def describe_move(rules: StackingRules, record: Record, move: int, out: np.ndarray) -> bool:
    """Describe the position that a move leads to, and return whether the move is worth considering.

    A hop is described by the progress that it serves: moving the rest of its run, or changing which pile takes
    the stock's card. Other hops are left out, since a policy that may idle learns to.
    """
    layout = bits.scratch(1, LAYOUT)[0]
    read_layout(rules, record, layout)
    if move == rules.END:
        _describe_fully(rules, record, layout, out)
        return True

    source, target = read_move(move)
    left = 1 if source == STOCK else layout.length[source]
    joined = layout.length[target]
    hops = follow_move(rules, record, layout, move)
    if hops == 0:
        kind = FROM_STOCK if source == STOCK else PROGRESS
    elif hops > 0:
        kind = HOP_TO_PROGRESS
    elif _piles_showing(layout, rules.NEEDS[next_in_stock(record)]) == 1 << target:
        kind = HOP_FOR_STOCK
        move_card(rules, record, layout, STOCK, target)
    else:
        return False

    _describe_fully(rules, record, layout, out)
    extra = out[layout_size(rules) :]
    tally(extra, kind, 1.0)
    if hops:
        tally(extra, HOP + min(left - 2, 2) * 4 + min(joined - 1, 3), 1.0)
    return True
