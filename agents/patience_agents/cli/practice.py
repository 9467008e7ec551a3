"""The commands `play` and `rules`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import patience_agents
from patience_agents.cli import arguments as flags
from patience_agents.runtime.progress import say


def play(
    env: flags.Env,
    deal: Annotated[int | None, Option(metavar="N", help="The number of a deal. By default, a random one.")] = None,
    deck: flags.Deck = None,
    pysol: flags.Pysol = None,
    board: flags.Board = None,
    lesson: Annotated[int | None, Option(metavar="1..4", help="One of the four lessons of AcesUp-v0.")] = None,
    agent: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A shipped agent, run folder or module:attribute to watch. The browser takes two.",
        ),
    ] = None,
    hints: Annotated[
        str | None,
        Option(
            metavar="NAME", help="The agent that gives the hints. By default, planner if one ships, or else rollout."
        ),
    ] = None,
    delay: Annotated[float, Option(help="Seconds between an agent's moves.")] = 0.5,
    options: flags.Set = None,
    allow_pickle: flags.AllowPickle = False,
    browser: Annotated[bool, Option("--browser", help="Play in the browser, on this machine.")] = False,
    port: Annotated[int, Option(metavar="N", help="The port for --browser, or 0 for any that is free.")] = 0,
    review: Annotated[
        Path | None,
        Option(metavar="DIR", help="A folder of results. Open the first --agent's game of --deal in the browser."),
    ] = None,
) -> None:
    """Play a game yourself, or watch an agent play.

    You type moves in the terminal, unless you add --browser. Both have undo and hints.
    """
    env_options = flags.read_assignments(options)
    if sum(start is not None for start in (deal, deck, pysol, board, lesson)) > 1:
        raise ValueError("choose one of --deal, --deck, --pysol, --board and --lesson")
    play_at_table = partial(patience_agents.play, hints=hints, delay=delay, allow_pickle=allow_pickle, port=port)
    if review:
        if deal is None or not agent:
            raise ValueError("--review needs --deal and --agent")
        game, agents = _stored_game(review, env, env_options, deal, agent, allow_pickle)
        play_at_table(game, agent=agents, browser=True, played_by=agent[0])
        return
    play_at_table(
        env,
        deal=deal,
        deck=deck if pysol is None else patience_agents.pysol_deck(pysol, env),
        position=None if board is None else patience_agents.read_board(board, env, env_options),
        lesson=lesson,
        agent=agent[0] if agent and len(agent) == 1 else agent,
        env_options=env_options,
        browser=browser,
    )


def _stored_game(
    folder: Path, env: str, options: dict[str, Any], deal: int, names: list[str], allow_pickle: bool
) -> Any:
    """Return the first named agent's game of a deal in a folder of results, and the agents to review it with."""
    # These load Numba, which --help does without.
    from patience_agents.evaluation.rows import game_label
    from patience_agents.players.names import is_attribute
    from patience_gym.lowlevel import GameConfig

    config = GameConfig.of(env, options)
    own = {
        name: patience_agents.load_agent(name, config, allow_pickle=allow_pickle)
        for name in names
        if is_attribute(name) or Path(name).exists()
    }
    label = game_label({"env": config.game.id, "env_options": config.rule_options})
    return patience_agents.Comparison.load(folder, label, agents=own).for_review(deal, *names)


def rules(env: flags.Env, options: flags.Set = None) -> None:
    """Print a game's rules and options on one page."""
    say(patience_agents.rules(env, flags.read_assignments(options)))
