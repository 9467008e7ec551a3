"""`play`: the practice table in a terminal."""

import contextlib
import secrets
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from patience_agents.algorithms.loading import resolve_agent
from patience_agents.players.adapter import Adapter, adapt
from patience_agents.practice.lessons import LESSON_GAME, LESSONS
from patience_agents.practice.table import PracticeTable
from patience_gym import Position
from patience_gym.cards import Cards
from patience_gym.config import GameConfig


def play(
    env_id: str,
    *,
    deal: int | None = None,
    deck: Cards | None = None,
    lesson: int | None = None,
    agent: Any = None,
    env_options: Mapping[str, Any] | None = None,
    delay: float = 0.5,
    allow_pickle: bool = False,
    hints: Any = None,
    position: Position | None = None,
) -> None:
    """Play by typing moves or, given an agent, watch it play with `delay` seconds between moves.

    `hints` is the agent that the command `hint` asks, in place of ours.
    """
    config = GameConfig.of(env_id, env_options).only()
    game = config.game
    if sum(start is not None for start in (deal, deck, position, lesson)) > 1:
        raise ValueError("choose one of deal, deck, position and lesson")
    if not 0 <= delay <= 3600:
        raise ValueError(f"the delay is from 0 to 3600 seconds, not {delay}")
    if lesson is not None:
        if game.id != LESSON_GAME or lesson not in LESSONS:
            raise ValueError(f"the lessons are 1 to {len(LESSONS)}, and are for {LESSON_GAME}")
        chosen = LESSONS[lesson]
        table = PracticeTable(config, {"position": chosen.position}, lesson=chosen)
        heading = f"Lesson {lesson}: {chosen.title}\n{chosen.task}"
    else:
        deal = secrets.randbelow(1_000_000) if deal is None else deal
        start = {"position": position} if position else {"deal": deal} if deck is None else {"deck": deck}
        table = PracticeTable(config, start)
        source = f"deal {deal}" if "deal" in start else f"your {next(iter(start))}"
        guide = " Piles grow downwards, so each one's top card is printed last." * (not game.rules.HAS_COVERS)
        heading = f"{game.title}, {source}.{guide}"
    player = None if agent is None else resolve_agent(agent, config, allow_pickle=allow_pickle)
    adapter = None if player is None else adapt(player, config, 1, seed=secrets.randbits(32))

    table.adviser = None if hints is None else resolve_agent(hints, config, allow_pickle=allow_pickle)

    try:
        print(heading)
        if adapter is None:
            _take_moves(table)
        else:
            _watch(table, adapter, delay)
    except (EOFError, KeyboardInterrupt):
        print()


def _take_moves(table: PracticeTable) -> None:
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401 (gives `input` line editing and history)
    print(table.help, table.view(), sep="\n")
    while (line := input("> ")).strip().lower() not in ("quit", "exit", "q"):
        print(table.respond(line))


def _watch(table: PracticeTable, adapter: Adapter, delay: float) -> None:
    print(table.view(), flush=True)
    adapter.start(np.arange(1), np.zeros(1, np.uint64))
    while not table.is_over:
        time.sleep(delay)
        (action,) = adapter.choose(table.env.engine.observe(kind=adapter.observation), table.env.engine.masks.copy())
        move = table.game.moves[action]
        adapter.note([action], np.zeros(1))
        if move not in table.legal:
            raise ValueError(f"the agent chose the illegal move {move}. {table.respond(move)}")
        print(f"> {move}{table.respond(move)}", flush=True)
