"""Using a game's dominances: leaving out moves, and giving positions that make no difference the same key."""

from functools import cache
from typing import NamedTuple

import numpy as np

from patience_gym.lowlevel import (
    ANY_PARENT,
    ANY_TURN,
    EXACT,
    CompiledRules,
    Record,
    inlined,
    link_dominances,
    list_legal,
    numbers_of,
)


class Claims(NamedTuple):
    """For each kind of dominance, the game's dominances of that kind that are in use, as a set of bits."""

    safe: int = 0
    needless: int = 0
    hopeless: int = 0
    hopeless_start: int = 0
    any_parent: int = 0
    any_turn: int = 0


NO_CLAIMS = Claims()


@cache
def claims_of(rules: CompiledRules) -> Claims:
    """All of a game's dominances. The first call compiles them, but for those that `link_losses` does."""
    link_dominances(rules)
    return Claims(*(numbers_of(rules.DOMINANCES, kind) for kind in Claims._fields))


@inlined
def list_undominated(rules: CompiledRules, claims: Claims, record: Record, legal: np.ndarray, moves: np.ndarray) -> int:
    """Write those of the moves marked in `legal` that the claims leave, and return how many there are."""
    count = list_legal(rules, legal, moves)
    if not (claims.safe or claims.needless):
        return count
    kept = 0
    for move in moves[:count]:
        verdict = rules.judge_move(record, move)
        if verdict & claims.safe:
            moves[0] = move
            return 1
        moves[kept] = move
        kept += verdict & claims.needless == 0
    return kept


@inlined
def ways_claimed(rules: CompiledRules, claims: Claims, record: Record) -> int:
    """The looseness that the claims allow in the key of this position."""
    looseness = EXACT
    if claims.any_parent or claims.any_turn:
        verdict = rules.judge_position(record, claims.any_parent | claims.any_turn)
        if verdict & claims.any_parent:
            looseness |= ANY_PARENT
        if verdict & claims.any_turn:
            looseness |= ANY_TURN
    return looseness
