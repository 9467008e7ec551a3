"""The best lines that start with other moves than the one that a search chose."""

import numpy as np

from patience_agents.search.beam import AT_ONCE, Beam, Found, Roots

QUICK_BEAM = 2  # This width is often enough to show that a move keeps a win.


def best_lines(search: Beam, roots: Roots, moves: np.ndarray, own: Found, beam: int, last_beam: int) -> Found:
    """For each root, find the best line that starts with its move in `moves`.

    `own` has the line that was chosen at each root, by searches of the widths `beam` and `last_beam`. That line is
    tried first, with the move put in front. If it then wins or comes to the same position, no search is needed.
    """
    is_that_move = own.lines == moves[:, None]
    is_its_first_use = is_that_move & (is_that_move.cumsum(axis=1) == 1)
    rest = np.where(is_its_first_use, -1, own.lines)
    reordered = search.follow(roots, own.roots, np.column_stack([moves, rest]))
    is_settled = reordered.won | (reordered.compact == own.compact).all(axis=1)
    is_settled |= reordered.has_ended & (reordered.nodes["steps"] == 1)
    found = [reordered.where(reordered.has_ended | is_settled)]

    waiting = np.flatnonzero(own.won & ~is_settled)
    if len(waiting):
        for wins in _wins_after_a_detour(search, roots, waiting, moves, own):
            is_settled[wins.roots] = True
            found.append(wins)

    # Beside a win, only another win counts. So the search for one widens until it is as wide as in play.
    only_that_move = np.eye(len(search.config.game.moves), dtype=np.int8)[moves]
    for width in sorted({min(QUICK_BEAM, beam), beam, last_beam // 4, last_beam} - {0}):
        waiting = np.flatnonzero(~is_settled & (own.won | (width == beam)))
        if len(waiting):
            more = search.search(roots, width, only_that_move, among=waiting)
            is_settled[more.roots[more.won]] = True
            found.append(more)
    return Found.joined(found).best(1)


def _wins_after_a_detour(search: Beam, roots: Roots, among: np.ndarray, moves: np.ndarray, own: Found) -> list[Found]:
    """Most moves can be taken back, or made up for, by a second move. Then the winning line still wins."""
    after_move, _ = search.play(roots.records.take(among), moves[among, None])
    _, legal = search.config.reader.legal_moves(after_move)
    rows, second_moves = np.nonzero(legal)
    wins = []
    for first in range(0, len(rows), AT_ONCE):
        part = slice(first, first + AT_ONCE)
        tried = among[rows[part]]
        found = search.follow(roots, tried, np.column_stack([moves[tried], second_moves[part], own.lines[tried]]))
        wins.append(found.where(found.won).best(1))
    return wins
