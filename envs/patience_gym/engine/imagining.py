"""The compiled loops of the simulator."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from patience_gym.cards import PACK
from patience_gym.engine.kernels import advance, is_won, refresh_mask
from patience_gym.engine.loops import leave_out_loops, note_move
from patience_gym.engine.observation import (
    guess_stock,
    is_sound,
    read_cards,
    read_compact,
    write_compact,
    write_default,
)
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined, kernel
from patience_gym.rules.chance import draw
from patience_gym.rules.record import IN_STOCK, NO_MOVE, NONE, Record
from patience_gym.rules.roles import CompiledRules

MASK_ROOM = 6 * 48


@inlined
def first_unseen(rules: CompiledRules, table: Record) -> int:
    return min(table.dealt + rules.STOCK_FACE_UP, PACK)


@inlined
def pick_at_random(rules: CompiledRules, mask: np.ndarray, state: np.uint64) -> tuple[np.uint64, int]:
    """`mask` must be padded with zeros to a multiple of 48."""
    legal = 0
    for start in range(0, rules.END + 1, 48):
        legal += bits.count(_marked(mask[start:]))
    state, skipped = draw(state, legal)
    move = 0
    for start in range(0, rules.END + 1, 48):
        part = _marked(mask[start:])
        here = -np.int64(np.uint64(skipped) < np.uint64(bits.count(part)))  # all ones or none, to need no branch
        move |= start + bits.nth(part, skipped & here) & here
        skipped -= bits.count(part)
    return state, move


@inlined
def _marked(mask: np.ndarray) -> int:
    return bits.matches(mask, 0, 1) | bits.matches(mask[16:], 0, 1) << 16 | bits.matches(mask[32:], 0, 1) << 32


@inlined
def hide_draws(rules: CompiledRules, before: Record, after: Record) -> int:
    """Put back into the stock the unseen cards that a move turned up. Return how many."""
    known, end = first_unseen(rules, before), first_unseen(rules, after)
    for place in range(after.dealt - 1, known - 1, -1):
        card = after.deck[place]
        below, was_on_top = after.under[card], False
        for pile in range(rules.PILES):
            was_on_top |= after.top[pile] == card
            after.top[pile] = below if after.top[pile] == card else after.top[pile]
        for other in range(0 if was_on_top else PACK):
            after.under[other] = below if after.under[other] == card else after.under[other]
        after.under[card] = IN_STOCK
    if end > known:
        after.dealt = known
        after.deck[known] = NONE  # so no card shows
    return max(end - known, 0)


class SimulatorKernels(NamedTuple):
    read: Callable[..., Any]
    shuffle_unseen: Callable[..., Any]
    play_out: Callable[..., Any]
    afterstates: Callable[..., Any]
    widen: Callable[..., Any]


@cache
def simulator_kernels(rules: CompiledRules) -> SimulatorKernels:
    @kernel
    def read(compact: np.ndarray, tables: np.ndarray, masks: np.ndarray, keeps: bool) -> int:
        """Lay out each row, on its own table or on the first. Return the first that no game could show, or -1."""
        for row in range(len(compact)):
            table = tables[row * keeps]
            if not is_sound(rules, compact[row]):
                return row
            read_cards(rules, compact[row], table)
            if keeps:
                guess_stock(rules, table)
            if not rules.can_arise(table):
                return row
            table.score, table.last_move = rules.count_score(table), NO_MOVE
            refresh_mask(rules, table, masks[row])
        return -1

    @kernel
    def shuffle_unseen(tables: np.ndarray, streams: np.ndarray) -> None:
        for row in range(len(tables)):
            deck, first, state = tables[row].deck, first_unseen(rules, tables[row]), streams[row]
            for place in range(first + 1, PACK):
                state, other = draw(state, place - first + 1)
                deck[place], deck[first + other] = deck[first + other], deck[place]

    @kernel
    def play_out(
        tables: np.ndarray,
        masks: np.ndarray,
        memories: np.ndarray,
        streams: np.ndarray,
        step_limit: int,
        avoids_loops: bool,
        won: np.ndarray,
    ) -> None:
        offered = bits.scratch(MASK_ROOM, np.int8)
        for move in range(len(offered)):
            offered[move] = 0
        for row in range(len(tables)):
            table, state = tables[row], streams[row]
            bits.copy_bytes(masks[row], 0, offered, 0, rules.END + 1)
            while not table.finished and table.steps < step_limit:
                if avoids_loops:
                    leave_out_loops(rules, table, memories[row], offered)
                state, move = pick_at_random(rules, offered, state)
                advance(rules, table, offered, move, False)
                if avoids_loops:
                    note_move(rules, table, memories[row])
            won[row] = is_won(rules, table)

    @kernel
    def afterstates(
        shown: np.ndarray,
        blank: np.ndarray,
        rows: np.ndarray,
        actions: np.ndarray,
        pay_wins: bool,
        compact: np.ndarray,
        rewards: np.ndarray,
        draws: np.ndarray,
    ) -> None:
        after, mask = bits.scratch(1, rules.TABLE), bits.scratch(NO_MOVE, np.int8)
        for index in range(len(rows)):  # each comes as a place in the masks
            rows[index], actions[index] = divmod(np.uint64(rows[index]), np.uint64(rules.END + 1))
            if index == 0 or rows[index] != rows[index - 1]:
                read_compact(rules, shown[rows[index]], blank[0])
                guess_stock(rules, blank[0])
            after[0] = blank[0]
            before, table = blank[0], after[0]
            if actions[index] != rules.END:
                rules.play(table, actions[index])
            rewards[index] = np.int64(table.score) - before.score
            if pay_wins:
                rewards[index] = table.score == rules.perfect_score(table) and not rules.mark_legal(table, mask)
            draws[index] = hide_draws(rules, before, table) if table.dealt > before.dealt else 0
            write_compact(rules, table, compact[index])

    @kernel
    def widen(compact: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
        for row in range(len(compact)):
            read_cards(rules, compact[row], table[0])
            write_default(rules, table[0], out[row])

    return SimulatorKernels(read, shuffle_unseen, play_out, afterstates, widen)
