"""The order in which a game deals a deck, in words. It is found by watching the class's own `lay_out`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from patience_gym.cards import NAMES
from patience_gym.rules.asking import relations_of
from patience_gym.rules.base import Rules, pack_of, places_of
from patience_gym.rules.bookkeeping import blank_record, bookkeeping_for
from patience_gym.rules.record import gather, record_at
from patience_gym.rules.relations import Relations

TRIAL_DECKS = 8  # enough to notice a layout that depends on the cards


class Step(NamedTuple):
    method: str
    place: int = 0
    card: int = 0  # that is fetched


class _WatchedTable:
    """Notes each call that changes the table."""

    def __init__(self, table: Any) -> None:
        self._table = table
        self.steps: list[Step] = []

    def deal(self, pile: int) -> None:
        self._table.deal(pile)
        self.steps.append(Step("deal", int(pile)))

    def deal_face_down(self, pile: int) -> None:
        self._table.deal_face_down(pile)
        self.steps.append(Step("deal_face_down", int(pile)))

    def fetch(self, card: int, pile: int) -> None:
        self._table.fetch(card, pile)
        self.steps.append(Step("fetch", int(pile), int(card)))

    def __getattr__(self, name: str) -> Any:
        if name in ("move", "put", "discard", "remove", "turn_over"):
            self.steps.append(Step("rearrange"))
        return getattr(self._table, name)


def dealing_order(definition: type[Rules], options: Mapping[str, Any]) -> str:
    rng = np.random.default_rng(0)
    relations = relations_of(definition)
    codes = pack_of(definition).codes
    trials = [_lay_out(definition, relations, options, rng.permutation(codes)) for _ in range(TRIAL_DECKS)]
    dealt = [[step for step in steps if step.method != "rearrange"] for steps, _ in trials]
    if any(steps != dealt[0] for steps in dealt):
        return "A deck is dealt from its first card, to places that depend on the cards."

    has_face_down = any(step.method == "deal_face_down" for step in dealt[0])
    phases = []
    for method, group in groupby(dealt[0], lambda step: step.method):
        steps = list(group)
        if method == "fetch":
            phases += [f"{NAMES[one.card]} is taken out for {_name_of(definition, one.place)}" for one in steps]
            continue
        sweeps = ", ".join(_sweeps(definition, [step.place for step in steps]))
        facing = "face down" if method == "deal_face_down" else "face up"
        phases.append(f"{facing} on {sweeps}" if has_face_down else sweeps)
    order = "; then ".join(phases)
    sentences = [f"A deck is dealt from its first card, one card at a time, in this order: {order}."] if order else []
    if any(step.method == "rearrange" for steps, _ in trials for step in steps):
        sentences.append("Some of those cards may then be moved or put out of play.")
    _, stock = trials[0]
    if stock:
        sentences.append("What is left is the stock, with its first card on top.")
    elif len(dealt[0]) < len(codes):
        sentences.append("What is left is not used.")
    return " ".join(sentences)


def _lay_out(
    definition: type[Rules], relations: Relations, options: Mapping[str, Any], deck: np.ndarray
) -> tuple[list[Step], int]:
    """What it does, and the size of the stock that it leaves."""
    records = blank_record(definition, relations, options)
    records["deck"] = deck
    record = record_at(records.dtype, records.ctypes.data)
    gather(record)
    table_of = bookkeeping_for(definition, definition, relations).table_of
    table: Any = _WatchedTable(table_of(record, False))
    definition(record).lay_out(table)
    return table.steps, table.stock


def _sweeps(definition: type[Rules], places: Sequence[int]) -> Iterator[str]:
    """Such as "piles 1 to 8 (6 times)", or "the waste (3 cards)"."""
    sweeps: list[list[int]] = []
    for place, repeats in groupby(places):
        cards = len(list(repeats))
        # Each sweep takes one card for each place. Two cards for one place may end a sweep and begin the next.
        if cards <= 2 and sweeps and _goes_on(sweeps[-1], place, definition.piles):
            sweeps[-1].append(place)
            cards -= 1
        sweeps += [[place] for _ in range(cards)]
    for sweep, repeated in groupby(sweeps):
        times = len(list(repeated))
        if len(sweep) == 1:
            words = _name_of(definition, sweep[0])
            unit = "cards"
        else:
            words = f"piles {sweep[0] + 1} to {sweep[-1] + 1}"
            unit = "times"
        yield f"{words} ({times} {unit})" if times > 1 else words


def _goes_on(sweep: Sequence[int], place: int, piles: int) -> bool:
    step = place - sweep[-1]
    is_next_pile = abs(step) == 1 and max(place, sweep[-1]) < piles
    return is_next_pile and (len(sweep) == 1 or step == sweep[1] - sweep[0])


def _name_of(definition: type[Rules], place: int) -> str:
    groups = ["pile"] * definition.piles + list(places_of(definition))
    group = groups[place]
    return f"{group} {place - groups.index(group) + 1}" if groups.count(group) > 1 else f"the {group}"
