"""The compiled loops of the engine. Only those that step a batch have a game's rules compiled into them."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from patience_gym.cards import PACK
from patience_gym.engine import extended_observation
from patience_gym.engine.loops import forget, leave_out_loops, note_move, note_result, prefetch_memory
from patience_gym.engine.observation import (
    MAX_COMPACT_SIZE,
    is_sound,
    layout_of,
    read_cards,
    write_compact,
    write_default,
    write_open,
)
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined, kernel_of
from patience_gym.jit.conversions import signed
from patience_gym.rules.chance import draw_deal, scramble
from patience_gym.rules.by_address import attach, describe
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import IN_STOCK, MAX_MOVES, NONE, Record, extended_as, gather

_BLOCK = 32


@inlined
def refresh_mask(rules: CompiledRules, table: Record, mask: np.ndarray) -> bool:
    """Write the legal moves and return whether the game is over, in which case only `end` is."""
    over = not rules.mark_legal(table, mask)
    if over:
        for move in range(rules.END + 1):
            mask[move] = 0
    mask[rules.END] = over
    return over


@compiled
def begin(rules: CompiledRules, table: Record, mask: np.ndarray) -> None:
    table.score = rules.count_score(table)
    table.steps = 0
    table.finished = False
    table.last_move = rules.NO_MOVE
    refresh_mask(rules, table, mask)


@compiled
def deal_deck(rules: CompiledRules, table: Record, mask: np.ndarray) -> None:
    gather(table)
    rules.lay_out(table)
    begin(rules, table, mask)


@compiled
def deal_numbered(rules: CompiledRules, table: Record, mask: np.ndarray, deal: np.uint64) -> None:
    rules.shuffle(table, scramble(deal))
    deal_deck(rules, table, mask)


@inlined
def is_won(rules: CompiledRules, table: Record) -> bool:
    return table.finished and table.score == rules.perfect_score(table)


@inlined
def advance(rules: CompiledRules, table: Record, mask: np.ndarray, move: int, pay_wins: bool) -> tuple[int, bool]:
    """Play one step. Return its reward, and whether the move was illegal and so changed nothing."""
    table.steps += 1
    illegal = mask[move] == 0
    if illegal or table.finished:
        return 0, illegal
    score, table.last_move = table.score, move
    if move != rules.END:
        rules.play(table, np.int64(move))  # of one type, so that it is compiled once
    table.finished = refresh_mask(rules, table, mask)
    return is_won(rules, table) if pay_wins else np.int64(table.score) - score, False


@inlined
def is_cleared_but_lost(rules: CompiledRules, table: Record) -> bool:
    """Most likely a mistake in a game's `score` or `perfect_score`."""
    if not table.finished or is_won(rules, table):
        return False
    return _cards_left(rules, table) == 0


def _extended_cards_left(rules: CompiledRules, table: Record) -> int:
    left = np.int64(table.resigned)
    for place in range(rules.TABLEAU):
        left += table.heights[place]
    return left + (PACK - table.dealt) * (rules.RESIGN >= 0)


@extended_as(_extended_cards_left)
def _cards_left(rules: CompiledRules, table: Record) -> int:
    filled = 0
    for pile in range(rules.TABLEAU):
        filled += table.top[pile] != NONE
    return filled


@extended_as(extended_observation.holds_cards_soundly)
def holds_cards_soundly(rules: CompiledRules, table: Record) -> bool:
    """Whether rules can be run on these bytes: each card is in one place, and every index is in range."""
    if table.dealt > PACK or table.under[NONE] != NONE:
        return False
    stock = 0
    for place in range(PACK):
        card = np.int64(table.deck[place])
        if card >= PACK or (place >= table.dealt and (table.under[card] != IN_STOCK or stock >> card & 1)):
            return False
        stock |= (place >= table.dealt) << card
    for pile in range(rules.PILES, len(table.top)):
        if table.top[pile] != NONE:
            return False
    compact = bits.scratch(MAX_COMPACT_SIZE, np.uint8)
    write_compact(rules, table, compact)
    return is_sound(rules, compact)


@kernel_of("the engine")
def narrow_moves(actions: np.ndarray, count: int, moves: np.ndarray) -> int:
    """Copy actions into a narrower type. Return the first slot whose action is not in `range(count)`, or -1."""
    outside = 0
    for slot in range(len(actions)):
        moves[slot] = actions[slot]
        outside |= actions[slot] | count - 1 - actions[slot]
    if outside < 0:
        for slot in range(len(actions)):
            if not 0 <= actions[slot] < count:
                return slot
    return -1


@kernel_of("the engine")
def _start_deals(description: int, tables: np.ndarray, masks: np.ndarray, slots: np.ndarray, deals: np.ndarray) -> None:
    rules = attach(description, tables)
    for index, slot in enumerate(slots):
        deal_numbered(rules, tables[slot], masks[slot], deals[index])


@kernel_of("the engine")
def _start_random(
    description: int, tables: np.ndarray, masks: np.ndarray, slots: np.ndarray, streams: np.ndarray
) -> None:
    rules = attach(description, tables)
    for slot in slots:
        streams[slot], deal = draw_deal(streams[slot])
        deal_numbered(rules, tables[slot], masks[slot], deal)


@kernel_of("the engine")
def _start_set(description: int, tables: np.ndarray, masks: np.ndarray, slots: np.ndarray, from_deck: bool) -> None:
    rules = attach(description, tables)
    for slot in slots:
        if from_deck:
            deal_deck(rules, tables[slot], masks[slot])
        else:
            rules.reveal(tables[slot])
            begin(rules, tables[slot], masks[slot])


@kernel_of("the engine")
def _step_first(
    description: int,
    tables: np.ndarray,
    masks: np.ndarray,
    memories: np.ndarray,
    move: int,
    pay_wins: bool,
    avoids_loops: bool,
    offered: np.ndarray,
) -> tuple[Any, ...]:
    """A single game's whole step, since each call from Python costs more than the rules do."""
    rules = attach(description, tables)
    table = tables[0]
    is_noted = avoids_loops and masks[0, move] != 0
    if is_noted:
        note_move(rules, table, memories[0], move)
    reward, illegal = advance(rules, table, masks[0], move, pay_wins)
    if is_noted:
        note_result(rules, table, memories[0])
    bits.copy_bytes(masks[0], 0, offered, 0, rules.END + 1)
    if avoids_loops:
        leave_out_loops(rules, table, memories[0], offered)
    return float(reward), table.finished, table.score, is_won(rules, table), illegal, is_cleared_but_lost(rules, table)


@kernel_of("the engine")
def _avoid_loops(description: int, tables: np.ndarray, memories: np.ndarray, masks: np.ndarray) -> None:
    rules = attach(description, tables)
    for slot in range(len(tables)):
        leave_out_loops(rules, tables[slot], memories[slot], masks[slot])


@kernel_of("the engine")
def _is_consistent(description: int, tables: np.ndarray, masks: np.ndarray) -> bool:
    """Whether each table is sound, and its score, ending and mask follow from its cards."""
    rules, derived = attach(description, tables), bits.scratch(MAX_MOVES, np.int8)
    for slot in range(len(tables)):
        table = tables[slot]
        if not holds_cards_soundly(rules, table) or table.score != rules.count_score(table) or table.steps < 0:
            return False
        over = refresh_mask(rules, table, derived)
        if (table.finished and not over) or rules.END < table.last_move < rules.NO_MOVE:
            return False
        for move in range(rules.END + 1):
            if masks[slot, move] != derived[move]:
                return False
    return True


@kernel_of("the engine")
def _perfect_scores(description: int, tables: np.ndarray, scores: np.ndarray) -> None:
    rules = attach(description, tables)
    for slot in range(len(tables)):
        scores[slot] = rules.perfect_score(tables[slot])


def _step_kernel(rules: CompiledRules) -> Callable[..., int]:
    @kernel_of("batches")
    def step(
        tables: np.ndarray,
        masks: np.ndarray,
        memories: np.ndarray,
        streams: np.ndarray,
        moves: np.ndarray,
        step_limit: int,
        restart_ended: bool,
        pay_wins: bool,
        avoids_loops: bool,
        offered: np.ndarray,
        rewards: np.ndarray,
        terminated: np.ndarray,
        truncated: np.ndarray,
        scores: np.ndarray,
        won: np.ndarray,
        illegal: np.ndarray,
    ) -> int:
        """Returns a slot that is cleared but lost, or -1."""
        cleared, moved = -1, bits.scratch(_BLOCK, np.bool_)
        for first in range(0, len(tables), _BLOCK):
            block = range(np.uint64(first), np.uint64(min(first + _BLOCK, len(tables))))
            # `advance`, in two passes: a processor stalls if it reads many cards at once just after it has moved one.
            for slot in block:
                table, mask, move = tables[slot], masks[slot], signed(moves[slot])
                is_running = not table.finished and table.steps < step_limit
                illegal[slot], moved[slot % np.uint64(_BLOCK)] = (
                    is_running & (mask[move] == 0),
                    is_running & (mask[move] != 0),
                )
                table.steps, scores[slot] = table.steps + is_running, table.score
                if moved[slot % np.uint64(_BLOCK)]:
                    table.last_move = move
                    if avoids_loops:
                        note_move(rules, table, memories[slot], move)
                    if move != rules.END:
                        rules.move_cards(table, move)
                elif restart_ended and not is_running:
                    streams[slot], deal = draw_deal(streams[slot])
                    deal_numbered(rules, table, mask, deal)
                    if avoids_loops:
                        forget(memories[slot])
            for slot in block:
                table, rewards[slot] = tables[slot], 0
                if moved[slot % np.uint64(_BLOCK)]:
                    rules.keep_score(table)
                    if avoids_loops:
                        note_result(rules, table, memories[slot])
                    table.finished = refresh_mask(rules, table, masks[slot])
                    rewards[slot] = is_won(rules, table) if pay_wins else table.score - scores[slot]
                    cleared = signed(slot) if is_cleared_but_lost(rules, table) else cleared
                terminated[slot], truncated[slot] = table.finished, table.steps >= step_limit
                scores[slot], won[slot] = table.score, is_won(rules, table)
            for slot in block:
                bits.copy_bytes(masks[slot], 0, offered[slot], 0, rules.END + 1)
                if avoids_loops:
                    leave_out_loops(rules, tables[slot], memories[slot], offered[slot])
                    prefetch_memory(memories, signed(slot) + _BLOCK)
        return cleared

    return step


@cache
def _observing_kernels(layout: CompiledRules) -> tuple[Callable[..., Any], ...]:
    @kernel_of("observations")
    def observe_compact(tables: np.ndarray, out: np.ndarray) -> None:
        for slot in range(len(tables)):
            write_compact(layout, tables[slot], out[slot])

    @kernel_of("observations")
    def observe_default(tables: np.ndarray, out: np.ndarray) -> None:
        for slot in range(len(tables)):
            write_default(layout, tables[slot], out[slot])

    @kernel_of("observations")
    def observe_open(tables: np.ndarray, out: np.ndarray) -> None:
        for slot in range(len(tables)):
            write_open(layout, tables[slot], out[slot])

    @kernel_of("observations")
    def widen(compact: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
        for row in range(len(compact)):
            read_cards(layout, compact[row], table[0])
            write_default(layout, table[0], out[row])

    return observe_compact, observe_default, observe_open, widen


class Kernels(NamedTuple):
    """None of these checks a bound: `Engine` validates everything that it passes in."""

    start_deals: Callable[..., Any]
    start_random: Callable[..., Any]
    start_set: Callable[..., Any]
    step_first: Callable[..., Any]
    is_consistent: Callable[..., Any]
    perfect_scores: Callable[..., Any]
    avoid_loops: Callable[..., Any]
    step: Callable[..., Any]
    observe_compact: Callable[..., Any]
    observe_default: Callable[..., Any]
    observe_open: Callable[..., Any]
    widen: Callable[..., Any]


@cache
def kernels_for(rules: CompiledRules) -> Kernels:
    general = _start_deals, _start_random, _start_set, _step_first, _is_consistent, _perfect_scores, _avoid_loops
    linked = [partial(one, describe(rules)) for one in general]
    return Kernels._make([*linked, _step_kernel(rules), *_observing_kernels(layout_of(rules))])
