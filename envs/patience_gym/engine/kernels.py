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
from patience_gym.jit.overloads import extended_as
from patience_gym.rules.by_address import attach, describe
from patience_gym.rules.chance import draw_deal, scramble
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_MOVES, NONE, UNSEEN, Record, gather

_BLOCK = 32


@inlined
def refresh_mask(rules: CompiledRules, record: Record, mask: np.ndarray) -> bool:
    """Write the legal moves and return whether the game is over, in which case only `end` is."""
    over = not rules.mark_legal(record, mask)
    if over:
        for move in range(rules.END + 1):
            mask[move] = 0
    mask[rules.END] = over
    return over


@compiled
def begin(rules: CompiledRules, record: Record, mask: np.ndarray) -> None:
    record.score = rules.count_score(record)
    record.steps = 0
    record.finished = False
    record.last_move = rules.NO_MOVE
    refresh_mask(rules, record, mask)


@compiled
def deal_deck(rules: CompiledRules, record: Record, mask: np.ndarray) -> None:
    gather(record)
    rules.lay_out(record)
    begin(rules, record, mask)


@compiled
def deal_numbered(rules: CompiledRules, record: Record, mask: np.ndarray, deal: np.uint64) -> None:
    rules.shuffle(record, scramble(deal))
    deal_deck(rules, record, mask)


@inlined
def is_won(rules: CompiledRules, record: Record) -> bool:
    return record.finished and record.score == rules.perfect_score(record)


@inlined
def advance(rules: CompiledRules, record: Record, mask: np.ndarray, move: int, pay_wins: bool) -> tuple[int, bool]:
    """Play one step. Return its reward, and whether the move was illegal and so changed nothing."""
    record.steps += 1
    illegal = mask[move] == 0
    if illegal or record.finished:
        return 0, illegal
    score, record.last_move = record.score, move
    if move != rules.END:
        rules.play(record, np.int64(move))  # of one type, so that it is compiled once
    record.finished = refresh_mask(rules, record, mask)
    return is_won(rules, record) if pay_wins else np.int64(record.score) - score, False


@inlined
def is_cleared_but_lost(rules: CompiledRules, record: Record) -> bool:
    """Most likely a mistake in a game's `score` or `perfect_score`."""
    if not record.finished or is_won(rules, record):
        return False
    return _cards_left(rules, record) == 0


def _extended_cards_left(rules: CompiledRules, record: Record) -> int:
    left = np.int64(record.resigned[0])
    for place in range(rules.TABLEAU):
        left += record.heights[place]
    return left + (PACK - record.dealt) * (rules.RESIGN >= 0)


@extended_as(_extended_cards_left)
def _cards_left(rules: CompiledRules, record: Record) -> int:
    filled = 0
    for pile in range(rules.TABLEAU):
        filled += record.top[pile] != NONE
    return filled


@extended_as(extended_observation.holds_cards_soundly)
def holds_cards_soundly(rules: CompiledRules, record: Record) -> bool:
    """Whether rules can be run on these bytes: each card is in one place, and every index is in range."""
    if record.dealt > PACK or record.under[NONE] != NONE:
        return False
    stock = 0
    for place in range(PACK):
        card = np.int64(record.deck[place])
        if card >= PACK or (place >= record.dealt and (record.under[card] != UNSEEN or stock >> card & 1)):
            return False
        stock |= (place >= record.dealt) << card
    for pile in range(rules.PLACES, len(record.top)):
        if record.top[pile] != NONE:
            return False
    compact = bits.scratch(MAX_COMPACT_SIZE, np.uint8)
    write_compact(rules, record, compact)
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
def _start_deals(
    description: int, records: np.ndarray, masks: np.ndarray, slots: np.ndarray, deals: np.ndarray
) -> None:
    rules = attach(description, records)
    for index, slot in enumerate(slots):
        deal_numbered(rules, records[slot], masks[slot], deals[index])


@kernel_of("the engine")
def _start_random(
    description: int, records: np.ndarray, masks: np.ndarray, slots: np.ndarray, streams: np.ndarray
) -> None:
    rules = attach(description, records)
    for slot in slots:
        streams[slot], deal = draw_deal(streams[slot])
        deal_numbered(rules, records[slot], masks[slot], deal)


@kernel_of("the engine")
def _start_set(description: int, records: np.ndarray, masks: np.ndarray, slots: np.ndarray, from_deck: bool) -> None:
    rules = attach(description, records)
    for slot in slots:
        if from_deck:
            deal_deck(rules, records[slot], masks[slot])
        else:
            rules.reveal(records[slot])
            begin(rules, records[slot], masks[slot])


@kernel_of("the engine")
def _step_first(
    description: int,
    records: np.ndarray,
    masks: np.ndarray,
    memories: np.ndarray,
    move: int,
    pay_wins: bool,
    avoids_loops: bool,
    offered: np.ndarray,
) -> tuple[Any, ...]:
    """A single game's whole step, since each call from Python costs more than the rules do."""
    rules = attach(description, records)
    record = records[0]
    is_noted = avoids_loops and masks[0, move] != 0
    if is_noted:
        note_move(rules, record, memories[0], move)
    reward, illegal = advance(rules, record, masks[0], move, pay_wins)
    if is_noted:
        note_result(rules, record, memories[0])
    bits.copy_bytes(masks[0], 0, offered, 0, rules.END + 1)
    if avoids_loops:
        leave_out_loops(rules, record, memories[0], offered)
    return (
        float(reward),
        record.finished,
        record.score,
        is_won(rules, record),
        illegal,
        is_cleared_but_lost(rules, record),
    )


@kernel_of("the engine")
def _avoid_loops(description: int, records: np.ndarray, memories: np.ndarray, masks: np.ndarray) -> None:
    rules = attach(description, records)
    for slot in range(len(records)):
        leave_out_loops(rules, records[slot], memories[slot], masks[slot])


@kernel_of("the engine")
def _is_consistent(description: int, records: np.ndarray, masks: np.ndarray) -> bool:
    """Whether each table is sound, and its score, ending and mask follow from its cards."""
    rules, derived = attach(description, records), bits.scratch(MAX_MOVES, np.int8)
    for slot in range(len(records)):
        record = records[slot]
        if not holds_cards_soundly(rules, record) or record.score != rules.count_score(record) or record.steps < 0:
            return False
        over = refresh_mask(rules, record, derived)
        if (record.finished and not over) or rules.END < record.last_move < rules.NO_MOVE:
            return False
        for move in range(rules.END + 1):
            if masks[slot, move] != derived[move]:
                return False
    return True


@kernel_of("the engine")
def _perfect_scores(description: int, records: np.ndarray, scores: np.ndarray) -> None:
    rules = attach(description, records)
    for slot in range(len(records)):
        scores[slot] = rules.perfect_score(records[slot])


def _step_kernel(rules: CompiledRules) -> Callable[..., int]:
    @kernel_of("batches")
    def step(
        records: np.ndarray,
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
        for first in range(0, len(records), _BLOCK):
            block = range(np.uint64(first), np.uint64(min(first + _BLOCK, len(records))))
            # `advance`, in two passes: a processor stalls if it reads many cards at once just after it has moved one.
            for slot in block:
                record, mask, move = records[slot], masks[slot], signed(moves[slot])
                is_running = not record.finished and record.steps < step_limit
                illegal[slot], moved[slot % np.uint64(_BLOCK)] = (
                    is_running & (mask[move] == 0),
                    is_running & (mask[move] != 0),
                )
                record.steps, scores[slot] = record.steps + is_running, record.score
                if moved[slot % np.uint64(_BLOCK)]:
                    record.last_move = move
                    if avoids_loops:
                        note_move(rules, record, memories[slot], move)
                    if move != rules.END:
                        rules.move_cards(record, move)
                elif restart_ended and not is_running:
                    streams[slot], deal = draw_deal(streams[slot])
                    deal_numbered(rules, record, mask, deal)
                    if avoids_loops:
                        forget(memories[slot])
            for slot in block:
                record, rewards[slot] = records[slot], 0
                if moved[slot % np.uint64(_BLOCK)]:
                    rules.keep_score(record)
                    if avoids_loops:
                        note_result(rules, record, memories[slot])
                    record.finished = refresh_mask(rules, record, masks[slot])
                    rewards[slot] = is_won(rules, record) if pay_wins else record.score - scores[slot]
                    cleared = signed(slot) if is_cleared_but_lost(rules, record) else cleared
                terminated[slot], truncated[slot] = record.finished, record.steps >= step_limit
                scores[slot], won[slot] = record.score, is_won(rules, record)
            for slot in block:
                bits.copy_bytes(masks[slot], 0, offered[slot], 0, rules.END + 1)
                if avoids_loops:
                    leave_out_loops(rules, records[slot], memories[slot], offered[slot])
                    prefetch_memory(memories, signed(slot) + _BLOCK)
        return cleared

    return step


@cache
def _observing_kernels(layout: CompiledRules) -> tuple[Callable[..., Any], ...]:
    @kernel_of("observations")
    def observe_compact(records: np.ndarray, out: np.ndarray) -> None:
        for slot in range(len(records)):
            write_compact(layout, records[slot], out[slot])

    @kernel_of("observations")
    def observe_default(records: np.ndarray, out: np.ndarray) -> None:
        for slot in range(len(records)):
            write_default(layout, records[slot], out[slot])

    @kernel_of("observations")
    def observe_open(records: np.ndarray, out: np.ndarray) -> None:
        for slot in range(len(records)):
            write_open(layout, records[slot], out[slot])

    @kernel_of("observations")
    def widen(compact: np.ndarray, record: np.ndarray, out: np.ndarray) -> None:
        for row in range(len(compact)):
            read_cards(layout, compact[row], record[0])
            write_default(layout, record[0], out[row])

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
