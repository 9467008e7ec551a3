"""Finding that a game is as good as won: nothing is hidden that matters, and plain moves put every card away."""

from patience_agents.practice.table import PracticeTable
from patience_agents.reports.board import Board
from patience_gym import Position
from patience_gym.lowlevel import NAMES, Action
from patience_gym.rules import DISCARD, DRAW, TO_FOUNDATION, TO_GAP, TO_PILE


def finishing_line(table: PracticeTable, spare: PracticeTable) -> list[str]:
    """Return plain moves that win the game on a table, or none. They are tried on a spare table of the same game.

    No move of the line turns up a card, so the offer to finish tells nothing of an unseen one.
    """
    position = table.env.position
    if position.down or table.is_over or table.current.lesson:
        return []
    spare.take_up(table.current)
    unseen = _count_unseen(position)
    visited = set()
    while position not in visited and not spare.is_over:
        visited.add(position)
        board = Board(table.config, position)
        move = _plainest(board, list(map(board.action, spare.legal)))
        if move is None:
            return []
        spare.play(move.name)
        position = spare.env.position
        if _count_unseen(position) < unseen:
            return []
    return spare.played[table.current.played :] if spare.is_won else []


def _plainest(board: Board, legal: list[Action]) -> Action | None:
    """Return a move that puts a card away, or else one that plays from the waste, or else a deal onto the waste."""
    scene = board.scene
    # With one foundation, as in Golf, the order in which cards go there is the whole game.
    putting_away = (DISCARD, TO_FOUNDATION) if len(scene.places_in("foundation")) > 1 else (DISCARD,)
    if away := [move for move in legal if move.kind in putting_away]:
        return min(away, key=lambda move: move.cards)  # The lowest card goes first.
    if TO_FOUNDATION not in putting_away:
        return None
    for move in legal:
        if move.kind in (TO_PILE, TO_GAP) and scene.groups[board.places[NAMES[move.cards[0]]]] in ("waste", "stock"):
            return move
    return next((move for move in legal if move.kind == DRAW), None)


def _count_unseen(position: Position) -> int:
    return len(position.stock) - position.seen
