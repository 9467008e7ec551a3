"""Which move a person means by dropping a card on a place, by a click or by a double click.

If no legal move fits, these return the move that was tried, so that the table can say which rule it breaks.
"""

from collections.abc import Sequence

from patience_agents.reports.board import Board
from patience_gym.lowlevel import CODES, DISCARDS, STOCK, Action, Place
from patience_gym.rules import DRAW, PAIR, REMOVE, SHIFT_MANY, TO_CELL, TO_FOUNDATION, TO_GAP, TO_PILE, CardMove


def dropped(board: Board, legal: Sequence[Action], card: str, place: Place) -> Action:
    """Return the move that takes a card to a place. Raise a `ValueError` if the game has no such kind of move."""
    source = _place_of(board, card)
    if place not in board.scene.groups:
        raise ValueError("There is no such place.")
    for move in legal:
        if place in board.routes(move).get(card, ()):
            return move
    if place == source:
        raise ValueError(f"{card} is there already.")
    if tried := _attempts(board, card, place):
        return tried[0]
    if len(board.cards_from(card)) > 1 and {SHIFT_MANY, TO_PILE, TO_GAP}.isdisjoint(board.game.definition.moves):
        raise ValueError(f"{card} is covered: only a pile's top card moves.")
    raise ValueError(f"No move of this game takes a card from {board.in_words(source)} to {board.in_words(place)}.")


def obvious(board: Board, legal: Sequence[Action], card: str) -> Action:
    """Return a card's most obvious move: off the table if it can, or else to a pile, a gap or a cell."""
    source = _place_of(board, card)
    if board.scene.groups[source] == "foundation":
        raise ValueError(f"{card} stays on the foundation unless you drag it off.")

    def preference(move: Action) -> int:
        target = board.routes(move)[card][0]
        group = board.scene.groups[target]
        if move.kind == PAIR or group in (DISCARDS, "foundation"):
            return 0
        if group == "pile":
            return 1 if board.scene.cards[target] else 2
        return 4 if group == "waste" else 3

    if own := [move for move in legal if card in board.routes(move)]:
        return min(own, key=preference)

    if source in board.scene.covered:
        raise ValueError(f"{card} is covered.")
    # Where a card can only leave the table, that is surely what was meant.
    if {TO_PILE, PAIR}.isdisjoint(board.game.definition.moves):
        for place in board.scene.places_in(DISCARDS, "foundation"):
            if place != source and (tried := _attempts(board, card, place)):
                return tried[0]
    raise ValueError(f"{card} has no move now. Drag it to a place to learn why it cannot go there.")


def one_click_moves(board: Board, legal: Sequence[Action]) -> dict[str, Place]:
    """Return each card that has only one sensible move, with the place that the move takes it to."""
    places: dict[str, list[Place]] = {}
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


def _is_sensible(board: Board, card: str, target: Place) -> bool:
    """A move is not if it leaves a foundation, parks a card, or puts it somewhere just like where it is."""
    scene = board.scene
    source = board.places[card]
    if scene.groups[source] == "foundation" or scene.groups[target] in ("cell", "reserve"):
        return False
    if not scene.groups[source] == scene.groups[target] == "pile":
        return True
    beneath = scene.cards[source][: scene.cards[source].index(card)]
    if not beneath:
        return bool(scene.cards[target])
    return beneath[-1] is None or not board.game.rules.RELATIONS.goes_on[CODES[card]] >> CODES[beneath[-1]] & 1


def _place_of(board: Board, card: str) -> Place:
    if card not in board.places:
        raise ValueError("That card is not showing.")
    return board.places[card]


def _attempts(board: Board, card: str, place: Place) -> list[Action]:
    """Return the moves of the game's kinds that would take a card to another place, whether or not they are legal."""
    group = board.scene.groups[place]
    onto = board.scene.top(place)
    if group == "cell" and onto:
        raise ValueError("A cell holds one card.")
    if group == "pile" and board.scene.cards[place] and not onto:
        raise ValueError("That card is face down.")

    code = CODES[card]
    to_group = {DISCARDS: REMOVE, "foundation": TO_FOUNDATION, "cell": TO_CELL, "pile": TO_GAP}
    moves: list[Action] = []
    if group == "pile" and onto:
        moves.append(CardMove(TO_PILE, code, CODES[onto]))
    elif group in to_group:
        moves.append(CardMove(to_group[group], code))
    if onto:
        moves.append(CardMove(PAIR, *sorted((code, CODES[onto]))))

    # A move that names piles has None for the stock as its source, and for the discards as its target.
    source = None if board.places[card] == STOCK else board.places[card]
    target = None if place == DISCARDS else place
    if source != target:
        wanted = source, target, len(board.cards_from(card))
        moves += [move for move in board.game.actions if (move.source, move.target, move.count) == wanted]
    return [move for move in moves if move.kind in board.game.definition.moves]
