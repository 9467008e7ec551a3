"""The commands `play` and `rules`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import patience_agents
from patience_agents.cli import arguments as flags
from patience_agents.cli.arguments import read_assignments
from patience_agents.runtime.progress import say


def play(
    env: flags.Env,
    deal: Annotated[
        int | None, typer.Option(metavar="N", help="Play this numbered deal. By default, a random one.")
    ] = None,
    deck: Annotated[str | None, typer.Option(help='Play this deck, such as "QD KD ...".')] = None,
    lesson: Annotated[int | None, typer.Option(metavar="1..4", help="Play a prepared Aces Up lesson.")] = None,
    agent: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Watch this agent, run folder or module:attribute. The browser takes two."),
    ] = None,
    hints: Annotated[str | None, typer.Option(metavar="NAME", help="The agent that gives the hints.")] = None,
    delay: Annotated[float, typer.Option(help="Seconds between an agent's moves.")] = 0.5,
    options: flags.Set = None,
    allow_pickle: flags.AllowPickle = False,
    pysol: Annotated[str | None, typer.Option(metavar="N", help="Play PySolFC's deal with this number.")] = None,
    board: flags.Board = None,
    browser: Annotated[bool, typer.Option("--browser", help="Play in the browser, on this machine.")] = False,
    port: Annotated[int, typer.Option(metavar="N", help="The port for --browser. By default, a free one.")] = 0,
    review: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Review the first --agent's game of --deal in these results.")
    ] = None,
) -> None:
    """Play in the terminal or the browser, with undo and hints, or watch an agent."""
    env_options = read_assignments(options)
    if sum(start is not None for start in (deal, deck, pysol, board, lesson)) > 1:
        raise ValueError("choose one of --deal, --deck, --pysol, --board and --lesson")
    if review:
        if deal is None or not agent:
            raise ValueError("--review needs --deal and --agent")
        game, agents = _stored_game(review, env, env_options, deal, agent)
        patience_agents.play(game, agent=agents, hints=hints, delay=delay, browser=True, port=port, played_by=agent[0])
        return
    patience_agents.play(
        env,
        deal=deal,
        deck=deck if pysol is None else patience_agents.pysol_deck(pysol, env),
        position=None if board is None else patience_agents.read_board(board, env, env_options),
        lesson=lesson,
        agent=agent if browser or not agent else agent[-1],
        hints=hints,
        env_options=env_options,
        delay=delay,
        allow_pickle=allow_pickle,
        browser=browser,
        port=port,
    )


def _stored_game(folder: Path, env: str, options: dict[str, Any], deal: int, names: list[str]) -> Any:
    """Return the first named agent's game of a deal in a folder of results, and the agents to review it with."""
    from patience_agents.evaluation.rows import game_label
    from patience_agents.players.names import is_attribute  # these load Numba, which --help does without
    from patience_gym.lowlevel import GameConfig

    config = GameConfig.of(env, options)
    own = {name: name for name in names if is_attribute(name) or Path(name).is_dir()}
    label = game_label({"env": config.game.id, "env_options": config.rule_options})
    return patience_agents.Comparison.load(folder, label, agents=own).for_review(deal, *names)


def rules(env: flags.Env, options: flags.Set = None) -> None:
    """Print a game's rules on one page."""
    say(patience_agents.rules(env, read_assignments(options)))
