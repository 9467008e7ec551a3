"""Leaving out the moves that a game's dominances rule out."""

from functools import cache
from typing import NamedTuple

import numpy as np

from patience_agents.search.keys import ANY_PARENT, ANY_TURN
from patience_gym.lowlevel import CompiledRules, Record, inlined, link_dominances, list_legal, numbers_of


class Claims(NamedTuple):
    """For each kind of dominance, the set of the game's that are of that kind, and in use."""

    safe: int = 0
    needless: int = 0
    hopeless: int = 0
    hopeless_start: int = 0
    any_parent: int = 0
    any_turn: int = 0


NO_CLAIMS = Claims()


@cache
def claims_of(rules: CompiledRules) -> Claims:
    """This compiles them."""
    link_dominances(rules)
    return Claims(*(numbers_of(rules.DOMINANCES, kind) for kind in Claims._fields))


@inlined
def list_undominated(rules: CompiledRules, claims: Claims, record: Record, legal: np.ndarray, moves: np.ndarray) -> int:
    """As `list_legal`."""
    count, kept = list_legal(rules, legal, moves), 0
    if claims.safe | claims.needless == 0:
        return count
    for index in range(count):
        move = moves[kept] = moves[index]
        verdict = rules.judge_move(record, move)
        if verdict & claims.safe:
            moves[0] = move
            return 1
        kept += verdict & claims.needless == 0
    return kept


@inlined
def ways_claimed(rules: CompiledRules, claims: Claims, record: Record) -> int:
    """In which the key of this position may be loose."""
    if claims.any_parent | claims.any_turn == 0:
        return 0
    verdict = rules.judge_position(record, claims.any_parent | claims.any_turn)
    return ANY_PARENT * (verdict & claims.any_parent != 0) | ANY_TURN * (verdict & claims.any_turn != 0)
