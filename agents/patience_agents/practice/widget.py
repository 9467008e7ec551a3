"""The table as an anywidget."""

from typing import Any

import anywidget
import traitlets

from patience_agents.practice.controller import Controller
from patience_agents.reports.assets import board_script, read_static, table_style
from patience_agents.storage.recording import RecordedGame
from patience_gym import Position


class TableWidget(anywidget.AnyWidget):
    """Only `state` goes to the browser. Python never reads it back, so a page can change the game by messages alone."""

    _esm = board_script() + read_static(__package__, "input.js", "panels.js", "table.js", "widget.js")
    _css = table_style()
    state = traitlets.Dict(read_only=True).tag(sync=True)

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        controller.listeners.append(lambda state: self.set_trait("state", state))
        controller.act(lambda: None)
        self.on_msg(self._receive)

    @property
    def position(self) -> Position:
        """It has the unseen cards too. Setting it starts a game there."""
        with self._controller.changed:
            return self._controller.table.env.position

    @position.setter
    def position(self, position: Position) -> None:
        self._controller.act(self._controller.begin, {"position": position})

    @property
    def game(self) -> RecordedGame:
        """The moves so far, from the start."""
        with self._controller.changed:
            return self._controller.table.game_so_far()

    def play(self, move: str) -> None:
        """A move in the notation. One that is refused raises a `ValueError` with the rule."""
        self._controller.act(self._controller.play, move)

    def close(self) -> None:
        if controller := getattr(self, "_controller", None):
            controller.act(controller.coach.stop)
        super().close()

    def __repr__(self) -> str:
        return f"<a table of {self._controller.table.game.title}, which needs a running notebook>"

    def _receive(self, widget: Any, content: Any, buffers: Any) -> None:
        envelope = content if isinstance(content, dict) else {}
        self.send({"id": envelope.get("id"), "error": self._controller.receive(envelope.get("message"))})
