"""Which move a person means by dropping a card on a place, or by a double click. The engine says if it is legal."""

from collections.abc import Iterator, Sequence

from patience_agents.reports.board import DISCARDS, STOCK, Board, Place
from patience_gym.lowlevel import CODES, Action
from patience_gym.rules import (
    BUILD,
    DISCARD,
    DRAW,
    PAIR,
    PLAY_STOCK,
    RELEASE,
    REMOVE,
    RESERVE,
    SHIFT,
    SHIFT_MANY,
    TO_CELL,
    TO_FOUNDATION,
    TO_GAP,
    TO_PILE,
    CardMove,
    Move,
)

_MOST_OBVIOUS_FIRST = (
    *(TO_FOUNDATION, BUILD, DISCARD, REMOVE, PAIR),
    *(TO_PILE, PLAY_STOCK, RELEASE, SHIFT, SHIFT_MANY, TO_GAP),
    *(TO_CELL, RESERVE, DRAW),
)


def dropped(board: Board, legal: Sequence[Action], card: str, place: Place) -> Action:
    """A legal move if one fits, or else the one that was tried. Raises a `ValueError` if the game has none such."""
    _check_seen(board, card)
    if place not in (STOCK, DISCARDS, *range(len(board.groups))):
        raise ValueError("There is no such place.")
    for move in legal:
        if any(own == card and place in places for own, places in board.routes(move)):
            return move
    if tried := next(_readings(board, card, place), None):
        return tried
    if place == board.places[card]:
        raise ValueError(f"{card} is there already.")
    if _cards_from(board, card) > 1 and not board.kinds & {SHIFT_MANY, TO_PILE, TO_GAP}:
        raise ValueError(f"{card} is covered: only a pile's top card moves.")
    source, group = board.group_of(board.places[card]), board.group_of(place)
    raise ValueError(f"No move of this game takes a card from {_named(source)} to {_named(group)}.")


def obvious(board: Board, legal: Sequence[Action], card: str) -> Action:
    """If it has no legal move, then the one whose refusal says most."""
    _check_seen(board, card)

    def plainness(move: Action) -> tuple[int, bool]:
        return _MOST_OBVIOUS_FIRST.index(move.kind), move.target is not None and board.top(move.target) is None

    if own := [move for move in legal if card in dict(board.routes(move))]:
        return min(own, key=plainness)
    ways_out: list[Place] = [DISCARDS, *board.scene.group("foundation")]
    tried = [move for place in ways_out for move in _readings(board, card, place)]
    if tried and not board.kinds & {TO_PILE, PAIR}:
        return tried[0]
    raise ValueError(f"{card} has no move now. Drop it on a place to learn why it cannot go there.")


def _check_seen(board: Board, card: str) -> None:
    if card not in board.places:
        raise ValueError("That card is not showing.")


def _cards_from(board: Board, card: str) -> int:
    """It and those on it."""
    place = board.places[card]
    if isinstance(place, str):
        return board.position.stock.index(card) + 1
    return len(board.position.piles[place]) - board.position.piles[place].index(card)


def _named(group: str) -> str:
    return {"pile": "a pile", "cell": "a cell", "": "a cell", DISCARDS: "the discards"}.get(group, f"the {group}")


def _readings(board: Board, card: str, place: Place) -> Iterator[Action]:
    """The moves of the game's kinds that would take the card there."""
    origin, count, code, onto = board.places[card], _cards_from(board, card), CODES[card], board.top(place)
    if place == origin:
        return
    group = board.group_of(place)
    source, target = (None if isinstance(one, str) else one for one in (origin, place))
    by_card: dict[str, list[Action]] = {
        DISCARDS: [CardMove(REMOVE, code)],
        "foundation": [CardMove(TO_FOUNDATION, code)],
        "cell": [CardMove(TO_CELL, code)],
        "pile": [CardMove(TO_PILE, code, CODES[onto])] if onto else [CardMove(TO_GAP, code)],
    }
    if group == "cell" and onto:
        raise ValueError("A cell holds one card.")
    if target is not None and board.position.piles[target] and not onto:
        raise ValueError("That card is face down.")
    pairs = [CardMove(PAIR, *sorted((code, CODES[onto])))] if onto else []
    yield from (move for move in [*by_card.get(group, ()), *pairs] if move.kind in board.kinds)
    for move in board.game.actions:
        is_by_pile = isinstance(move, Move) and (move.source is not None or move.kind == PLAY_STOCK)
        if is_by_pile and place != STOCK and (move.source, move.target, move.count) == (source, target, count):
            yield move
