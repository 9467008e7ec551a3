"""The first four games were released as whole modules, from which users' own modules import."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from patience_gym.games import AcesUp, UpAndUp, UpAndUpStock
from patience_gym.jit.compiler import inlined
from patience_gym.rules import Rules
from patience_gym.rules.derived import derive
from patience_gym.rules.facts import USUAL_SETS, write_tabulated
from patience_gym.rules.record import TABLE, Record, deal_card
from patience_gym.tuned.building import PILE_MOVES


def _as_module(definition: type[Rules], **more: Any) -> SimpleNamespace:
    rules = derive(definition)
    play_and_count, count_score = rules.play, rules.count_score

    def play(table: Record, move: int) -> None:
        """It adds to the score, which a user's module may count from another start."""
        start = np.int64(table.score) - count_score(table)
        play_and_count(table, np.int64(move))
        table.score += start

    play.__module__ = str(definition.tuned)  # a module's rule sheet begins with that of its `play`
    play.__qualname__ = f"{rules.__name__}.play_and_add"  # type: ignore[attr-defined]
    return SimpleNamespace(**vars(rules) | more | {"play": inlined(play), "_RULE_SHEET": rules.RULE_SHEET})


@inlined
def _deal_four(table: Record) -> None:
    for pile in range(4):
        deal_card(table, pile)


@inlined
def _play_stock_card(table: Record, pile: int) -> None:
    deal_card(table, pile)
    table.score += 1


@inlined
def write_facts(table: Record, places: int, pile: int, out: np.ndarray) -> None:
    write_tabulated(USUAL_SETS, table, places, pile, out)


def new_tables(size: int, rule_options: dict[str, Any]) -> np.ndarray:
    tables = np.zeros(size, TABLE)
    tables["options"][:, : len(rule_options)] = list(rule_options.values())
    return tables


PILE_MOVE_NAMES = derive(UpAndUp).MOVES[:-1]
ACES_UP = _as_module(AcesUp, deal=_deal_four)
UP_AND_UP = _as_module(UpAndUp, PILE_MOVES=PILE_MOVES, PILE_MOVE_NAMES=PILE_MOVE_NAMES)
STOCK = _as_module(UpAndUpStock, PILE_MOVE_NAMES=PILE_MOVE_NAMES, play_stock_card=_play_stock_card)
