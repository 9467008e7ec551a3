"""The solver for any game. Ever larger searches for a win take turns with one search for a proof.

This package meets the `Solver` protocol. docs/methods.md describes the method.
"""

from typing import NamedTuple

import numpy as np

from patience_agents.search.pruning import NO_CLAIMS, Claims, claims_of
from patience_agents.search.solver.best_first import look_for_win
from patience_agents.search.solver.depth_first import FIRST_SET_SIZE, STACK, begin_proof, continue_proof
from patience_agents.search.solver.shortening import shorten
from patience_agents.search.solver.strategies import strategies_for
from patience_agents.search.solver.tree import NODE, PROGRESS, Tree
from patience_gym.lowlevel import (
    ANY_PARENT,
    EXACT,
    HIGHEST_SCORE,
    KEY_WORDS,
    MAX_KEY_WORDS,
    CompiledRules,
    Record,
    bits,
    compiled,
    inlined,
    link_losses,
    refuse,
)

GENERAL = True


class Searches(NamedTuple):
    """The solver's workspace."""

    win_tree: Tree
    proof_tree: Tree
    stack: np.ndarray
    progress: np.ndarray
    claims: Claims
    strategies: np.ndarray  # with none, only the search for a proof is run
    first_looseness: int  # of the searches for a win, until one of them runs dry


def new_workspace(rules: CompiledRules, memory: int) -> Searches:
    """Of `memory` bytes, the searches for a win get two eighths, the proof's positions one, and its keys five."""
    eighth = (memory - STACK.itemsize - PROGRESS.itemsize) // 8
    position_bytes = rules.RECORD.itemsize + NODE.itemsize
    by_face = rules.RELATIONS.goes_by_face
    words = MAX_KEY_WORDS if by_face else KEY_WORDS
    key_bytes = 8 * words

    def new_tree(positions: int, keys: int) -> Tree:
        visited = np.zeros(keys * words, np.uint64)
        return Tree(np.zeros(positions, rules.RECORD), np.zeros(positions, NODE), visited)

    size = (2 * eighth - rules.END * key_bytes) // (position_bytes + 2 * key_bytes)
    progress = np.zeros(1, PROGRESS)
    progress["takes"] = rules.RELATIONS.takes
    link_losses(rules)
    return Searches(
        win_tree=new_tree(size, 2 * size + rules.END),
        proof_tree=new_tree(eighth // position_bytes, 5 * eighth // key_bytes),
        stack=np.zeros(1, STACK),
        progress=progress,
        claims=claims_of(rules),
        strategies=strategies_for(rules),
        first_looseness=ANY_PARENT if rules.RELATIONS.takes.any() else EXACT,
    )


@compiled
def solve(
    rules: CompiledRules, record: Record, space: Searches, nodes: int, wins_only: bool, moves: np.ndarray
) -> tuple[int, int]:
    """Write the best line found. Return its length, and a score that no line can beat."""
    progress = space.progress[0]
    progress.nodes = nodes
    progress.opened = progress.length = 0
    progress.best = -1
    progress.highest = record.score
    progress.perfect = rules.perfect_score(record)
    progress.varies = progress.falls = progress.won = False

    progress.lost = _is_proved_lost(rules, record, space)
    has_seen_all = progress.lost and space.claims == NO_CLAIMS
    if progress.lost and not has_seen_all and not wins_only:  # Dominances say nothing of a lost game's best score.
        begin_proof(rules, space.proof_tree, space.stack[0], progress, NO_CLAIMS, record, FIRST_SET_SIZE)
        has_seen_all = continue_proof(rules, space.proof_tree, space.stack[0], progress, NO_CLAIMS, record, 0)
        if progress.won:
            refuse(0, "this game's `dominances` rule out every win of a position that has one: see check_game", 0)
    if progress.won:
        progress.length = shorten(rules, record, progress.line, progress.length)
    bits.copy_bytes(progress.line, 0, moves, 0, progress.length)

    if has_seen_all:
        # Where scores never fall, a game that can only go round in circles keeps a score that no ending has.
        ceiling = progress.best if progress.falls else progress.highest
    elif progress.varies:
        ceiling = HIGHEST_SCORE
    else:
        ceiling = progress.perfect - 1 if progress.lost else progress.perfect
    return progress.length, ceiling


@inlined
def is_lost(space: Searches) -> bool:
    """Whether the latest `solve` proved that there is no win."""
    return space.progress[0].lost


@compiled
def _is_proved_lost(rules: CompiledRules, record: Record, space: Searches) -> bool:
    """Run the searches until one of them finds a win or proves that there is none, or the budget is spent."""
    progress = space.progress[0]
    stack = space.stack[0]
    claims = space.claims
    if claims.hopeless_start and rules.judge_loss(record, claims.hopeless_start):
        return True
    if len(space.strategies) == 0:
        begin_proof(rules, space.proof_tree, stack, progress, claims, record, FIRST_SET_SIZE)
        return continue_proof(rules, space.proof_tree, stack, progress, claims, record, 0)

    looseness = space.first_looseness
    turns = 0
    while progress.nodes > 0 and not progress.won:
        nodes_before = progress.nodes
        progress.nodes -= 1  # so that the loop ends even if there is no room for a single move
        strategy = space.strategies[turns % len(space.strategies)]
        if not look_for_win(rules, space.win_tree, progress, claims, looseness, record, strategy):
            if looseness == EXACT:
                return not progress.won
            looseness = EXACT
        turns += 1

        if turns == 1 and not progress.won:  # only now, so that an easy deal does not wait for a set to be cleared
            begin_proof(rules, space.proof_tree, stack, progress, claims, record, FIRST_SET_SIZE)
        share = int((nodes_before - progress.nodes) * strategy.proof_share)
        if continue_proof(rules, space.proof_tree, stack, progress, claims, record, max(progress.nodes - share, 0)):
            return True
    return False
