"""From observations that a caller hands over back to cards."""

from typing import Any, NamedTuple

import numpy as np

from patience_gym.cards import NAMES, PACK
from patience_gym.engine.observation import COMPACT_SCALE, compact_size, width_and_type
from patience_gym.engine.states import check_size
from patience_gym.game import Game
from patience_gym.rules.record import IN_STOCK, NONE, OUT_OF_PLAY


class Decoded(NamedTuple):
    kind: str
    rows: np.ndarray  # as they were given, but always as a batch
    compact: np.ndarray
    stock_places: np.ndarray | None  # of an open observation


class Shown(NamedTuple):
    piles: tuple[tuple[str, ...], ...]
    unseen: tuple[str, ...]
    face_up: str | None

    @property
    def stock(self) -> list[str]:
        return [self.face_up, *self.unseen] if self.face_up else list(self.unseen)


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
    codes, places = compact.tolist(), game.rules.PILES
    under, (stock, face_up) = codes[places:-2], codes[-2:]
    if max(under) > OUT_OF_PLAY or max(*codes[:places], face_up) > NONE:
        raise ValueError(f"{max(*under, *codes[:places], face_up)} is not the code of a card there")
    unplaced, piles = {card for card in range(PACK) if under[card] <= NONE}, []
    for card in codes[:places]:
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
    if stock != under.count(IN_STOCK):
        raise ValueError(f"it gives the stock {stock} cards, but puts {under.count(IN_STOCK)} there")
    if face_up != NONE and not (game.rules.STOCK_FACE_UP and under[face_up] == IN_STOCK):
        raise ValueError(f"{NAMES[face_up]} cannot be face up on the stock")
    unseen = tuple(NAMES[card] for card in range(PACK) if under[card] == IN_STOCK and card != face_up)
    return Shown(tuple(piles), unseen, None if face_up == NONE else NAMES[face_up])
