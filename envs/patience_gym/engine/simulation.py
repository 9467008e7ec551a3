"""The compiled loops of the simulator. Each serves every game with the same size of record."""

import numpy as np

from patience_gym.engine.kernels import advance_and_remember, is_won
from patience_gym.engine.loops import leave_out_loops
from patience_gym.engine.masks import MASK_ROOM, pick_at_random
from patience_gym.engine.observation import write_compact
from patience_gym.engine.unseen import hide_draws
from patience_gym.jit import bits
from patience_gym.jit.compiler import kernel_of
from patience_gym.jit.conversions import signed
from patience_gym.rules.by_address import attach


@kernel_of("the simulator")
def play_out(
    description: int,
    records: np.ndarray,
    masks: np.ndarray,
    memories: np.ndarray,
    streams: np.ndarray,
    step_limit: int,
    won: np.ndarray,
) -> None:
    """Play each game at random until it ends. `memories` is empty unless loops are avoided."""
    rules = attach(description, records)
    mask = bits.scratch(MASK_ROOM, np.int8)
    mask[:] = 0
    for row in range(len(records)):
        record = records[row]
        state = streams[row]
        bits.copy_bytes(masks[row], 0, mask, 0, rules.END + 1)
        while not record.finished and record.steps < step_limit:
            if len(memories):
                leave_out_loops(rules, record, memories[row], mask)
            state, move = pick_at_random(rules, mask, state)
            advance_and_remember(rules, record, mask, move, False, memories, row)
        won[row] = is_won(rules, record)


@kernel_of("the simulator")
def afterstates(
    description: int,
    records: np.ndarray,
    rows: np.ndarray,
    actions: np.ndarray,
    pay_wins: bool,
    compact: np.ndarray,
    rewards: np.ndarray,
    draws: np.ndarray,
) -> None:
    """Play each action on a copy of its row's record, and write what is known before any card is turned up."""
    rules = attach(description, records)
    copy = bits.scratch(1, rules.RECORD)
    after = copy[0]
    mask = bits.scratch(MASK_ROOM, np.int8)
    for index, move in enumerate(actions):
        before = records[rows[index]]
        copy[0] = before
        wins = False
        if move != rules.END:
            rules.play(after, move)
            wins = pay_wins and after.score == rules.perfect_score(after) and not rules.mark_legal(after, mask)
        score = after.score
        draws[index] = hide_draws(rules, before, after)
        rewards[index] = wins and after.score == score if pay_wins else signed(after.score) - before.score
        write_compact(rules, after, compact[index])
