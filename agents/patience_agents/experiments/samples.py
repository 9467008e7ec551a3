"""A few games of a user's agent, by which to tell that it is the same one in a worker, or on resuming.

Code cannot tell: an agent may read globals, files or anything else.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cloudpickle
import numpy as np
from scipy import stats

from patience_agents.evaluation.arena import new_line, play_deals
from patience_gym.config import GameConfig

DEALS = 16
TRIES = 4  # at repeating a game, for an agent that seldom takes a chance
SIGNIFICANCE = 1e-5  # at which the scores of an agent that is random by design are taken to have changed

Sample = dict[str, Any]  # the `deals` and, for each of two plays of them, the `scores` and digests of the `moves`


def take_sample(agent: Any, config: GameConfig, deals: np.ndarray, seed: int) -> Sample:
    play = _player(agent, config, deals[:DEALS], seed)
    scores, moves = zip(play(), play(), strict=True)
    return {"deals": deals[:DEALS].tolist(), "scores": list(scores), "moves": list(moves)}


def find_change(sample: Sample, agent: Any, config: GameConfig, seed: int) -> str | None:
    """How the agent now plays otherwise, if it does."""
    play, before = _player(agent, config, np.array(sample["deals"], np.uint64), seed), np.mean(sample["scores"], axis=0)
    if sample["moves"][0] != sample["moves"][1]:  # it has random numbers of its own
        gains = np.mean([play()[0], play()[0]], axis=0) - before
        error = np.sqrt((gains.var() + 1) / len(gains))  # with a point to spare, for scores that hardly vary
        has_changed = abs(gains.mean()) / error > stats.t.isf(SIGNIFICANCE / 2, len(gains) - 1)
        now = f"{before.mean() + gains.mean():.1f}"
        return f"its mean score on {len(gains)} deals was {before.mean():.1f}, and is {now}" if has_changed else None
    differing = np.ones(len(before), np.bool_)
    for _ in range(TRIES):
        scores, moves = play()
        differing &= np.array(moves) != sample["moves"][0]
        if not differing.any():
            return None
    first = int(differing.argmax())
    return (
        f"on deal {sample['deals'][first]} it scored {before[first]:.0f}, and now makes other moves for {scores[first]}"
    )


def _player(agent: Any, config: GameConfig, deals: np.ndarray, seed: int) -> Callable[[], tuple[list[int], list[str]]]:
    with suppress(Exception):  # a copy leaves the agent's own state as it is, but pickling can fail in any way
        agent = cloudpickle.loads(cloudpickle.dumps(agent))

    def play() -> tuple[list[int], list[str]]:
        moves = [new_line(config) for _ in deals]
        scores = play_deals(agent, config, deals, seed=seed, moves=moves)["score"].tolist()
        return scores, [hashlib.sha256(bytes(line)).hexdigest()[:8] for line in moves]

    return play
