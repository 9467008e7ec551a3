"""From observations that a caller hands over back to cards."""

from itertools import islice, zip_longest
from typing import Any, NamedTuple

import numpy as np

from patience_gym.cards import NAMES, PACK
from patience_gym.engine.observation import COMPACT_SCALE, compact_size, width_and_type
from patience_gym.engine.states import check_size
from patience_gym.game import Game
from patience_gym.position import Position
from patience_gym.rules.record import NONE, OUT_OF_PLAY, UNSEEN


class Decoded(NamedTuple):
    kind: str
    rows: np.ndarray  # as they were given, but always as a batch
    compact: np.ndarray
    stock_places: np.ndarray | None  # of an open observation


class Shown(NamedTuple):
    piles: tuple[tuple[str, ...], ...]  # their face-up cards
    unseen: tuple[str, ...]
    face_up: str | None
    down: tuple[int, ...] = ()
    seen: tuple[str, ...] = ()  # of the stock, on the extended record
    passes: int = 0
    resigned: bool = False

    @property
    def stock(self) -> list[str]:
        return [*(self.seen or filter(None, [self.face_up])), *self.unseen[sum(self.down) :]]

    def guess(self) -> Position:
        """With the unseen cards in the order of their codes."""
        unseen = iter(self.unseen)
        piles = [(*islice(unseen, down), *pile) for pile, down in zip_longest(self.piles, self.down, fillvalue=0)]  # type: ignore[misc]
        return Position(piles, self.stock, self.down, len(self.seen), self.passes, self.resigned)


def decode(game: Game, observations: Any) -> Decoded:
    """One observation or a batch, of any kind. Only their shape and their numbers' range are checked."""
    given, size = np.asarray(observations), compact_size(game.rules)
    width = width_and_type(game.rules, "default")[0]
    kinds = {width: "default", size: "compact", width + PACK: "open"}
    if given.ndim not in (1, 2) or given.shape[-1] not in kinds or given.dtype.kind not in "fiu":
        raise ValueError(
            f"{game.id} observations have shape ({width},) or (games, {width}), or {size} for compact ones, "
            f"not {given.shape} of {given.dtype}"
        )
    kind, rows = kinds[given.shape[-1]], given.reshape(-1, given.shape[-1])
    check_size(len(rows))
    values = rows if kind == "compact" else rows[:, width - size :] * COMPACT_SCALE
    with np.errstate(invalid="ignore"):
        codes = values.astype(np.uint8, copy=False)
    if codes is not values and len(wrong := np.flatnonzero((codes != values).any(axis=1))):
        raise impossible(game, wrong[0], "its numbers are not the codes of cards; it must be unscaled and unwrapped")
    return Decoded(
        kind, rows, np.require(codes[:, :size], requirements=["C", "W"]), codes[:, size:] if kind == "open" else None
    )


def impossible(game: Game, row: int, cause: object) -> ValueError:
    return ValueError(f"row {row} is not an observation of {game.id}: {cause}")


def read_shown(game: Game, compact: np.ndarray) -> Shown:
    """The cards in one compact row, or a ValueError that says what is wrong with it."""
    codes, places = compact.tolist(), game.rules.PLACES
    under, (stock, face_up, *extension) = codes[places : places + PACK], codes[places + PACK :]
    if max(under) > OUT_OF_PLAY or max(*codes[:places], face_up) > NONE:
        raise ValueError(f"{max(*under, *codes[:places], face_up)} is not the code of a card there")
    unplaced, piles = {card for card in range(PACK) if under[card] <= NONE}, []
    for card in codes[:places] + [face_up] * game.rules.HIDES_CARDS:
        pile = []
        while card != NONE:
            if card not in unplaced:
                raise ValueError(f"{NAMES[card]} is in two places")
            unplaced.remove(card)
            pile.append(NAMES[card])
            card = under[card]
        piles.append(tuple(reversed(pile)))
    if unplaced:
        raise ValueError(f"{NAMES[min(unplaced)]} is on the table, but in no pile")
    if extension:
        *down, passes, resigned = extension
        seen, unseen = piles.pop()[::-1], tuple(NAMES[card] for card in range(PACK) if under[card] == UNSEEN)
        if len(seen) > stock or len(unseen) != sum(down) + stock - len(seen):
            raise ValueError(f"its {len(unseen)} unseen cards do not fill its stock and its face-down places")
        if resigned > 1:
            raise ValueError(f"{resigned} is neither 0 nor 1")
        return Shown(tuple(piles), unseen, seen[0] if seen else None, tuple(down), seen, passes, bool(resigned))
    if stock != under.count(UNSEEN):
        raise ValueError(f"it gives the stock {stock} cards, but puts {under.count(UNSEEN)} there")
    if face_up != NONE and not (game.rules.STOCK_FACE_UP and under[face_up] == UNSEEN):
        raise ValueError(f"{NAMES[face_up]} cannot be face up on the stock")
    unseen = tuple(NAMES[card] for card in range(PACK) if under[card] == UNSEEN and card != face_up)
    return Shown(tuple(piles), unseen, None if face_up == NONE else NAMES[face_up])
