"""Aces Up: which moves achieve nothing, and how greedy rates each move."""

from patience_agents.search.greedy import UNBEATABLE
from patience_gym.games.fast.aces_up import DEAL, FIRST_GAP_MOVE, GAP_MOVES, discardable_piles, stacked_piles, strength
from patience_gym.lowlevel import NONE, CompiledRules, Record, inlined

DEPTH = 1

# The merit of each kind of move but a discard. A move to a gap adds the strength of its card, which is at most 12.
LONE_MOVE = 0
DEALING = 1
UNCOVERING_A_CARD = 20
UNCOVERING_A_DISCARD = 40
OPENING_A_GAP_AGAIN = 60  # by uncovering a discard that is the last card of its pile


@inlined
def is_idle(rules: CompiledRules, record: Record, move: int) -> bool:
    """Whether the move takes a pile's only card to a gap. That only renumbers the piles, if the stock is unknown."""
    return FIRST_GAP_MOVE <= move < DEAL and record.under[record.top[GAP_MOVES[move - FIRST_GAP_MOVE, 0]]] == NONE


@inlined
def rate_move(rules: CompiledRules, before: Record, move: int, after: Record, depth: int) -> float:
    """Discard if possible, or else fill a gap, or else deal."""
    if move < FIRST_GAP_MOVE:
        return UNBEATABLE
    if move == DEAL:
        return DEALING
    if is_idle(rules, before, move):
        return LONE_MOVE
    card = after.top[GAP_MOVES[move - FIRST_GAP_MOVE, 1]]
    discardable = discardable_piles(after)
    if discardable & ~stacked_piles(after):
        return OPENING_A_GAP_AGAIN + strength(card)
    if discardable:
        return UNCOVERING_A_DISCARD + strength(card)
    return UNCOVERING_A_CARD + strength(card)
