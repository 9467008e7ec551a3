"""The best line that starts with another move than the one that a search chose."""

import numpy as np

from patience_agents.search.beam import Beam, Found, Roots
from patience_gym.lowlevel import Reader

QUICK_BEAM = 2  # which is often enough to show that a move keeps a win
LINES_AT_ONCE = 2048


def best_lines(search: Beam, roots: Roots, moves: np.ndarray, own: Found, beam: int, last_beam: int) -> Found:
    """For each root, the best line that starts with its move. `own` has the line that was chosen there.

    That line is tried first, with the move put in front. If that wins, or comes to the same, no search is needed.
    """
    rest = own.lines.copy()
    is_that_move = rest == moves[:, None]
    rest[is_that_move & (is_that_move.cumsum(axis=1) == 1)] = -1
    reordered = search.follow(roots, np.column_stack([moves, rest]))
    is_settled = reordered.won | (reordered.last == own.last).all(axis=1)
    has_ended = reordered.nodes["over"] | (reordered.nodes["draws"] > 0)
    found = [reordered.take(np.flatnonzero(has_ended | is_settled))]

    ends_at_once = has_ended & (reordered.nodes["steps"] == 1)
    is_settled |= ends_at_once
    waiting = np.flatnonzero(own.won & ~is_settled)
    if len(waiting):
        found += _wins_after_a_detour(search, roots, waiting, moves, reordered.passed[waiting, 0], own)
        is_settled[Found.joined(found).winning_roots] = True

    # Beside a win, only a win counts. So the search for one widens until it is as wide as in play.
    only_that_move = np.eye(len(search.game.moves), dtype=np.int8)[moves]
    for width in sorted({min(QUICK_BEAM, beam), beam, last_beam // 4, last_beam} - {0}):
        waiting = np.flatnonzero(~is_settled & (own.won | (width == beam)))
        if len(waiting):
            more = search.search(roots.take(waiting), width, only_that_move[waiting])
            more.nodes["root"] = waiting[more.nodes["root"]]
            is_settled[more.winning_roots] = True
            found.append(more)
    return Found.joined(found).best(1)


def _wins_after_a_detour(
    search: Beam, roots: Roots, waiting: np.ndarray, moves: np.ndarray, after_move: np.ndarray, own: Found
) -> list[Found]:
    """Most moves can be taken back, or made up for, by one more. Then the winning line still wins."""
    _, legal = Reader(search.game, search.rule_options).legal_moves(after_move)
    rows, second_moves = np.nonzero(legal)
    wins = []
    for first in range(0, len(rows), LINES_AT_ONCE):
        part = slice(first, first + LINES_AT_ONCE)
        tried = waiting[rows[part]]
        found = search.follow(roots.take(tried), np.column_stack([moves[tried], second_moves[part], own.lines[tried]]))
        found.nodes["root"] = tried
        wins.append(found.take(np.flatnonzero(found.won)).best(1))
    return wins
