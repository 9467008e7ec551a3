"""The command `cite`."""

from typing import Annotated

from typer import Argument, Option

import patience_agents
from patience_agents.cli import arguments as flags
from patience_agents.runtime.progress import say
from patience_agents.storage.files import versions

# How many deals, from 0 up, the README's main table has for each game.
DEALS = {
    "AcesUp-v0": 2_000_000,
    **dict.fromkeys(["UpAndUp-v0", "UpAndUpWinnable-v0", "UpAndUpStock-v0"], 100_000),
    **dict.fromkeys(["Fortunes-v0", "RussianAces-v0", "FiringSquad-v0"], 50_000),
    **dict.fromkeys(["TrustyTwelve-v0", "KnottyNines-v0", "SweetSixteen-v0"], 50_000),
    **dict.fromkeys(["Klondike-v0", "KlondikeDraw1-v0", "FreeCell-v0", "Yukon-v0"], 10_000),
    **dict.fromkeys(["Golf-v0", "TriPeaks-v0", "Pyramid-v0"], 10_000),
    **dict.fromkeys(["Spider1Suit-v0", "Spider2Suits-v0", "Spider-v0"], 1000),
}


def cite(
    agent: Annotated[str, Argument(metavar="AGENT", help="A shipped agent, a run folder or module:attribute.")],
    games: Annotated[
        list[str] | None, Argument(metavar="GAME", help="One or more ids of shipped games. By default, all.")
    ] = None,
    deals: Annotated[int | None, Option(metavar="N", help="Play only the first N deals of each game.")] = None,
    allow_pickle: flags.AllowPickle = False,
) -> None:
    """Print an agent's figures and the versions to quote.

    The agent and greedy play the deals of the README's main table. The figures are a table in Markdown.
    """
    # These load Numba, which --help does without.
    from patience_agents.evaluation.rows import DIFFERENCES, HEADINGS, agent_label, headline_of
    from patience_agents.evaluation.tables import figure_cell
    from patience_gym.lowlevel import find_game, refuse_unknown

    ids = [find_game(name).id for name in games] if games else list(DEALS)
    refuse_unknown(ids, DEALS, "game")
    # All are loaded first, so that an agent which does not fit a game costs no time.
    players = {game: patience_agents.load_agent(agent, game, allow_pickle=allow_pickle) for game in ids}
    say("| game | deals | figure | greedy | agent | its figure | its lead |\n" + "| --- " * 7 + "|")
    for game, player in players.items():
        count = DEALS[game] if deals is None else deals
        rows = patience_agents.compare({"greedy": "greedy", agent: player}, game, count, progress=True).rows
        own = rows[-1]
        figure = headline_of(own)
        name = agent_label(own).replace("|", r"\|")
        cells = [game, f"{count:,}", HEADINGS[figure], figure_cell(rows[0], figure), name]
        cells += [figure_cell(own, figure), figure_cell(own, DIFFERENCES[figure])]
        say(f"| {' | '.join(cells)} |")
    say("\nDeals count up from 0, and brackets are 95% intervals.")
    say("Versions: " + ", ".join(f"{name} {version}" for name, version in versions().items()))
