"""The compiled loops of the simulator. None is compiled for one game alone."""

import numpy as np

from patience_gym.cards import PACK
from patience_gym.engine import extended_observation as extended
from patience_gym.engine.kernels import advance, is_won, refresh_mask
from patience_gym.engine.loops import leave_out_loops, note_move, note_result
from patience_gym.engine.masks import MASK_ROOM, pick_at_random
from patience_gym.engine.observation import (
    guess_stock,
    is_sound,
    read_cards,
    read_compact,
    write_compact,
)
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined, kernel_of
from patience_gym.jit.overloads import extended_as
from patience_gym.rules.by_address import attach
from patience_gym.rules.chance import draw
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_MOVES, NONE, UNSEEN, Record


@inlined
def first_unseen(rules: CompiledRules, record: Record) -> int:
    return min(record.dealt + rules.STOCK_FACE_UP, PACK)


@extended_as(extended.unseen_slots)
def unseen_slots(rules: CompiledRules, record: Record) -> int:
    return (1 << PACK) - (1 << first_unseen(rules, record))


@extended_as(extended.hide_draws)
def hide_draws(rules: CompiledRules, before: Record, after: Record) -> int:
    """Put back the unseen cards that a move turned up. Return how many."""
    if after.dealt <= before.dealt:
        return 0
    known, end = first_unseen(rules, before), first_unseen(rules, after)
    for place in range(after.dealt - 1, known - 1, -1):
        card = after.deck[place]
        below, was_on_top = after.under[card], False
        for pile in range(rules.PLACES):
            was_on_top |= after.top[pile] == card
            after.top[pile] = below if after.top[pile] == card else after.top[pile]
        for other in range(0 if was_on_top else PACK):
            after.under[other] = below if after.under[other] == card else after.under[other]
        after.under[card] = UNSEEN
    if end > known:
        after.dealt = known
        after.deck[known] = NONE  # so no card shows
    return max(end - known, 0)


@kernel_of("the simulator")
def read(description: int, compact: np.ndarray, records: np.ndarray, masks: np.ndarray, strict: bool) -> int:
    """Lay out each row, on its own table or else on the only one. Return the first that is impossible, or -1.

    With `strict`, that includes those that the game says cannot arise.
    """
    rules, keeps = attach(description, records), len(records) == len(compact)
    for row in range(len(compact)):
        record = records[row * keeps]
        if not is_sound(rules, compact[row]):
            return row
        read_cards(rules, compact[row], record)
        if keeps:
            guess_stock(rules, record)
        if strict and not rules.can_arise(record):
            return row
        record.score, record.last_move = rules.count_score(record), rules.NO_MOVE
        record.finished = refresh_mask(rules, record, masks[row])  # so a win that has been paid is not paid again
    return -1


@kernel_of("the simulator")
def shuffle_unseen(description: int, records: np.ndarray, streams: np.ndarray) -> None:
    rules, listed = attach(description, records), bits.scratch(PACK, np.int64)
    for row in range(len(records)):
        deck, slots, state = records[row].deck, unseen_slots(rules, records[row]), streams[row]
        for index in range(bits.count(slots)):
            listed[index], slots = bits.lowest(slots), slots & slots - 1
            if index:
                state, other = draw(state, index + 1)
                deck[listed[index]], deck[listed[other]] = deck[listed[other]], deck[listed[index]]


@kernel_of("the simulator")
def play_out(
    description: int,
    records: np.ndarray,
    masks: np.ndarray,
    memories: np.ndarray,
    streams: np.ndarray,
    step_limit: int,
    avoids_loops: bool,
    won: np.ndarray,
) -> None:
    rules, offered = attach(description, records), bits.scratch(MASK_ROOM, np.int8)
    offered[:] = 0
    for row in range(len(records)):
        record, state = records[row], streams[row]
        bits.copy_bytes(masks[row], 0, offered, 0, rules.END + 1)
        while not record.finished and record.steps < step_limit:
            if avoids_loops:
                leave_out_loops(rules, record, memories[row], offered)
            state, move = pick_at_random(rules, offered, state)
            if avoids_loops:
                note_move(rules, record, memories[row], move)
            advance(rules, record, offered, move, False)
            if avoids_loops:
                note_result(rules, record, memories[row])
        won[row] = is_won(rules, record)


@kernel_of("the simulator")
def afterstates(
    description: int,
    shown: np.ndarray,
    blank: np.ndarray,
    rows: np.ndarray,
    actions: np.ndarray,
    pay_wins: bool,
    compact: np.ndarray,
    rewards: np.ndarray,
    draws: np.ndarray,
) -> None:
    rules = attach(description, blank)
    after, mask = bits.scratch(1, rules.RECORD), bits.scratch(MAX_MOVES, np.int8)
    row, first_place = -1, -rules.END - 1
    for index in range(len(rows)):  # each comes as a place in the masks, in order
        if rows[index] > first_place + rules.END:
            while rows[index] > first_place + rules.END:
                row, first_place = row + 1, first_place + rules.END + 1
            read_compact(rules, shown[row], blank[0])
            guess_stock(rules, blank[0])
        rows[index], actions[index], after[0] = row, rows[index] - first_place, blank[0]
        before, record, rewards[index] = blank[0], after[0], 0
        if actions[index] != rules.END:
            rules.play(record, actions[index])
            rewards[index] = np.int64(record.score) - before.score
            if pay_wins:
                rewards[index] = record.score == rules.perfect_score(record) and not rules.mark_legal(record, mask)
        draws[index] = hide_draws(rules, before, record)
        write_compact(rules, record, compact[index])
