"""Random legal play in our environments and in the peers'. Each counts sampling, observation, mask and resets."""

import itertools
import random
import time
from typing import Any

import gymnasium as gym
import numpy as np
from timing import Workload

from patience_gym import sample_legal

BATCH = 4096


def batch(
    env_id: str, size: int = BATCH, step_alone: bool = False, clock: Any = time.process_time, **options: Any
) -> Workload:
    """One of ours or, with no masks to sample from, vectorised CartPole."""
    envs = gym.make_vec(env_id, size, **options)
    rng = np.random.default_rng(0)
    _, infos = envs.reset(seed=0)
    names = getattr(envs.unwrapped, "action_names", ())
    steps = itertools.count(1)
    resign = names.index("resign") if "resign" in names and options.get("avoid_loops") is False else None

    def work() -> tuple[int, float | None]:
        nonlocal infos
        if resign and next(steps) % 100:  # so that games are timed in their middle, and not as they are dealt
            infos["action_mask"][:, resign] = 0
        actions = sample_legal(infos["action_mask"], rng) if "action_mask" in infos else rng.integers(2, size=size)
        began = clock()
        infos = envs.step(actions)[4]
        return size, clock() - began if step_alone else None

    for _ in range(40):  # until games are ending at their usual rate
        work()
    return work


def single(env_id: str) -> Workload:
    env = gym.make(env_id)
    _, info = env.reset(seed=0)

    def work() -> tuple[int, None]:
        nonlocal info
        for _ in range(500):
            _, _, terminated, truncated, info = env.step(env.action_space.sample(mask=info.get("action_mask")))
            if terminated or truncated:
                _, info = env.reset()
        return 500, None

    return work


def stable_baselines(env_id: str, native: bool, size: int = 1024) -> Workload:
    from stable_baselines3.common.vec_env import DummyVecEnv

    from patience_agents import make_vec_env

    env = make_vec_env(env_id, size) if native else DummyVecEnv([lambda: gym.make(env_id)] * size)
    rng = np.random.default_rng(0)
    env.reset()

    def work() -> tuple[int, None]:
        env.step(sample_legal(env.env_method("action_masks"), rng))
        return size, None

    return work


def updates(learner: Any) -> Workload:
    def work() -> tuple[int, None]:
        before = learner.steps
        learner.update()
        return learner.steps - before, None

    return work


def writing(env_id: str) -> Workload:
    """Only filling a new array of the size of the default observations."""
    shape = BATCH, *gym.make(env_id).observation_space.shape

    def work() -> tuple[int, None]:
        np.empty(shape, np.float32).view(np.uint8).fill(1)
        return BATCH, None

    return work


def pgx(game: str) -> Workload:
    """Sampling, stepping and resetting in one compiled call, with Pgx's own helpers."""
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env = pgx.make(game)

    @jax.jit
    def step(state: Any, key: Any) -> tuple[Any, Any]:
        key, acting, stepping = jax.random.split(key, 3)
        actions = act_randomly(acting, state.legal_action_mask)
        return jax.vmap(auto_reset(env.step, env.init))(state, actions, jax.random.split(stepping, BATCH)), key

    key = jax.random.PRNGKey(0)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, BATCH))

    def work() -> tuple[int, None]:
        nonlocal state, key
        for _ in range(10):
            state, key = step(state, key)
        jax.block_until_ready(state)
        return 10 * BATCH, None

    return work


def open_spiel_solitaire() -> Workload:
    """Chance moves are played but, as with ours, only the player's are counted."""
    import pyspiel

    game = pyspiel.load_game("solitaire")
    rng = random.Random(0)
    state = game.new_initial_state()

    def work() -> tuple[int, None]:
        nonlocal state
        steps = 0
        while steps < 100:
            if state.is_terminal():
                state = game.new_initial_state()
            elif state.is_chance_node():
                state.apply_action(rng.choice(state.chance_outcomes())[0])
            else:
                state.observation_tensor()
                state.apply_action(rng.choice(state.legal_actions()))
                steps += 1
        return steps, None

    return work
