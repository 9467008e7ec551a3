"""Playing each of a list of deals exactly once."""

import time
from array import array
from collections.abc import Callable, MutableSequence
from contextlib import ExitStack
from typing import Any

import numpy as np
from numba.core.event import Listener, install_listener

from patience_agents.players.adapter import adapt, is_repeatable
from patience_agents.runtime.generators import borrowed_generators, seed_generators
from patience_gym import States
from patience_gym.lowlevel import Engine, GameConfig

REPORTED_DEALS = 2 * 10**6  # Figures are reported on the deals below this. Aces Up needs the most.
FIRST_VALIDATION_DEAL = 2**31  # Settings are chosen on the deals from this one up.

# The result of one game.
GAME = np.dtype(
    [
        ("deal", np.uint64),
        ("won", np.bool_),
        ("score", np.uint8),
        ("steps", np.uint16),
        ("truncated", np.bool_),
        ("illegal", np.uint16),  # how many illegal moves were tried
    ]
)

Line = MutableSequence[int]  # the actions of one game


def new_line(config: GameConfig) -> Line:
    """An empty list of actions, in the smallest type that can hold this game's."""
    return bytearray() if len(config.game.moves) <= 256 else array("H")


def play_deals(
    agent: Any,
    config: GameConfig,
    deals: np.ndarray,
    *,
    seed: int = 0,
    deterministic: bool = True,
    batch_size: int = 4096,
    on_finish: Callable[[int], object] | None = None,
    moves: list[Line] | None = None,
    starts: States | None = None,
    are_guesses: bool = False,
) -> np.ndarray:
    """Play each deal once, and return a GAME record for each. A slot whose game ends takes the next deal that waits.

    Args:
        agent: Anything that `adapt` takes.
        config: The game and its options.
        deals: The numbers of the deals, as uint64. With `starts`, they are indices of those.
        seed: Seeds the agent's random numbers.
        deterministic: Whether the agent plays its favourite move.
        batch_size: The most games to play at once.
        on_finish: Called with a number of games whenever so many have ended.
        moves: A `Line` for each deal, to which its actions are appended.
        starts: Positions to start from, in place of deals.
        are_guesses: Whether the starts are a search's guesses. Then they all get the same random numbers, an error
            names no deal, and an illegal move is warned of.
    """
    adapter = adapt(agent, config, min(batch_size, len(deals)), seed, deterministic)
    engine = config.with_options(observation=adapter.observation).new_engine(adapter.slots)
    engine.warns = are_guesses
    games = np.zeros(len(deals), GAME)
    games["deal"] = deals
    seeding_deals = np.zeros_like(deals) if are_guesses else deals

    playing = np.arange(engine.size)  # for each slot, the index of its deal, or -1 if it has none
    started = engine.size
    unfinished = engine.size
    engine.deal(playing, deals[playing], starts)
    adapter.start(playing, seeding_deals[playing])
    observations = engine.observe()
    masks = engine.offered()

    with ExitStack() as stack:
        if not is_repeatable(agent):
            stack.enter_context(borrowed_generators())
            seed_generators(seed, int(deals[0]))
        while unfinished:
            actions = None
            try:
                actions = adapter.choose(observations, masks)
                step = engine.step(actions)
            except Exception as error:
                if not are_guesses:
                    culprit = adapter.asked if actions is None else _first_nonsense(actions, engine)
                    error.add_note(_where(culprit, playing, deals))
                raise
            adapter.note(actions, step.rewards)
            observations = step.observations
            masks = step.masks
            if moves is not None:
                for slot in np.flatnonzero(playing >= 0):
                    moves[playing[slot]].append(int(actions[slot]))
            if np.count_nonzero(step.illegal):
                games["illegal"][playing[step.illegal]] += 1

            ended = np.flatnonzero((step.terminated | step.truncated | adapter.forfeits()) & (playing >= 0))
            if not len(ended):
                continue
            adapter.finish(ended)
            done = playing[ended]
            games["won"][done] = step.won[ended]
            games["score"][done] = step.scores[ended]
            games["steps"][done] = engine.records["steps"][ended]
            games["truncated"][done] = ~step.terminated[ended]
            engine.records["finished"][ended] = True  # so that a forfeited game ignores its actions too
            if on_finish:
                on_finish(len(ended))

            refilled = ended[: len(deals) - started]
            playing[ended] = -1
            unfinished -= len(ended) - len(refilled)
            if len(refilled):
                fresh = started + np.arange(len(refilled))
                started += len(refilled)
                playing[refilled] = fresh
                engine.deal(refilled, deals[fresh], starts)
                adapter.start(refilled, seeding_deals[fresh])
                observations[refilled] = engine.observe(refilled)
                masks[refilled] = engine.offered(refilled)
            elif 0 < unfinished <= engine.size // 2 and adapter.can_shrink:
                kept = np.flatnonzero(playing >= 0)
                engine.keep(kept)
                adapter.keep(kept)
                playing = playing[kept]
                observations = observations[kept]
                masks = masks[kept]
    return games


def _first_nonsense(actions: Any, engine: Engine) -> int | None:
    """The first slot that was given something other than an action, if there was an answer for each slot."""
    given = actions if isinstance(actions, list) else np.atleast_1d(actions).tolist()
    sound = [isinstance(action, int | np.integer) and 0 <= action < len(engine.moves) for action in given]
    return sound.index(False) if len(sound) == engine.size and not all(sound) else None


def _where(slot: int | None, playing: np.ndarray, deals: np.ndarray) -> str:
    if slot is not None and playing[slot] >= 0:
        return f"on deal {deals[playing[slot]]}"
    return f"in a batch from deal {deals[playing[playing >= 0]].min()}"


def timed(call: Callable[[], np.ndarray]) -> tuple[np.ndarray, float]:
    """Return the result of a call, and the CPU-seconds that it took apart from compiling and loading machine code."""
    compiling = _CompilingTime()
    with install_listener("numba:compiler_lock", compiling):
        began = time.process_time()
        games = call()
        return games, max(time.process_time() - began - compiling.seconds, 0.0)


class _CompilingTime(Listener):
    """Adds up the CPU time for which Numba holds its lock. The lock is taken again in nested compilations."""

    seconds = 0.0
    depth = 0

    def on_start(self, event: Any) -> None:
        if not self.depth:
            self.began = time.process_time()
        self.depth += 1

    def on_end(self, event: Any) -> None:
        self.depth -= 1
        if not self.depth:
            self.seconds += time.process_time() - self.began
