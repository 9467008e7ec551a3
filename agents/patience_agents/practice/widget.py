"""The practice table in a notebook, as an anywidget."""

from functools import partial
from typing import Any

import anywidget
import traitlets

from patience_agents.practice.controller import Controller
from patience_agents.reports.assets import BOARD_SCRIPT, PAGE_STYLE, read_static
from patience_agents.storage.recording import RecordedGame
from patience_gym import Position
from patience_gym.lowlevel import Reference


class TableWidget(anywidget.AnyWidget):
    """What `open_table` returns.

    Only `state` goes to the browser. Python never reads it back, so a page can change the game by messages alone.
    """

    _esm = BOARD_SCRIPT + read_static(__package__, "input.js", "panels.js", "table.js", "widget.js")
    _css = PAGE_STYLE
    state = traitlets.Dict(read_only=True).tag(sync=True)

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        controller.act(controller.listeners.append, partial(self.set_trait, "state"))
        self.on_msg(self._receive)

    @property
    def position(self) -> Position:
        """The position on the table, with its unseen cards. Setting it starts a game there."""
        with self._controller.changed:
            return self._controller.table.env.position

    @position.setter
    def position(self, position: Position) -> None:
        self._controller.act(self._controller.begin, {"position": position})

    @property
    def game(self) -> RecordedGame:
        """The moves so far, from the start."""
        table = self._controller.table
        with self._controller.changed:
            # It names its game by the id, for as long as that means the table's rules.
            game = table.game if table.is_outdated() else Reference.to(table.game)
            return RecordedGame(game, table.current.start, table.played, table.config.rule_options)

    def play(self, move: str) -> None:
        """Make a move, given by its name. If it is not legal, raise a `ValueError` with the rule that it breaks."""
        self._controller.act(self._controller.play, move)

    def close(self) -> None:
        """Stop any agent that is playing, and close the widget."""
        if controller := getattr(self, "_controller", None):  # This is also called if `__init__` failed.
            controller.act(controller.coach.stop)
        super().close()

    def __repr__(self) -> str:
        return f"<a table of {self._controller.table.game.title}, which needs a running notebook>"

    def _receive(self, widget: Any, content: Any, buffers: Any) -> None:
        envelope = content if isinstance(content, dict) else {}
        self.send({"id": envelope.get("id"), "error": self._controller.receive(envelope.get("message"))})
