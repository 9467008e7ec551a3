"""Playing each of a list of deals exactly once."""

import time
from array import array
from collections.abc import Callable, MutableSequence
from contextlib import ExitStack
from typing import Any

import numpy as np
from numba.core.event import Listener, install_listener

from patience_agents.players.adapter import Adapter, adapt, is_repeatable
from patience_agents.runtime.generators import borrowed_generators, seed_generators
from patience_gym import States
from patience_gym.lowlevel import Engine, GameConfig

REPORTED_DEALS = 10**6  # figures are reported on deals below this
FIRST_VALIDATION_DEAL = 2**31  # and settings are chosen on deals from here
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
) -> np.ndarray:
    """Return a GAME record for each deal. A slot whose game ends takes the next deal that is waiting.

    If `moves` has an entry for each deal, the actions played are appended to them. With `starts`, the deals
    are indices of those.
    """
    adapter = adapt(agent, config, min(batch_size, len(deals)), seed, deterministic)
    engine = config.with_options(observation=adapter.observation).new_engine(adapter.slots)
    with ExitStack() as stack:
        if not is_repeatable(agent):
            stack.enter_context(borrowed_generators())
            seed_generators(seed, int(deals[0]))
        return _play(adapter, engine, deals, on_finish, moves, starts)


def timed(call: Callable[[], np.ndarray]) -> tuple[np.ndarray, float]:
    """Its games, and the CPU-seconds that they took. Compiling, and loading machine code, are left out."""
    waits: list[float] = []
    with install_listener("numba:compiler_lock", _CompilingTime(waits)):
        began, games = time.process_time(), call()
        return games, max(time.process_time() - began - sum(waits), 0.0)


class _CompilingTime(Listener):
    def __init__(self, waits: list[float]) -> None:
        self.waits, self.depth, self.began = waits, 0, 0.0

    def on_start(self, event: Any) -> None:
        self.began, self.depth = self.began if self.depth else time.process_time(), self.depth + 1

    def on_end(self, event: Any) -> None:
        self.depth -= 1
        if not self.depth:
            self.waits.append(time.process_time() - self.began)


def _play(
    adapter: Adapter,
    engine: Engine,
    deals: np.ndarray,
    on_finish: Callable[[int], object] | None,
    moves: list[Line] | None,
    starts: States | None,
) -> np.ndarray:
    size = engine.size
    engine.warns = False  # illegal moves are counted instead
    games = np.zeros(len(deals), GAME)
    games["deal"] = deals
    playing, waiting = np.arange(size), size  # each slot's index in `games`, or -1; the next index to start
    engine.deal(playing, deals[:size], starts)
    adapter.start(playing, deals[:size])
    observations, masks, running = engine.observe(), engine.offered(), size

    while running:
        actions = None
        try:
            actions = adapter.choose(observations, masks)
            step = engine.step(actions)
        except Exception as error:
            culprit = adapter.asked if actions is None else _first_nonsense(actions, engine)
            if culprit is not None and playing[culprit] >= 0:
                error.add_note(f"on deal {deals[playing[culprit]]}")
            else:
                error.add_note(f"in a batch from deal {deals[playing[playing >= 0]].min()}")
            raise
        adapter.note(actions, step.rewards)
        observations, masks = step.observations, step.masks
        if moves is not None:
            for slot in np.flatnonzero(playing >= 0):
                moves[playing[slot]].append(int(actions[slot]))
        if np.count_nonzero(step.illegal):
            games["illegal"][playing[step.illegal]] += 1
        ended = np.flatnonzero((step.terminated | step.truncated) & (playing >= 0))
        if not len(ended):
            continue
        done = playing[ended]
        games["won"][done], games["score"][done] = step.won[ended], step.scores[ended]
        games["steps"][done], games["truncated"][done] = engine.records["steps"][ended], ~step.terminated[ended]
        if on_finish:
            on_finish(len(ended))

        refilled = ended[: len(deals) - waiting]
        playing[ended] = -1
        running -= len(ended) - len(refilled)
        if len(refilled):
            fresh = deals[waiting : waiting + len(refilled)]
            playing[refilled], waiting = np.arange(waiting, waiting + len(refilled)), waiting + len(refilled)
            engine.deal(refilled, fresh, starts)
            adapter.start(refilled, fresh)
            observations[refilled] = engine.observe(refilled)
            masks[refilled] = engine.offered(refilled)
        elif 0 < running <= engine.size // 2 and adapter.can_shrink:
            kept = np.flatnonzero(playing >= 0)
            engine.keep(kept)
            adapter.keep(kept)
            playing, observations, masks = playing[kept], observations[kept], masks[kept]
    return games


def _first_nonsense(actions: Any, engine: Engine) -> int | None:
    given = actions if isinstance(actions, list) else np.atleast_1d(actions).tolist()
    sound = [isinstance(action, int | np.integer) and 0 <= action < len(engine.moves) for action in given]
    return sound.index(False) if len(sound) == engine.size and not all(sound) else None
