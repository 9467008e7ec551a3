"""Up and Up as a network sees it: tallies of patterns among neighbouring ranks and within piles.

A layout's features are the same after any hops. Those of a move add how the runs lie at present.
"""

import numpy as np

from patience_agents.specialists.tally import blocks, clear, tally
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
from patience_gym.games.fast.building import PILES, is_hop
from patience_gym.games.fast.up_and_up import in_order
from patience_gym.lowlevel import NONE, PACK, UNSEEN, Record, bits, compiled, inlined, next_in_stock, rank

# A card is waiting if it is in the stock or, without a stock, has yet to be put on its predecessor.
(
    NEIGHBOURS,  # a rank: how often it and the ranks on each side show
    ARRIVAL,  # a waiting card: how often the rank that it needs shows × which ranks near it show
    DEMAND,  # a showing rank: how often × cards waiting for it
    RUN,  # a run: ranks missing before it can move × the next one down shows × waiting cards of the first
    DIG,  # a run that can move: how often its lowest rank shows × how often the rank that it needs does
    BLOCK,  # a range of showing ranks: its width × cards waiting for its top
    SUPPLY,  # a rank: its waiting cards × those of the rank that they need × whether that shows
    STARTS,  # a rank: whether the one below shows × how often it does × the runs that start at it and above it
    DISTINCT,
    DIGGABLE,
    SHORTFALL,
    TOTALS,
    SHARED_SIZE,
) = blocks(27, 3 * 8, 3 * 5, 4 * 2 * 5, 4, 5 * 5, 4 * 5 * 2, 2 * 3 * 3 * 2, 11, 6, 15, 3)
# Only without a stock, where buried cards matter and ranks do not wrap.
(
    _,
    BURIED,  # a run: it can move × it is misplaced × disorder under it × the next card's neighbours show
    OBSTACLE,  # a card that must move for a win: its depth × that of its nearest free predecessor × misplaced
    RANK,  # a rank: how often it shows
    OPEN_SIZE,
) = blocks(SHARED_SIZE, 2 * 2 * 3 * 4, 4 * 5 * 2, 13 * 2)
# After a layout's features, for a move.
(
    LENGTHS,  # a run: its length × the ranks that show below it
    FACE_UP,  # the face-up card, while it stays: how often the rank that it needs shows × its own does
    KIND,  # a move: from the stock, progress, a hop towards progress, or one that prepares for the stock
    HOP,  # a hop: the length of the run that it leaves × of the one that it joins
    EXTRA_SIZE,
) = blocks(4 * 3, 3 * 2, 4, 3 * 4)


@inlined
def layout_size(rules: StackingRules) -> int:
    return SHARED_SIZE if wraps(rules) else OPEN_SIZE


@inlined
def move_size(rules: StackingRules) -> int:
    return layout_size(rules) + EXTRA_SIZE


@inlined
def _count_waiting(rules: StackingRules, record: Record, layout: Layout, waiting: np.ndarray) -> None:
    if wraps(rules):
        for card in range(PACK):
            waiting[rank(card)] += record.under[card] == UNSEEN
        if layout.dealt > record.dealt:
            waiting[rank(next_in_stock(record))] -= 1
        return
    for pile in range(PILES):
        card = layout.rest[pile]
        waiting[lowest_in_run(rules, layout, pile)] += card != NONE
        while card != NONE:
            waiting[rank(card)] += record.under[card] != NONE and not is_hop(record, rules.NEEDS, card)
            card = record.under[card]


@compiled
def count_ranks(
    rules: StackingRules, record: Record, layout: Layout, showing: np.ndarray, waiting: np.ndarray, starts: np.ndarray
) -> None:
    """For each rank: how often it shows, its waiting cards, and the runs that start at it."""
    clear(showing)
    clear(waiting)
    clear(starts)
    _count_waiting(rules, record, layout, waiting)
    for pile in range(PILES):
        showing[layout.top[pile]] += 1
        starts[lowest_in_run(rules, layout, pile)] += layout.top[pile] != EMPTY


@compiled
def describe_layout(rules: StackingRules, record: Record, layout: Layout, perfect: int, out: np.ndarray) -> None:
    """Describe a layout reached from `table`, using no more of the stock than its face-up card."""
    clear(out)
    showing, waiting, starts = bits.scratch(16, np.int64), bits.scratch(16, np.int64), bits.scratch(16, np.int64)
    count_ranks(rules, record, layout, showing, waiting, starts)
    ranks, all_waiting, playable = ranks_showing(layout), 1e-9, 0
    for top in range(13):
        all_waiting += waiting[top]

    for top in range(13):
        down, up = above(rules, top, -1), above(rules, top, 1)
        lower, here, higher = min(showing[down], 2), min(showing[top], 2), min(showing[up], 2)
        tally(out, NEIGHBOURS + (lower * 3 + here) * 3 + higher, 0.5)
        near = (showing[above(rules, top, -2)] > 0) * 4 + (here > 0) * 2 + (higher > 0)
        tally(out, ARRIVAL + lower * 8 + near, 4 * waiting[top] / all_waiting)
        if waiting[top]:
            tally(out, SUPPLY + ((waiting[top] - 1) * 5 + waiting[down]) * 2 + (lower > 0), 0.5)
        tally(out, STARTS + (((lower > 0) * 3 + here) * 3 + min(starts[top], 2)) * 2 + (starts[up] > 0), 0.5)
        playable += waiting[top] * (lower > 0)
        if here:
            tally(out, DEMAND + min(showing[top] - 1, 2) * 5 + waiting[up], 0.5)
            tally(out, BLOCK + min(reach_below(rules, ranks, top), 4) * 5 + waiting[up], higher == 0)

    diggable = 0
    for pile in range(PILES):
        if layout.top[pile] == EMPTY:
            continue
        reach = reach_below(rules, ranks, layout.top[pile])
        missing = layout.length[pile] - reach
        if missing <= 0:
            diggable, start = diggable + 1, lowest_in_run(rules, layout, pile)
            tally(out, DIG + (showing[start] > 1) * 2 + (showing[above(rules, start, -1)] > 1), 1)
        else:
            first = above(rules, layout.top[pile], -reach - 1)
            bridged = showing[above(rules, layout.top[pile], -reach - 2)] > 0
            tally(out, RUN + (min(missing - 1, 3) * 2 + bridged) * 5 + waiting[first], 0.5)

    shortfall = perfect - layout.score
    tally(out, DISTINCT + bits.count(ranks), 1)
    tally(out, DIGGABLE + min(diggable, 5), 1)
    tally(out, SHORTFALL + min((shortfall + 2) // 3 if wraps(rules) else shortfall, 14), 1)
    tally(out, TOTALS, shortfall / 16)
    tally(out, TOTALS + 1, 2 * playable / all_waiting)
    tally(out, TOTALS + 2, bits.count(ranks) / 4)
    if not wraps(rules):
        _describe_buried(rules, record, layout, showing, out)


@inlined
def _describe_buried(
    rules: StackingRules, record: Record, layout: Layout, showing: np.ndarray, out: np.ndarray
) -> None:
    ranks, nearest = ranks_showing(layout), bits.scratch(16, np.int64)
    for top in range(16):
        nearest[top] = 0 if ranks >> top & 1 else 4
    for top in range(13):
        tally(out, RANK + top * 2 + (showing[top] > 1), showing[top] > 0)
    for pile in range(PILES):
        card, depth = layout.rest[pile], 1
        while card != NONE:
            nearest[rank(card)] = min(nearest[rank(card)], depth, 3)
            card, depth = record.under[card], depth + 1

    for pile in range(PILES):
        rest = layout.rest[pile]
        if rest == NONE:
            continue
        card, disorder = rest, 0
        while card != NONE:
            disorder, card = disorder + (not in_order(record, card)), record.under[card]
        misplaced = is_misplaced(rules, layout, pile)
        kind = (can_dig(rules, layout, pile, ranks) * 2 + misplaced) * 3 + min(disorder, 2)
        fits = (showing[above(rules, rank(rest), -1)] > 0) * 2 + (showing[above(rules, rank(rest), 1)] > 0)
        tally(out, BURIED + kind * 4 + fits, 1)
        needed = above(rules, lowest_in_run(rules, layout, pile), -1)
        tally(out, OBSTACLE + nearest[needed] * 2 + misplaced, misplaced or disorder > 0)
        card, depth = rest, 1
        while disorder:
            misplaced = not in_order(record, card)
            tally(out, OBSTACLE + (min(depth, 3) * 5 + nearest[rules.NEEDS[card]]) * 2 + misplaced, 1)
            card, depth, disorder = record.under[card], depth + 1, disorder - misplaced


@inlined
def _describe_fully(rules: StackingRules, record: Record, layout: Layout, out: np.ndarray) -> None:
    describe_layout(rules, record, layout, rules.perfect_score(record), out)
    extra, ranks, needed, same = out[layout_size(rules) :], ranks_showing(layout), 0, False
    face_up = next_in_stock(record)
    for pile in range(PILES):
        top = layout.top[pile]
        if top != EMPTY:
            tally(extra, LENGTHS + min(layout.length[pile] - 1, 3) * 3 + min(reach_below(rules, ranks, top), 2), 0.5)
        needed, same = needed + (top == rules.NEEDS[face_up]), same or top == rank(face_up)
    tally(extra, FACE_UP + min(needed, 2) * 2 + same, layout.dealt == record.dealt < PACK)


@inlined
def _is_only_place(rules: StackingRules, record: Record, layout: Layout, pile: int) -> bool:
    """Whether the stock's face-up card can be played on this pile and on no other."""
    places = 0
    for other in range(PILES):
        places |= (layout.top[other] == rules.NEEDS[next_in_stock(record)]) << other
    return places == 1 << pile


@compiled
def describe_move(rules: StackingRules, record: Record, move: int, out: np.ndarray) -> bool:
    """Describe the position that a move leads to, and return whether the move is worth considering.

    A hop is evaluated by the progress that it serves: moving the rest of its run, or changing which pile takes
    the stock's card. Other hops are left out, since a policy that may idle learns to.
    """
    layout = bits.scratch(1, LAYOUT)[0]
    read_layout(rules, record, layout)
    if move == rules.END:
        _describe_fully(rules, record, layout, out)
        return True
    source, target = read_move(move)
    left, joined = 1 if source == STOCK else layout.length[source], layout.length[target]
    hops = follow_move(rules, record, layout, move)
    if hops < 0:
        if not _is_only_place(rules, record, layout, target):
            return False
        move_card(rules, record, layout, STOCK, target)
    _describe_fully(rules, record, layout, out)
    extra = out[layout_size(rules) :]
    tally(extra, KIND + (0 if source == STOCK else 1 if hops == 0 else 2 if hops > 0 else 3), 1)
    if hops:
        tally(extra, HOP + min(left - 2, 2) * 4 + min(joined - 1, 3), 1)
    return True
