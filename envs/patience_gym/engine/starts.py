"""Which deals, decks, positions or states games start from: `reset(options=...)` and `starts=`."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np

from patience_gym.cards import CODES, parse_cards, parse_deck
from patience_gym.engine.kernels import kernels_for
from patience_gym.engine.states import MAX_GAMES, States, check_states
from patience_gym.game import Game
from patience_gym.options import refuse_unknown
from patience_gym.position import Position
from patience_gym.rules.chance import DEAL_LIMIT
from patience_gym.rules.positions import write_position

# Deal numbers, a deck, a position, a list of decks or positions, or None for a random start.
Start = np.ndarray | tuple[str, ...] | Position | list[Any] | None


def read_start(game: Game, options: Mapping[str, Any] | None, slots: int, rule_options: Any = None) -> Start:
    """Check the options of a reset. Deal numbers and lists come back as one for each slot."""
    if options is not None and not isinstance(options, Mapping):
        raise ValueError(f"reset options are a dict such as {{'deal': 7}}, not {type(options).__name__}")
    if not options:
        return None
    refuse_unknown(options, ("deal", "deck", "position"), "reset option")
    if len(options) > 1:
        raise ValueError(f"give only one of the reset options {' and '.join(options)}")
    ((kind, given),) = options.items()
    if kind == "deal":
        deals = check_deals(given)
        if deals.shape not in ((), (slots,)):
            raise ValueError(f"deal must be one number, or one for each of {slots} slots, not shape {deals.shape}")
        return np.broadcast_to(deals, slots)
    check: Any = parse_deck if kind == "deck" else partial(game.check_position, options=rule_options)
    if not (_is_list(given) and (_is_whole_deck(given[0]) if kind == "deck" else isinstance(given[0], Position))):
        return check(given)
    if len(given) != slots:
        raise ValueError(f"a list of {kind}s needs one for each of {slots} slots, not {len(given)}")
    return [_in_row(row, check, one) for row, one in enumerate(given)]


def check_deals(deals: Any) -> np.ndarray:
    numbers = np.asarray(deals)
    if numbers.dtype.kind not in "iu" or (numbers < 0).any() or (numbers >= DEAL_LIMIT).any():
        raise ValueError(f"a deal is a whole number from 0 to 2**63 - 1, not {deals!r:.60}")
    return numbers.astype(np.uint64)


def list_starts(game: Game, rule_options: Mapping[str, Any], starts: Any) -> list[int | tuple[str, ...] | Position]:
    """Each of the starts, checked, as a deal's number, a deck or a position."""
    if isinstance(starts, str | Position | States):
        starts = [starts]
    starts = starts_from_json(starts)
    if not isinstance(starts, Iterable) or isinstance(starts, Mapping | bytes | set):
        raise ValueError(f"starts are a list of deals, decks or positions, such as range(100), not {starts!r:.60}")
    given = list(itertools.islice(starts, MAX_GAMES + 1))
    if len(given) > MAX_GAMES:
        raise ValueError(f"there can be at most {MAX_GAMES:,} starts")

    def check(start: Any) -> Iterable[Any]:
        if isinstance(start, States):
            return check_states(start, game, rule_options).positions
        if isinstance(start, dict) and {"piles", "stock"} <= start.keys() <= {field.name for field in fields(Position)}:
            start = Position(**start)
        if isinstance(start, Position):
            return [game.check_position(start, rule_options)]
        if type(start) is int and 0 <= start < DEAL_LIMIT:
            return [start]
        return [parse_deck(start) if isinstance(start, Iterable) else int(check_deals(start))]

    listed = [one for row, start in enumerate(given) for one in _in_row(row, check, start)]
    if not listed:
        raise ValueError("there are no starts")
    return listed


def starts_as_json(game: Game, rule_options: Mapping[str, Any], starts: Any) -> Any:
    """The form in which specs and run folders hold starts. It goes wherever they do."""
    if isinstance(starts := starts_from_json(starts), range):
        return {"range": [starts.start, starts.stop, starts.step]}

    def written(start: Any) -> Any:
        if isinstance(start, Position):
            extras = start.extras | ({"down": list(start.down)} if start.down else {})
            return {"piles": [" ".join(pile) for pile in start.piles], "stock": " ".join(start.stock)} | extras
        return start if isinstance(start, int) else " ".join(start)

    return list(map(written, list_starts(game, rule_options, starts)))


def starts_from_json(starts: Any) -> Any:
    match starts:
        case {"range": [int(), int(), int()] as numbers}:
            return range(*numbers)
    return starts


def begin_all(game: Game, rule_options: Mapping[str, Any], starts: Any) -> States:
    """A game at each of the starts, with no steps counted."""
    kernels = kernels_for(game.rules)
    if isinstance(starts, States) and len(starts):
        check_states(starts, game, rule_options)
        records = starts._records.copy()
        masks = starts._masks.copy()
        kernels.start_set(records, masks, np.arange(len(records)), False)
    else:
        listed: list[Any] = list_starts(game, rule_options, starts)
        records, masks = game.new_records(len(listed), rule_options), np.zeros((len(listed), len(game.moves)), np.int8)
        deals, decks, positions = (
            np.flatnonzero([isinstance(start, kind) for start in listed]) for kind in (int, tuple, Position)
        )
        for row in decks:
            records["deck"][row] = [CODES[name] for name in listed[row]]
        for row in positions:
            write_position(records[row], listed[row])
        if len(deals):
            kernels.start_deals(records, masks, deals, np.array([listed[row] for row in deals], np.uint64))
        for rows, from_deck in ((decks, True), (positions, False)):
            if len(rows):
                kernels.start_set(records, masks, rows, from_deck)
    return States(game, rule_options, records, masks)


def _in_row(row: int, check: Any, start: Any) -> Any:
    try:
        return check(start)
    except ValueError as error:
        raise type(error)(f"row {row}: {error}") from None


def _is_list(given: Any) -> bool:
    return isinstance(given, list | tuple | np.ndarray) and getattr(given, "ndim", 1) > 0 and len(given) > 0


def _is_whole_deck(first: Any) -> bool:
    """Rather than a card, or a few, of one deck that is given as a list."""
    return isinstance(first, list | tuple | np.ndarray) or (isinstance(first, str) and len(parse_cards(first)) > 26)
