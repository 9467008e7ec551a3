"""A sample is a few games of an agent, by which to tell that it is the same agent in a worker, or on resuming.

Its code cannot tell us that. A user's agent may read globals, files or anything else, and ours change between releases.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import cloudpickle
import numpy as np
from scipy.special import stdtrit

from patience_agents.players.adapter import is_repeatable
from patience_agents.players.arena import new_line, play_deals
from patience_gym.lowlevel import GameConfig

DEALS = 16
TRIES = 4  # An agent that seldom plays at random has so many tries at repeating a game.
SIGNIFICANCE = 1e-5  # of the test that the scores of an agent that often plays at random have changed

# A sample has the `deals` and, for each of two plays of them, the `scores` and digests of the `moves`.
# One that is drawn from stored games has their `steps` in place of the moves.
Sample = dict[str, Any]


def take_sample(agent: Any, config: GameConfig, deals: np.ndarray, seed: int) -> Sample:
    play = _playing(agent, config, deals[:DEALS], seed)
    first = play()
    second = play()
    return {"deals": deals[:DEALS].tolist()} | {key: [first[key], second[key]] for key in ("scores", "moves")}


def sample_from(games: np.ndarray) -> Sample:
    """A sample of the first stored games. It grows with them, to show a rarer change for a small part of their cost."""
    first = games[: max(DEALS, len(games) // DEALS)]
    return {
        "deals": first["deal"].tolist(),
        "scores": [first["score"].tolist()] * 2,
        "steps": [first["steps"].tolist()] * 2,
    }


def find_change(sample: Sample, agent: Any, config: GameConfig, seed: int) -> str | None:
    """Say how the agent now plays otherwise than in the sample, or return None if it plays the same."""
    play = _playing(agent, config, np.array(sample["deals"], np.uint64), seed)
    before = np.mean(sample["scores"], axis=0)
    trace = "moves" if "moves" in sample else "steps"
    first_play, second_play = sample[trace]
    if first_play != second_play:  # It has random numbers of its own.
        return _change_of_mean(before, np.mean([play()["scores"], play()["scores"]], axis=0))

    never_repeated = np.ones(len(before), bool)
    for _ in range(1 if is_repeatable(agent) else TRIES):
        now = play()
        never_repeated &= (np.array(now[trace]) != first_play) | (now["scores"] != before)
        if not never_repeated.any():
            return None
    index = int(never_repeated.argmax())
    deal = sample["deals"][index]
    return f"on deal {deal} it scored {before[index]:.0f}, and now makes other moves for {now['scores'][index]}"


def _change_of_mean(before: np.ndarray, now: np.ndarray) -> str | None:
    gains = now - before
    error = np.sqrt((gains.var() + 1) / len(gains))  # The extra point allows for scores that hardly vary.
    if abs(gains.mean()) / error > stdtrit(len(gains) - 1, 1 - SIGNIFICANCE / 2):
        return f"its mean score on {len(gains)} deals was {before.mean():.1f}, and is {now.mean():.1f}"
    return None


def _playing(agent: Any, config: GameConfig, deals: np.ndarray, seed: int) -> Callable[[], dict[str, list[Any]]]:
    """A function that plays the deals once. It plays a copy of the agent, so as to leave the agent's state alone."""
    with suppress(Exception):  # Pickling can fail in any way, and then the agent itself plays.
        agent = cloudpickle.loads(cloudpickle.dumps(agent))

    def play() -> dict[str, list[Any]]:
        moves = [new_line(config) for _ in deals]
        games = play_deals(agent, config, deals, seed=seed, moves=moves)
        digests = [hashlib.sha256(bytes(line)).hexdigest()[:8] for line in moves]
        return {"scores": games["score"].tolist(), "steps": games["steps"].tolist(), "moves": digests}

    return play


def checked_on_arrival(check: Callable[[], str | None], play: Callable[[], np.ndarray]) -> Callable[[], np.ndarray]:
    """Return a call for a worker, which plays a user's agent only if `check` finds no change in it there.

    The agent is pickled here and unpickled within the call, so that either can fail without ending the pool.
    """
    try:
        return partial(_check_and_play, cloudpickle.dumps((check, play)))
    except Exception as error:  # Pickling can fail in any way.
        raise ValueError(f"it cannot be sent to a worker ({error}); workers=1 plays it in this process") from None


def _check_and_play(pickled: bytes) -> np.ndarray:
    check, play = cloudpickle.loads(pickled)
    if change := check():
        raise ValueError(
            f"it plays otherwise in a worker: {change}. A worker imports modules afresh, so it lacks what this process "
            "has put into them, such as weights: keep those in the agent itself, or pass workers=1"
        )
    return play()
