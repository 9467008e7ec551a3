"""What the Aces Up solver has learned about the last deals, in a form that fits many positions.

A search from just before a deal rarely digs far into the piles, and its result cannot depend on cards
that it never uncovered. So a result is filed under the uncovered cards alone, in a decision tree: each
node names a pile, and its children stand for the next card down that pile. A position that agrees with
an earlier one as far as that was ever dug reaches the same leaf, whatever lies deeper.
"""

import numpy as np

from patience_agents.tactics.aces_up.columns import NO_CARD, Columns, lift, top_card
from patience_gym.cards import PACK
from patience_gym.compiler import inlined
from patience_gym.games.aces_up import PILES

# The trees share one hash table. A link is the parent's slot and the card found there or, for a root,
# the number of deals left. 0 marks a free slot.
NODE = np.dtype([("link", np.uint32), ("meaning", np.uint32)])
LEAF = PILES  # a node means the pile to look at next, or LEAF + the most cards that can still be discarded
MAX_NODES = 1 << 25  # so that a link fits 32 bits
UNKNOWN = -1


@inlined
def sighting(card: int, pile: int) -> int:
    """A member of a `seen` set: a card that was on top, or the floor of a pile."""
    return 1 << (PACK + pile if card == NO_CARD else card)


@inlined
def _find(memo: np.ndarray, link: int) -> int:
    """The slot that holds this link, or the free one where it belongs."""
    slot = link * 0x9E3779B97F4A7C1 >> 32 & len(memo) - 1
    while memo[np.uint64(slot)].link != link and memo[np.uint64(slot)].link != 0:
        slot = slot + 1 & len(memo) - 1
    return slot


@inlined
def _descend(
    memo: np.ndarray, columns: Columns, deals: int, home: int, moved: int
) -> tuple[int, int, int, int, int]:
    """Follow the tree to a leaf or a free slot. Return that, its link, the sightings, and the cards left."""
    link, seen = deals, 0
    while True:
        slot = _find(memo, link)
        node = memo[np.uint64(slot)]
        if node.link == 0 or node.meaning >= LEAF:
            return slot, link, seen, home, moved
        pile = node.meaning & PILES - 1
        card = top_card(columns, home, moved, pile)
        home, moved = lift(home, moved, card, pile)
        link, seen = slot + 1 << 6 | card, seen | sighting(card, pile)


@inlined
def recall(memo: np.ndarray, columns: Columns, deals: int, home: int, moved: int) -> tuple[int, int]:
    """The most cards that can still be discarded, or UNKNOWN; and the sightings that this rests on."""
    slot, _, seen, _, _ = _descend(memo, columns, deals, home, moved)
    return (UNKNOWN if memo[slot].link == 0 else memo[slot].meaning - LEAF), seen


@inlined
def remember(memo: np.ndarray, columns: Columns, deals: int, home: int, moved: int, seen: int, gain: int) -> int:
    """File a result under the part of the position that is in `seen`. Return how many nodes that took."""
    slot, link, asked, home, moved = _descend(memo, columns, deals, home, moved)
    if memo[slot].link != 0:
        return 0
    added, pile, settled = 1, 0, 0
    while settled < PILES:  # round the piles, so that cards near the top are asked about first
        card = top_card(columns, home, moved, pile)
        settled += 1
        if sighting(card, pile) & seen & ~asked:
            memo[slot].link, memo[slot].meaning = link, pile
            home, moved = lift(home, moved, card, pile)
            link, asked = slot + 1 << 6 | card, asked | sighting(card, pile)
            slot, added, settled = _find(memo, link), added + 1, 0
        pile = pile + 1 & PILES - 1
    memo[slot].link, memo[slot].meaning = link, LEAF + gain
    return added
