"""Laying observations out as tables, once each is known to be one that the game could show."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from patience_gym.cards import PACK
from patience_gym.engine import simulation
from patience_gym.engine.decoding import Decoded, Shown, decode, impossible, read_shown
from patience_gym.engine.kernels import kernels_for
from patience_gym.engine.observation import width_and_type
from patience_gym.engine.verification import verify
from patience_gym.game import Game
from patience_gym.rules.by_address import describe, link_can_arise
from patience_gym.rules.positions import write_position
from patience_gym.rules.record import UNSEEN


class Reader:
    def __init__(self, game: Game, rule_options: Mapping[str, Any]) -> None:
        self.game, self.rule_options = game, rule_options

    def legal_moves(self, observations: Any) -> tuple[np.ndarray, np.ndarray]:
        """For agents: the compact form and the masks. It asks only that each card is in one place, which is quick."""
        compact = decode(self.game, observations).compact
        records, masks = self._blank(len(compact), False)
        if simulation.read(describe(self.game.rules), compact, records, masks, False) >= 0:
            raise ValueError(f"this is not an observation of {self.game.id}; agents need them unscaled and unwrapped")
        return compact, masks

    def read(self, decoded: Decoded, keeps: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Each row's legal moves, and its table if it `keeps` them, with unseen cards in the order of their codes."""
        records, masks = self._blank(len(decoded.compact), keeps)
        row = self._read(decoded.compact, records, masks)
        if row >= 0:
            self._check(row, decoded.compact[row])
            cause = (
                "with these options" + ", or it is an afterstate that waits for a card" * self.game.rules.HIDES_CARDS
            )
            raise impossible(self.game, row, f"it cannot arise {cause}")
        if decoded.stock_places is not None:
            _order_unseen_cards(records, decoded.stock_places.astype(np.int16))
        if decoded.kind != "compact":
            again = self.observe(records, "open") if decoded.kind == "open" else self.widen(decoded.compact)
            differs = (again != decoded.rows.astype(np.float32, copy=False)).any(axis=1)
            if differs.any():
                raise impossible(self.game, int(differs.argmax()), "its features do not agree with its cards")
        return records, masks

    def read_in_names(self, compact: np.ndarray) -> tuple[list[Shown], list[int], np.ndarray]:
        """Each row's cards, score and legal moves. An afterstate that waits for a card has no moves."""
        shown, first = [self._shown(row, codes) for row, codes in enumerate(compact)], 0
        records, masks = self._blank(len(shown), True)
        while (passed := self._read(compact[first:], records[first:], masks[first:])) >= 0:
            row, first = first + passed, first + passed + 1
            if not self._is_waiting(shown[row]):
                self._check(row, compact[row])
                raise impossible(self.game, row, "it cannot arise with these options")
            write_position(records[row], shown[row].guess())
            kernels_for(self.game.rules).start_set(records, masks, np.array([row]), False)
            masks[row] = 0
        return shown, records["score"].tolist(), masks

    def observe(self, records: np.ndarray, kind: str) -> np.ndarray:
        observations = self._room(len(records), kind)
        getattr(kernels_for(self.game.rules), f"observe_{kind}")(records, observations)
        return observations

    def widen(self, compact: np.ndarray) -> np.ndarray:
        """The default observations that hold these sound compact ones."""
        observations = self._room(len(compact), "default")
        kernels_for(self.game.rules).widen(compact, self.game.new_records(1, self.rule_options), observations)
        return observations

    def _read(self, compact: np.ndarray, records: np.ndarray, masks: np.ndarray) -> int:
        link_can_arise(self.game.rules)
        return simulation.read(describe(self.game.rules), compact, records, masks, True)

    def _blank(self, rows: int, keeps: bool) -> tuple[np.ndarray, np.ndarray]:
        verify(self.game, self.rule_options)
        records = self.game.new_records(rows if keeps else 1, self.rule_options)
        return records, np.empty((rows, len(self.game.moves)), np.int8)

    def _room(self, rows: int, kind: str) -> np.ndarray:
        width, dtype = width_and_type(self.game.rules, kind)
        return np.empty((rows, width), dtype)

    def _shown(self, row: int, compact: np.ndarray) -> Shown:
        try:
            return read_shown(self.game, compact)
        except ValueError as error:
            raise impossible(self.game, row, error) from None

    def _check(self, row: int, compact: np.ndarray) -> None:
        """Slowly, but with the cause."""
        shown = self._shown(row, compact)
        try:
            if self.game.rules.STOCK_FACE_UP and shown.stock and not shown.face_up:
                raise ValueError("no card is face up on the stock, as in an afterstate")
            self.game.check_position(shown.guess(), self.rule_options)
        except ValueError as error:
            raise impossible(self.game, row, error) from None

    def _is_waiting(self, shown: Shown) -> bool:
        """Whether it would be possible once its free cards were shown, and the stock had filled some gaps."""
        guess, places = shown.guess(), self.game.rules.PLACES
        for first in (0, self.game.rules.TABLEAU, places)[: 1 + 2 * self.game.rules.HIDES_CARDS]:
            stock = list(guess.stock)
            can_fill = [place >= first and len(stock) > guess.seen for place in range(places)]
            piles = [
                pile or ([stock.pop()] if can and stock else [])
                for pile, can in zip(guess.piles, can_fill, strict=True)
            ]
            with suppress(ValueError):
                self.game.check_position(replace(guess, piles=piles, stock=stock), self.rule_options)  # type: ignore[arg-type]
                return bool(shown.unseen)
        return False


def _order_unseen_cards(records: np.ndarray, places: np.ndarray) -> None:
    """By their places in open observations. Any that make no sense are found out by observing again."""
    unseen = records["under"][:, :PACK] == UNSEEN
    if not records.dtype["down"].itemsize:
        records["deck"] = np.argsort(np.where(unseen, places, -1), axis=1, kind="stable")
        return
    rows, cards = np.nonzero(unseen)
    # A table that has been read has its face-down cards first, so their numbers wrap round to those slots.
    slots = (records["dealt"][rows] + places[rows, cards] - 1) % PACK
    records["deck"][rows, slots] = cards
