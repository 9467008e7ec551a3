"""The commands `play` and `rules`."""

from typing import Annotated

import typer

import patience_agents
from patience_agents.commands import arguments as flags
from patience_agents.commands.arguments import read_assignments


def play(
    env: flags.Env,
    deal: Annotated[
        int | None, typer.Option(metavar="N", help="Play this numbered deal. By default, a random one.")
    ] = None,
    deck: Annotated[str | None, typer.Option(help='Play this deck, such as "QD KD ...".')] = None,
    lesson: Annotated[int | None, typer.Option(metavar="1..4", help="Play a prepared Aces Up lesson.")] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Watch this agent, run folder or module:attribute play.")
    ] = None,
    hints: Annotated[str | None, typer.Option(metavar="NAME", help="The agent that gives the hints.")] = None,
    delay: Annotated[float, typer.Option(help="Seconds between an agent's moves.")] = 0.5,
    options: flags.Set = None,
    allow_pickle: flags.AllowPickle = False,
    pysol: Annotated[str | None, typer.Option(metavar="N", help="Play PySolFC's game with this number.")] = None,
    board: flags.Board = None,
) -> None:
    """Play in the terminal, with undo and hints, or watch an agent."""
    env_options = read_assignments(options)
    if sum(start is not None for start in (deal, deck, pysol, board, lesson)) > 1:
        raise ValueError("choose one of --deal, --deck, --pysol, --board and --lesson")
    patience_agents.play(
        env,
        deal=deal,
        deck=deck if pysol is None else patience_agents.pysol_deck(pysol),
        position=None if board is None else patience_agents.read_board(board, env, env_options),
        lesson=lesson,
        agent=agent,
        hints=hints,
        env_options=env_options,
        delay=delay,
        allow_pickle=allow_pickle,
    )


def rules(env: flags.Env, options: flags.Set = None) -> None:
    """Print a game's rules on one page."""
    print(patience_agents.rules(env, read_assignments(options)))
