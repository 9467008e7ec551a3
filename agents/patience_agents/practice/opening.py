"""Setting up a practice table from what `play` and `open_table` are given."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from patience_agents.loading import resolve_agent
from patience_agents.practice.advisers import are_ours, name_agents
from patience_agents.practice.controller import Controller
from patience_agents.practice.table import PracticeTable, by_hand
from patience_agents.storage.recording import RecordedGame
from patience_gym import Game, Position
from patience_gym.lowlevel import Cards, GameConfig

if TYPE_CHECKING:
    from patience_agents.practice.widget import TableWidget


def open_table(
    game: str | Game | RecordedGame,
    *,
    deal: int | None = None,
    deck: Cards | None = None,
    position: Position | None = None,
    lesson: int | None = None,
    agents: Any = None,
    hints: Any = None,
    played_by: str | None = None,
    env_options: Mapping[str, Any] | None = None,
    delay: float = 0.5,
    allow_pickle: bool = False,
) -> "TableWidget":
    """Open a table to click on, in a notebook.

    Args:
        game: A game's id, or a `RecordedGame`, which opens under review.
        deal: The number of a deal to start at. Give at most one start; with none, the deal is random.
        deck: A deck to deal from.
        position: A position to start at.
        lesson: The number of an Aces Up lesson.
        agents: One agent, a list or a dict by name, of any kind that `evaluate` takes. The first two begin chosen.
        hints: The agent that gives the hints, in place of ours.
        played_by: The name of the agent that played the `RecordedGame`.
        env_options: The options of the game's rules, and the `observation` of your agents. A stock is dealt by hand
            unless you set `shortcuts`, or bring an agent of your own.
        delay: The seconds between an agent's moves.
        allow_pickle: Whether an agent may be loaded from a pickle, which can execute any code.

    Returns:
        A widget, which shows itself as the last line of a cell.
    """
    try:
        from patience_agents.practice.widget import TableWidget
    except ModuleNotFoundError as error:
        raise ImportError(f"a table in a notebook needs {error.name}: pip install 'patience-gym[table]'") from None
    starts = {"deal": deal, "deck": deck, "position": position, "lesson": lesson}
    table = set_table(game, env_options, agents, hints, delay, allow_pickle, starts)
    return TableWidget(control(table, agents, delay, allow_pickle, played_by))


def set_table(
    game: str | Game | RecordedGame,
    env_options: Any,
    agents: Any,
    hints: Any,
    delay: float,
    allow_pickle: bool,
    starts: Mapping[str, Any],
) -> PracticeTable:
    """Return a table at the one of `starts` that is not None. A recorded game becomes its line, not yet played."""
    if not 0 <= delay <= 3600:
        raise ValueError(f"the delay is from 0 to 3600 seconds, not {delay}")
    start = {name: given for name, given in starts.items() if given is not None}
    if not isinstance(game, RecordedGame):
        config = GameConfig.of(game, env_options).only("observation")
        # An agent of the user's own was made for the environment, so it gets the environment's options.
        table = PracticeTable(by_hand(config) if are_ours(agents) and are_ours(hints) else config, start)
    elif env_options or start:
        raise ValueError("a recorded game has its own start and options")
    else:
        table = _table_for_review(game)
    if hints is not None:
        table.adviser = resolve_agent(hints, table.config, allow_pickle=allow_pickle)
    return table


def control(
    table: PracticeTable,
    agents: Any,
    delay: float,
    allow_pickle: bool,
    played_by: str | None,
    saves_in: Path | None = None,
) -> Controller:
    """Return what connects a table to a page. If the table has a line already, that is under review."""
    controller = Controller(table, name_agents(agents, table.config, allow_pickle), delay, saves_in)
    if table.current.line:
        controller.act(controller.review, played_by)
    return controller


def _table_for_review(game: RecordedGame) -> PracticeTable:
    table = PracticeTable(game.config, game.start)
    line = tuple(moment.move for moment in game.moments if moment.move and moment.move != "end" and not moment.illegal)
    source = table.current.source
    if illegal := sum(moment.illegal for moment in game.moments):
        source += f", without its {illegal:,} illegal {'move' if illegal == 1 else 'moves'}"
    table.take_up(table.current._replace(line=line, source=source))
    return table
