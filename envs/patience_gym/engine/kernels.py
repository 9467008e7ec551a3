"""Starting and stepping games, in compiled code.

No kernel checks a bound: its callers validate all that they pass in. Those that take a `description` call a game's
rules by address, so they are compiled once for each size of record. Only a batch's step is compiled for each game.

`masks` holds the legal moves, and `offered` what players are given. `memories` is empty unless loops are avoided.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from patience_gym.engine.loops import forget, leave_out_loops, note_move, note_result, prefetch_memory
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined, kernel_of
from patience_gym.jit.conversions import signed
from patience_gym.rules.by_address import attach, describe
from patience_gym.rules.chance import draw_deal, scramble
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import Record, gather, has_cards, has_resigned
from patience_gym.rules.stock import stock_size

ONLY_LOOK = -1  # as a move for `step_single`
_BLOCK = 32  # games that a batch steps together


@inlined
def refresh_mask(rules: CompiledRules, record: Record, mask: np.ndarray) -> bool:
    """Write the legal moves, and return whether the game is over. If it is, only `end` is legal."""
    is_over = not rules.mark_legal(record, mask)
    if is_over:
        for move in range(rules.END + 1):
            mask[move] = 0
    mask[rules.END] = is_over
    return is_over


@compiled
def _begin(rules: CompiledRules, record: Record, mask: np.ndarray, from_deck: bool) -> None:
    """Start an episode by dealing the record's deck, or else from its cards as they lie."""
    if from_deck:
        gather(record)
        rules.lay_out(record)
    record.score = rules.count_score(record)
    record.steps = 0
    record.finished = False
    record.last_move = rules.NO_MOVE
    refresh_mask(rules, record, mask)


@compiled
def deal_numbered(rules: CompiledRules, record: Record, mask: np.ndarray, deal: np.uint64) -> None:
    """Start an episode from the deal with this number."""
    rules.shuffle(record, scramble(deal))
    _begin(rules, record, mask, True)


@inlined
def is_won(rules: CompiledRules, record: Record) -> bool:
    return record.finished and record.score == rules.perfect_score(record)


@inlined
def is_cleared_but_lost(rules: CompiledRules, record: Record) -> bool:
    """Whether a lost game has no cards left to play, which suggests a mistake in its `score` or `perfect_score`."""
    if not record.finished or is_won(rules, record):
        return False
    has_cards_left = has_resigned(record) or (rules.RESIGN >= 0 and stock_size(record) > 0)
    for place in range(rules.TABLEAU):
        has_cards_left |= has_cards(record, place)
    return not has_cards_left


@inlined
def advance(rules: CompiledRules, record: Record, mask: np.ndarray, move: int, pay_wins: bool) -> tuple[int, bool]:
    """Play one step. Return its reward, and whether the move was illegal and so changed nothing."""
    record.steps += 1
    is_illegal = mask[move] == 0
    if is_illegal or record.finished:
        return 0, is_illegal
    score_before = signed(record.score)
    record.last_move = move
    if move != rules.END:
        rules.play(record, signed(move))  # always of one type, so that `play` is compiled once
    record.finished = refresh_mask(rules, record, mask)
    reward = is_won(rules, record) if pay_wins else record.score - score_before
    return reward, False


@inlined
def advance_and_remember(
    rules: CompiledRules, record: Record, mask: np.ndarray, move: int, pay_wins: bool, memories: np.ndarray, slot: int
) -> tuple[int, bool]:
    """As `advance`, and note a legal move in the slot's memory."""
    is_noted = len(memories) > 0 and mask[move] != 0
    if is_noted:
        note_move(rules, record, memories[slot], move)
    outcome = advance(rules, record, mask, move, pay_wins)
    if is_noted:
        note_result(rules, record, memories[slot])
    return outcome


@kernel_of("the engine")
def start_deals(description: int, records: np.ndarray, masks: np.ndarray, slots: np.ndarray, deals: np.ndarray) -> None:
    """Start each of the slots from its own numbered deal."""
    rules = attach(description, records)
    for index, slot in enumerate(slots):
        deal_numbered(rules, records[slot], masks[slot], deals[index])


@kernel_of("the engine")
def start_random(
    description: int, records: np.ndarray, masks: np.ndarray, slots: np.ndarray, streams: np.ndarray
) -> None:
    """Start each of the slots from the next deal of its random stream."""
    rules = attach(description, records)
    for slot in slots:
        streams[slot], deal = draw_deal(streams[slot])
        deal_numbered(rules, records[slot], masks[slot], deal)


@kernel_of("the engine")
def start_laid_out(
    description: int, records: np.ndarray, masks: np.ndarray, slots: np.ndarray, from_deck: bool
) -> None:
    """Start each of the slots from the deck, or else the position, that has been written into its record."""
    rules = attach(description, records)
    for slot in slots:
        if not from_deck:
            rules.reveal(records[slot])
        _begin(rules, records[slot], masks[slot], from_deck)


@kernel_of("the engine")
def avoid_loops(description: int, records: np.ndarray, memories: np.ndarray, offered: np.ndarray) -> None:
    """Narrow a copy of the legal moves to those that players are offered. Nothing else changes."""
    rules = attach(description, records)
    for slot in range(len(memories)):
        leave_out_loops(rules, records[slot], memories[slot], offered[slot])


def perfect_scores(rules: CompiledRules, records: np.ndarray) -> np.ndarray:
    """The score that each game would need for a win, if it ended as it stands."""
    scores = np.empty(len(records), np.int64)
    _write_perfect_scores(describe(rules), records, scores)
    return scores


@kernel_of("the engine")
def _write_perfect_scores(description: int, records: np.ndarray, scores: np.ndarray) -> None:
    rules = attach(description, records)
    for slot in range(len(records)):
        scores[slot] = rules.perfect_score(records[slot])


@kernel_of("the engine")
def narrow_moves(actions: np.ndarray, count: int, moves: np.ndarray) -> bool:
    """Copy actions into a narrower type. Return whether all are in `range(count)`."""
    signs = 0
    for slot in range(len(actions)):
        moves[slot] = actions[slot]
        signs |= actions[slot] | (count - 1 - actions[slot])  # one of the two is negative for an action out of range
    return signs >= 0


@kernel_of("the engine")
def step_single(
    description: int,
    records: np.ndarray,
    masks: np.ndarray,
    memories: np.ndarray,
    move: int,
    pay_wins: bool,
    offered: np.ndarray,
) -> tuple[Any, ...]:
    """Step a batch of one, and report on it in the same call, since a call from Python costs more than the rules.

    Returns the reward, the score, and whether the game has terminated, is won, had an illegal move, and is cleared but
    lost.
    """
    rules = attach(description, records)
    record = records[0]
    reward = 0
    is_illegal = False
    if move != ONLY_LOOK:
        reward, is_illegal = advance_and_remember(rules, record, masks[0], move, pay_wins, memories, 0)
    bits.copy_bytes(masks[0], 0, offered, 0, rules.END + 1)
    if len(memories):
        leave_out_loops(rules, record, memories[0], offered)
    is_cleared = is_cleared_but_lost(rules, record)
    return float(reward), record.score, record.finished, is_won(rules, record), is_illegal, is_cleared


@cache
def step_kernel(rules: CompiledRules) -> Callable[..., int]:
    """The kernel that steps a batch of this game. It returns a slot that is cleared but lost, or -1.

    It does what `advance` does, but in passes over a block of games: a processor stalls if it reads a record's cards
    as a vector just after it has moved one. `offered` may have no rows, if it is not wanted.
    """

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
        offered: np.ndarray,
        rewards: np.ndarray,
        terminated: np.ndarray,
        truncated: np.ndarray,
        scores: np.ndarray,
        won: np.ndarray,
        illegal: np.ndarray,
    ) -> int:
        avoids_loops = len(memories) > 0
        cleared = -1
        has_moved = bits.scratch(_BLOCK, np.bool_)
        for first in range(0, len(records), _BLOCK):
            # Numba need not check an unsigned index for being negative.
            block = range(np.uint64(first), np.uint64(min(first + _BLOCK, len(records))))

            for index, slot in enumerate(block):
                record = records[slot]
                move = signed(moves[slot])
                is_running = not record.finished and record.steps < step_limit
                is_legal = masks[slot, moves[slot]] != 0
                illegal[slot] = is_running & (not is_legal)
                has_moved[index] = is_running & is_legal
                record.steps += is_running
                scores[slot] = record.score
                if has_moved[index]:
                    record.last_move = move
                    if avoids_loops:
                        note_move(rules, record, memories[slot], move)
                    if move != rules.END:
                        rules.move_cards(record, move)
                elif restart_ended and not is_running:
                    streams[slot], deal = draw_deal(streams[slot])
                    deal_numbered(rules, record, masks[slot], deal)
                    if avoids_loops:
                        forget(memories[slot])

            for index, slot in enumerate(block):
                record = records[slot]
                rewards[slot] = 0
                if has_moved[index]:
                    rules.keep_score(record)
                    if avoids_loops:
                        note_result(rules, record, memories[slot])
                    record.finished = refresh_mask(rules, record, masks[slot])
                    rewards[slot] = is_won(rules, record) if pay_wins else record.score - scores[slot]
                    if is_cleared_but_lost(rules, record):
                        cleared = signed(slot)
                terminated[slot] = record.finished
                truncated[slot] = record.steps >= step_limit
                scores[slot] = record.score
                won[slot] = is_won(rules, record)

            if len(offered):
                for slot in block:
                    bits.copy_bytes(masks[slot], 0, offered[slot], 0, rules.END + 1)
                    if avoids_loops:
                        leave_out_loops(rules, records[slot], memories[slot], offered[slot])
                        prefetch_memory(memories, signed(slot) + _BLOCK)
        return cleared

    return step
