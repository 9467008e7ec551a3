"""Turning afterstates that wait for a card into positions, on a few guesses at that card."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from patience_agents.search.beam import GUESSES, LineEnds, ranks_in_groups
from patience_agents.search.lines import guess_cards
from patience_gym.lowlevel import CANNOT_ARISE, NO_FACE_UP, NONE, GameConfig, Reader, describe, start_laid_out

_being_valued: ContextVar[tuple[Any, LineEnds | None]] = ContextVar("being_valued", default=(None, None))


@contextmanager
def valuing(observations: np.ndarray, ends: LineEnds) -> Iterator[None]:
    """Note that a search is asking for the values of these observations, which are those of `ends`.

    The afterstate of `deal` looks like the position before it. So an agent that was handed only the observations would
    think that dealing loses nothing, and a search on its values would always deal.
    """
    token = _being_valued.set((observations, ends))
    try:
        yield
    finally:
        _being_valued.reset(token)


def lines_behind(observations: Any) -> LineEnds | None:
    """The ends of the lines, if this very array is the one that a search is asking about."""
    asked, ends = _being_valued.get()
    return ends if observations is asked else None


def complete(config: GameConfig, observations: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return compact observations that wait for nothing, and the row of `observations` that each stands for.

    A row that waits has one for each guess. Any other row has itself.
    """
    if ends := lines_behind(observations):
        return ends.guess_positions()
    rules = config.game.rules
    reader = config.reader
    compact, _ = reader._decode(observations)
    waits = _may_wait(reader, compact)
    rows = np.repeat(np.arange(len(compact)), np.where(waits, GUESSES, 1))
    completed = compact[rows]
    waiting = np.flatnonzero(waits[rows])
    guesses = ranks_in_groups(rows)

    # An observation does not say which move led to it. So the stock fills no place, the foundations, or every place.
    description = describe(rules)
    for first_filled in (rules.PLACES, rules.TABLEAU, 0):
        if not len(waiting):
            break
        records, masks, faults = reader._read_rows(compact[rows[waiting]], is_strict=True)
        _guess_face_up(records, np.where(faults[:, 0] == NO_FACE_UP, guesses[waiting], 0))
        guess_cards(description, records, guesses[waiting])
        for place in range(first_filled, rules.PLACES):
            _fill(records, place)
        start_laid_out(description, records, masks, np.arange(len(records)), False)  # This turns up the free cards.
        tried = reader.observe(records, "compact")
        still_waits = _may_wait(reader, tried)
        completed[waiting[~still_waits]] = tried[~still_waits]
        waiting = waiting[still_waits]
    return completed, rows


def _may_wait(reader: Reader, compact: np.ndarray) -> np.ndarray:
    _, _, faults = reader._read_rows(compact, is_strict=True)
    return np.isin(faults[:, 0], (NO_FACE_UP, CANNOT_ARISE))


def _guess_face_up(records: np.ndarray, guesses: np.ndarray) -> None:
    """Reading shows the lowest unseen card on a stock that shows none. For each later guess, show a higher one."""
    rows = np.flatnonzero(guesses)
    decks = records["deck"]
    top = records["dealt"][rows].astype(np.int64)
    other = top + guesses[rows] * (decks.shape[1] - top) // GUESSES
    decks[rows, top], decks[rows, other] = decks[rows, other], decks[rows, top]


def _fill(records: np.ndarray, place: int) -> None:
    """Deal a card to this place in each record where it is empty."""
    has_stock = records["dealt"] < records["deck"].shape[1]
    rows = np.flatnonzero((records["top"][:, place] == NONE) & has_stock)
    if records["down"].size:
        rows = rows[records["down"][rows, place] == 0]
        records["heights"][rows, place] = 1
    cards = records["deck"][rows, records["dealt"][rows]]
    records["top"][rows, place] = cards
    records["under"][rows, cards] = NONE
    records["dealt"][rows] += 1
