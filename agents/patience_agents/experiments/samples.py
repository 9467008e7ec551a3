"""A few games of an agent, by which to tell that it is the same one in a worker, or on resuming.

Code cannot tell: a user's agent may read globals, files or anything else, and ours change between releases.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cloudpickle
import numpy as np
from scipy import stats

from patience_agents.players.adapter import is_repeatable
from patience_agents.players.arena import new_line, play_deals
from patience_gym.lowlevel import GameConfig

DEALS = 16
TRIES = 4  # at repeating a game, for an agent that seldom takes a chance
SIGNIFICANCE = 1e-5  # at which the scores of an agent that is random by design are taken to have changed

# The `deals` and, for each of two plays of them, the `scores` and digests of the `moves`.
# One that is drawn from stored games has their `steps` in place of the moves.
Sample = dict[str, Any]


def take_sample(agent: Any, config: GameConfig, deals: np.ndarray, seed: int) -> Sample:
    play = _player(agent, config, deals[:DEALS], seed)
    plays = play(), play()
    return {
        "deals": deals[:DEALS].tolist(),
        "scores": [one["scores"] for one in plays],
        "moves": [one["moves"] for one in plays],
    }


def sample_from(games: np.ndarray) -> Sample:
    """The first of some stored games. It grows with them, to show a rarer change for a small part of their cost."""
    first = games[: max(DEALS, len(games) // DEALS)]
    return {
        "deals": first["deal"].tolist(),
        "scores": [first["score"].tolist()] * 2,
        "steps": [first["steps"].tolist()] * 2,
    }


def find_change(sample: Sample, agent: Any, config: GameConfig, seed: int) -> str | None:
    """How the agent now plays otherwise, if it does."""
    play = _player(agent, config, np.array(sample["deals"], np.uint64), seed)
    before = np.mean(sample["scores"], axis=0)
    trace = "moves" if "moves" in sample else "steps"
    if sample[trace][0] != sample[trace][1]:  # it has random numbers of its own
        gains = np.mean([play()["scores"], play()["scores"]], axis=0) - before
        error = np.sqrt((gains.var() + 1) / len(gains))  # with a point to spare, for scores that hardly vary
        has_changed = abs(gains.mean()) / error > stats.t.isf(SIGNIFICANCE / 2, len(gains) - 1)
        now = f"{before.mean() + gains.mean():.1f}"
        return f"its mean score on {len(gains)} deals was {before.mean():.1f}, and is {now}" if has_changed else None
    differing = np.ones(len(before), np.bool_)
    for _ in range(1 if is_repeatable(agent) else TRIES):
        played = play()
        differing &= (np.array(played[trace]) != sample[trace][0]) | (played["scores"] != before)
        if not differing.any():
            return None
    first = int(differing.argmax())
    deal = sample["deals"][first]
    return f"on deal {deal} it scored {before[first]:.0f}, and now makes other moves for {played['scores'][first]}"


def _player(agent: Any, config: GameConfig, deals: np.ndarray, seed: int) -> Callable[[], dict[str, list[Any]]]:
    with suppress(Exception):  # a copy leaves the agent's own state as it is, but pickling can fail in any way
        agent = cloudpickle.loads(cloudpickle.dumps(agent))

    def play() -> dict[str, list[Any]]:
        moves = [new_line(config) for _ in deals]
        games = play_deals(agent, config, deals, seed=seed, moves=moves)
        digests = [hashlib.sha256(bytes(line)).hexdigest()[:8] for line in moves]
        return {"scores": games["score"].tolist(), "steps": games["steps"].tolist(), "moves": digests}

    return play
