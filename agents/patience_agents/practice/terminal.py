"""`play`: the practice table in a terminal, or served to the browser."""

import contextlib
import secrets
import time
from collections.abc import Mapping
from typing import Any

from patience_agents.loading import resolve_agent
from patience_agents.players.following import Follower
from patience_agents.practice.opening import control, set_table
from patience_agents.practice.saving import saved_games_folder
from patience_agents.practice.server import serve
from patience_agents.practice.table import PracticeTable
from patience_agents.storage.recording import RecordedGame
from patience_gym import Position
from patience_gym.lowlevel import Cards


def play(
    env_id: str | RecordedGame,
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
    browser: bool = False,
    port: int = 0,
    played_by: str | None = None,
) -> None:
    """Play by typing moves, or watch an agent play.

    Args:
        env_id: A game's id or, in the browser, a `RecordedGame` to review.
        agent: The agent to watch. In the browser it may be several, as `open_table` takes `agents`.
        browser: Whether to serve the practice table, until Ctrl-C.
        port: The port to serve it on, or 0 for any that is free.
        deal, deck, position, lesson, hints, played_by, env_options, delay, allow_pickle: As in `open_table`.
    """
    if not browser and (port or isinstance(agent, list | tuple | Mapping) or isinstance(env_id, RecordedGame)):
        raise ValueError("a port, a second agent and a review are for the browser: add --browser, or browser=True")
    starts = {"deal": deal, "deck": deck, "position": position, "lesson": lesson}
    table = set_table(env_id, env_options, agent, hints, delay, allow_pickle, starts)
    if browser:
        serve(control(table, agent, delay, allow_pickle, played_by, saved_games_folder()), port)
        return
    if agent is not None:
        agent = resolve_agent(agent, table.config, allow_pickle=allow_pickle)
    try:
        print(table.heading())
        if agent is None:
            _take_moves(table)
        else:
            _watch(table, Follower(agent, table.config, secrets.randbits(32)), delay)
    except (EOFError, KeyboardInterrupt):
        print()


def _take_moves(table: PracticeTable) -> None:
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401 (gives `input` line editing and history)
    print(table.respond("help"), table.view(), sep="\n")
    while (line := input("> ")).strip().lower() not in ("quit", "exit", "q"):
        print(table.respond(line))


def _watch(table: PracticeTable, follower: Follower, delay: float) -> None:
    print(table.view(), flush=True)
    while not table.is_over:
        time.sleep(delay)
        move = follower.choose(table.current.start, table.played)
        if move not in table.legal:
            raise ValueError(f"the agent chose the illegal move {move}. {table.respond(move)}")
        print(f"> {move}{table.respond(move)}", flush=True)
