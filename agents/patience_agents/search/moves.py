"""Greedy play in any game, by trying the moves out."""

import numpy as np

from patience_agents.search import extended_moves
from patience_gym.lowlevel import (
    FEW_MOVES,
    MASK_ROOM,
    NONE,
    PACK,
    CompiledRules,
    Record,
    bits,
    compiled,
    draw,
    extended_as,
    guess_stock,
    inlined,
    list_legal,
    rank,
    scramble,
)

GENERAL = True
MAX_POSITIONS = 256  # that one search looks at
ENDING, DRAWING, SCORING, WINNING = (tier << 32 for tier in range(1, 5))
_WEIGHTS = scramble(np.arange(1, PACK + 1, dtype=np.uint64))
ROUTE = np.dtype([("hash", np.uint64), ("first", np.int64), ("last", np.int64)])


@extended_as(extended_moves.greedy_move, inline=False)
def greedy_move(rules: CompiledRules, record: Record, mask: np.ndarray, turn: int) -> int:
    """Head for the nearest move that scores; else for a draw with the most piles filled; else for the end.

    After each move the same goal is one move nearer, so there is no loop. If none is in sight, any move will do.
    """
    move, merit = _search(rules, record, mask, True)  # digging into one pile reaches much further
    if merit < SCORING:
        move, merit = _search(rules, record, mask, False)
    if merit:
        return move
    legal = 0
    for move in range(rules.END):
        legal += mask[move]
    _, skipped = draw(scramble(_hash(rules, record) + np.uint64(turn)), legal)
    for move in range(rules.END):
        skipped -= mask[move]
        if skipped < 0:
            return move
    return rules.END


@compiled
def _search(rules: CompiledRules, record: Record, mask: np.ndarray, one_source: bool) -> tuple[int, int]:
    """Breadth first through idle moves, a whole level at a time. Return the best route's first move and merit."""
    records, routes = bits.scratch(MAX_POSITIONS, rules.RECORD), bits.scratch(MAX_POSITIONS, ROUTE)
    trial, legal, moves = (
        bits.scratch(1, rules.RECORD),
        bits.scratch(MASK_ROOM, np.int8),
        bits.scratch(FEW_MOVES, np.int64),
    )
    records[0], routes[0].hash = record, _hash(rules, record)
    guess_stock(rules, records[0])
    chosen, best, start, count = rules.END, 0, 0, 1
    while start < count < MAX_POSITIONS and best < SCORING:
        level, start = range(start, count), count
        for node in level:
            here, route = records[node], routes[node]
            if node == 0:
                bits.copy_bytes(mask, 0, legal, 0, rules.END)
            elif not rules.mark_legal(here, legal):
                merit = WINNING if here.score == rules.perfect_score(here) else ENDING + here.score
                if merit > best:
                    chosen, best = route.first, merit
                continue
            for move in moves[: list_legal(rules, legal, moves)]:
                if one_source and node and rules.SOURCES[move] != rules.SOURCES[route.last]:
                    continue
                trial[0], first = here, route.first if node else move
                rules.play(trial[0], move)
                merit = _merit(rules, record, here, trial[0])
                if merit > best:
                    chosen, best = first, merit
                if not merit and count < MAX_POSITIONS:
                    records[count], routes[count].first, routes[count].last = trial[0], first, move
                    routes[count].hash = _hash(rules, trial[0])
                    count += _is_last_new(routes[: count + 1])
    return chosen, best


@inlined
def _merit(rules: CompiledRules, start: Record, before: Record, after: Record) -> int:
    """Among scoring moves: the score, then the scoring moves that follow, then the distinct ranks on top."""
    if after.score > start.score:
        ranks = 0
        for pile in range(rules.PLACES):
            ranks |= 1 << rank(after.top[pile])
        return SCORING + (np.int64(after.score) << 16) + (_scoring_moves(rules, after) << 8) + bits.count(ranks)
    if after.dealt == before.dealt:
        return 0
    filled = 0
    for pile in range(rules.PLACES):
        filled += before.top[pile] != NONE
    return DRAWING + filled


@compiled
def _scoring_moves(rules: CompiledRules, record: Record) -> int:
    trial, legal, count = bits.scratch(1, rules.RECORD), bits.scratch(MASK_ROOM, np.int8), 0
    moves = bits.scratch(FEW_MOVES, np.int64)
    if rules.mark_legal(record, legal):
        for move in moves[: list_legal(rules, legal, moves)]:
            trial[0] = record
            rules.play(trial[0], move)
            count += trial[0].score > record.score
    return count


@inlined
def _hash(rules: CompiledRules, record: Record) -> np.uint64:
    """To one who cannot see the stock, piles that are alike are so whatever is left to deal."""
    mixed = np.uint64(0)
    for card in range(PACK):
        mixed += _WEIGHTS[card] * np.uint64(record.under[card])
    for pile in range(rules.ALIKE_PILES, rules.PLACES):
        mixed = mixed * np.uint64(61) + np.uint64(record.top[pile])
    return mixed


@inlined
def _is_last_new(routes: np.ndarray) -> bool:
    seen = False
    for index in range(len(routes) - 1):
        seen |= routes[index].hash == routes[len(routes) - 1].hash
    return not seen
