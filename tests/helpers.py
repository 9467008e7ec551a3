import csv
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

from model import PACK
from patience_gym import Position, sample_legal
from patience_gym.testing import blindness

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
COMMAND = [sys.executable, "-m", "patience_agents"]
DECK = " ".join(PACK)
NARROW = {"lone_moves": False, "forced_discards": True}


def legal(env):
    return {
        name for name, allowed in zip(env.unwrapped.action_names, env.unwrapped.action_masks(), strict=True) if allowed
    }


def play(env, move):
    return env.step(env.unwrapped.action_names.index(move))


def set_up(env_id, piles, stock="", **options):
    """An environment at a position. Up and Up piles that are not listed are empty."""
    env = gym.make(env_id, **options)
    piles = piles if env_id == "AcesUp-v0" else [*piles, *[""] * (10 - len(piles))]
    env.reset(options={"position": Position(piles, stock)})
    return env


def random_moments(env, games, seed=0):
    """Yields the observation at every moment of some random games, with the environment at that moment."""
    rng = np.random.default_rng(seed)
    for deal in range(games):
        (observation, info) = env.reset(options={"deal": deal})
        ended = False
        while not ended:
            yield observation
            observation, _, terminated, truncated, info = env.step(sample_legal(info["action_mask"], rng))
            ended = terminated or truncated


def turns(agent, game, start, keeps_state=True, gives_masks=True, **options):
    """Yield what `predict` is given at each move of a game, and its action."""
    env = gym.make(game, **options)
    observation, info = env.reset(options=start)
    state = None
    has_ended = False
    while not has_ended:
        given = {"state": state, "action_masks": info["action_mask"] if gives_masks else None}
        action, next_state = agent.predict(observation, **given)
        yield observation, given, int(action)
        state = next_state if keeps_state else None
        observation, _, terminated, truncated, info = env.step(action)
        assert not truncated
        assert not info["illegal"]
        has_ended = terminated


def with_unseen_reversed(env):
    return blindness.with_unseen_reversed(env.unwrapped.position, env.unwrapped.engine.game.rules.STOCK_FACE_UP)


def count_peeks(agent, env_id, deals):
    """Plays whole games. At each move the agent is handed two orders of the unseen cards, in its observation and on
    its scratch table. Returns how often the orders differed, and how often its moves did."""
    env, twin = (gym.make(env_id, observation="open") for _ in range(2))
    tempted = peeks = 0
    for deal in range(deals):
        (seen, _) = env.reset(options={"deal": deal})
        over = False
        state = agent.initial_state(np.array([deal]))
        while not over:
            other = twin.reset(options={"position": with_unseen_reversed(env)})[0]
            answers = []
            for observation, game in ((other, twin), (seen, env)):
                agent.new_record = game.unwrapped.engine.records.copy
                answers.append(agent.predict(observation, state))
            (action, state) = answers[1]
            tempted = tempted + (not np.array_equal(seen, other))
            peeks += action != answers[0][0]
            seen, _, over, cut_off, _ = env.step(action)
            assert not cut_off
    return tempted, peeks


def wait_for(condition, process=None, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        assert process is None or process.poll() is None, "the process ended first"
        time.sleep(0.02)


def check_replay(env_id, start, solution, **options):
    env = gym.make(env_id, on_illegal="raise", **options)
    env.reset(options=start)
    *_, (_, _, terminated, _, info) = [play(env, move) for move in solution.moves]
    assert (terminated, info["score"], info["is_success"]) == (
        True,
        solution.best_score,
        solution.status == "won",
    )


def rows(reference, name):
    return list(csv.DictReader((reference / name).read_text().splitlines()))
