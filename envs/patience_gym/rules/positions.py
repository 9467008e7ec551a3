"""Between a `Position` and a record."""

import numpy as np

from patience_gym.cards import CODES, NAMES, PACK
from patience_gym.position import Position
from patience_gym.rules.record import NONE, OUT_OF_PLAY, UNSEEN, Record, has_extension


def read_position(table: Record, piles: int) -> Position:
    under, deck = table["under"].tolist(), table["deck"].tolist()

    def pile_below(card: int) -> list[str]:
        return [] if card == NONE else [*pile_below(under[card]), NAMES[card]]

    stock, face_up = deck[table["dealt"] :], [pile_below(card) for card in table["top"][:piles].tolist()]
    if not has_extension(table.dtype):
        return Position(face_up, [NAMES[card] for card in stock])
    hidden = [[NAMES[card] for card in table["deck"][table["lies_in"] == pile]] for pile in range(piles)]
    return Position(
        [below + above for below, above in zip(hidden, face_up, strict=True)],
        [NAMES[card] for card in stock],
        map(len, hidden),
        sum(under[card] != UNSEEN for card in stock),
        table["passes"],
        table["resigned"],
    )


def write_position(table: Record, position: Position) -> None:
    piles, down = (
        [[CODES[name] for name in pile] for pile in position.piles],
        position.down or [0] * len(position.piles),
    )
    stock, hidden = [CODES[name] for name in position.stock], [pile[:n] for pile, n in zip(piles, down, strict=True)]
    face_down = [card for pile in hidden for card in pile]
    table["top"] = NONE
    table["under"] = OUT_OF_PLAY
    table["under"][NONE] = NONE
    for place, cards in enumerate(piles):
        for card in cards[down[place] :]:
            table["under"][card] = table["top"][place]
            table["top"][place] = card
    table["under"][stock + face_down] = UNSEEN
    table["under"][stock[: position.seen]] = [*stock[1 : position.seen], NONE][: position.seen]
    table["deck"] = face_down + [card for card in range(PACK) if card not in stock + face_down] + stock
    table["dealt"] = PACK - len(stock)
    if has_extension(table.dtype):
        table["heights"], table["down"], table["lies_in"], table["covered"] = 0, 0, NONE, 0
        table["heights"][: len(piles)], table["down"][: len(piles)] = list(map(len, piles)), down
        table["lies_in"][: len(face_down)] = np.repeat(range(len(piles)), down)
        table["passes"], table["resigned"] = position.passes, position.resigned


def unseen_slots(table: Record, stock_face_up: bool) -> np.ndarray:
    """Where the deck has the cards that a player does not know."""
    slots = np.arange(PACK)
    if not has_extension(table.dtype):
        return slots[int(table["dealt"]) + stock_face_up :]
    return slots[(table["lies_in"] != NONE) | (slots >= table["dealt"]) & (table["under"][table["deck"]] == UNSEEN)]


def spell(position: Position) -> str:
    """As it is typed, for messages."""
    extras = "".join(f", {name}={value}" for name, value in position.extras.items())
    return f"Position({[' '.join(pile) for pile in position.piles]}, {' '.join(position.stock)!r}{extras})"
