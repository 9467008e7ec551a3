"""Between a `Position` and a record."""

import numpy as np

from patience_gym.cards import CODES, NAMES, PACK
from patience_gym.position import Position
from patience_gym.rules.record import NONE, OUT_OF_PLAY, UNSEEN, Record, has_extension


def read_position(record: Record, piles: int) -> Position:
    under, deck = record["under"].tolist(), record["deck"].tolist()

    def pile_below(card: int) -> list[str]:
        return [] if card == NONE else [*pile_below(under[card]), NAMES[card]]

    stock, face_up = deck[record["dealt"] :], [pile_below(card) for card in record["top"][:piles].tolist()]
    if not has_extension(record.dtype):
        return Position(face_up, [NAMES[card] for card in stock])
    hidden = [[NAMES[card] for card in record["deck"][record["lies_in"] == pile]] for pile in range(piles)]
    return Position(
        [below + above for below, above in zip(hidden, face_up, strict=True)],
        [NAMES[card] for card in stock],
        map(len, hidden),
        sum(under[card] != UNSEEN for card in stock),
        record["passes"],
        record["resigned"],
    )


def write_position(record: Record, position: Position) -> None:
    piles, down = (
        [[CODES[name] for name in pile] for pile in position.piles],
        position.down or [0] * len(position.piles),
    )
    stock, hidden = [CODES[name] for name in position.stock], [pile[:n] for pile, n in zip(piles, down, strict=True)]
    face_down = [card for pile in hidden for card in pile]
    record["top"] = NONE
    record["under"] = OUT_OF_PLAY
    record["under"][NONE] = NONE
    for place, cards in enumerate(piles):
        for card in cards[down[place] :]:
            record["under"][card] = record["top"][place]
            record["top"][place] = card
    record["under"][stock + face_down] = UNSEEN
    record["under"][stock[: position.seen]] = [*stock[1 : position.seen], NONE][: position.seen]
    record["deck"] = face_down + [card for card in range(PACK) if card not in stock + face_down] + stock
    record["dealt"] = PACK - len(stock)
    if has_extension(record.dtype):
        record["heights"], record["down"], record["lies_in"], record["covered"] = 0, 0, NONE, 0
        record["heights"][: len(piles)], record["down"][: len(piles)] = list(map(len, piles)), down
        record["lies_in"][: len(face_down)] = np.repeat(range(len(piles)), down)
        record["passes"], record["resigned"] = position.passes, position.resigned


def unseen_slots(record: Record, stock_face_up: bool) -> np.ndarray:
    """Where the deck has the cards that a player does not know."""
    slots = np.arange(PACK)
    if not has_extension(record.dtype):
        return slots[int(record["dealt"]) + stock_face_up :]
    return slots[(record["lies_in"] != NONE) | (slots >= record["dealt"]) & (record["under"][record["deck"]] == UNSEEN)]


def spell(position: Position) -> str:
    """As it is typed, for messages."""
    extras = "".join(f", {name}={value}" for name, value in position.extras.items())
    return f"Position({[' '.join(pile) for pile in position.piles]}, {' '.join(position.stock)!r}{extras})"
