"""Between a `Position` and a record."""

import numpy as np

from patience_gym.position import Position
from patience_gym.rules.pack import Pack
from patience_gym.rules.record import NONE, OUT_OF_PLAY, UNSEEN, Record


def read_position(record: Record, places: int, pack: Pack) -> Position:
    under = record["under"].tolist()
    deck = record["deck"].tolist()
    piles: list[list[str]] = [[] for _ in range(places)]
    for card, pile in zip(deck, record["lies_in"].tolist(), strict=False):  # the record may have no room for them
        if pile != NONE:
            piles[pile].append(pack.name_of(card))
    down = [len(pile) for pile in piles]

    for pile, face_down, card in zip(piles, down, record["top"].tolist(), strict=False):
        while card != NONE:
            pile.insert(face_down, pack.name_of(card))
            card = under[card]

    stock = deck[record["dealt"] :]
    seen = sum(under[card] != UNSEEN for card in stock)
    return Position(
        piles, [pack.name_of(card) for card in stock], down, seen, int(record["passes"].sum()), record["resigned"].any()
    )


def write_position(record: Record, position: Position, pack: Pack) -> None:
    codes = iter(pack.number(position.cards))
    piles = [[next(codes) for _ in pile] for pile in position.piles]
    down = position.down or [0] * len(piles)
    stock = list(codes)
    face_down = [card for pile, count in zip(piles, down, strict=True) for card in pile[:count]]
    unseen = face_down + stock

    record["top"] = NONE
    record["under"] = NONE
    record["under"][pack.codes] = OUT_OF_PLAY
    for place, cards in enumerate(piles):
        for card in cards[down[place] :]:
            record["under"][card] = record["top"][place]
            record["top"][place] = card
    record["under"][unseen] = UNSEEN
    seen = stock[: position.seen]
    for card, below in zip(seen, [*seen[1:], NONE], strict=False):
        record["under"][card] = below
    record["deck"] = face_down + [card for card in pack.codes.tolist() if card not in unseen] + stock
    record["dealt"] = len(pack.codes) - len(stock)

    if len(record["down"]):
        unused = [0] * (len(record["down"]) - len(piles))
        record["heights"] = [*map(len, piles), *unused]
        record["down"] = [*down, *unused]
        record["lies_in"] = NONE
        record["lies_in"][: len(face_down)] = np.repeat(range(len(piles)), down)
        record["covered"] = 0
        record["passes"] = position.passes
        record["resigned"] = position.resigned


def spell(position: Position) -> str:
    """As it is typed, for messages."""
    piles = [" ".join(pile) for pile in position.piles]
    extras = "".join(f", {name}={value}" for name, value in position.extras.items())
    return f"Position({piles}, {' '.join(position.stock)!r}{extras})"
