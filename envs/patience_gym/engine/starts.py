"""The deals, decks, positions and states that games start from: `reset(options=...)` and `starts=`."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np

from patience_gym.cards import parse_cards
from patience_gym.engine.kernels import start_deals, start_laid_out
from patience_gym.engine.states import MAX_GAMES, States, check_states, copy_records
from patience_gym.game import Game
from patience_gym.options import refuse_unknown
from patience_gym.position import Position
from patience_gym.rules.by_address import describe
from patience_gym.rules.chance import DEAL_LIMIT
from patience_gym.rules.positions import write_position

# Deal numbers or games, with one for each slot or one for all; or None for a random start.
Start = np.ndarray | States | None


def read_start(game: Game, options: Mapping[str, Any] | None, slots: int, rule_options: Mapping[str, Any]) -> Start:
    """Check the options of a reset of a batch with so many slots, and return what `Engine.start` takes."""
    if options is not None and not isinstance(options, Mapping):
        raise ValueError(f"reset options are a dict such as {{'deal': 7}}, not {type(options).__name__}")
    if not options:
        return None
    refuse_unknown(options, ("deal", "deck", "position"), "reset option")
    if len(options) > 1:
        raise ValueError(f"give only one of the reset options {' and '.join(options)}")
    [(kind, given)] = options.items()

    if kind == "deal":
        deals = check_deals(given)
        if deals.shape not in ((), (slots,)):
            raise ValueError(f"deal must be one number, or one for each of {slots} slots, not shape {deals.shape}")
        return deals.ravel()

    check: Any = game.parse_deck if kind == "deck" else partial(game.check_position, options=rule_options)
    if not _is_list_of(game, kind, given):
        return _begin(game, rule_options, [check(given)])
    if len(given) != slots:
        raise ValueError(f"a list of {kind}s needs one for each of {slots} slots, not {len(given)}")
    return _begin(game, rule_options, _check_each(check, given))


def check_deals(deals: Any) -> np.ndarray:
    """Return deal numbers as uint64, or raise ValueError."""
    numbers = np.asarray(deals)
    if numbers.dtype.kind not in "iu" or (numbers < 0).any() or (numbers >= DEAL_LIMIT).any():
        raise ValueError(f"a deal is a whole number from 0 to 2**63 - 1, not {deals!r:.60}")
    return numbers.astype(np.uint64)


def list_starts(game: Game, rule_options: Mapping[str, Any], starts: Any) -> list[int | tuple[str, ...] | Position]:
    """Check a value of `starts=`, and return each start as a deal's number, a deck or a position."""
    starts = [starts] if isinstance(starts, str | Position | States) else starts_from_json(starts)
    if not isinstance(starts, Iterable) or isinstance(starts, Mapping | bytes | set):
        raise ValueError(f"starts are a list of deals, decks or positions, such as range(100), not {starts!r:.60}")
    given = list(itertools.islice(starts, MAX_GAMES + 1))
    if len(given) > MAX_GAMES:
        raise ValueError(f"there can be at most {MAX_GAMES:,} starts")

    def check(start: Any) -> Iterable[Any]:
        if type(start) is int and 0 <= start < DEAL_LIMIT:  # the commonest case, without NumPy's overhead
            return [start]
        if isinstance(start, States):
            return check_states(start, game, rule_options).positions
        if isinstance(start, dict) and {"piles", "stock"} <= start.keys() <= {field.name for field in fields(Position)}:
            start = Position(**start)
        if isinstance(start, Position):
            return [game.check_position(start, rule_options)]
        return [game.parse_deck(start) if isinstance(start, Iterable) else int(check_deals(start))]

    listed = list(itertools.chain.from_iterable(_check_each(check, given)))
    if not listed:
        raise ValueError("there are no starts")
    return listed


def begin_all(game: Game, rule_options: Mapping[str, Any], starts: Any) -> States:
    """Check a value of `starts=`, and return a game at each of its starts, with no steps counted."""
    if not isinstance(starts, States) or not len(starts):
        return _begin(game, rule_options, list_starts(game, rule_options, starts))
    check_states(starts, game, rule_options)
    records = copy_records(starts._records)
    masks = starts._masks.copy()
    start_laid_out(describe(game.rules), records, masks, np.arange(len(records)), False)
    return States(game, rule_options, records, masks)


def starts_as_json(game: Game, rule_options: Mapping[str, Any], starts: Any) -> Any:
    """Return starts in the form that specs and run folders store. `starts=` accepts that form too."""
    starts = starts_from_json(starts)
    if isinstance(starts, range):
        return {"range": [starts.start, starts.stop, starts.step]}
    return [_start_as_json(start) for start in list_starts(game, rule_options, starts)]


def starts_from_json(starts: Any) -> Any:
    """Turn a stored range back into a range. Other starts are returned as they are."""
    match starts:
        case {"range": [int(), int(), int()] as numbers}:
            return range(*numbers)
    return starts


def _start_as_json(start: int | tuple[str, ...] | Position) -> Any:
    if not isinstance(start, Position):
        return start if isinstance(start, int) else " ".join(start)
    written = {"piles": [" ".join(pile) for pile in start.piles], "stock": " ".join(start.stock)} | start.extras
    if start.down:
        written["down"] = list(start.down)
    return written


def _begin(game: Game, rule_options: Mapping[str, Any], starts: list[Any]) -> States:
    """Begin a game at each of some checked deals, decks and positions."""
    records = game.new_records(len(starts), rule_options)
    masks = np.zeros((len(starts), len(game.moves)), np.int8)
    description = describe(game.rules)
    deal_rows = []
    for row, start in enumerate(starts):
        if isinstance(start, int):
            deal_rows.append(row)
            continue
        if isinstance(start, Position):
            write_position(records[row], start, game.pack)
        else:
            records["deck"][row] = game.pack.number(start)
        start_laid_out(description, records, masks, np.array([row]), not isinstance(start, Position))
    if deal_rows:
        deals = np.array([starts[row] for row in deal_rows], np.uint64)
        start_deals(description, records, masks, np.array(deal_rows), deals)
    return States(game, rule_options, records, masks)


def _check_each(check: Callable[[Any], Any], starts: Iterable[Any]) -> list[Any]:
    """Return what `check` gives for each start. Its errors are told the row."""
    checked = []
    for row, start in enumerate(starts):
        try:
            checked.append(check(start))
        except ValueError as error:
            raise type(error)(f"row {row}: {error}") from None
    return checked


def _is_list_of(game: Game, kind: str, given: Any) -> bool:
    """Whether this is a list of decks or of positions. One deck may be a list too, of cards or of rows of cards."""
    if not isinstance(given, list | tuple | np.ndarray) or getattr(given, "ndim", 1) == 0 or len(given) == 0:
        return False
    first = given[0]
    if kind == "position":
        return isinstance(first, Position)
    if isinstance(first, str):
        return len(parse_cards(first)) > len(game.pack.names) // 2
    return isinstance(first, list | tuple | np.ndarray)
