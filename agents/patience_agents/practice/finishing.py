"""Finding that a game is as good as won: no unseen card matters, and plain moves put every card away."""

from patience_agents.practice.table import PracticeTable
from patience_agents.reports.board import IN_A_RUN, Board
from patience_gym.lowlevel import CODES, REMOVED, STOCK, Action
from patience_gym.rules import DISCARD, DRAW, TO_FOUNDATION, TOP_TO_FOUNDATION


def finishing_line(table: PracticeTable, spare: PracticeTable) -> list[str]:
    """Return plain moves that win the game on a table, or none. They are tried on a spare table of the same game.

    No move of the line turns up a card, so the offer to finish tells nothing of an unseen one.
    """
    position = table.env.position
    if position.down or table.is_over or table.current.lesson:
        return []
    spare.take_up(table.current)
    board = Board(table.config, position)
    visited = set()
    while board.position not in visited and not spare.is_over:
        visited.add(board.position)
        move = _plainest(board, list(map(board.action, spare.legal)))
        if move is None:
            return []
        spare.play(move.name)
        board = Board(table.config, spare.env.position, board)
        if board.turned_up:
            return []
    return spare.played[table.current.played :] if spare.is_won else []


def _plainest(board: Board, legal: list[Action]) -> Action | None:
    """Return a move that puts a card away or joins two runs, or else plays from the waste, or else deals onto it."""
    scene = board.scene
    cards = {move: card for move in legal for card in board.routes(move) if move.kind != DRAW}
    # With one foundation, as in Golf, the order in which cards go there is the whole game.
    builds = len(scene.places_in("foundation")) > 1
    putting_away = (DISCARD, TO_FOUNDATION, TOP_TO_FOUNDATION) if builds else (DISCARD,)
    if away := [move for move in cards if move.kind in putting_away]:
        return min(away, key=lambda move: CODES[board.names[cards[move]]])  # The lowest card goes first.
    for move, card in cards.items():
        target = board.routes(move)[card][0]
        joins_runs = board.fit(card, board.beneath(card)) < board.fit(card, scene.top(target)) == IN_A_RUN
        leaves_the_waste = scene.groups[card.place] in ("waste", STOCK) and scene.groups[target] == "pile"
        if (joins_runs and scene.places_in(REMOVED)) or (leaves_the_waste and builds):
            return move
    return next((move for move in legal if move.kind == DRAW and builds), None)
