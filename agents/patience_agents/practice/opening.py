"""Setting up a table for a page, from what `play` and `open_table` are given."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from patience_agents.loading import resolve_agent
from patience_agents.practice.advisers import name_agents
from patience_agents.practice.controller import Controller
from patience_agents.practice.table import PracticeTable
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
    """A table to click on, in a notebook. A `RecordedGame` opens under review, as that of the agent `played_by`.

    `agents` is one, a list or a dict by name, of any kind that `evaluate` takes. The first two begin chosen.
    """
    try:
        from patience_agents.practice.widget import TableWidget
    except ModuleNotFoundError as error:
        raise ImportError(f"a table in a notebook needs {error.name}: pip install 'patience-gym[table]'") from None
    table = set_table(
        game, env_options, hints, delay, allow_pickle, deal=deal, deck=deck, position=position, lesson=lesson
    )
    return TableWidget(control(table, agents, delay, allow_pickle, played_by))


def set_table(
    game: str | Game | RecordedGame, env_options: Any, hints: Any, delay: float, allow_pickle: bool, **start: Any
) -> PracticeTable:
    """A recorded game becomes the table's line, with none of it played yet."""
    if not 0 <= delay <= 3600:
        raise ValueError(f"the delay is from 0 to 3600 seconds, not {delay}")
    if isinstance(game, RecordedGame):
        if env_options or any(given is not None for given in start.values()):
            raise ValueError("a recorded game has its own start and options")
        table = PracticeTable(GameConfig.of(game.env, game.env_options).only(), game.start)
        table.line = [moment.move for moment in game.moments if moment.move not in (None, "end") and not moment.illegal]
        if illegal := sum(moment.illegal for moment in game.moments):
            table.source += f", without its {illegal:,} illegal {'move' if illegal == 1 else 'moves'}"
    else:
        table = PracticeTable.at(GameConfig.of(game, env_options).only("observation"), **start)
    table.adviser = None if hints is None else resolve_agent(hints, table.config, allow_pickle=allow_pickle)
    return table


def control(table: PracticeTable, agents: Any, delay: float, allow_pickle: bool, played_by: str | None) -> Controller:
    controller = Controller(table, name_agents(agents, table.config, allow_pickle), delay)
    if table.line:
        controller.act(controller.review, None, played_by)
    return controller
