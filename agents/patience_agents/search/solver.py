"""A solver for any game. Ever larger searches for a win take turns with one search for a proof."""

from typing import NamedTuple

import numpy as np

from patience_agents.search.best_first import look_for_win
from patience_agents.search.depth_first import CURSOR, FIRST_TABLE_SIZE, START, Stack, begin, go_on
from patience_agents.search.expansion import LINK, PROGRESS, Tree
from patience_agents.search.keys import ANY_PARENT, key_words
from patience_agents.search.merit import strategies_for
from patience_agents.search.pruning import NO_CLAIMS, Claims, claims_of
from patience_agents.search.shortening import shorten
from patience_gym.lowlevel import HIGHEST_SCORE, STEP_LIMIT, CompiledRules, Record, bits, compiled, inlined, refuse

GENERAL = True
FIRST_SIZE, GROWTH = 2000, 1.5  # of the searches for a win, in positions
PROOF_SHARE = 0.5  # of what each of those spends, times how many there have been: most wins are found early


class Workspace(NamedTuple):
    stack: Stack
    tree: Tree  # of the searches for a win
    claims: Claims
    strategies: np.ndarray
    is_stacked: bool  # whether any card can lie on one that it fits


def new_workspace(rules: CompiledRules, memory: int) -> Workspace:
    frames, key = np.zeros((STEP_LIMIT + 2, START + 1), np.int64), 8 * key_words(rules)
    shared = rules.RELATIONS.takes, np.zeros(1, PROGRESS), np.zeros(STEP_LIMIT, np.uint16)
    eighth, position = (memory - frames.nbytes) // 8, rules.RECORD.itemsize + LINK.itemsize

    def new_tree(positions: int, slots: int) -> Tree:
        visited = np.zeros((min(slots, 2**32), key // 8), np.uint64)
        return Tree(np.zeros(positions, rules.RECORD), np.zeros(positions, LINK), visited, *shared)

    size = min((2 * eighth - rules.END * key) // (position + 2 * key), 2**30)
    stack = Stack(new_tree(min(eighth // position, 2**30), 5 * eighth // key), frames, np.zeros(1, CURSOR))
    return Workspace(
        stack,
        new_tree(size, 2 * size + rules.END),
        claims_of(rules),
        strategies_for(rules),
        bool(rules.RELATIONS.takes.any()),
    )


@compiled
def solve(
    rules: CompiledRules, record: Record, space: Workspace, nodes: int, wins_only: bool, moves: np.ndarray
) -> tuple[int, int]:
    progress, cursor = space.tree.progress[0], space.stack.cursor[0]
    progress.best, progress.length, progress.nodes, progress.opened = -1, 0, nodes, 0
    progress.perfect, progress.varies, progress.won = rules.perfect_score(record), False, False
    progress.highest, progress.falls = record.score, False
    is_whole = progress.lost = _decide(rules, record, space)
    if progress.lost and sum(space.claims):  # dominances say nothing of the best score in a lost game
        is_whole = False
        if not wins_only:
            begin(rules, space.stack, NO_CLAIMS, record, min(FIRST_TABLE_SIZE, len(space.stack.tree.visited)))
            is_whole = not go_on(rules, space.stack, NO_CLAIMS, record, 0) and not cursor.cut
            if progress.won:
                refuse(0, "this game's `dominances` rule out every win of a position that has one: see check_game", 0)
    if progress.won:
        progress.length = shorten(rules, record, space.tree.line, progress.length)
    bits.copy_bytes(space.tree.line, 0, moves, 0, progress.length)
    if progress.won or not is_whole:
        return progress.length, HIGHEST_SCORE if progress.varies else progress.perfect - progress.lost
    # Where scores never fall, one above the best ending is held by a game that can only go round in circles.
    return progress.length, progress.best if progress.falls else progress.highest


@inlined
def is_lost(space: Workspace) -> bool:
    return space.tree.progress[0].lost


@inlined
def _decide(rules: CompiledRules, record: Record, space: Workspace) -> bool:
    """Return whether some search that missed nothing came to its end with no win."""
    progress, size, turn, loosened = space.tree.progress[0], float(FIRST_SIZE), 0, ANY_PARENT * space.is_stacked
    begin(rules, space.stack, space.claims, record, min(FIRST_TABLE_SIZE, len(space.stack.tree.visited)))
    if space.claims.hopeless_start and rules.judge_position(record, space.claims.hopeless_start):
        return True
    if not len(space.strategies):
        return not (go_on(rules, space.stack, space.claims, record, 0) or progress.won or space.stack.cursor[0].cut)
    while progress.nodes > 0 and not progress.won:
        before, strategy = progress.nodes, space.strategies[turn % len(space.strategies)]
        progress.nodes -= 1  # so that it ends even with no room for a single move
        room = min(int(size), len(space.tree.records))
        if not look_for_win(rules, space.tree, space.claims, record, strategy, room, loosened):
            if not loosened:
                return not progress.won
            loosened = 0
        until = max(progress.nodes - int((before - progress.nodes) * PROOF_SHARE * (turn + 1)), 0)
        if not (go_on(rules, space.stack, space.claims, record, until) or progress.won or space.stack.cursor[0].cut):
            return True
        size, turn = min(size * GROWTH, len(space.tree.records)), turn + 1
    return False
