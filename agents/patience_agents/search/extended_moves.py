"""Greedy play on the extended table: the move, or pair of moves, whose progress leaves the best position."""

import numpy as np

from patience_gym.lowlevel import (
    MASK_ROOM,
    MAX_MOVES,
    NONE,
    CompiledRules,
    Record,
    bits,
    compiled,
    draw,
    guess_stock,
    hash_cards,
    inlined,
    list_legal,
    rank,
    signed,
    stage_of,
    undealt,
)

MAX_POSITIONS = 512  # that one search looks at
_SLOTS = 4 * MAX_POSITIONS
ALWAYS = 2  # so many moves ahead; it looks further only until it finds progress
WINNING = 1e6
# What each thing in a position is worth. One set serves all games; it was chosen on validation deals.
SCORE, FACE_DOWN, UNDEALT, IN_CELL, BLOCKING, FREE, RANK_SHOWN = 9, -25, 4, -4, -4.5, 0.5, 1.5
FACE_DOWN_SQUARED, FOUNDATION_SQUARED = -3, -1.2  # so it digs where most is hidden, and builds evenly
CAN_TURN, SCORING_MOVE, OTHER_MOVE, STEP = 7, 1.5, 2, -8


def greedy_move(rules: CompiledRules, record: Record, mask: np.ndarray, turn: int) -> int:
    """After each move the same goal is one move nearer, so there is no loop.

    With no progress in sight it resigns or, while the mask holds that back, plays at random.
    """
    records, firsts = bits.scratch(MAX_POSITIONS, rules.RECORD), bits.scratch(MAX_POSITIONS, np.int64)
    trial, legal, moves = (
        bits.scratch(1, rules.RECORD),
        bits.scratch(MASK_ROOM, np.int8),
        bits.scratch(MAX_MOVES, np.int64),
    )
    visited, records[0] = bits.scratch(_SLOTS, np.uint32), record
    guess_stock(rules, records[0])
    visited[:] = 0
    _is_new(visited, hash_cards(rules, records[0]))
    stage, chosen, best, start, count, depth = stage_of(rules, record), -1, -np.inf, 0, 1, 0
    while start < count and (depth < ALWAYS or (chosen < 0 and count < MAX_POSITIONS)):
        level, start, depth = range(start, count), count, depth + 1
        for node in level:
            if node == 0:
                bits.copy_bytes(mask, 0, legal, 0, rules.END)
            elif not rules.mark_legal(records[node], legal):
                continue
            for move in moves[: list_legal(rules, legal, moves)]:
                trial[0], first = records[node], firsts[node] if node else move
                after = trial[0]
                rules.play(after, move)
                if after.resigned[0]:
                    continue
                if after.score > record.score or stage_of(rules, after) != stage:
                    merit = _merit(rules, after) + STEP * depth
                    if merit > best:
                        chosen, best = first, merit
                elif (
                    after.score == record.score and count < MAX_POSITIONS and _is_new(visited, hash_cards(rules, after))
                ):
                    records[count], firsts[count], count = after, first, count + 1
    if chosen >= 0 or (rules.RESIGN >= 0 and mask[rules.RESIGN]):
        return chosen if chosen >= 0 else rules.RESIGN
    bits.copy_bytes(mask, 0, legal, 0, rules.END)
    count = list_legal(rules, legal, moves)
    return moves[draw(hash_cards(rules, records[0]) + np.uint64(turn), count)[1]] if count else rules.END


@compiled
def _merit(rules: CompiledRules, record: Record) -> float:
    trial, legal = bits.scratch(1, rules.RECORD), bits.scratch(MASK_ROOM, np.int8)
    moves, goes_on = bits.scratch(MAX_MOVES, np.int64), rules.mark_legal(record, legal)
    if not goes_on and record.score == rules.perfect_score(record):
        return WINNING
    merit, can_turn = _merit_of_cards(rules, record), False
    for move in moves[: list_legal(rules, legal, moves) if goes_on else 0]:
        trial[0], turns = record, False
        rules.play(trial[0], move)
        for place in range(rules.PLACES):
            turns |= trial[0].down[place] < record.down[place]
        is_other = trial[0].score == record.score and not (turns or trial[0].resigned[0])
        merit, can_turn = (
            merit + SCORING_MOVE * (trial[0].score > record.score) + OTHER_MOVE * is_other,
            can_turn | turns,
        )
    return merit + CAN_TURN * can_turn


@inlined
def _merit_of_cards(rules: CompiledRules, record: Record) -> float:
    """A card blocks if it lies on a lower rank."""
    merit, ranks = float(SCORE * record.score + UNDEALT * undealt(rules, record)), 0
    for place in range(rules.PLACES):
        card, height, down = record.top[place], signed(record.heights[place]), signed(record.down[place])
        if rules.GROUPS[place] == 0:
            merit += FACE_DOWN * down + FACE_DOWN_SQUARED * down**2
            if card != NONE and record.covered[0] >> place & 1 == 0:
                merit, ranks = merit + FREE, ranks | 1 << rank(card)
            while card != NONE:
                card, merit = record.under[card], merit + BLOCKING * (rank(card) > rank(record.under[card]))
        elif place != rules.WASTE:
            merit += IN_CELL * height if place < rules.TABLEAU else FOUNDATION_SQUARED * height**2
    return merit + RANK_SHOWN * bits.count(ranks)


@inlined
def _is_new(visited: np.ndarray, mixed: np.uint64) -> bool:
    slot, mark = signed(mixed % np.uint64(_SLOTS)), np.uint32(mixed >> np.uint64(32) | np.uint64(1))
    while visited[slot] != 0 and visited[slot] != mark:
        slot = (slot + 1) % _SLOTS
    is_new, visited[slot] = visited[slot] == 0, mark
    return is_new
