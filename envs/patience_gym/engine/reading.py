"""Reading the observations that a caller hands over, and refusing those that the game could not show."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from patience_gym.engine.decoding import CANNOT_ARISE, CAUSES, NO_FACE_UP, are_sound, read_rows, widening_kernel
from patience_gym.engine.kernels import start_laid_out
from patience_gym.engine.observation import (
    compact_size,
    empty_observations,
    has_unseen,
    layout_of,
    observe,
    width_and_type,
)
from patience_gym.engine.states import States, check_size
from patience_gym.engine.verification import verify
from patience_gym.game import Game
from patience_gym.rules.by_address import describe, link_can_arise
from patience_gym.rules.record import UNSEEN, Record


class Reader:
    """Converts between one game's observations and its records. It takes one observation or a batch, of any kind."""

    def __init__(self, game: Game, rule_options: Mapping[str, Any]) -> None:
        self.game = game
        self.rule_options = rule_options

    def kind_of(self, observations: Any) -> str:
        """Tell "default", "compact" and "open" observations apart by their width. Any other shape is refused."""
        given = np.asarray(observations)
        widths = {kind: width_and_type(self.game.rules, kind)[0] for kind in ("compact", "default", "open")}
        for kind, width in widths.items():
            if given.ndim in (1, 2) and given.shape[-1] == width and given.dtype.kind in "fiu":
                return kind
        raise ValueError(
            f"{self.game.id} observations have shape ({widths['default']},) or (games, {widths['default']}), "
            f"or {widths['compact']} for compact ones, not {given.shape} of {given.dtype}"
        )

    def legal_moves(self, observations: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the compact observations and their masks. It checks only that each card is in one place."""
        compact, _ = self._decode(observations)
        _, masks, faults = self._read_rows(compact, is_strict=False)
        if faults.any():
            raise ValueError(f"this is not an observation of {self.game.id}; agents need them unscaled and unwrapped")
        return compact, masks

    def read(self, observations: Any) -> States:
        """Return a game for each row. Unknown cards are in the order of their codes, unless the rows are open."""
        kind = self.kind_of(observations)
        compact, order = self._decode(observations)
        records, masks, faults = self._read_rows(compact, is_strict=True)
        for row in np.flatnonzero(faults[:, 0]):
            raise self._explain(row, records[row], *faults[row])

        if kind != "compact":
            agrees = np.ones(len(records), np.bool_)
            if kind == "open":
                _put_in_order(records, order)
                agrees = are_sound(self.game.rules, records, masks)
            agrees &= np.all(self.observe(records, kind) == np.asarray(observations, np.float32), axis=1)
            if not agrees.all():
                raise self._impossible(agrees.argmin(), "its features do not agree with its cards")
        return States(self.game, self.rule_options, records, masks)

    def read_afterstates(self, observations: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the compact observations, their scores and their masks. A row that waits for a card has no moves."""
        compact, _ = self._decode(observations)
        records, masks, faults = self._read_rows(compact, is_strict=True)
        for row in np.flatnonzero(faults[:, 0]):
            may_wait = faults[row, 0] in (NO_FACE_UP, CANNOT_ARISE) and has_unseen(self.game.rules, compact[row])
            if not (may_wait and self._can_be_completed(records[row])):
                raise self._explain(row, records[row], *faults[row])
            start_laid_out(describe(self.game.rules), records, masks, np.array([row]), False)  # for its score
            masks[row] = 0
        return compact, records["score"], masks

    def observe(self, records: np.ndarray, kind: str) -> np.ndarray:
        """Return an observation of this kind for each record."""
        return observe(self.game.rules, kind, records)

    def widen(self, compact: np.ndarray) -> np.ndarray:
        """Return the default observations that hold these compact ones, which must be sound."""
        observations = empty_observations(self.game.rules, "default", len(compact))
        widen = widening_kernel(layout_of(self.game.rules))
        widen(compact, self.game.new_records(1, self.rule_options), observations)
        return observations

    def _decode(self, observations: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's compact observation, and the order of its unseen cards if it is open, as bytes."""
        kind = self.kind_of(observations)
        size = compact_size(self.game.rules)
        values = np.atleast_2d(observations)
        check_size(len(values))
        if kind != "compact":
            default_width, _ = width_and_type(self.game.rules, "default")
            values = values[:, default_width - size :] * self.game.rules.COMPACT_SCALE
        with np.errstate(invalid="ignore"):
            codes = values.astype(np.uint8, copy=False)
        if codes is not values:
            for row in np.flatnonzero(np.any(codes != values, axis=1)):
                raise self._impossible(row, "its numbers are not the codes of cards; it must be unscaled and unwrapped")
        return np.require(codes[:, :size], requirements=["C", "W"]), codes[:, size:]

    def _read_rows(self, compact: np.ndarray, is_strict: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        verify(self.game, self.rule_options)
        if is_strict:
            link_can_arise(self.game.rules)
        records = self.game.new_records(len(compact), self.rule_options)
        masks = np.empty((len(compact), len(self.game.moves)), np.int8)
        faults = np.empty((len(compact), 2), np.uint8)
        read_rows(describe(self.game.rules), compact, is_strict, records, masks, faults)
        return records, masks, faults

    def _can_be_completed(self, record: Record) -> bool:
        """Whether the position could arise once its free cards were turned up, and the stock had filled its gaps.

        The stock may fill every empty place, only the foundations, or none.
        """
        rules = self.game.rules
        position = self.game.position_of(record)
        for first_filled in (0, rules.TABLEAU, rules.PLACES):
            piles = list(position.piles)
            stock = position.stock
            for place in range(first_filled, rules.PLACES):
                if not piles[place] and len(stock) > position.seen:
                    piles[place] = stock[-1:]
                    stock = stock[:-1]
            with suppress(ValueError):
                self.game.check_position(replace(position, piles=tuple(piles), stock=stock), self.rule_options)
                return True
        return False

    def _explain(self, row: Any, record: Record, fault: int, number: int) -> ValueError:
        """If the game itself refused the position, its class is asked again as Python, for the reason in words."""
        if fault == CANNOT_ARISE:
            try:
                self.game.check_position(self.game.position_of(record), self.rule_options)
            except ValueError as error:
                return self._impossible(row, error)
        card = self.game.pack.name_of(number) if number in self.game.pack.codes else None
        return self._impossible(row, CAUSES[fault].format(number=number, card=card))

    def _impossible(self, row: Any, cause: object) -> ValueError:
        return ValueError(f"row {row} is not an observation of {self.game.id}: {cause}")


def _put_in_order(records: np.ndarray, order: np.ndarray) -> None:
    """Move each unseen card to the slot that an open observation gives it.

    The face-down cards are numbered after the stock's. A record that has been read from an observation keeps them in
    the first slots of its deck, so their numbers wrap round to those.
    """
    rows, cards = np.nonzero(records["under"] == UNSEEN)
    slots = (records["dealt"][rows] + order[rows, cards].astype(np.int64) - 1) % records["deck"].shape[1]
    records["deck"][rows, slots] = cards
