"""Which move a person means by dropping a card on a place, by a click or by a double click.

If no legal move fits, these return the move that was tried, so that the table can say which rule it breaks.
"""

from collections.abc import Sequence

from patience_agents.reports.board import Board
from patience_gym.lowlevel import CODES, DISCARDS, REMOVED, RUN_KINDS, STOCK, Action, Location, Place
from patience_gym.rules import (
    DRAW,
    PAIR,
    REMOVE,
    RUN_TO_GAP,
    RUN_TO_PILE,
    SHIFT_MANY,
    TO_CELL,
    TO_FOUNDATION,
    TO_GAP,
    TO_PILE,
    TOP_TO_FOUNDATION,
    CardMove,
)

_MOVING_RUNS = {SHIFT_MANY, TO_PILE, TO_GAP, RUN_TO_PILE, RUN_TO_GAP}


def dropped(board: Board, legal: Sequence[Action], card: Location, place: Place) -> str:
    """Return the move that takes a card to a place. Raise a `ValueError` if the game has no such kind of move."""
    scene = board.scene
    name = board.names[card]
    if place not in scene.groups:
        raise ValueError("There is no such place.")
    for move in legal:
        if place in board.routes(move).get(card, ()):
            return move.name
    if place == card.place:
        raise ValueError(f"{name} is there already.")
    if scene.groups[place] == REMOVED:
        raise ValueError("A suit goes there by itself, as soon as it is complete.")
    if tried := _attempts(board, card, place):
        return tried[0]
    is_under_another = scene.groups[card.place] == "pile" and card != scene.locate(card.place)
    if is_under_another and _MOVING_RUNS.isdisjoint(board.game.definition.moves):
        raise ValueError(f"{name} is covered: only a pile's top card moves.")
    raise ValueError(f"No move of this game takes a card from {board.in_words(card.place)} to {board.in_words(place)}.")


def obvious(board: Board, legal: Sequence[Action], card: Location) -> str:
    """Return a card's most obvious move: off the table if it can, or else to a pile, a gap or a cell."""
    scene = board.scene
    name = board.names[card]
    if scene.groups[card.place] == "foundation":
        raise ValueError(f"{name} stays on the foundation unless you drag it off.")
    if scene.groups[card.place] == REMOVED:
        raise ValueError("That suit is complete, and has left the table.")

    def preference(move: Action) -> tuple[int, int]:
        target = board.routes(move)[card][0]
        group = scene.groups[target]
        if move.kind == PAIR or group in (DISCARDS, "foundation"):
            return 0, 0
        if group == "pile":
            return 1 if scene.cards[target] else 2, -board.fit(card, scene.top(target))
        return 4 if group == "waste" else 3, 0

    if own := [move for move in legal if card in board.routes(move)]:
        return min(own, key=preference).name

    if card.place in scene.covered:
        raise ValueError(f"{name} is covered.")
    # Where a card can only leave the table, that is surely what was meant.
    if {TO_PILE, RUN_TO_PILE, PAIR}.isdisjoint(board.game.definition.moves):
        for place in scene.places_in(DISCARDS, "foundation"):
            if place != card.place and (tried := _attempts(board, card, place)):
                return tried[0]
    raise ValueError(f"{name} has no move now. Drag it to a place to learn why it cannot go there.")


def one_click_moves(board: Board, legal: Sequence[Action]) -> dict[Location, Place]:
    """Return each card that has only one sensible move, with the place that the move takes it to."""
    places: dict[Location, list[Place]] = {}
    paired = set()
    for move in legal:
        for card, targets in board.routes(move).items():
            if move.kind == PAIR:  # That takes a click on each of its cards.
                paired.add(card)
            elif move.kind == DRAW or _is_sensible(board, card, targets[0]):
                places.setdefault(card, []).append(targets[0])

    clicks = {}
    for card in places.keys() - paired:
        cards = board.scene.cards
        groups = board.scene.groups
        # A discard, or the first card of a foundation, is not in doubt. A gap is worth keeping if another place serves.
        certain = [one for one in places[card] if one == DISCARDS or (groups[one] == "foundation" and not cards[one])]
        on_a_card = [one for one in places[card] if cards[one]]
        choices = certain[:1] or on_a_card or places[card][:1]
        if len(choices) == 1:
            clicks[card] = choices[0]
    return clicks


def _is_sensible(board: Board, card: Location, target: Place) -> bool:
    """A move is not if it leaves a foundation, parks a card, or puts it somewhere no better than where it is."""
    scene = board.scene
    if scene.groups[card.place] == "foundation" or scene.groups[target] in ("cell", "reserve"):
        return False
    if not scene.groups[card.place] == scene.groups[target] == "pile":
        return True
    if not card.height:
        return bool(scene.cards[target])
    present_fit = board.fit(card, board.beneath(card))
    return not present_fit or board.fit(card, scene.top(target)) > present_fit


def _attempts(board: Board, card: Location, place: Place) -> list[str]:
    """Return the moves of the game's kinds that would take a card to another place, whether or not they are legal."""
    group = board.scene.groups[place]
    onto = board.scene.top(place)
    if group == "cell" and onto:
        raise ValueError("A cell holds one card.")
    if group == "pile" and board.scene.cards[place] and not onto:
        raise ValueError("That card is face down.")

    code = CODES[board.names[card]]
    to_group = {DISCARDS: REMOVE, "foundation": TO_FOUNDATION, "cell": TO_CELL, "pile": TO_GAP}
    moves: list[Action] = []
    if group == "pile" and onto:
        moves.append(CardMove(TO_PILE, code, CODES[onto]))
    elif group in to_group:
        moves.append(CardMove(to_group[group], code))
    if onto:
        moves.append(CardMove(PAIR, *sorted((code, CODES[onto]))))
    names = [move.name for move in moves if move.kind in board.game.definition.moves]

    # A move that names piles has None for the stock as its source, and for the discards as its target.
    source = None if card.place == STOCK else card.place
    target = None if place == DISCARDS else place
    count = len(board.scene.cards_from(card))
    run_kind = {"foundation": TOP_TO_FOUNDATION, "pile": RUN_TO_PILE if onto else RUN_TO_GAP}.get(group)
    for move in board.game.actions if source != target else ():
        if move.kind == run_kind and (move.source, move.count) == (source, 1) and move.target in (None, target):
            names.append(f"{move.name}:{count}")  # Without the count, it might move other cards than those dragged.
        elif move.kind not in RUN_KINDS and (move.source, move.target, move.count) == (source, target, count):
            names.append(move.name)
    return names
