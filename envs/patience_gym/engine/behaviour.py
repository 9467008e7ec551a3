"""A digest of what a game does in seeded random play. It tells whether two processes, or two days, had the same rules.

Users' folders store the digest, so its value must never change.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from patience_gym.engine.kernels import advance, deal_numbered
from patience_gym.engine.masks import MASK_ROOM, pick_at_random
from patience_gym.engine.verification import verify
from patience_gym.game import Game
from patience_gym.jit import bits
from patience_gym.jit.compiler import kernel_of
from patience_gym.rules.by_address import attach, describe
from patience_gym.rules.chance import scramble

DEALS = 200
LONGEST_GAME = 150
HIGHEST_SCORE = 255  # that a record can hold


class Behaviour(NamedTuple):
    digest: str  # of the legal moves, the top cards and the scores
    highest_score: int  # the game's `perfect_score`, or HIGHEST_SCORE if that varies


@cache
def behaviour_of(game: Game, rule_options: tuple[tuple[str, Any], ...]) -> Behaviour:
    """Play a game at random with these options, which are pairs of a name and a value."""
    verify(game, dict(rule_options))
    digest, least, most = _play_at_random(describe(game.rules), game.new_records(1, dict(rule_options)))
    return Behaviour(f"{digest:016x}", most if least == most else HIGHEST_SCORE)


@kernel_of("the engine")
def _play_at_random(description: int, records: np.ndarray) -> tuple[np.uint64, int, int]:
    """Return the digest, and the least and the greatest `perfect_score` that were met."""
    rules = attach(description, records)
    record = records[0]
    mask = bits.scratch(MASK_ROOM, np.int8)
    mask[:] = 0
    digest = np.uint64(0)
    least = HIGHEST_SCORE
    most = 0
    for deal in range(DEALS):
        state = np.uint64(deal)
        deal_numbered(rules, record, mask, state)
        while True:
            perfect = rules.perfect_score(record)
            least = min(least, perfect)
            most = max(most, perfect)
            digest = scramble(digest + np.uint64(perfect << 16 | record.score << 8 | record.dealt))
            for pile in range(rules.PLACES):
                digest = digest * np.uint64(61) + np.uint64(record.top[pile])
            for move in range(rules.END + 1):
                digest = digest * np.uint64(3) + np.uint64(mask[move])
            if record.finished or record.steps == LONGEST_GAME:
                break
            state, move = pick_at_random(rules, mask, state)
            advance(rules, record, mask, move, False)
    return digest, least, most
